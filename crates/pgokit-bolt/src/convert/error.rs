//! What can go wrong in a conversion, and what to do about it.

use std::io;
use std::path::PathBuf;

use pgokit_base::diagnostic::{Boxed, Diagnostic, InFile};
use pgokit_perf::Mode;

use crate::MAX_COUNT;

/// Why no output was replaced.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    /// The binary or an input cannot be used.
    #[error("{}: {cause}", path.display())]
    Read { path: PathBuf, cause: Boxed },
    #[error("the profile would be empty: {0}")]
    Empty(Boxed),
    #[error(transparent)]
    Write(InFile<io::Error>),
}

impl Error {
    /// Whether the inputs have no branches to convert, but do have sampled addresses.
    pub fn needs_addresses(&self) -> bool {
        use pgokit_perf::Error::{CallStacks, NoBranchStacks};
        let error: &dyn Diagnostic = self;
        matches!(error.find(), Some(CallStacks | NoBranchStacks))
            || matches!(error.find(), Some(Mismatch::OtherMode { mode: Mode::Branches, .. }))
    }
}

impl Diagnostic for Error {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Read { cause, .. } | Self::Empty(cause) => Some(&**cause),
            Self::Write(_) => None,
        }
    }

    fn hint(&self) -> Option<String> {
        let unwritable =
            || Some("check that it and its folder are writable, and that there is room".into());
        self.inner().map_or_else(unwritable, Diagnostic::hint)
    }
}

/// How an input does not suit the options or the binary. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Mismatch {
    #[error("a perf.data file, not pre-aggregated text")]
    NotText,
    #[error("pre-aggregated text has no processes or samples to choose from")]
    NoSamplesToChoose,
    #[error("its addresses are in build id {recorded}, but {} has {expected}", binary.display())]
    BuildId { recorded: String, binary: PathBuf, expected: String },
    #[error("{count} {} records are not used", if *mode == Mode::Branches { "S" } else { "branch" })]
    OtherMode { count: usize, mode: Mode },
}

impl Diagnostic for Mismatch {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NotText | Self::NoSamplesToChoose => "convert it with the default options",
            Self::BuildId { .. } => "give the binary that was recorded",
            Self::OtherMode { .. } => "convert branches and sampled addresses each by themselves",
        };
        Some(hint.into())
    }
}

/// Why the outputs may be less than they seem.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    /// About one input, which it names.
    #[error("{0}")]
    Input(Boxed),
    #[error("{}: the file is empty", .0.display())]
    EmptyInput(PathBuf),
    #[error("counter overflow: counts are cut to {MAX_COUNT}, the most that BOLT reads")]
    Saturated,
    #[error(
        "the YAML leaves out {count} functions, such as {first}, which have instructions that \
         pgokit cannot hash"
    )]
    Unhashed { count: usize, first: String },
    #[error("{} is probably not the binary that was recorded", .0.display())]
    WrongBinary(PathBuf),
}

impl Diagnostic for Warning {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Input(cause) => Some(&**cause),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        match self {
            Self::Unhashed { .. } => Some("fdata needs no hashes, and has every function".into()),
            _ => self.inner()?.hint(),
        }
    }
}
