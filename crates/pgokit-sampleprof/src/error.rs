//! Why a profile cannot be read or written. The caller adds the path.

use std::io;

use pgokit_base::bytes::ShortRead;

use crate::model::MAX_DEPTH;

/// Why a sample profile cannot be read. [`ReadError::hint`] gives the next step.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error("empty sample profile")]
    Empty,

    #[error("truncated in the {part}: expected at least {expected} bytes, found {actual}")]
    Truncated { part: &'static str, expected: u64, actual: u64 },

    #[error("truncated: its summary counts {expected} functions, and it has {actual}")]
    MissingFunctions { expected: u64, actual: u64 },

    #[error("corrupt at byte {offset}: {problem}")]
    Corrupt { offset: u64, problem: String },

    #[error("in the compressed section at byte {offset}: {error}")]
    Compressed { offset: u64, error: Box<Self> },

    #[error("line {line}: expected {expected}, found {found}")]
    Syntax { line: usize, expected: &'static str, found: String },

    #[error("unsupported sample profile format version {found}; {supported} can be read")]
    UnsupportedVersion { found: String, supported: &'static str },

    #[error("holds {0}, which LLVM 22 does not write")]
    Unsupported(String),

    #[error("unrecognized sample profile encoding format")]
    Unrecognized,

    #[error("{0}, not a sample profile")]
    WrongKind(&'static str),

    #[error("at {place}: calls are inlined deeper than the limit of {MAX_DEPTH}")]
    TooDeep { place: String },

    #[error("at byte {offset}: {what} exceed the limit of {limit}")]
    Limit { offset: u64, what: &'static str, limit: u64 },

    #[error("its own entries for one function do not add up{0}")]
    Repeats(String),
}

impl ReadError {
    pub(crate) fn corrupt(offset: u64, problem: impl Into<String>) -> Self {
        Self::Corrupt { offset, problem: problem.into() }
    }

    /// What the user can do about the error.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Io(_) => "check that the file is in place, complete and readable",
            Self::Empty => {
                "check that the recording has samples of the binary, and convert it again"
            }
            Self::Truncated { .. } | Self::MissingFunctions { .. } => {
                "its writer was killed, ran out of disk or has not finished; write or copy it again"
            }
            Self::Corrupt { .. } | Self::Limit { .. } | Self::Repeats(_) => {
                "write or copy the file again"
            }
            Self::Compressed { error, .. } => error.hint(),
            Self::Syntax { .. } => "correct that line, or leave the file out if it is no profile",
            Self::UnsupportedVersion { .. } | Self::Unsupported(_) => {
                "convert it to text with the tools that wrote it"
            }
            Self::Unrecognized => {
                "give a profile from llvm-profgen or create_llvm_prof; leave out --sample for an \
                 instrumentation profile"
            }
            Self::WrongKind(_) => {
                "leave out --sample for other profiles, and convert a recording with llvm-profgen"
            }
            Self::TooDeep { .. } => {
                "flatten it with llvm-profdata merge --sample --convert-sample-profile-layout=flat"
            }
        }
    }
}

impl From<ShortRead> for ReadError {
    #[cold]
    fn from(short: ShortRead) -> Self {
        let ShortRead { part, offset, .. } = short;
        match short.truncation() {
            Some((expected, actual)) => Self::Truncated { part, expected, actual },
            None => Self::corrupt(offset, format!("the {part} ends too soon")),
        }
    }
}

/// Why a profile cannot take the form that was asked for. [`WriteError::hint`] gives the next step.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum WriteError {
    #[error("profile encoding format unsupported for writing: --binary cannot hold {0}")]
    NeedsExtensible(&'static str),

    #[error("--split-layout cannot hold calling contexts")]
    SplitContexts,

    #[error("a text profile cannot hold the name {0}")]
    NameInText(String),

    #[error("too much profile data: not even the hottest function fits in {0} bytes")]
    TooLarge(u64),

    #[error("{0}: nested, its calls would be deeper than the limit of {MAX_DEPTH}")]
    TooDeep(String),

    #[error("a section is too large to compress")]
    Compression,
}

impl WriteError {
    /// What the user can do about the error.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NeedsExtensible(_) | Self::NameInText(_) => "write it with --extbinary",
            Self::SplitContexts => "add --convert-sample-profile-layout=nest",
            Self::TooLarge(_) => "raise --output-size-limit",
            Self::TooDeep(_) => "leave the contexts as they are, or flatten them",
            Self::Compression => "leave out --compress-all-sections",
        }
    }
}
