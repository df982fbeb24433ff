//! `pgokit merge-fdata`, through the program.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod differential;
mod fdata;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/harness.rs"]
mod harness;
mod inputs;
mod yaml;
