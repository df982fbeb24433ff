//! LLVM's instrumentation and MemProf profiles: reading, merging, comparing and writing them.
//!
//! ```text
//! raw, indexed, text ─► Profile ─┬─► summary, overlap, order
//!                                └─► merge ─► Merged ─► indexed, text
//! raw MemProf, YAML ─► memprof ───────┘
//! ```
//!
//! A [`Profile`] is what one file says, repeats and all. [`merge::Merged`] holds each function once,
//! and is the only form that can be written. [`merge::merge_files`] goes from files to a file.
//!
//! The modules form layers, and each uses only those before it: `model`; `error` and `warning`; the
//! formats `raw`, `indexed` and `text`; `read`, which chooses among them; `memprof`; and `merge`.
//!
//! ```
//! let profile = pgokit_profdata::Profile::parse(b":ir\nmain\n7\n2\n1\n10\n")?;
//! assert_eq!(profile.functions().map(|function| function.total_count()).sum::<u64>(), 11);
//! # Ok::<(), pgokit_profdata::ReadError>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

#![deny(unsafe_code)]

mod binary_ids;
mod error;
mod hash;
mod indexed;
mod lifts;
pub mod memprof;
pub mod merge;
mod model;
mod name_cache;
mod names;
pub mod order;
pub mod overlap;
mod prefetch_map;
mod raw;
mod read;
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
    CfgHash, CorrelationSource, Format, Function, Kind, KindConflict, MAX_COUNT, Metadata,
    Omission, Profile, PseudoCount, Symbols, Trace, Traces, ValueCount, ValueKind,
};
pub use names::parse_names;
pub use raw::{Build, BuildError, Correlation, Correlator, Shape, live};
pub use read::may_read;
pub use text::write_function;
pub use warning::{Mismatch, Warning};
