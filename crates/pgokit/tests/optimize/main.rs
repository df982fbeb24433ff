//! `pgokit optimize` on the projects in `testdata/optimize`, with real compilers and build tools.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod autofdo;
mod bolt;
mod bolt_counts;
mod bolt_files;
mod builds;
mod cargo;
mod checks;
mod failures;
mod gcc;
mod log;
#[path = "../report/packed.rs"]
mod packed;
mod phases;
mod project;
mod repair;
mod report;
mod servers;
mod settings;
mod share;
mod tune;
