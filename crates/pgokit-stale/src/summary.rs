//! How much of a profile has each status, and each outcome.

use std::cmp::Reverse;

use crate::percent::Percent;
use crate::plan::Plan;
use crate::status::{Fate, Outcome, Status};

/// The records of one status or outcome.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// How many there are.
    pub functions: usize,
    /// The sum of their counters.
    pub count: u128,
}

/// A tally for each [`Status`] and each [`Outcome`], and the records that are stale.
#[derive(Default)]
#[allow(missing_docs, reason = "each tally has the name of its status or outcome")]
pub struct Summary<'a> {
    pub matched: Tally,
    pub renamed: Tally,
    pub ambiguous: Tally,
    pub changed: Tally,
    pub gone: Tally,
    pub exact: Tally,
    pub inferred: Tally,
    pub lost: Tally,
    /// The stale records that ran, the largest count first.
    pub stale: Vec<Fate<'a>>,
    /// Control flow is repaired only if both have shapes.
    pub profile_has_shapes: bool,
    pub build_has_shapes: bool,
}

impl<'a> Summary<'a> {
    pub(crate) fn of(plan: &Plan<'a>) -> Self {
        let [profile_has_shapes, build_has_shapes] = plan.has_shapes();
        let mut summary = Self { profile_has_shapes, build_has_shapes, ..Self::default() };
        for &fate in plan.fates() {
            let by_status = match fate.status {
                Status::Matched => &mut summary.matched,
                Status::Renamed { .. } => &mut summary.renamed,
                Status::Ambiguous(_) => &mut summary.ambiguous,
                Status::Changed => &mut summary.changed,
                Status::Gone => &mut summary.gone,
            };
            let by_outcome = match fate.outcome {
                Outcome::Exact => &mut summary.exact,
                Outcome::Inferred => &mut summary.inferred,
                Outcome::Lost => &mut summary.lost,
            };
            let count = fate.function.total_count();
            for tally in [by_status, by_outcome] {
                tally.functions += 1;
                tally.count += u128::from(count);
            }
            summary.stale.extend((fate.status.is_stale() && count > 0).then_some(fate));
        }
        summary.stale.sort_by_cached_key(|&Fate { function, .. }| {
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
        self.share(self.exact.count + self.inferred.count)
    }
}
