//! The warnings that every kind of profile can draw.

use pgokit_stale::Status;

use crate::model::{Function, Report, amount, counted, grouped, percent};

pub(crate) const EVICTED: &str = "Evicted values";

/// A count of N is uncertain by about the root of N, which below this is over a tenth.
const RELIABLE_COUNT: u64 = 100;

impl Report {
    /// Warns if most of the profile is in counts too small to be compared with each other.
    pub(crate) fn warn_if_thin(&mut self, remedy: &str) {
        let total = self.total();
        let counts = self.functions.iter().flat_map(|function| &function.parts).map(|part| part.1);
        let thin: u128 = counts.filter(|&count| count < RELIABLE_COUNT).map(u128::from).sum();
        let (unit, title) = (self.unit, "Too few samples");
        if total == 0 {
            self.warn(title, format!("The profile has no {unit} at all. {remedy}"));
        } else if total == 1 {
            self.warn(title, format!("The profile has only {}. {remedy}", amount(total, unit)));
        } else if thin > total / 2 {
            let (share, total) = (percent(thin, total), grouped(total));
            let text = format!(
                "{share} of the {total} {unit} are at places that were counted under \
                 {RELIABLE_COUNT} times, so hot and cold are hard to tell apart. {remedy}"
            );
            self.warn(title, text);
        }
    }

    /// Flags the functions with a count of `limit` or more, and warns of them.
    pub(crate) fn warn_if_saturated(&mut self, limit: u64) {
        let mut saturated = 0;
        for function in &mut self.functions {
            if function.parts.iter().any(|&(_, count)| count >= limit) {
                function.flag = Some("saturated");
                saturated += 1;
            }
        }
        if saturated > 0 {
            let text = format!(
                "A counter is at its largest value in {}, so the shares are wrong. Merge with lower \
                 weights, or look for a corrupt input.",
                counted(saturated, "function")
            );
            self.warn("Saturated counters", text);
        }
    }

    /// Flags the stale functions and states their share. There is one status for each function.
    pub(crate) fn mark_stale<'a>(
        &mut self,
        statuses: impl Iterator<Item = Status<'a>>,
        remedy: &str,
    ) {
        let mut stale = 0;
        for (function, status) in self.functions.iter_mut().zip(statuses) {
            let reason = match status {
                Status::Matched => continue,
                Status::Renamed { .. } => "it has another symbol, which `pgokit rebase` follows",
                Status::Ambiguous(_) => "it may be one of several functions",
                Status::Changed => "its control flow has changed",
                Status::Gone => "there is no such function",
            };
            function.flag_stale(status, reason.to_owned());
            stale += function.count;
        }
        self.state_stale(stale, self.total(), remedy);
    }

    /// States how much of the profile does not fit the binary, as a warning if any does not.
    pub(crate) fn state_stale(&mut self, stale: u128, whole: u128, remedy: &str) {
        let share = format!("{} of the {}", percent(stale, whole), self.unit);
        if stale > 0 {
            self.warn("Stale profile", format!("{share} do not fit the binary. {remedy}"));
            self.warnings.rotate_right(1);
        }
        self.fact("Stale", share);
    }
}

impl Function {
    pub(crate) fn flag_stale(&mut self, status: Status, reason: String) {
        self.flag = Some(status.word());
        self.facts.push(("In the binary", reason));
    }
}
