//! What can go wrong in a merge, and what to do about it.

use std::path::PathBuf;
use std::{fmt, io};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::WrongKind;
use pgokit_base::text::{printable, quote};

use super::Kind;
use crate::MAX_COUNT;
use crate::yaml::ReadError;

/// Why a merge failed.
#[derive(Debug)]
pub enum Error {
    /// One input is unusable by itself.
    Input {
        /// Which.
        path: PathBuf,
        /// Why.
        cause: InputError,
    },
    /// Two inputs are of different kinds.
    Mixed([(PathBuf, Kind); 2]),
    /// Two YAML inputs number blocks or hash functions in different ways.
    Convention(Disagreement),
    /// Two YAML inputs name one local function in different ways.
    Renamed(Disagreement),
    /// Two YAML inputs describe different code under one name.
    Stale {
        /// The name.
        function: String,
        /// How the descriptions differ.
        disagreement: Disagreement,
    },
    /// Every input is empty.
    Nothing,
}

/// A field that has one value in one input, and another in another.
#[derive(Debug)]
pub struct Disagreement {
    pub(super) field: String,
    pub(super) sides: Box<[(PathBuf, String); 2]>,
}

/// Why one input is unusable.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is of another kind.
    #[error(transparent)]
    WrongKind(#[from] WrongKind),
    /// It is of no known kind.
    #[error("this is neither fdata nor a YAML profile: found {found}")]
    Unrecognised {
        /// The first line that says something, counting from 1.
        line: u64,
        /// That line, quoted.
        found: String,
    },
    /// A line of fdata is malformed.
    #[error("{problem}")]
    Line {
        /// Its number, counting from 1.
        line: u64,
        /// What was expected and what was found.
        problem: String,
    },
    /// It is YAML that cannot be read.
    #[error(transparent)]
    Yaml(#[from] ReadError),
}

impl Error {
    /// The inputs at fault: one that is unusable, or two that disagree.
    pub fn paths(&self) -> Vec<&PathBuf> {
        match self {
            Self::Input { path, .. } => vec![path],
            Self::Mixed(sides) => sides.iter().map(|(path, _)| path).collect(),
            Self::Convention(it) | Self::Renamed(it) | Self::Stale { disagreement: it, .. } => {
                it.sides.iter().map(|(path, _)| path).collect()
            }
            Self::Nothing => Vec::new(),
        }
    }
}

impl Diagnostic for Error {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Input { cause: InputError::WrongKind(cause), .. } => Some(cause),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Input { cause, .. } => match cause {
                InputError::Io(cause) => return cause.hint(),
                InputError::WrongKind(cause) => return cause.hint(),
                InputError::Unrecognised { .. } => {
                    "give only what perf2bolt or an instrumented binary wrote"
                }
                InputError::Yaml(ReadError::Unsupported(_)) => {
                    "make the profile again without it, or merge fdata instead"
                }
                InputError::Line { .. } | InputError::Yaml(_) => {
                    "the file may be damaged or cut short; make it again, or leave it out"
                }
            },
            Self::Mixed(_) => "merge each kind by itself",
            Self::Convention(_) => "make both profiles with the same tool and flags",
            Self::Renamed(_) => {
                "merge the profiles of a binary that BOLT rewrote apart from those of the original"
            }
            Self::Stale { .. } => "these are profiles of different builds; merge those of one",
            Self::Nothing => "check that the runs that were to write the profiles finished",
        };
        Some(hint.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Input { path, cause } => match cause {
                InputError::Line { line, .. }
                | InputError::Unrecognised { line, .. }
                | InputError::Yaml(ReadError::Malformed { line: Some(line), .. }) => {
                    write!(f, "{}:{line}: {cause}", path.display())
                }
                _ => write!(f, "{}: {cause}", path.display()),
            },
            Self::Mixed([(a, a_kind), (b, b_kind)]) => {
                write!(f, "cannot mix kinds: {} is {a_kind}, ", a.display())?;
                write!(f, "but {} is {b_kind}", b.display())
            }
            Self::Convention(disagreement) | Self::Renamed(disagreement) => disagreement.fmt(f),
            Self::Stale { function, disagreement } => {
                write!(f, "function '{}': {disagreement}", printable(function.as_bytes()))
            }
            Self::Nothing => f.write_str("no input holds any counts"),
        }
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [a, b] = (self.sides.each_ref())
            .map(|(path, value)| format!("{} in {}", printable(value.as_bytes()), path.display()));
        write!(f, "{} is {a}, but {b}", self.field)
    }
}

/// Something that the user should know about a merge.
#[derive(Debug)]
pub enum Warning {
    /// An input holds no counts.
    Empty(PathBuf),
    /// An input is unusable, besides the one that the merge fails with.
    Invalid(Error),
    /// A YAML input lacks the line that BOLT ends it with.
    Unfinished(PathBuf),
    /// YAML inputs name different binaries.
    OtherBinary(Disagreement),
    /// Sums were held to [`MAX_COUNT`].
    Saturated {
        /// How many.
        counts: usize,
        /// A function that has one.
        function: Vec<u8>,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Empty(path) => write!(f, "{}: skipped, as it is empty of counts", path.display()),
            Self::Invalid(error) => error.fmt(f),
            Self::Unfinished(path) => {
                write!(f, "{}: the last line is not '...', so it may be cut short", path.display())
            }
            Self::OtherBinary(disagreement) => disagreement.fmt(f),
            Self::Saturated { counts, function } => write!(
                f,
                "{counts} of the counts overflowed and stay at {MAX_COUNT}, first in {}",
                quote(function)
            ),
        }
    }
}

impl Diagnostic for Warning {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Invalid(error) => Some(error),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        match self {
            Self::Empty(_) | Self::Unfinished(_) => None,
            Self::Invalid(error) => error.hint(),
            Self::OtherBinary(_) => Some("check that they are profiles of one binary".into()),
            Self::Saturated { .. } => Some("check the inputs for a damaged count".into()),
        }
    }
}
