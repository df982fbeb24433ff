//! Making a function of a merged profile hotter than it was counted.

use super::Merged;
use crate::model::{MAX_COUNT, PseudoCount};

/// What to do to a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adjustment {
    /// Have the compiler ignore its counters, and take this for its heat.
    Mark(PseudoCount),
    /// Scale its counters and values so that the largest counter is this, if it is smaller.
    RaiseTo(u64),
}

impl Merged {
    /// Adjusts the function at an index of [`Profile::functions`](crate::Profile::functions).
    pub fn adjust(&mut self, index: usize, adjustment: Adjustment) {
        let (record, counts) = (&self.profile.layout.records[index], &mut self.profile.counts);
        let counters = &mut counts.counters[record.counters.clone()];
        match adjustment {
            Adjustment::Mark(PseudoCount::Hot) => counters[0] = u64::MAX,
            Adjustment::Mark(PseudoCount::Warm) => counters[0] = u64::MAX - 1,
            Adjustment::RaiseTo(target) => {
                let max = counters.iter().copied().max().unwrap_or(0);
                if !(1..target).contains(&max) {
                    return;
                }
                let sites = record.first_site..record.first_site + record.site_count();
                let values = counts.sites.values_mut(sites).iter_mut().map(|it| &mut it.count);
                for count in counters.iter_mut().chain(values) {
                    let scaled = u128::from(*count) * u128::from(target) / u128::from(max);
                    *count = scaled.min(MAX_COUNT.into()) as u64;
                }
            }
        }
    }
}
