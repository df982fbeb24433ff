//! The summary from which a compiler decides what is hot and what is cold.

use pgokit_profdata::summary::{DEFAULT_CUTOFFS, percentiles};

use crate::layout;
use crate::model::{Attributes, Function, Profile, Samples, Summary};

impl Summary {
    /// Contexts spread a function's counts thin, so they are added up first.
    pub(crate) fn of(functions: &[Function], has_contexts: bool) -> Self {
        if has_contexts {
            // Whoever drops the contexts for good reports what does not add up.
            Self::of_samples(layout::without_contexts(functions, &mut |_, _| {}).values())
        } else {
            Self::of_samples(functions.iter().map(|function| &function.samples))
        }
    }

    fn of_samples<'a>(functions: impl Iterator<Item = &'a Samples>) -> Self {
        let (mut summary, mut counts) = (Self::default(), Vec::new());
        for samples in functions {
            summary.functions += 1;
            summary.max_function_count = summary.max_function_count.max(samples.head);
            collect_counts(samples, &mut counts);
        }
        counts.sort_unstable_by(|a, b| b.cmp(a));
        Self {
            total_count: counts.iter().fold(0, |sum, count| count.saturating_add(sum)),
            max_count: counts.first().copied().unwrap_or(0),
            lines: counts.len() as u64,
            percentiles: percentiles(&counts, &DEFAULT_CUTOFFS),
            ..summary
        }
    }

    /// The smallest count among those that make up a share, in millionths, of the total. As in LLVM,
    /// the share is rounded up to the summary's next cutoff. `None` if there is none.
    pub fn threshold(&self, cutoff: u32) -> Option<u64> {
        if cutoff == 0 {
            return Some(u64::MAX);
        }
        self.percentiles.iter().find(|entry| entry.cutoff >= cutoff).map(|entry| entry.min_count)
    }
}

fn collect_counts(samples: &Samples, counts: &mut Vec<u64>) {
    counts.extend(samples.lines.iter().map(|line| line.count));
    for call in &samples.inlined {
        if !call.samples.attributes.has(Attributes::DUPLICATED_INTO_BASE) {
            collect_counts(&call.samples, counts);
        }
    }
}

impl Profile {
    /// The summary that a compiler would use: the file's, or else that of the counts.
    pub fn summary(&self) -> Summary {
        let computed = || Summary::of(&self.functions, self.traits.contexts);
        self.stored_summary.clone().unwrap_or_else(computed)
    }
}
