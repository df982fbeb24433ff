//! `pgokit perf2bolt`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod corpus;
mod differential;
#[allow(dead_code, reason = "shared with other tests")]
#[path = "../instr/harness.rs"]
mod harness;
mod profiles;
mod records;
