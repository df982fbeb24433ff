//! What `check` and `rebase` share: their flags and their output.

pub(crate) mod json;
pub(crate) mod text;

use std::path::PathBuf;

use crate::flags::format::Format;

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// The stored profile: raw, indexed or text
    pub(crate) profile: PathBuf,

    /// Today's instrumented program, which is not run; repeat it for each instrumented library
    #[arg(long, value_name = "INSTRUMENTED", required = true)]
    pub(crate) binary: Vec<PathBuf>,

    /// List at most N functions [default: 10 in text, all in JSON]
    #[arg(long, value_name = "N")]
    pub(crate) topn: Option<usize>,

    /// How to print the report
    #[arg(long, default_value = "text", hide_possible_values = true, value_name = "text|json")]
    pub(crate) format: Format,

    #[command(flatten)]
    pub(crate) debug_files: crate::flags::debug_files::Args,
}
