//! `pgokit optimize` on the projects in `testdata/optimize`, with real compilers and build tools.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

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
