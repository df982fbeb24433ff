//! Receiver-type profiles: which types reach each call site and type check.
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.

pub mod classpath;
pub mod diff;
pub mod filter;
pub mod hotspot;
pub mod iprof;
mod java;
mod model;
pub mod native;
pub mod store;
mod verdict;

pub use model::{
    Branch, Certainty, Cut, Function, Language, Location, Profile, Site, SiteKind, Source, Stale,
    Switch, Tally, TypeCount,
};
pub use verdict::Verdict;
