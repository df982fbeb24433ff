//! What `pgokit report` puts in a page. `report_page` tests what a browser makes of that.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bolt;
mod data;
mod inputs;
mod instrumentation;
mod packed;
mod program;
mod sample;
mod source;
mod types;
