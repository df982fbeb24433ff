//! The flags that say how many bad inputs a merge survives.

use pgokit_base::inputs::{FailureMode, Policy, SkipLimit};

pub(super) const BAD_INPUTS: &str = "Bad inputs";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// When invalid inputs make the merge fail [default: any, or all with --max-skipped]
    #[arg(long, value_name = "MODE", help_heading = BAD_INPUTS)]
    failure_mode: Option<Mode>,

    /// Fail if more than this number or share of the inputs are empty or invalid
    #[arg(long, value_name = "N|N%", help_heading = BAD_INPUTS)]
    max_skipped: Option<SkipLimit>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    /// Never; they only get a warning
    Warn,
    /// If any input is invalid
    Any,
    /// Only if no input is valid
    All,
}

impl Args {
    pub(super) fn policy(&self) -> Policy {
        let mode = match (self.failure_mode, self.max_skipped) {
            (Some(Mode::Warn), _) => FailureMode::Warn,
            (Some(Mode::Any), _) | (None, None) => FailureMode::Any,
            (Some(Mode::All), _) | (None, Some(_)) => FailureMode::All,
        };
        Policy { mode, limit: self.max_skipped }
    }
}
