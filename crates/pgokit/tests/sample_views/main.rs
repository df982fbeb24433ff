//! `show --sample`, `overlap --sample` and `merge --supplement-instr-with-sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod differential;
mod extremes;
mod overlap;
mod show;
mod supplement;

use serde_json::Value;
use testkit::harness::Scratch;
use testkit::harness::samples::{llvm, with_files};

#[track_caller]
fn json(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_slice(&scratch.run(words).quiet().stdout).unwrap()
}
