//! What pgokit does to the compilations of one build.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::autofdo::Sampled;
use crate::bolt_link::BoltLink;
use crate::instrumentation::Instrumentation;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum BuildMode {
    /// Nothing, but no object is shared with a build of another kind.
    Plain,
    /// The same, but linked for BOLT.
    ForBolt(BoltLink),
    Instrument(Instrumentation),
    Apply(Application),
    /// The build that perf records, or the one that applies its samples.
    Sample(Sampled),
}

impl BuildMode {
    /// How it links, if BOLT follows.
    pub(crate) fn for_bolt(&self) -> Option<&BoltLink> {
        match self {
            Self::ForBolt(link) => Some(link),
            Self::Apply(application) => application.for_bolt.as_ref(),
            Self::Sample(sampled) => sampled.for_bolt(),
            Self::Plain | Self::Instrument(_) => None,
        }
    }

    /// The folder for the compilers' [remarks](crate::remarks), if they are wanted.
    pub(crate) fn remarks(&self) -> Option<&Path> {
        match self {
            Self::Apply(application) => application.remarks.as_deref(),
            Self::Sample(sampled) => sampled.remarks(),
            Self::Plain | Self::ForBolt(_) | Self::Instrument(_) => None,
        }
    }
}

/// A build with a profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Application {
    /// No earlier build had this path, so that no cache can stand in for the compiler.
    pub(crate) profile: PathBuf,
    /// The folder that receives the compilers' [lookups](crate::lookups).
    pub(crate) reports: PathBuf,
    /// Whether it receives [outlines](crate::shapes::outlines) too.
    pub(crate) notes_outlines: bool,
    pub(crate) for_bolt: Option<BoltLink>,
    pub(crate) remarks: Option<PathBuf>,
}
