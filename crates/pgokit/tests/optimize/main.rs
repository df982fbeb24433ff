//! `pgokit optimize` on the projects in `testdata/optimize`, with real compilers and build tools.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[allow(dead_code, reason = "shared with other test programs")]
#[path = "../instr/harness.rs"]
mod harness;

mod bolt;
mod bolt_counts;
mod builds;
mod cargo;
mod failures;
mod log;
mod phases;
mod project;
mod servers;
mod settings;
