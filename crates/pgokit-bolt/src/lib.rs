//! Branch profiles: from recordings to what BOLT reads.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

pub mod aggregate;
pub mod binary;
pub mod merge;
pub mod perf;
pub mod preagg;
mod prefetch;
pub mod recording;
pub mod translation;
pub mod yaml;
