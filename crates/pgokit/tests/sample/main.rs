//! `merge --sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod compiler;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/harness.rs"]
mod harness;

use harness::{Ran, Scratch};

/// In `words`, `%../sample/` is the folder of the stored profiles.
fn llvm(scratch: &Scratch, words: &str) -> Ran {
    scratch.run_program("llvm-profdata-22", words, b"")
}
