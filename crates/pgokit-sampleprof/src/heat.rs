//! Which functions of a profile are hot.

use pgokit_profdata::summary::HOT_CUTOFF;

use crate::model::{Function, Profile, Samples, Summary};

/// The lines of one copy of a function, with those of its inlined calls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) sum: u128,
    pub(crate) max: u64,
    pub(crate) hot_lines: u64,
}

impl Tally {
    /// A line is hot if it has at least `threshold` samples.
    pub(crate) fn of(samples: &Samples, threshold: u64) -> Self {
        let mut tally = Self::default();
        samples.walk(&mut |copy| {
            for line in &copy.lines {
                tally.sum += u128::from(line.count);
                tally.max = tally.max.max(line.count);
                tally.hot_lines += u64::from(line.count >= threshold);
            }
        });
        tally
    }
}

/// The functions that have a hot line.
#[derive(Debug)]
pub struct HotFunctions<'a> {
    /// The fewest samples that a hot line has.
    pub threshold: u64,
    /// In the profile's order, each with the samples of its hottest line.
    pub functions: Vec<(&'a Function, u64)>,
}

impl Profile {
    /// [`Summary::threshold`], taken from the counts if the file's summary stops short of `cutoff`.
    pub fn threshold(&self, cutoff: u32) -> u64 {
        let stored = self.stored_summary.as_ref().and_then(|summary| summary.threshold(cutoff));
        let computed = || Summary::of(&self.functions, self.traits.contexts).threshold(cutoff);
        stored.or_else(computed).unwrap_or(0)
    }

    /// The functions that a compiler would call hot.
    pub fn hot_functions(&self) -> HotFunctions<'_> {
        let threshold = self.threshold(HOT_CUTOFF);
        let peaks = self.functions.iter().map(|it| (it, Tally::of(&it.samples, threshold).max));
        HotFunctions { threshold, functions: peaks.filter(|&(_, max)| max >= threshold).collect() }
    }

    /// How often a copy of a function was entered. Only a context's own count of that is trusted.
    pub fn entries(&self, samples: &Samples) -> u64 {
        match samples.head {
            1.. if self.traits.contexts => samples.head,
            _ => samples.entry_estimate(),
        }
    }
}
