//! What an executable says about itself.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.
