//! Stored profiles on edited sources.
