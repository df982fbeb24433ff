//! Why shapes cannot be read. The caller adds the path.

use std::io;

use pgokit_base::bytes::ShortRead;
use pgokit_base::diagnostic::Diagnostic;

/// Why shapes cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error("truncated in the shapes: expected at least {expected} bytes of them, found {actual}")]
    Truncated { expected: u64, actual: u64 },

    #[error("its shapes are corrupt: {0}")]
    Corrupt(&'static str),

    #[error("its shapes have version {0}, which this pgokit cannot read")]
    UnsupportedVersion(u32),

    #[error("not a program, a library or an object")]
    NotBinary,

    #[error("the compiler's IR is not as expected: {0}")]
    Ir(&'static str),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io(error) => return error.hint(),
            Self::Truncated { .. } | Self::Corrupt(_) => "write or copy the file again",
            Self::UnsupportedVersion(_) => "update pgokit",
            Self::NotBinary => "give the instrumented program",
            Self::Ir(_) => "please report this, with the compiler's version",
        };
        Some(hint.into())
    }
}

impl From<ShortRead> for Error {
    fn from(short: ShortRead) -> Self {
        match short.truncation() {
            Some((expected, actual)) => Self::Truncated { expected, actual },
            None => Self::Corrupt("a column ends early"),
        }
    }
}
