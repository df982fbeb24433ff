//! LLVM instrumentation profiles: raw (`.profraw`), indexed (`.profdata`) and text.
//!
//! The MemProf data of an indexed or YAML input is carried through to an indexed output.
//!
//! Everywhere in this module, the path `-` is standard input or output.

mod merge;
mod profile;

pub use merge::Merge;
pub use profile::{Format, Function, Profile, ValueCount, ValueKind};
