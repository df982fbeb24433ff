//! What a merge or a write must tell its user, though it can go on.

use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;

use crate::add::Problems;
use crate::error::ReadError;
use crate::model::{Frame, describe};
use crate::names::Names;

/// Something lost, left out or in doubt.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("{}: {error}", path.display())]
    Skipped { path: PathBuf, error: ReadError },

    /// `place` is the input, if the sum is of inputs, and then the function.
    #[error("{place}: Function hash mismatch; the samples of the other checksum are left out")]
    Mismatch { place: String },

    #[error("{place}: Counter overflow; the count stays at its largest value")]
    Overflow { place: String },

    #[error("{}: a section of the unknown type {kind} is left out", path.display())]
    UnknownSection { path: PathBuf, kind: u64 },

    #[error("the symbol list is left out, since only the extensible binary format holds one")]
    SymbolsLost,

    #[error("the vtable counts are left out")]
    VtablesLost,

    #[error("the source files and times of functions are left out")]
    OriginsLost,

    #[error("the output does not say that {0}")]
    TraitLost(&'static str),

    #[error("an input is a partial profile, and the output is not marked as one")]
    PartialLost,

    #[error("MD5 names are written as numbers, which match no function in a compiler")]
    HashesAsText,

    #[error("an input has MD5 names, so the output has them too")]
    HashesKept,

    #[error("the limit on the size leaves out the coldest {removed} of {total} functions")]
    Pruned { removed: usize, total: usize },
}

impl Diagnostic for Warning {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        let Self::Skipped { error, .. } = self else { return None };
        Some(error)
    }

    fn is_note(&self) -> bool {
        matches!(self, Self::HashesKept | Self::Pruned { .. })
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Skipped { error, .. } => return error.hint(),
            Self::Mismatch { .. } => "merge only profiles of the same source, or the newest first",
            Self::Overflow { .. } => "use smaller weights",
            Self::UnknownSection { .. } => "update pgokit, if a newer LLVM wrote the file",
            Self::SymbolsLost | Self::TraitLost(_) | Self::HashesAsText => {
                "give the compiler a profile in the extensible binary format"
            }
            Self::VtablesLost => "write text, or ask for them in the extensible binary format",
            Self::OriginsLost => "only version 3 of GCC's format holds them",
            Self::PartialLost => "ask for the mark, in the extensible binary format",
            Self::HashesKept | Self::Pruned { .. } => return None,
        };
        Some(hint.into())
    }
}

impl Problems {
    /// Reports the problems of one function's sum. `prefix` starts each message.
    pub(crate) fn report(
        self,
        prefix: &str,
        names: &Names,
        context: &[Frame],
        warn: &mut dyn FnMut(Warning),
    ) {
        let place = || format!("{prefix}{}", describe(names, context));
        if self.mismatch {
            warn(Warning::Mismatch { place: place() });
        }
        if self.overflow {
            warn(Warning::Overflow { place: place() });
        }
    }
}
