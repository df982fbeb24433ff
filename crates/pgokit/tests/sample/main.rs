//! `merge --sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod common;
mod compiler;
mod differential;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/harness.rs"]
mod harness;
mod losses;
mod properties;
mod random;
mod reshaping;

use common::{llvm, with_files};
use harness::Scratch;

/// The text of a merge that has nothing to warn of.
#[track_caller]
fn merged(scratch: &Scratch, words: &str) -> String {
    scratch.run(&format!("merge --sample --text {words}")).quiet().text()
}
