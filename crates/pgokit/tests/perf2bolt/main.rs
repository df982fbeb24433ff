//! `pgokit perf2bolt`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod corpus;
mod differential;
mod profiles;
mod records;
