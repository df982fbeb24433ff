//! The files that BOLT delivers.
