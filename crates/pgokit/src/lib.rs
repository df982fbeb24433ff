//! Read, merge and write LLVM instrumentation profiles, from any compiler
//! version and without LLVM.
//!
//! ```
//! use pgokit::instr::{Format, Merge, Profile};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let [a, b, out] = ["a", "b", "out"].map(|name| folder.path().join(name));
//! # std::fs::write(&a, ":ir\nmain\n7\n2\n1\n10\n")?;
//! # std::fs::write(&b, ":ir\nmain\n7\n2\n1\n5\n")?;
//! let merged = Merge::new().input(&a).weighted_input(&b, 3).run()?;
//! let unwritten = merged.write(&out, Format::Indexed)?;
//! for warning in merged.warnings().iter().chain(&unwritten) {
//!     eprintln!("warning: {warning}");
//! }
//!
//! let profile = Profile::read(&out)?;
//! let main = profile.functions().find(|function| function.name() == b"main");
//! assert_eq!(main.map(|main| main.counters()), Some(&[4, 25][..]));
//! # Ok(())
//! # }
//! ```
//!
//! A file or a [`Merge`](instr::Merge) of files becomes a [`Profile`](instr::Profile), which can be
//! inspected and written. Inputs may be compressed with gzip or zstd. Every [`Error`] and
//! [`Warning`] has a hint for the user.
//!
//! This crate is the supported library: what it exports keeps working in later
//! releases. The `pgokit-*` crates behind it are internal.

#![forbid(unsafe_code)]

mod error;
pub mod instr;

pub use error::{Error, ErrorKind, Warning};

/// Compiles the examples of the manual's page on this library.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
