//! One HTML page for any kind of profile.
//!
//! Each kind has a module that describes a profile as a [`Report`]. The page knows only that.
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.

mod assets;
pub mod bolt;
mod compare;
mod files;
pub mod instrumentation;
mod model;
mod names;
mod page;
mod receivers;
pub mod sample;
pub mod types;
mod warnings;

pub use model::Report;
