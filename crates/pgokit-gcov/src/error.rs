//! Why a file was refused.

use std::io;

use pgokit_base::bytes::ShortRead;
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::WrongKind;

use crate::Version;

/// Why a file was refused. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error(transparent)]
    WrongKind(#[from] WrongKind),

    #[error("it is truncated: it has {found} bytes, and needs at least {expected}")]
    Truncated { expected: u64, found: u64 },

    #[error("it is corrupt at byte {offset}: {what}")]
    Corrupt { offset: u64, what: &'static str },

    #[error("it is from {0}, and the oldest format that pgokit reads is GCC 11's")]
    TooOld(Version),

    #[error("it has {0}, which this pgokit does not know")]
    TooNew(String),

    #[error("it is from {found}, and an earlier input is from {expected}")]
    OtherCompiler { expected: Version, found: Version },

    #[error("it is from other code than an earlier input of the same name: {0}")]
    OtherCode(String),
}

impl From<ShortRead> for Error {
    fn from(short: ShortRead) -> Self {
        match short.truncation() {
            Some((expected, found)) => Self::Truncated { expected, found },
            None => Self::Corrupt { offset: short.offset, what: "a record is too short" },
        }
    }
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io(error) => return error.hint(),
            Self::WrongKind(error) => return error.hint(),
            Self::Truncated { .. } => {
                "its writer was killed or has not finished; write or copy it again"
            }
            Self::Corrupt { .. } => "delete it, and run the program again",
            Self::TooOld(_) => "use the gcov-tool and gcov-dump of that release",
            Self::TooNew(_) => "update pgokit",
            Self::OtherCompiler { .. } | Self::OtherCode(_) => {
                "merge only the profiles of one build"
            }
        };
        Some(hint.into())
    }
}
