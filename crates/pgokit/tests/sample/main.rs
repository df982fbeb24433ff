//! `merge --sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod compiler;
mod differential;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/harness.rs"]
mod harness;
mod losses;
mod properties;
mod random;
mod reshaping;

use harness::{Ran, Scratch};

/// In `words`, `%../sample/` is the folder of the stored profiles.
fn llvm(scratch: &Scratch, words: &str) -> Ran {
    scratch.run_program("llvm-profdata-22", words, b"")
}

/// A scratch folder with each text as a file: `a`, `b` and so on.
fn with_files(texts: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in ('a'..).zip(texts) {
        scratch.write(&name.to_string(), text);
    }
    scratch
}

/// The text of a merge that has nothing to warn of.
#[track_caller]
fn merged(scratch: &Scratch, words: &str) -> String {
    scratch.run(&format!("merge --sample --text {words}")).quiet().text()
}
