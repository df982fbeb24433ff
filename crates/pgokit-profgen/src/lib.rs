//! Sample profiles (AutoFDO and CSSPGO) from what Linux perf recorded, by llvm-profgen's rules.
//!
//! ```text
//! perf.data, text ─► inputs ─┬─► counts ───► attribute ─────────────┬─► tree ─► finish ─► Profile
//!                            └─► contexts ─► (the same) ─► preinline┘
//!                       all of which ask:  program (instructions, functions, frames), probes
//! ```
//!
//! The inputs are added up by link-time address as they are read, so memory follows the code that
//! ran. Only that code is then decoded and looked up in the debug information.
//!
//! ```no_run
//! # use pgokit_profgen::{Input, Job, Options, generate};
//! # fn convert() -> Result<(), pgokit_base::diagnostic::Boxed> {
//! let job = Job {
//!     binaries: &[pgokit_binary::Binary::open("app".as_ref())?],
//!     inputs: &[Input::Recording("perf.data".into())],
//!     outputs: &["app.prof".into()],
//!     options: &Options::default(),
//! };
//! generate(&job, &mut |_warning| {})?;
//! # Ok(()) }
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.
#![forbid(unsafe_code)]

mod attribute;
mod contexts;
mod counts;
mod coverage;
mod error;
mod finish;
mod gcc;
mod generate;
mod inputs;
mod names;
mod options;
mod plain;
pub mod probes;
mod program;
mod tree;

pub use error::{Error, Warning};
pub use gcc::gcc_version;
pub use generate::{BinarySummary, Job, Summary, generate};
pub use inputs::{Input, script, unsymbolized};
pub use names::function_of_symbol;
pub use options::{Base, ContextOptions, Options, Output, Preinliner, Thresholds};
pub use plain::several_events;
