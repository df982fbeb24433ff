//! `pgokit cargo` on the projects in `testdata/sampling/rust`, with the real Cargo and rustc.
//!
//! Every test needs outside tools, so plain `cargo test` ignores it. `cargo xtask test` installs
//! the tools and runs the tests.

#![cfg(target_os = "linux")]

mod anywhere;
mod behaviour;
mod commands;
mod configuration;
mod counts;
mod linking;
mod profiles;
mod project;
mod real_crate;
mod rebuilds;
mod refusals;
