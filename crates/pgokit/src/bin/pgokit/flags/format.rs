//! The value of `--format`.

use clap::ValueEnum;

/// How a command prints its result.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// The text that LLVM's tool prints
    Text,
    /// One JSON object
    Json,
}
