//! Any profile on source lines.
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.
#![forbid(unsafe_code)]

mod model;
mod sources;

use std::path::PathBuf;

pub use model::{
    Accuracy, Annotation, Arm, Branch, Call, File, Frame, Function, Line, Options, Place, Stacks,
    Symbol, Target, Unit, When,
};
use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};
use pgokit_binary::Binary;
pub use sources::{Absence, Source, Sources};

impl Annotation {
    /// Places counters by the shapes in the profile.
    pub fn of_counters(
        _profile: &pgokit_profdata::Profile,
        _options: Options,
    ) -> Result<Self, Boxed> {
        Err(unsupported())
    }

    /// Places a sample profile by the debug information of the binary that was sampled.
    pub fn of_samples(
        _profile: &pgokit_sampleprof::Profile,
        _binary: &Binary,
        _options: Options,
    ) -> Result<Self, Boxed> {
        Err(unsupported())
    }

    /// Places fdata or YAML by the debug information of the binary that it describes.
    pub fn of_bolt(
        _merged: &pgokit_bolt::merge::Merged,
        _binary: &Binary,
        _options: Options,
    ) -> Result<Self, Boxed> {
        Err(unsupported())
    }

    /// Places the samples that perf.data files have of `binary`.
    pub fn of_recordings(
        _paths: &[PathBuf],
        _binary: &Binary,
        _options: Options,
        _warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
    ) -> Result<Self, Boxed> {
        Err(unsupported())
    }
}

fn unsupported() -> Boxed {
    Message::new("this kind of profile cannot be put on lines", "use `pgokit show`").into()
}
