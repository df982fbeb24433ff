//! Why there is no debug file.

use std::io;
use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;

/// A failure to find a debug file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("the build id is empty")]
    EmptyBuildId,
    #[error("no debug file for build id {build_id} (tried {})", tried.join(", "))]
    NotFound { build_id: String, tried: Vec<String> },
    #[error("cannot download the debug file for build id {build_id} (tried {})", tried.join(", "))]
    Server { build_id: String, tried: Vec<String> },
    #[error("downloads from debuginfod need curl, which did not start: {0}")]
    Curl(io::Error),
    #[error("there is no folder for downloaded debug files")]
    NoCache,
    #[error("cannot write to {}: {cause}", folder.display())]
    Cache { folder: PathBuf, cause: io::Error },
    #[error("cannot list Contents/Resources/DWARF in the bundle: {0}")]
    UnreadableBundle(io::Error),
    #[error("the bundle holds {0} objects")]
    AmbiguousBundle(usize),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::EmptyBuildId => "link with -Wl,--build-id, or name the binary itself",
            Self::NotFound { .. } => "look in another folder, or name the binary itself",
            Self::Server { .. } => "check DEBUGINFOD_URLS, or try again when the server works",
            Self::Curl(_) => "install curl",
            Self::NoCache | Self::Cache { .. } => "set DEBUGINFOD_CACHE_PATH to a writable folder",
            Self::UnreadableBundle(_) => "run dsymutil again",
            Self::AmbiguousBundle(_) => "name one file in its Contents/Resources/DWARF",
        };
        Some(hint.into())
    }
}
