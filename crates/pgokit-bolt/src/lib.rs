//! Branch profiles: from recordings to what BOLT reads.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

pub mod merge;
pub mod recording;
pub mod yaml;
