//! What `pgokit report` puts in a page. `report_page` tests what a browser makes of that.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[allow(dead_code, reason = "shared with other test programs")]
#[path = "../instr/harness.rs"]
mod harness;

mod bolt;
mod data;
mod inputs;
mod instrumentation;
mod sample;
mod types;
