//! GCC's profiles: the `.gcda` files of `-fprofile-generate`, from GCC 11 on.
//!
//! GCC keeps one file for each object, which is a [`Unit`] here. A [`Profile`] is any number of
//! units by their paths, and is stored as a [`folder`] of such files or as one [`bundle`].
//!
//! ```text
//! live file ─► live ─┐                      ┌─► folder, bundle
//! .gcda ─────► gcda ─┼─► Profile ─► merge ──┤
//! bundle ────────────┘                      └─► fit ◄─ notes ◄─ .gcno
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

pub mod bundle;
mod error;
pub mod fit;
pub mod folder;
pub mod gcda;
pub mod live;
mod merge;
mod model;
pub mod notes;

pub use self::error::Error;
pub use self::model::{
    CounterKind, Counters, Function, Profile, Site, Summary, Unit, Values, Version,
};
