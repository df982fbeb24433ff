//! The one definition of stale.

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
    /// It has other control flow.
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
