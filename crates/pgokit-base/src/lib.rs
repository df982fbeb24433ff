//! What every file format needs: bytes, text lines, input files and atomic output.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

pub mod bytes;
pub mod input;
pub mod ordered;
pub mod output;
pub mod text;
pub mod yaml;
