//! One HTML page for any kind of profile.
//!
//! ```text
//!           ┌─► instrumentation ─┐
//! Inputs ───┼─► sample ──────────┼─► Report ─► compare ─► page + assets
//!           ├─► types ───────────┤
//!           ├─► bolt ────────────┤
//!           └─► recording ───────┘
//! ```
//!
//! [`Inputs`] finds the files and their kind. That kind's adapter reads them, and describes their sum
//! as a [`Report`]: functions with counts, facts and tables. With [`Listings`] it adds their source
//! lines (`source`) and a flame graph (`flame`). The page knows only that model, which it
//! gets as packed JSON beside the scripts in `assets/`.
//!
//! ```no_run
//! use pgokit_base::inputs::Input;
//!
//! let report = pgokit_report::sample::read(&[Input::new("app.prof")], None, None, &mut |_warning| {});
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
mod flame;
mod inputs;
pub mod instrumentation;
mod links;
mod model;
mod names;
mod page;
pub mod recording;
pub mod run;
pub mod sample;
mod sites;
mod source;
pub mod sum;
pub mod types;
mod warnings;

pub use inputs::{Inputs, OutputIsInput, ProfileKind, Remarks};
pub use model::Report;
pub use source::Listings;
