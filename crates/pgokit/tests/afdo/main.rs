//! Profiles from plain samples, and profiles for GCC.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod gcc_applies;
mod gcc_built;
mod plain;

/// Each GCC, and the version of the format that it reads.
const GCCS: [(u32, u32); 2] = [(12, 2), (16, 3)];
