//! Merging shards and then their results gives the bytes of one direct merge.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bolt;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/harness.rs"]
mod harness;
mod instrumentation;
#[path = "../sample/random.rs"]
mod random;
#[allow(dead_code, reason = "the instrumentation tests use the rest")]
#[path = "../instr/raw_builder.rs"]
mod raw_builder;
mod sample;
mod spark;
mod tree;
mod types;
