//! What stops a comparison, and what limits it. The caller adds the profile's path.

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::Format;

use crate::name::Mangling;

/// Why a profile has no share that could match.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the profile has no counts")]
    NoCounts,

    #[error("it has no counts of the pass that the binary instruments")]
    OtherPass,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoCounts => "train again, and let the instrumented program exit normally",
            Self::OtherPass => {
                "a context-sensitive profile needs a build with -fcs-profile-generate, and any \
                 other a build without"
            }
        };
        Some(hint.into())
    }
}

/// Something that the matching share does not show.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("it is {0}, which the compiler of this build is too old to read")]
    TooNew(Format),

    #[error("{0} records of its other pass are left out")]
    OtherPass(usize),

    #[error(
        "its Rust names have {stored} mangling and the build's have {built}, so they count as gone"
    )]
    Mangling { stored: Mangling, built: Mangling },
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::TooNew(_) => "rebasing it writes a version that the compiler reads",
            Self::OtherPass(_) => {
                "to cover them, give both the ordinary and the context-sensitive build"
            }
            Self::Mangling { .. } => "build with the mangling that was trained, or train again",
        };
        Some(hint.into())
    }
}
