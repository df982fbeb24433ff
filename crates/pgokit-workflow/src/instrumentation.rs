//! The settings that `pgokit cc`, `pgokit cargo` and `pgokit optimize` share.

use std::ffi::OsString;
use std::path::PathBuf;

use pgokit_instrument::Sampling;
use serde::{Deserialize, Serialize};

/// LLVM's options that put each update in memory at once. A count that a loop holds in a register
/// is lost if the process is killed, and is added by both processes if it forks.
pub(crate) const NO_PROMOTION: [&str; 2] = ["-do-counter-promotion=false", NO_LOOP_PROMOTION];
/// The one of those that a linker's optimiser needs too.
pub(crate) const NO_LOOP_PROMOTION: &str = "-disable-licm-promotion";

/// Apple's systems map the counters where they lie, so those need pages of their own.
pub(crate) fn apple_alignment() -> impl Iterator<Item = String> {
    let sections = ["cnts", "bits", "data"].into_iter();
    sections.map(|name| format!("-Wl,-sectalign,__DATA,__llvm_prf_{name},0x4000"))
}

/// How a build is instrumented.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrumentation {
    /// How counter updates are thinned out. With `None`, every update is made.
    pub sampling: Option<Sampling>,
    /// Whether the program keeps its counters in the profile file for as long as it runs. With
    /// pgokit's runtime it does so anyway, until it asks for the profile to be written.
    pub continuous: bool,
    /// Whether the graph and the source lines of each function are recorded.
    #[serde(default)]
    pub shapes: bool,
    /// The files that the program counts in while they exist, whatever its environment says.
    pub(crate) training_files: Vec<PathBuf>,
    /// The profile of a first pass. With one, clang optimises by it, and counts after inlining.
    pub(crate) first_pass: Option<PathBuf>,
}

impl Instrumentation {
    /// For a program that names its profile as LLVM's runtime does.
    pub fn new(sampling: Option<Sampling>, continuous: bool) -> Self {
        Self { sampling, continuous, shapes: true, training_files: Vec::new(), first_pass: None }
    }

    /// The flags with which clang places the counters.
    pub(crate) fn clang_flags(&self) -> Vec<OsString> {
        let Some(profile) = &self.first_pass else { return vec!["-fprofile-generate".into()] };
        let mut applied = OsString::from("-fprofile-use=");
        applied.push(profile);
        vec![applied, "-fcs-profile-generate".into()]
    }
}
