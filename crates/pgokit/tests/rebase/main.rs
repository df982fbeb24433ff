//! `pgokit check` and `pgokit rebase`.
//!
//! The tests that need no compiler edit the profile of a binary in the corpus. The others change a
//! program after training it, and ask its compiler what it makes of the result.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod cargo;
mod clang;
mod edits;
mod project;
mod random;
mod report;
