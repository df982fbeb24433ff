//! `show --sample`, `overlap --sample` and `merge --supplement-instr-with-sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod differential;
mod extremes;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/harness.rs"]
mod harness;
mod overlap;
#[path = "../sample/random.rs"]
mod random;
mod show;
mod supplement;

use harness::{Ran, Scratch};
use serde_json::Value;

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

#[track_caller]
fn json(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_slice(&scratch.run(words).quiet().stdout).unwrap()
}
