//! Pre-aggregated text: a [`Recording`](crate::Recording), one record to a line.
//!
//! | Record | Meaning |
//! |---|---|
//! | `T branch start end count` | A taken branch, and the code that ran from its target to `end` |
//! | `R branch start end count` | The same, and the branch is a return |
//! | `B from to count mispredicted` | A taken branch only |
//! | `F start end count` | Code that ran |
//! | `f start end count` | Code that ran, entered from another function |
//! | `r start end count` | Code that ran, entered by a return |
//! | `S address count` | A sampled address |
//! | `E name` | The sampled event |
//!
//! `B ID:0 X:0 0 0` says that the plain addresses after it are in the binary with that build id.
//! To LLVM's tools it is a branch outside the binary that was never taken. The id cannot go on
//! each address, since perf2bolt 23 takes every address that has one for another object's.

mod read;
mod write;

pub use self::read::{Error, Leftovers, Reader};
pub use self::write::write;

/// The largest count that is written, since LLVM's tools read counts as signed.
pub const MAX_COUNT: u64 = i64::MAX as u64;

/// In place of a branch or an end: there is none.
const NOTHING: u64 = u64::MAX;
/// In place of a branch: one from another function.
const OTHER_FUNCTION: u64 = u64::MAX - 1;
/// In place of a branch: a return from outside.
const SOME_RETURN: u64 = u64::MAX - 2;
