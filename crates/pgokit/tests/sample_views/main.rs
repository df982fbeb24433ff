//! `show --sample`, `overlap --sample` and `merge --supplement-instr-with-sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "../sample/common.rs"]
mod common;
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

use common::{llvm, with_files};
use harness::Scratch;
use serde_json::Value;

#[track_caller]
fn json(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_slice(&scratch.run(words).quiet().stdout).unwrap()
}
