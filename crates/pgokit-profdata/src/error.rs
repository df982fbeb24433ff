//! Why a file cannot be read. The caller adds the path.

use std::io;
use std::ops::RangeInclusive;

use pgokit_base::bytes::ShortRead;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::kind::{Family, WrongKind};

use crate::model::{CorrelationSource, KindConflict};

/// Why a profile cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error("empty raw profile file")]
    Empty,

    #[error("truncated in the {part}: expected at least {expected} bytes, found {actual}")]
    Truncated { part: &'static str, expected: u64, actual: u64 },

    #[error("truncated after line {line}: expected {expected}")]
    TruncatedText { line: usize, expected: &'static str },

    #[error("corrupt at byte {offset}: {problem}")]
    Corrupt { offset: u64, problem: String },

    #[error("line {line}: expected {expected}, found {found}")]
    Syntax { line: usize, expected: &'static str, found: String },

    #[error(
        "unsupported {format} profile version {version}; versions {} to {} can be read",
        supported.start(), supported.end()
    )]
    UnsupportedVersion { format: &'static str, version: u32, supported: RangeInclusive<u32> },

    #[error("unrecognized instrumentation profile encoding format")]
    Unrecognized,

    #[error(transparent)]
    WrongKind(#[from] WrongKind),

    #[error("the listing of a raw MemProf profile, which holds too little to be read")]
    MemProfListing,

    #[error("holds no MemProf data")]
    NoMemProf,

    #[error("invalid MemProf YAML: {0}")]
    Yaml(String),

    #[error("a raw MemProf profile needs the program that wrote it, which has {0}")]
    NeedsProfiledBinary(String),

    #[error("at byte {offset}: a MemProf dump has other segments than those before it")]
    SeveralProcesses { offset: u64 },

    #[error("no allocation has a frame that the debug information of {binary} describes")]
    NoFrames { binary: String },

    #[error("cannot find its frames in {binary}: {cause}")]
    Symbolization { binary: String, cause: Boxed },

    #[error("at byte {offset}: {what} exceed the limit of {limit}")]
    Limit { offset: u64, what: &'static str, limit: u64 },

    #[error("holds one profile with {} and another with {}", .0.first, .0.second)]
    MixedKinds(KindConflict),

    #[error("has {}, and the profiles before it have {}", .0.second, .0.first)]
    OtherKind(KindConflict),

    #[error("holds counters only, and needs the instrumented binary to name them")]
    NeedsCorrelation(CorrelationSource),

    #[error("not written by {binary}: the profile has {in_profile}, the binary has {in_binary}")]
    WrongBinary { binary: String, in_profile: String, in_binary: String },

    #[error("cannot correlate: {0}")]
    Correlation(Boxed),

    #[error("{function}: excessively large counter value suggests corrupted profile data: {value}")]
    AbsurdCounter { function: String, value: u64 },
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
            Self::Correlation(cause) | Self::Symbolization { cause, .. } => Some(&**cause),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::WrongKind(error) if error.found.family() == Some(Family::Program) => {
                "leave it out, and give a .profraw, .profdata or text profile"
            }
            Self::Io(_)
            | Self::WrongKind(_)
            | Self::Correlation(_)
            | Self::Symbolization { .. } => return self.inner()?.hint(),
            Self::Empty => "the program was killed or is still running; let it exit normally",
            Self::Truncated { .. } | Self::TruncatedText { .. } => {
                "its writer was killed, ran out of disk or has not finished; write or copy it again"
            }
            Self::Corrupt { .. } | Self::Limit { .. } => {
                "write or copy the file again; processes that run at the same time need %p or %m \
                 in LLVM_PROFILE_FILE, and %c with shared libraries needs %m"
            }
            Self::Syntax { .. } => "correct that line, or leave the file out if it is no profile",
            Self::UnsupportedVersion { version, supported, .. } if version > supported.end() => {
                "update pgokit"
            }
            Self::UnsupportedVersion { .. } => {
                "convert it first, with the llvm-profdata of the compiler that wrote it"
            }
            Self::Unrecognized => "give a .profraw, .profdata or text profile",
            Self::MemProfListing => "give the raw profile itself",
            Self::NoMemProf => "give a profile of -fmemory-profile",
            Self::Yaml(_) => "correct it, or write it again from an indexed profile",
            Self::SeveralProcesses { .. } => {
                "give each process a file of its own, and load no library between two dumps"
            }
            Self::NoFrames { .. } => {
                "build with -gmlt -fdebug-info-for-profiling, and run a workload that allocates"
            }
            Self::MixedKinds(_) => "build the program and its libraries with the same flags",
            Self::OtherKind(_) => "merge each kind by itself",
            Self::NeedsProfiledBinary(_) | Self::NeedsCorrelation(_) => {
                "first merge it with its unstripped binary, into an indexed profile"
            }
            Self::WrongBinary { .. } => {
                "give the unstripped binary of the very build that wrote the profile"
            }
            Self::AbsurdCounter { .. } => {
                "a data race is the usual cause, and -fprofile-update=atomic prevents it"
            }
        };
        Some(hint.into())
    }
}

impl From<ShortRead> for ReadError {
    #[cold]
    fn from(short: ShortRead) -> Self {
        let ShortRead { part, offset, wanted, left, .. } = short;
        match short.truncation() {
            Some((expected, actual)) => Self::Truncated { part, expected, actual },
            None => Self::corrupt(
                offset,
                format!("{wanted} bytes do not fit the {left} left of the {part}"),
            ),
        }
    }
}
