//! Any profile on source lines.
//!
//! ```text
//! counters + shapes ─► counters ─────────────┐
//! sample profile ────► samples ─┐            ├─► draft ─► builder ─► Annotation ─► write
//! fdata, YAML ───┬───► machine ─┴◄── code ───┘                            │
//! perf.data ─────┘                  (DWARF)                            Sources
//! ```
//!
//! Each adapter describes one function at a time as a draft: a tree of inlined copies, with counts
//! on their lines. The builder adds those up as an [`Annotation`], which names files and holds no
//! text. [`Sources`] finds the text.
//!
//! ```no_run
//! # use pgokit_lines::{Annotation, Options, Sources};
//! # fn hottest() -> Result<(), pgokit_base::diagnostic::Boxed> {
//! let profile = pgokit_profdata::Profile::read("app.profdata".as_ref())?;
//! let annotation = Annotation::of_counters(&profile, Options { limit: 1, ..Options::default() })?;
//! for line in annotation.functions.iter().flat_map(|function| &function.lines) {
//!     let source = Sources::new(vec![], vec![]).read(&annotation.files[line.at.file]);
//! }
//! # Ok(()) }
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.
#![forbid(unsafe_code)]

mod builder;
mod code;
mod counters;
mod definitions;
mod draft;
mod error;
mod extents;
mod least;
mod machine;
mod model;
mod samples;
mod sources;
pub mod tag;
pub mod write;

pub use error::Error;
pub use extents::Extents;
pub use model::{
    Accuracy, Annotation, Arm, Branch, Call, Definition, Doubt, File, Filter, Frame, Function,
    Line, Options, Place, Stacks, Symbol, Target, Unit, When,
};
pub use sources::{Absence, Source, Sources};
