//! How much of a profile has each status.

use std::cmp::Reverse;

use pgokit_profdata::Function;

use crate::percent::Percent;
use crate::plan::Plan;
use crate::status::Status;

/// The records of one status.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// How many there are.
    pub functions: usize,
    /// The sum of their counters.
    pub count: u128,
}

/// A tally for each [`Status`], and the records that are stale.
#[derive(Default)]
#[allow(missing_docs, reason = "each tally has the name of its status")]
pub struct Summary<'a> {
    pub matched: Tally,
    pub renamed: Tally,
    pub ambiguous: Tally,
    pub changed: Tally,
    pub gone: Tally,
    /// The stale records that ran, the largest count first.
    pub stale: Vec<(Function<'a>, Status<'a>)>,
}

impl<'a> Summary<'a> {
    pub(crate) fn of(plan: &Plan<'a>) -> Self {
        let mut summary = Self::default();
        for (function, status) in plan.statuses() {
            let tally = match status {
                Status::Matched => &mut summary.matched,
                Status::Renamed { .. } => &mut summary.renamed,
                Status::Ambiguous(_) => &mut summary.ambiguous,
                Status::Changed => &mut summary.changed,
                Status::Gone => &mut summary.gone,
            };
            let count = function.total_count();
            tally.functions += 1;
            tally.count += u128::from(count);
            summary.stale.extend((status.is_stale() && count > 0).then_some((function, status)));
        }
        summary.stale.sort_by_cached_key(|&(function, _)| {
            (Reverse(function.total_count()), function.name(), function.cfg_hash())
        });
        summary
    }

    /// The sum of all counters.
    pub fn total(&self) -> u128 {
        let all = [self.matched, self.renamed, self.ambiguous, self.changed, self.gone];
        all.iter().map(|tally| tally.count).sum()
    }

    /// A count's share of the total.
    pub fn share(&self, count: impl Into<u128>) -> Percent {
        Percent::of(count.into(), self.total())
    }

    /// The share that a compiler uses as the profile stands.
    pub fn share_matched(&self) -> Percent {
        self.share(self.matched.count)
    }

    /// The share that it uses of the rebased profile.
    pub fn share_after_rebase(&self) -> Percent {
        self.share(self.matched.count + self.renamed.count)
    }
}
