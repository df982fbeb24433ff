//! How many skipped inputs a merge may survive.

use std::str::FromStr;

use clap::ValueEnum;

use super::Args;
use crate::diagnostics::Failure;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum FailureMode {
    /// Never
    Warn,
    /// If any input is invalid
    Any,
    /// Only if no input is valid
    All,
}

#[derive(Clone, Copy)]
pub(super) enum SkipLimit {
    Count(usize),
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

/// Fails if too many inputs were skipped. Otherwise gives the closing line, if any were.
pub(super) fn judge(
    invalid: usize,
    empty: usize,
    inputs: usize,
    args: &Args,
) -> Result<Option<String>, Failure> {
    let (mode, limit) = (args.failure_mode, args.max_skipped);
    let skipped = invalid + empty;
    let tally = format!("skipped {skipped} of {inputs} inputs ({invalid} invalid, {empty} empty)");
    let mode = mode.unwrap_or(if limit.is_some() { FailureMode::All } else { FailureMode::Any });
    let refusal = |hint| Err(Failure::new(format!("no profile can be merged: {tally}"), hint));
    if mode != FailureMode::Warn && invalid > 0 && skipped == inputs {
        return refusal("see the warnings above; nothing was written");
    }
    if mode == FailureMode::Any && invalid > 0 {
        return refusal("nothing was written; --failure-mode=all merges the valid inputs");
    }
    let too_many = limit.is_some_and(|limit| match limit {
        SkipLimit::Count(most) => skipped > most,
        SkipLimit::Percent(most) => (skipped * 100) as f64 / inputs as f64 > most,
    });
    if too_many {
        let hint = "nothing was written; see the warnings above, or raise the limit";
        return Err(Failure::new(format!("{tally}, more than --max-skipped allows"), hint));
    }
    Ok((skipped > 0).then_some(tally))
}
