//! LLVM profiles: reading, merging, comparing and writing them.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

pub mod order;
