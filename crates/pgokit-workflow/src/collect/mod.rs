//! Taking profiles from a folder that programs write into, each once and none too soon.
//!
//! ```text
//! FOLDER/x.profraw ──► FOLDER/.pgokit-collect/batch/x.profraw ──► counted, and deleted
//!        ▲                                 │                └───► set aside
//!        └──── opened again meanwhile ─────┘
//! ```
//!
//! Each step is one rename, so a file is always in one place. Once it has left its name, a program
//! that opens that name starts a new file.

mod folder;
mod journal;
mod writers;

use std::io;
use std::path::{Path, PathBuf};

pub use folder::{Batch, DropFolder, Obstacle, set_aside};
pub use journal::Digest;
use pgokit_base::diagnostic::Diagnostic;

/// Why a folder cannot be collected.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },

    #[error("{}: another pgokit is collecting this folder", .0.display())]
    Taken(PathBuf),

    #[error(
        "{}: it has changed since a checkpoint was cut short, so there is no telling whether it \
         counts the files in {}", output.display(), batch.display()
    )]
    OutputChanged { output: PathBuf, batch: PathBuf },

    #[error("{}: this pgokit cannot read that journal", .0.display())]
    Journal(PathBuf),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io { .. } => {
                "check that the folder exists and is writable, and that there is room"
            }
            Self::Taken(_) => "stop that one, or give each a folder of its own",
            Self::OutputChanged { .. } => {
                "put back the output as it was and run this again; or delete those files if they \
                 were counted, and the journal beside their folder"
            }
            Self::Journal(_) => "finish with the release that wrote it, by running it with --once",
        };
        Some(hint.into())
    }
}

/// For `map_err`.
fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}
