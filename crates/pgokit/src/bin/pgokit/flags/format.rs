//! The value of `--format`.

use clap::ValueEnum;

/// How a command prints its result.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// Text for people to read
    Text,
    /// One JSON object
    Json,
}
