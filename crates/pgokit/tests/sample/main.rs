//! `merge --sample`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod compiler;
mod differential;
mod gcc;
mod losses;
mod properties;
mod reshaping;

use testkit::harness::Scratch;
use testkit::harness::samples::{llvm, with_files};

/// The text of a merge that has nothing to warn of.
#[track_caller]
fn merged(scratch: &Scratch, words: &str) -> String {
    scratch.run(&format!("merge --sample --text {words}")).quiet().text()
}
