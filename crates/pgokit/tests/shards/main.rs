//! Merging shards and then their results gives the bytes of one direct merge.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bolt;
mod instrumentation;
mod sample;
mod spark;
mod tree;
mod types;
