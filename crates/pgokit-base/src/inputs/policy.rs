//! The one policy for bad inputs.
//!
//! An input that is empty or invalid adds nothing. The merge warns of it, counts it in a [`Tally`]
//! and goes on, so that one run names every bad file. Before anything is written, a [`Policy`] says
//! whether what is left is good enough. An empty file, as a killed program leaves, is not invalid.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::Diagnostic;

/// What became of the inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many were added.
    pub added: usize,
    /// How many were skipped as invalid.
    pub invalid: usize,
    /// How many were skipped as empty.
    pub empty: usize,
}

impl Tally {
    /// Counts an input that added nothing.
    pub fn skip(&mut self, is_empty: bool) {
        *if is_empty { &mut self.empty } else { &mut self.invalid } += 1;
    }

    /// How many inputs added nothing.
    pub fn skipped(self) -> usize {
        self.invalid + self.empty
    }

    /// How many inputs there were.
    pub fn total(self) -> usize {
        self.added + self.skipped()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { invalid, empty, .. } = self;
        let (skipped, total) = (self.skipped(), self.total());
        write!(f, "skipped {skipped} of {total} inputs ({invalid} invalid, {empty} empty)")
    }
}

/// When invalid inputs are an error. The names are llvm-profdata's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FailureMode {
    /// Never.
    Warn,
    /// If any input is invalid.
    #[default]
    Any,
    /// Only if no input is valid.
    All,
}

/// The most inputs that may be skipped, whether invalid or empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkipLimit {
    /// A number of inputs.
    Count(usize),
    /// A share of all inputs, from 0 to 100.
    Percent(f64),
}

impl FromStr for SkipLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_suffix('%') {
            Some(percent) => {
                percent.parse().ok().filter(|p| (0.0..=100.0).contains(p)).map(Self::Percent)
            }
            None => text.parse().ok().map(Self::Count),
        }
        .ok_or("give a number of inputs such as 3, or a share such as 2.5%")
    }
}

/// How many bad inputs a merge survives. By default, no invalid one and any number of empty ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Policy {
    /// When invalid inputs are an error.
    pub mode: FailureMode,
    /// A limit on all skipped inputs.
    pub limit: Option<SkipLimit>,
}

/// Why a merge's result must not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Some inputs are invalid, and none is valid.
    #[error("no profile can be merged: {0}")]
    NoneValid(Tally),
    /// Some inputs are invalid, and none may be.
    #[error("no profile can be merged: {0}")]
    SomeInvalid(Tally),
    /// More were skipped than the limit allows.
    #[error("{0}, more than the limit allows")]
    OverLimit(Tally),
}

impl Diagnostic for Refusal {
    fn hint(&self) -> Option<String> {
        Some("see the warnings above; nothing was written".into())
    }
}

impl Policy {
    /// Refuses a merge that skipped too much.
    pub fn judge(self, tally: Tally) -> Result<(), Refusal> {
        let is_over = |limit| match limit {
            SkipLimit::Count(most) => tally.skipped() > most,
            SkipLimit::Percent(most) => {
                (tally.skipped() * 100) as f64 / tally.total() as f64 > most
            }
        };
        if tally.invalid > 0 && tally.added == 0 && self.mode != FailureMode::Warn {
            Err(Refusal::NoneValid(tally))
        } else if tally.invalid > 0 && self.mode == FailureMode::Any {
            Err(Refusal::SomeInvalid(tally))
        } else if self.limit.is_some_and(is_over) {
            Err(Refusal::OverLimit(tally))
        } else {
            Ok(())
        }
    }
}
