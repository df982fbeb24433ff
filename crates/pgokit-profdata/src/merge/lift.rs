//! Adding [`Lifts`] to a merged profile, and taking them out again.

use foldhash::HashSet;

use super::Merged;
use crate::lifts::Lifts;
use crate::model::{Function, MAX_COUNT};

impl Merged {
    /// Adds to each counter of the function at an index of
    /// [`Profile::functions`](crate::Profile::functions), in a way that [`Self::unlift`] undoes.
    pub fn lift(&mut self, index: usize, amounts: &[u64]) {
        let record = &self.profile.layout.records[index];
        let counters = &mut self.profile.counts.counters[record.counters.clone()];
        for ((count, &amount), at) in counters.iter_mut().zip(amounts).zip(0..) {
            let amount = amount.min(MAX_COUNT.saturating_sub(*count));
            *count += amount;
            self.profile.metadata.lifts.add((record.name_hash, record.cfg_hash, at), amount);
        }
    }

    /// Leaves the plain sums in the records that are `wanted`.
    pub fn unlift(&mut self, wanted: impl Fn(Function) -> bool) {
        if self.profile.metadata.lifts.is_empty() {
            return;
        }
        let lifted = self.profile.functions().filter(|&it| wanted(it));
        let lifted = HashSet::from_iter(lifted.map(|it| (it.name_hash(), it.cfg_hash())));
        for record in &self.profile.layout.records {
            if lifted.contains(&(record.name_hash, record.cfg_hash)) {
                let counters = &mut self.profile.counts.counters[record.counters.clone()];
                for (at, amount) in
                    self.profile.metadata.lifts.of(record.name_hash, record.cfg_hash)
                {
                    let count = counters.get_mut(at as usize).filter(|it| **it <= MAX_COUNT);
                    count.into_iter().for_each(|count| *count = count.saturating_sub(amount));
                }
            }
        }
        self.profile.metadata.lifts.retain(|name, cfg| !lifted.contains(&(name, cfg)));
    }

    /// The lifts of the records that are left.
    pub(super) fn fitting_lifts(&self) -> Lifts {
        let mut lifts = self.profile.metadata.lifts.clone();
        if !lifts.is_empty() {
            let records = self.profile.functions().map(|it| (it.name_hash(), it.cfg_hash()));
            let records = HashSet::from_iter(records);
            lifts.retain(|name, cfg| records.contains(&(name, cfg)));
        }
        lifts
    }
}
