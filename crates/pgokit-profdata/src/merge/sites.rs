//! Merging the values of one site.

use std::cmp::Reverse;

use crate::model::ValueCount;

/// A site's values so far, most frequent first. They are not cut to 255 until
/// the end, so the result is the true top of the site.
#[derive(Default)]
pub(super) struct SiteSum {
    pub(super) values: Vec<ValueCount>,
    /// Whether any record has been added.
    started: bool,
}

impl SiteSum {
    /// Adds one record's values, and says whether a count overflowed.
    ///
    /// This follows LLVM in two things that show in the output. Equal counts keep
    /// the first record's order, and go by value from the second record on. And a
    /// value that repeats, as 0 does for each target outside the instrumented code,
    /// stays apart: its repeats pair off in the order that sorting leaves them in.
    pub(super) fn add(&mut self, values: &[ValueCount], weight: u64) -> bool {
        let mut overflow = false;
        let mut weigh = |count: u64, onto: u64| {
            let sum = count.checked_mul(weight).and_then(|count| count.checked_add(onto));
            overflow |= sum.is_none();
            sum.unwrap_or(u64::MAX)
        };
        let is_merge = std::mem::replace(&mut self.started, true);
        let known = self.values.len();
        self.values.extend_from_slice(values);
        let (ours, theirs) = self.values.split_at_mut(known);
        if is_merge {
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
}

/// Sorts by value, and leaves repeats in the order that libstdc++'s `std::sort` does.
fn sort_by_value(entries: &mut [ValueCount]) {
    if let Some(depth) = entries.len().checked_ilog2() {
        partition(entries, 2 * depth);
        entries.sort_by_key(|entry| entry.value);
    }
}

/// The unstable part of that sort: quicksort, down to runs of 16.
fn partition(entries: &mut [ValueCount], depth: u32) {
    if entries.len() <= 16 || depth == 0 {
        return;
    }
    let (first, middle, last) = (1, entries.len() / 2, entries.len() - 1);
    let [a, b, c] = [first, middle, last].map(|index| entries[index].value);
    let median = match (a < b, b < c, a < c) {
        (true, true, _) | (false, false, false) => middle,
        (true, false, true) | (false, true, false) => last,
        (true, false, false) | (false, _, true) => first,
    };
    entries.swap(0, median);

    // The median's two companions stop each scan before it can leave the slice.
    let pivot = entries[0].value;
    let (mut low, mut high) = (1, last);
    loop {
        while entries[low].value < pivot {
            low += 1;
        }
        while pivot < entries[high].value {
            high -= 1;
        }
        if low >= high {
            break;
        }
        entries.swap(low, high);
        (low, high) = (low + 1, high - 1);
    }
    let (left, right) = entries.split_at_mut(low);
    partition(left, depth - 1);
    partition(right, depth - 1);
}
