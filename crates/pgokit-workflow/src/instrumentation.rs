//! The settings that `pgokit cc`, `pgokit cargo` and `pgokit optimize` share.

use std::ffi::OsString;
use std::path::PathBuf;

use pgokit_base::symbol::split_file;
use pgokit_instrument::{Earlier, EarlierRecord, Sampling};
use pgokit_profdata::Profile;
use serde::{Deserialize, Serialize};

/// LLVM's options that put each update in memory at once. A count that a loop holds in a register
/// is lost if the process is killed, and is added by both processes if it forks.
pub(crate) const NO_PROMOTION: [&str; 2] = ["-do-counter-promotion=false", NO_LOOP_PROMOTION];
const NO_LOOP_PROMOTION: &str = "-disable-licm-promotion";
/// Does the same for a second pass. Its counters are placed after the loop passes, so those must
/// run as they will in the final build, or the functions will not have the same control flow.
const ATOMIC_UPDATES: &str = "-instrprof-atomic-counter-update-all";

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
    /// What adaptive sampling can leave with exact counters.
    #[serde(default, skip_serializing_if = "Earlier::is_empty")]
    pub(crate) earlier: Earlier,
    /// The files that the program counts in while they exist, whatever its environment says.
    pub(crate) training_files: Vec<PathBuf>,
    /// The profile of a first pass. With one, clang optimises by it, and counts after inlining.
    pub(crate) first_pass: Option<PathBuf>,
}

impl Instrumentation {
    /// For a program that names its profile as LLVM's runtime does.
    pub fn new(sampling: Option<Sampling>, continuous: bool) -> Self {
        Self {
            sampling,
            continuous,
            shapes: true,
            earlier: Earlier::default(),
            training_files: Vec::new(),
            first_pass: None,
        }
    }

    /// Has the functions that were cold in `profile` counted exactly, with no second copy.
    pub fn learn_from(&mut self, profile: &Profile) {
        self.earlier = Earlier::new(profile.functions().map(|function| EarlierRecord {
            symbol: split_file(function.name()).1,
            name_hash: function.name_hash().0,
            total: function.total_count(),
        }));
    }

    /// LLVM's options that keep clang from holding counts in registers.
    pub(crate) fn compiler_options(&self) -> &'static [&'static str] {
        match self {
            Self { sampling: Some(_), .. } => &[],
            Self { first_pass: Some(_), .. } => &[ATOMIC_UPDATES],
            _ => &NO_PROMOTION,
        }
    }

    /// The one that a linker's optimiser needs.
    pub(crate) fn linker_option(&self) -> &'static str {
        if self.first_pass.is_some() { ATOMIC_UPDATES } else { NO_LOOP_PROMOTION }
    }

    /// The flags with which clang places the counters.
    pub(crate) fn clang_flags(&self) -> Vec<OsString> {
        let Some(profile) = &self.first_pass else { return vec!["-fprofile-generate".into()] };
        let mut applied = OsString::from("-fprofile-use=");
        applied.push(profile);
        vec![applied, "-fcs-profile-generate".into()]
    }
}
