//! Why collecting stopped.

use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::merge::MergeError;

use super::Rejection;

/// Why collecting stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },

    #[error("{}: {cause}", path.display())]
    OutputPath { path: PathBuf, cause: &'static str },

    #[error("{}: the output cannot be added to: {}", .0.path.display(), .0.cause)]
    UnusableOutput(Rejection),

    #[error("{}: {cause}", path.display())]
    TemporaryFolder { path: PathBuf, cause: io::Error },

    #[error("cannot run {}: {cause}", program.display())]
    Run { program: PathBuf, cause: io::Error },

    #[error("cannot catch signals: {0}")]
    Signals(io::Error),

    #[error("{}: another pgokit is collecting this folder", .0.display())]
    Taken(PathBuf),

    #[error("{}: bad files would be set aside where they are", .0.display())]
    RejectedIsWatched(PathBuf),

    #[error("stopped before the last files were added to {}", .0.display())]
    Stopped(PathBuf),

    #[error(
        "{}: it has changed since a checkpoint was cut short, so there is no telling whether it \
         counts the files in {}", output.display(), batch.display()
    )]
    OutputChanged { output: PathBuf, batch: PathBuf },

    #[error("{}: this pgokit cannot read that journal", .0.display())]
    Journal(PathBuf),

    #[error("{}: it holds the sum of a command that was not collected to the end", .0.display())]
    NeedsRecovery(PathBuf),

    #[error("{}: it holds no unfinished sum of a command", .0.display())]
    NothingToRecover(PathBuf),

    #[error("{}: it was counted before, but cannot be now: {}", .0.path.display(), .0.cause)]
    UnusableSaved(Rejection),

    #[error(transparent)]
    Merge(#[from] MergeError),

    #[error(transparent)]
    Bolt(#[from] pgokit_bolt::merge::Error),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io { .. } => {
                "check that the folder exists and is writable, and that there is room"
            }
            Self::OutputPath { .. } => "name a file, in a folder that exists",
            Self::UnusableOutput(_) => "move it away to start a new sum",
            Self::TemporaryFolder { .. } => "set TMPDIR to another folder",
            Self::Run { .. } => "check the name, and give each word of the command by itself",
            Self::Signals(_) => "raise the limit on open files",
            Self::Taken(_) => "stop that one, or give each a folder of its own",
            Self::RejectedIsWatched(_) => "name another folder for them",
            Self::Stopped(_) => "they are kept for the next run",
            Self::OutputChanged { .. } => {
                "put back the output as it was and run this again; or delete those files if they \
                 were counted, and the journal beside their folder"
            }
            Self::Journal(_) => "finish with the release that wrote it",
            Self::NeedsRecovery(_) => "recover that sum",
            Self::NothingToRecover(_) => "watch it, to add the profiles in it to the output",
            Self::UnusableSaved(_) => "give the options that the first run had",
            Self::Merge(error) => return error.hint(),
            Self::Bolt(error) => return error.hint(),
        };
        Some(hint.into())
    }
}

/// For `map_err`.
pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}
