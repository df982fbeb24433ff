//! Why it is not known which profiles a compiler uses.

use std::io;

use pgokit_base::diagnostic::Diagnostic;

use crate::process;

/// Why a compiler gave no answer. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("cannot run it: {0}")]
    Run(io::Error),

    #[error("it failed when asked about itself ({0})")]
    Failed(String),

    #[error("it is GCC, which cannot use LLVM profiles")]
    Gcc,

    #[error("it names no LLVM version (it says {0:?})")]
    Unrecognised(String),

    /// It needs an indexed version below 7.
    #[error("it is built on {0}")]
    TooOld(String),

    /// It is a clang whose function hashes may need a later version.
    #[error("it is built on {0}, which is newer than LLVM {NEWEST_LLVM}")]
    TooNew(String),

    #[error(
        "its version number is not an LLVM release's, and its output does not show which \
         profiles it uses"
    )]
    Undecided,

    #[error("cannot write a temporary file: {0}")]
    Scratch(io::Error),
}

/// The last release whose indexed version is known.
pub(super) const NEWEST_LLVM: u32 = 23;

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Run(_) => "give the path of a clang or rustc, or a name on PATH",
            Self::Failed(_) => "repair it",
            Self::Gcc | Self::Unrecognised(_) => "name a clang or rustc",
            Self::TooOld(_) => "the oldest supported is LLVM 13, so use a newer compiler",
            Self::TooNew(_) => "update pgokit",
            Self::Undecided => "choose the indexed version yourself",
            Self::Scratch(_) => "set TMPDIR",
        };
        Some(hint.into())
    }
}

impl From<process::Error> for Error {
    fn from(error: process::Error) -> Self {
        match error {
            process::Error::Run { cause, .. } => Self::Run(cause),
            failed => Self::Failed(failed.reason()),
        }
    }
}
