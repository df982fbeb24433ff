//! Profiles for BOLT: making them from recordings, adding them up, and comparing them with a binary.
//!
//! ```text
//! perf.data, text ─► Recording ─► aggregate ─┬─► fdata ─┬─► merge ─► model ─► fit
//!                                    ▲       └─► yaml ──┘                      ▲
//!               Binary ─► recorded, translation                              Binary
//! ```
//!
//! [`convert::convert`] is all of `perf2bolt`, and [`merge::merge`] all of `merge-fdata`:
//!
//! ```no_run
//! # use pgokit_bolt::convert::{Format, Options, convert};
//! # fn run() -> Result<(), pgokit_base::diagnostic::Boxed> {
//! let binary = pgokit_binary::Binary::open("app".as_ref())?;
//! let outputs = [("app.fdata".as_ref(), Format::Fdata)];
//! convert(&binary, &["perf.data".into()], &outputs, &Options::default(), &mut |_warning| {})?;
//! # Ok(()) }
//! ```
//!
//! [`rewrite`] prepares a program for llvm-bolt and finishes what that writes, by editing an [`elf`].
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.
#![forbid(unsafe_code)]

mod aggregate;
pub mod convert;
mod count;
pub mod elf;
pub mod fdata;
pub mod fit;
pub mod merge;
pub mod model;
pub mod recorded;
pub mod rewrite;
pub mod translation;
pub mod yaml;

pub use count::MAX_COUNT;
pub use pgokit_perf::{Hits, Mode};
