//! What can go wrong. The wording of messages is not part of the API.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::ReadError;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// A file is empty, or ends too soon.
    Truncated,
    /// A file is damaged, or exceeds a limit.
    Corrupt,
    /// A version or a feature of the format is not supported.
    Unsupported,
    /// A file is not a profile of the kind asked for.
    WrongKind,
    /// Profiles that are each valid cannot be merged.
    Incompatible,
    /// An argument is out of range.
    InvalidArgument,
}

/// Why an operation failed. Its message names the file and the cause.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    path: Option<PathBuf>,
    message: String,
    hint: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display, hint: &str) -> Self {
        Self { kind, path: None, message: message.to_string(), hint: hint.to_owned() }
    }

    pub(crate) fn of(kind: ErrorKind, error: &dyn Diagnostic) -> Self {
        Self::new(kind, error, &error.hint().unwrap_or_default())
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        let message = format!("{}: {}", path.display(), self.message);
        Self { path: Some(path.to_owned()), message, ..self }
    }

    pub(crate) fn reading(error: &ReadError) -> Self {
        use ReadError::*;
        let kind = match error {
            // Decompression finds these two.
            Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => ErrorKind::Truncated,
            Io(error) if error.kind() == io::ErrorKind::InvalidData => ErrorKind::Corrupt,
            Io(_) => ErrorKind::Io,
            Empty | Truncated { .. } | TruncatedText { .. } => ErrorKind::Truncated,
            Corrupt { .. } | Syntax { .. } | Limit { .. } | Yaml(_) | AbsurdCounter { .. } => {
                ErrorKind::Corrupt
            }
            UnsupportedVersion { .. } | NeedsCorrelation(_) | NeedsProfiledBinary(_) => {
                ErrorKind::Unsupported
            }
            Unrecognized | WrongKind(_) | MemProfListing | NoMemProf => ErrorKind::WrongKind,
            MixedKinds(_)
            | OtherKind(_)
            | WrongBinary { .. }
            | Correlation(_)
            | SeveralProcesses { .. }
            | NoFrames { .. }
            | Symbolization { .. } => ErrorKind::Incompatible,
        };
        Self::of(kind, error)
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file at fault, where there is one such file.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What a user can do about it.
    pub fn hint(&self) -> &str {
        &self.hint
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Something that was skipped, lost or in doubt. Show it to the user.
#[derive(Debug)]
pub struct Warning {
    pub(crate) cause: pgokit_profdata::Warning,
    hint: Option<String>,
}

impl Warning {
    pub(crate) fn new(cause: pgokit_profdata::Warning) -> Self {
        Self { hint: cause.hint(), cause }
    }

    /// What a user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The input that was left out, if that is what this warns of.
    pub fn skipped_input(&self) -> Option<&Path> {
        match &self.cause {
            pgokit_profdata::Warning::Skipped { path, .. } => Some(path),
            _ => None,
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(formatter)
    }
}
