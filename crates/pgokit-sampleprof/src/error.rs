//! Why a profile cannot be read or written. The caller adds the path.

use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::bytes::ShortRead;
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::WrongKind;

use crate::model::{MAX_DEPTH, Traits};

/// Why a sample profile cannot be read.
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

    #[error(transparent)]
    WrongKind(#[from] WrongKind),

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
}

impl Diagnostic for ReadError {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Io(error) => Some(error),
            Self::WrongKind(error) => Some(error),
            Self::Compressed { error, .. } => Some(&**error),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io(_) | Self::WrongKind(_) | Self::Compressed { .. } => {
                return self.inner()?.hint();
            }
            Self::Empty => {
                "check that the recording has samples of the binary, and convert it again"
            }
            Self::Truncated { .. } | Self::MissingFunctions { .. } => {
                "its writer was killed, ran out of disk or has not finished; write or copy it again"
            }
            Self::Corrupt { .. } | Self::Limit { .. } | Self::Repeats(_) => {
                "write or copy the file again"
            }
            Self::Syntax { .. } => "correct that line, or leave the file out if it is no profile",
            Self::UnsupportedVersion { .. } | Self::Unsupported(_) => {
                "convert it to text with the tools that wrote it"
            }
            Self::Unrecognized => "give a sample profile, such as `pgokit profgen` writes",
            Self::TooDeep { .. } => "flatten it with LLVM's own llvm-profdata",
        };
        Some(hint.into())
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

/// Why a profile cannot take the form that was asked for.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum WriteError {
    #[error("profile encoding format unsupported for writing: the binary format cannot hold {0}")]
    NeedsExtensible(&'static str),

    #[error("GCC's format cannot hold {0}")]
    NotForGcc(String),

    #[error("a split layout cannot hold calling contexts")]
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

impl Diagnostic for WriteError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NeedsExtensible(_) | Self::NameInText(_) => "write the extensible binary format",
            Self::NotForGcc(_) => {
                "GCC needs a profile of a program that GCC built; for clang, write the extensible \
                 binary format"
            }
            Self::SplitContexts => "nest the contexts first",
            Self::TooLarge(_) => "raise the limit",
            Self::TooDeep(_) => "leave the contexts as they are, or flatten them",
            Self::Compression => "write it without compression",
        };
        Some(hint.into())
    }
}

/// Two profiles whose counts mean different things.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {kind} profile with non-{kind} profile: {} is one, and {} is not",
    with.display(), without.display(), kind = if *of_probes { "probe-based" } else { "CS" })]
pub struct KindConflict {
    action: &'static str,
    /// Whether they differ in pseudo-probes. Otherwise they differ in calling contexts.
    pub of_probes: bool,
    with: PathBuf,
    without: PathBuf,
}

impl KindConflict {
    /// Checks that two profiles are alike enough to `action` them, such as "merge" or "compare".
    pub fn check(action: &'static str, a: (&Path, Traits), b: (&Path, Traits)) -> Result<(), Self> {
        let of_probes = a.1.probes != b.1.probes;
        if !of_probes && a.1.contexts == b.1.contexts {
            return Ok(());
        }
        let first_is = if of_probes { a.1.probes } else { a.1.contexts };
        let (with, without) = if first_is { (a.0, b.0) } else { (b.0, a.0) };
        Err(Self { action, of_probes, with: with.into(), without: without.into() })
    }
}

impl Diagnostic for KindConflict {
    fn hint(&self) -> Option<String> {
        let remedy = match self.of_probes {
            true => "; only a build with pseudo-probes can use the first",
            false => ", or first nest the contexts",
        };
        Some(format!("{} each kind by itself{remedy}", self.action))
    }
}
