//! Driving compilers and other tools.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

mod build_mode;
pub mod cargo;
pub mod cc;
pub mod collect;
pub mod instrumentation;
pub mod java;
mod lookups;
pub mod optimize;
pub mod process;
mod raw_versions;
mod runtime;
pub mod survey;
pub mod toolchain;
