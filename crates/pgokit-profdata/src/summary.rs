//! The summary from which a compiler decides what is hot and what is cold.

use crate::model::Function;

/// A cutoff of this value means all of the counts.
pub const CUTOFF_SCALE: u32 = 1_000_000;

/// The cutoffs stored in indexed profiles.
pub const DEFAULT_CUTOFFS: [u32; 16] = [
    10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000, 900_000,
    950_000, 990_000, 999_000, 999_900, 999_990, 999_999,
];

/// The cutoff at which LLVM's hot code ends.
pub const HOT_CUTOFF: u32 = 990_000;

/// The cutoff at which its cold code starts.
pub const COLD_CUTOFF: u32 = 999_999;

/// Totals over a set of functions. Sums saturate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The number of functions, leaving out those with pseudo counts.
    pub functions: u64,
    /// The number of counters.
    pub blocks: u64,
    /// The largest first counter.
    pub max_function_count: u64,
    /// The largest counter that is not a function's first.
    pub max_internal_count: u64,
    /// The sum of all counters.
    pub total_count: u64,
    /// The non-zero counters, largest first.
    descending: Vec<u64>,
}

/// How few counters make up a share of the total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Percentile {
    /// The share, out of [`CUTOFF_SCALE`].
    pub cutoff: u32,
    /// The smallest counter needed to reach the share.
    pub min_count: u64,
    /// How many counters are at least that large.
    pub blocks: u64,
}

impl Summary {
    /// Summarises functions.
    pub fn of<'a>(functions: impl Iterator<Item = Function<'a>>) -> Self {
        let mut summary = Self::default();
        for function in functions.filter(|function| function.pseudo_count().is_none()) {
            summary.functions += 1;
            summary.blocks += function.counters().len() as u64;
            for (index, &count) in function.counters().iter().enumerate() {
                if count == 0 {
                    continue;
                }
                let max = match index {
                    0 => &mut summary.max_function_count,
                    _ => &mut summary.max_internal_count,
                };
                *max = count.max(*max);
                summary.total_count = summary.total_count.saturating_add(count);
                summary.descending.push(count);
            }
        }
        summary.descending.sort_unstable_by(|a, b| b.cmp(a));
        summary
    }

    /// The largest counter.
    pub fn max_count(&self) -> u64 {
        self.max_function_count.max(self.max_internal_count)
    }

    /// Finds the percentile of each cutoff, in ascending order of cutoff.
    pub fn percentiles(&self, cutoffs: &[u32]) -> Vec<Percentile> {
        percentiles(&self.descending, cutoffs)
    }

    /// The smallest count within `cutoff`. As in LLVM, the first of the `listed` cutoffs that reaches
    /// it stands in for it.
    pub fn threshold(&self, cutoff: u32, listed: &[u32]) -> u64 {
        let rounded = listed.iter().copied().filter(|&listed| listed >= cutoff).min();
        self.percentiles(&[rounded.unwrap_or(cutoff)])[0].min_count
    }
}

/// Each function that has counts, with its largest one, in descending order of that.
pub fn ranking<'a>(functions: impl Iterator<Item = Function<'a>>) -> Vec<(Function<'a>, u64)> {
    let counted = functions.filter(|function| function.pseudo_count().is_none());
    let mut ranking = Vec::from_iter(counted.map(|function| (function, function.max_count())));
    ranking.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    ranking
}

/// As [`Summary::percentiles`], for any counts, given largest first.
pub fn percentiles(descending: &[u64], cutoffs: &[u32]) -> Vec<Percentile> {
    let mut cutoffs = cutoffs.to_vec();
    cutoffs.sort_unstable();
    // Shares are of the true total, so they stay right when `total_count` saturates.
    let total: u128 = descending.iter().map(|&count| u128::from(count)).sum();
    let mut groups = descending.chunk_by(|a, b| a == b);
    let (mut sum, mut min_count, mut blocks) = (0, 0, 0);
    let percentile = |cutoff: u32| {
        let wanted = total.saturating_mul(cutoff.into()) / u128::from(CUTOFF_SCALE);
        while sum < wanted
            && let Some(group) = groups.next()
        {
            min_count = group[0];
            blocks += group.len() as u64;
            sum += u128::from(min_count) * group.len() as u128;
        }
        Percentile { cutoff, min_count, blocks }
    };
    cutoffs.into_iter().map(percentile).collect()
}
