//! Sample profiles (AutoFDO and CSSPGO) for LLVM and GCC: reading, merging, reshaping and writing them.
//!
//! ```text
//! text, binary,    ─► read ─► total ─► Profile ─┬─► layout, trim ─► write ─► any of the four
//! extensible, GCC                               └─► summary, heat, overlap, supplement
//! ```
//!
//! A reader fills a few flat arrays, with the file's own table of names. `total` adds them to the trees
//! of a [`Profile`], for one file or, through [`merge::merge`], for many. The rest works on that.
//!
//! ```
//! use pgokit_sampleprof::{Profile, ReadOptions};
//!
//! let profile = Profile::parse(b"main:10:1\n 1: 10\n", ReadOptions::default())?;
//! assert_eq!(profile.summary().total_count, 10);
//! # Ok::<(), pgokit_sampleprof::ReadError>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

#![forbid(unsafe_code)]

mod add;
mod build;
mod error;
mod format;
mod gcc;
mod heat;
mod layout;
pub mod merge;
mod model;
mod names;
pub mod overlap;
mod read;
mod summary;
mod supplement;
mod table_order;
mod total;
pub mod trailer;
mod trim;
mod warning;
mod write;

pub use build::Builder;
pub use error::{KindConflict, ReadError, WriteError};
pub use format::{Format, Section};
pub use gcc::{GccVersion, Origin, SourceFile};
pub use heat::HotFunctions;
pub use model::{
    Attributes, Frame, Function, Inlined, Line, Location, MAX_DEPTH, Profile, Samples, Summary,
    Target, Traits,
};
pub use names::{Name, NameId, Names};
pub use read::ReadOptions;
pub use supplement::SupplementOptions;
pub use trim::ColdContexts;
pub use warning::Warning;
pub use write::{OutputFormat, WriteOptions};
