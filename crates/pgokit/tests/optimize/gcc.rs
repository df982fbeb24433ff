//! Builds with GCC.
