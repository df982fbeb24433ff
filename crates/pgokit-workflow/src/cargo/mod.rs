//! Instrumented builds with cargo.
