//! The one definition of stale, and what rebasing makes of a stale record.

use pgokit_profdata::{CfgHash, Function};

/// What has become of a profile's function in a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status<'a> {
    /// The build has it under the same name, with the same control flow.
    Matched,
    /// It has another name now. Rebasing recovers it.
    Renamed {
        /// The name, or that of its first copy.
        name: &'a [u8],
        /// How many copies of the function share the counts.
        copies: usize,
    },
    /// It may be one of this many functions, and nothing says which, or whether another is.
    Ambiguous(usize),
    /// It has other control flow, or its blocks have changed places.
    Changed,
    /// The build has no such function.
    Gone,
}

impl Status<'_> {
    /// Whether a compiler would leave the function's counts unused.
    pub fn is_stale(self) -> bool {
        self != Self::Matched
    }

    /// Its word in JSON and in reports.
    pub fn word(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Renamed { .. } => "renamed",
            Self::Ambiguous(_) => "ambiguous",
            Self::Changed => "changed",
            Self::Gone => "gone",
        }
    }
}

/// What rebasing makes of a record's counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its function has them as they were counted.
    Exact,
    /// They were fitted to other control flow, or shared among several functions.
    Inferred,
    /// No function of the build has them.
    Lost,
}

impl Outcome {
    /// Its word in JSON and in reports.
    pub fn word(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Inferred => "inferred",
            Self::Lost => "lost",
        }
    }
}

/// All that is decided of one record.
#[derive(Clone, Copy)]
pub struct Fate<'a> {
    /// The record.
    pub function: Function<'a>,
    /// What has become of its function.
    pub status: Status<'a>,
    /// What becomes of its counts.
    pub outcome: Outcome,
    /// The record that gets them, or the first of several. For a function that is gone, that is a
    /// caller that has inlined it.
    pub heir: Option<(&'a [u8], CfgHash)>,
    /// Whether its shape was compared with that of its function, and found too different.
    pub is_too_different: bool,
}
