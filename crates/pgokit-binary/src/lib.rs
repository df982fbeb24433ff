//! What an executable says about itself.
//!
//! Everything starts from a [`Binary`]. It reads the file when it is asked, and turns to a separate
//! debug file, which [`locate`] finds, for what stripping has removed.
//!
//! ```text
//!           ┌─► debug        lines, inlined frames and entries, from DWARF
//! Binary ───┼─► code         functions and control-flow graphs
//!   ▲       ├─► correlation  the part of an instrumentation profile that stays in the binary
//! locate    └─► value_sites  the source lines of value-profiling sites
//! ```
//!
//! ```no_run
//! # use pgokit_binary::{Address, Binary};
//! # fn line() -> Result<(), pgokit_binary::Error> {
//! let binary = Binary::open("app".as_ref())?;
//! if let Some(info) = binary.debug_info()? {
//!     let line = info.lines()?.at(Address(0x1130))?.map(|(_file, line)| line);
//! }
//! # Ok(()) }
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.
#![forbid(unsafe_code)]

mod aarch64;
mod address;
pub mod code;
pub mod correlation;
pub mod debug;
mod demangle;
mod error;
mod file;
mod fixups;
pub mod locate;
mod sections;
pub mod value_sites;

pub use address::{Address, CodeSegment};
pub use demangle::{demangle, demangle_or_keep};
pub use error::Error;
pub use file::Binary;
