//! What an executable says about itself.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

mod address;
pub mod code;
pub mod correlation;
mod demangle;
mod dsym;
mod dwarf;
mod error;
mod fixups;
pub mod inlining;
pub mod lines;
mod sections;
mod split;
pub mod value_sites;

pub use address::{Address, CodeSegment};
pub use demangle::{demangle, demangle_or_keep};
pub use dsym::locate;
pub use error::Error;
