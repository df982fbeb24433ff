//! Merging the values of one site.

use std::cmp::Reverse;

use crate::model::{MAX_VALUES_PER_SITE, ValueCount, ValueKind, sum_repeats};
use crate::value_order::sort_by_value;

/// A site's values so far, most frequent first. They are not cut to 255 until
/// the end, so the result is the true top of the site.
#[derive(Clone, Default)]
pub(super) struct SiteSum {
    values: Vec<ValueCount>,
    /// Whether any record has been added.
    started: bool,
    /// Past 255 values there is no order of LLVM's to keep. Values then pile up,
    /// and are summed only when their number has doubled from this. Repeats of 0 that
    /// pair off by rank stay at the front, largest first.
    summed: usize,
}

impl SiteSum {
    /// Adds one record's values, and says whether a count overflowed.
    ///
    /// This follows LLVM in two things that show in the output. Equal counts keep
    /// the first record's order, and go by value from the second record on. And a
    /// value that repeats, as 0 does for each target outside the instrumented code,
    /// stays apart: its repeats pair off in the order that sorting leaves them in,
    /// or else `by_rank` of count, which gives the same sum in any order.
    #[inline]
    pub(super) fn add(&mut self, values: &[ValueCount], weight: u64, by_rank: bool) -> bool {
        // Nearly every site saw nothing, or the one value that it always sees.
        match (&mut self.values[..], values) {
            ([] | [_], []) => self.started = true,
            ([ours], [theirs]) if ours.value == theirs.value && weight == 1 && self.summed == 0 => {
                let sum = ours.count.checked_add(theirs.count);
                ours.count = sum.unwrap_or(u64::MAX);
                return sum.is_none();
            }
            _ => return self.merge(values, weight, by_rank),
        }
        false
    }

    fn merge(&mut self, values: &[ValueCount], weight: u64, by_rank: bool) -> bool {
        let mut overflow = false;
        let mut weigh = |count: u64, onto: u64| {
            let sum = count.checked_mul(weight).and_then(|count| count.checked_add(onto));
            overflow |= sum.is_none();
            sum.unwrap_or(u64::MAX)
        };
        if self.summed > 0 || self.values.len() > MAX_VALUES_PER_SITE {
            if values.is_empty() {
                return false;
            }
            let is_ranked = |entry: &ValueCount| by_rank && entry.value == 0;
            if self.summed == 0 {
                self.summed = MAX_VALUES_PER_SITE;
                self.values.sort_by_key(|entry| !is_ranked(entry));
            }
            let mut ranked = Vec::from_iter(values.iter().copied().filter(is_ranked));
            ranked.sort_unstable_by_key(|entry| Reverse(entry.count));
            for (rank, ValueCount { value, count }) in ranked.into_iter().enumerate() {
                match self.values.get_mut(rank).filter(|entry| is_ranked(entry)) {
                    Some(entry) => entry.count = weigh(count, entry.count),
                    None => self.values.insert(rank, ValueCount { value, count: weigh(count, 0) }),
                }
            }
            let others = values.iter().filter(|entry| !is_ranked(entry));
            self.values.extend(others.map(|e| ValueCount { count: weigh(e.count, 0), ..*e }));
            return (self.values.len() > 2 * self.summed && self.sum_pile(by_rank)) || overflow;
        }
        let is_merge = std::mem::replace(&mut self.started, true);
        let known = self.values.len();
        self.values.extend_from_slice(values);
        let (ours, theirs) = self.values.split_at_mut(known);
        if is_merge && by_rank {
            ours.sort_unstable_by_key(|entry| (entry.value, Reverse(entry.count)));
            theirs.sort_unstable_by_key(|entry| (entry.value, Reverse(entry.count)));
        } else if is_merge {
            sort_by_value(ours);
            sort_by_value(theirs);
        }

        let (mut next, mut unmatched) = (0, 0);
        for index in 0..theirs.len() {
            let ValueCount { value, count } = theirs[index];
            next += ours[next..].iter().take_while(|entry| entry.value < value).count();
            if let Some(entry) = ours.get_mut(next).filter(|entry| entry.value == value) {
                entry.count = weigh(count, entry.count);
                next += 1;
            } else {
                theirs[unmatched] = ValueCount { value, count: weigh(count, 0) };
                unmatched += 1;
            }
        }
        self.values.truncate(known + unmatched);
        self.values
            .sort_by_key(|entry| (Reverse(entry.count), if is_merge { entry.value } else { 0 }));
        overflow
    }

    fn sum_pile(&mut self, by_rank: bool) -> bool {
        let mut overflow = false;
        self.values.sort_unstable_by_key(|entry| (entry.value, Reverse(entry.count)));
        self.values.dedup_by(|later, first| {
            let is_repeat = later.value == first.value && !(by_rank && first.value == 0);
            if is_repeat {
                overflow |= first.count.checked_add(later.count).is_none();
                first.count = first.count.saturating_add(later.count);
            }
            is_repeat
        });
        self.summed = self.values.len();
        overflow
    }

    /// The values, most frequent first, and whether a last count overflowed.
    pub(super) fn finish(mut self, kind: ValueKind, by_rank: bool) -> (Vec<ValueCount>, bool) {
        let mut overflow = false;
        if self.summed > 0 {
            overflow = self.sum_pile(by_rank);
            self.values.sort_by_key(|entry| Reverse(entry.count));
        }
        overflow |= sum_repeats(&mut self.values, kind);
        (self.values, overflow)
    }
}
