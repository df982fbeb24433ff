//! Receiver-type profiles: which types reach each call site and type check.
//!
//! ```text
//! hotspot ─┐
//! iprof ───┤                     ┌─► store (the saved file)
//! native ──┼─► Profile ─► load ──┼─► Verdict, for each site
//! store ───┘                     └─► diff
//! ```
//!
//! Each reader turns one format into the same [`Profile`]. [`load`] chooses the reader for each file,
//! applies a [`filter`], adds the files up, and finds source lines on a [`classpath`] or in a binary.
//!
//! ```
//! use pgokit_receivers::{Verdict, native};
//!
//! let (profile, _warnings) = native::read(b":ir\nmain\n7\n1\n50\n1\n0\n1\n1\ndraw:50\n", None)?;
//! let (_, site) = profile.sites().next().expect("main has an indirect call");
//! assert_eq!(Verdict::of(site), Verdict::Monomorphic);
//! # Ok::<(), pgokit_profdata::ReadError>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.
#![forbid(unsafe_code)]

pub mod classpath;
pub mod diff;
pub mod filter;
pub mod hotspot;
pub mod iprof;
mod java;
pub mod load;
mod model;
pub mod native;
pub mod store;
mod verdict;

pub use model::{
    Branch, Certainty, Cut, Function, Language, Location, Profile, Site, SiteKind, Source, Stale,
    Switch, Tally, TypeCount,
};
pub use verdict::Verdict;
