//! The order in which LLVM pairs the values of two sites.
//!
//! It sorts both by value, with an unstable sort. That shows in its results when
//! a value repeats, as 0 does for each target outside the instrumented code.

use crate::model::ValueCount;

/// Sorts by value, and leaves repeats in the order that libstdc++'s `std::sort` does.
pub(crate) fn sort_by_value(entries: &mut [ValueCount]) {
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
