//! How a stored profile fits today's build, and carrying it over to that build.
//!
//! A function's counts are *stale* if its [`Status`] is anything but `Matched`. Every command that
//! speaks of stale counts means that.
//!
//! ```text
//! profile ─┐           ┌─► repair (by shapes) ──────────┐         ┌─► Summary
//!          ├─► lookup ─┤                                ├─► Plan ─┤
//! Build ───┘           └─► pairing ─► copies (by names) ┘         └─► references ─► rebase
//! ```
//!
//! - [`Inputs`] reads the two sides.
//! - `lookup` finds the records that the compiler would find.
//! - `repair` follows the functions that have shapes on both sides, and fits their counts to new
//!   control flow with `flow`.
//! - `pairing` decides which of the other records is which function of the build. It goes by the
//!   parts of a `name` that last (`v0` has Rust's), and by what became of their `files`.
//! - `copies` shares a function's counts among today's codegen units.
//! - `references` finds today's names for call targets, vtables and traces.
//! - `rebase` puts the new profile together.
//!
//! ```
//! use pgokit_profdata::{Build, Profile, merge::Merged};
//! use pgokit_stale::{Plan, Status};
//!
//! let stored = Profile::parse(b":ir\nold/a.c;f\n7\n1\n50\n")?;
//! let stored = Merged::from_profile(stored, "stored".as_ref(), &mut drop);
//! let build = Build::of_profile(&Profile::parse(b":ir\nnew/a.c;f\n7\n1\n0\n")?);
//! let (_, status) = Plan::new(&stored, &build).statuses().next().expect("it has one record");
//! assert_eq!(status, Status::Renamed { name: b"new/a.c;f", copies: 1 });
//! # Ok::<(), pgokit_profdata::ReadError>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.
#![forbid(unsafe_code)]

mod copies;
mod error;
mod executions;
mod files;
mod flow;
mod inputs;
mod lookup;
mod name;
mod pairing;
mod percent;
mod plan;
mod rebase;
mod references;
mod repair;
mod settle;
mod status;
mod summary;
#[cfg(test)]
mod tests;
mod v0;

pub use error::Warning;
pub use executions::Executions;
pub use inputs::Inputs;
pub use name::Mangling;
pub use percent::Percent;
pub use plan::{Plan, Recorded};
pub use settle::settle;
pub use status::{Fate, Outcome, Status};
pub use summary::{Summary, Tally};
