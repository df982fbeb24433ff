//! What a merge or a write must tell its user, though it can go on.

use std::path::PathBuf;

use crate::add::Problems;
use crate::error::ReadError;
use crate::model::{Frame, describe};
use crate::names::Names;

/// Something lost, left out or in doubt. [`Warning::hint`] gives the next step.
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

    #[error("the symbol list is left out, since only --extbinary holds one")]
    SymbolsLost,

    #[error("the vtable counts are left out")]
    VtablesLost,

    #[error("the output does not say that {0}")]
    TraitLost(&'static str),

    #[error("an input is a partial profile, and the output is not marked as one")]
    PartialLost,

    #[error("MD5 names are written as numbers, which match no function in a compiler")]
    HashesAsText,

    #[error("an input has MD5 names, so the output has them too")]
    HashesKept,

    #[error("--output-size-limit leaves out the coldest {removed} of {total} functions")]
    Pruned { removed: usize, total: usize },
}

impl Warning {
    /// Whether this only confirms a choice, and nothing is lost by surprise.
    pub fn is_note(&self) -> bool {
        matches!(self, Self::HashesKept | Self::Pruned { .. })
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Skipped { error, .. } => error.hint(),
            Self::Mismatch { .. } => "merge only profiles of the same source, or the newest first",
            Self::Overflow { .. } => "use smaller weights",
            Self::UnknownSection { .. } => "update pgokit, if a newer LLVM wrote the file",
            Self::SymbolsLost => "--drop-profile-symbol-list leaves it out without this warning",
            Self::VtablesLost => "--text and --extbinary-write-vtable-type-prof keep them",
            Self::TraitLost(_) | Self::HashesAsText => "give the compiler an --extbinary profile",
            Self::PartialLost => "--extbinary with --gen-partial-profile marks it",
            Self::HashesKept | Self::Pruned { .. } => return None,
        })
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
