//! Instrumented and optimised builds with GCC.
