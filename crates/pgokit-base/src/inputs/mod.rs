//! The inputs of a command that adds up many files: their weights, the folders and lists that name
//! them ([`Gatherer`]), and how many of them may be bad ([`Policy`]).

mod gather;
mod policy;
mod skipped;

use std::path::PathBuf;

pub use self::gather::{Error, Gatherer, files_under};
pub use self::policy::{FailureMode, Policy, Refusal, SkipLimit, Tally};
pub use self::skipped::Skipped;
use crate::text::{os_string, quote};

/// A file to add.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// The file, or `-` for standard input.
    pub path: PathBuf,
    /// What its counts are multiplied by; 1 or more.
    pub weight: u64,
}

impl Input {
    /// An input of weight 1.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), weight: 1 }
    }

    /// Parses `WEIGHT,PATH`. An error names `place` as where the text came from.
    pub fn weighted(text: &[u8], place: &str) -> Result<Self, Error> {
        let input = text.iter().position(|&byte| byte == b',').and_then(|comma| {
            let weight = std::str::from_utf8(text[..comma].trim_ascii()).ok()?.parse().ok()?;
            let path = text[comma + 1..].trim_ascii_start();
            (weight > 0 && !path.is_empty()).then(|| Self { path: os_string(path).into(), weight })
        });
        input.ok_or_else(|| Error::Weight { place: place.to_owned(), text: quote(text) })
    }
}

/// What a merge reports while it runs, in the order of the inputs.
#[derive(Debug)]
pub enum Event<W> {
    /// One more input has been merged or skipped.
    InputDone,
    /// The user should know of this.
    Warning(W),
}
