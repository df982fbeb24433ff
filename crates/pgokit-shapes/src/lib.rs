//! The graphs and source lines of instrumented functions.
