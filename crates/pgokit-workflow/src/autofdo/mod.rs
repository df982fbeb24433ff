//! The compilations of a build that perf is to record, and of one that applies its samples.

pub(crate) mod compiler;
pub(crate) mod reports;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::bolt_link::BoltLink;

/// Lets a recording be matched to a file, under whatever name that ran.
pub(crate) const BUILD_ID: &str = "--build-id=sha1";

/// Has clang add a hash of the source's path to each local symbol.
pub(crate) const UNIQUE_NAMES: &str = "-funique-internal-linkage-names";
/// Pseudo-probes would otherwise imply that.
pub(crate) const PLAIN_NAMES: &str = "-fno-unique-internal-linkage-names";

/// One of the two builds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sampled {
    /// For the project's compiler, whichever that is.
    pub(crate) flags: Vec<OsString>,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Record {
        /// The folder for a copy of each link, since the build may go on to strip it.
        links: PathBuf,
    },
    Apply {
        /// The folder that receives the compilers' [reports].
        reports: PathBuf,
        for_bolt: Option<BoltLink>,
        /// Whether rustc must be allowed the unstable flag by which it reports.
        unlocks_report: bool,
        /// The folder for remarks, which take the place of the reports of LLVM.
        remarks: Option<PathBuf>,
    },
}

impl Sampled {
    pub(crate) fn for_bolt(&self) -> Option<&BoltLink> {
        match &self.purpose {
            Purpose::Apply { for_bolt, .. } => for_bolt.as_ref(),
            Purpose::Record { .. } => None,
        }
    }

    pub(crate) fn remarks(&self) -> Option<&Path> {
        match &self.purpose {
            Purpose::Apply { remarks, .. } => remarks.as_deref(),
            Purpose::Record { .. } => None,
        }
    }
}

/// An argument of a C compiler without whatever makes its linker strip. `None` if that is all of it.
pub(crate) fn unstripped(word: &str) -> Option<String> {
    let Some(options) = word.strip_prefix("-Wl,") else {
        return (word != "-s").then(|| word.into());
    };
    let kept = Vec::from_iter(options.split(',').filter(|option| !strips(option)));
    (!kept.is_empty()).then(|| format!("-Wl,{}", kept.join(",")))
}

/// Whether a linker's option removes the debug information.
fn strips(option: &str) -> bool {
    matches!(option, "-s" | "-S" | "--strip-all" | "--strip-debug" | "-strip-all" | "-strip-debug")
}
