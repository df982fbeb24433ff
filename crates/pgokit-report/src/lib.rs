//! One HTML page for any kind of profile.
//!
//! ```text
//!           ┌─► instrumentation ─┐
//! Inputs ───┼─► sample ──────────┼─► Report ─► compare ─► page + assets
//!           ├─► types ───────────┤
//!           └─► bolt ────────────┘
//! ```
//!
//! [`Inputs`] finds the files and their kind. That kind's adapter reads them, and describes their sum
//! as a [`Report`]: functions with counts, facts and tables. The page knows only that model, which it
//! gets as packed JSON beside the scripts in `assets/`.
//!
//! ```no_run
//! use pgokit_base::inputs::Input;
//!
//! let report = pgokit_report::sample::read(&[Input::new("app.prof")], &mut |_warning| {});
//! report.expect("the profile is valid").write(&mut std::io::stdout())?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.
#![forbid(unsafe_code)]

mod assets;
pub mod bolt;
mod compare;
mod files;
mod inputs;
pub mod instrumentation;
mod model;
mod names;
mod page;
pub mod run;
pub mod sample;
mod sites;
pub mod types;
mod warnings;

pub use inputs::{Inputs, OutputIsInput, ProfileKind, Remarks};
pub use model::Report;
