//! LLVM profiles: reading, merging, comparing and writing them.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

mod binary_ids;
mod error;
mod hash;
mod indexed;
pub mod memprof;
pub mod merge;
mod model;
mod names;
pub mod order;
pub mod overlap;
mod raw;
mod read;
pub mod rebase;
pub mod summary;
mod text;
mod value_order;
mod values;
mod vector;
mod warning;
pub mod zlib;

pub use error::ReadError;
pub use hash::NameHash;
pub use indexed::IndexedVersion;
pub use model::{
    CfgHash, CorrelationSource, Format, Function, Kind, KindConflict, MAX_COUNT, Metadata, Omission, Profile,
    PseudoCount, Symbols, Trace, Traces, ValueCount, ValueKind,
};
pub use names::parse_names;
pub use raw::{Correlation, Correlator, FindBinary};
pub use text::write_function;
pub use warning::{Mismatch, Warning};
