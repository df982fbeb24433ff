//! Instrumentation profiles, through the program and through the library.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod arguments;
mod corpus;
mod data_loss;
mod differential;
mod every_command;
mod flags;
mod json;
mod library;
mod malformed;
mod mixtures;
mod properties;
mod regressions;
mod versions;
