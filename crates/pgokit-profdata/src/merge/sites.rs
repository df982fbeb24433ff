//! Merging the values of one site.

use std::cmp::Reverse;

use crate::model::ValueCount;

/// A site's values so far. They are not cut to 255 until the end, so the result
/// is the true top of the site whatever the order of the inputs.
#[derive(Default)]
pub(super) struct SiteSum {
    values: Vec<ValueCount>,
    /// Until a second input has values here, they keep the first one's order.
    by_value: bool,
}

fn lookup_key(entry: &ValueCount) -> (u64, Reverse<u64>) {
    (entry.value, Reverse(entry.count))
}

impl SiteSum {
    /// Adds one input's values, and says whether a count overflowed.
    ///
    /// A value can repeat, as 0 does for each target outside the instrumented
    /// code. Repeats stay apart, as in LLVM: the input's first joins the largest
    /// so far, its second the next largest, and so on.
    pub(super) fn add(&mut self, values: &[ValueCount], weight: u64) -> bool {
        let mut overflow = false;
        let mut weigh = |count: u64, onto: u64| {
            let sum = count.checked_mul(weight).and_then(|count| count.checked_add(onto));
            overflow |= sum.is_none();
            sum.unwrap_or(u64::MAX)
        };
        if self.values.is_empty() {
            self.values
                .extend(values.iter().map(|e| ValueCount { count: weigh(e.count, 0), ..*e }));
            return overflow;
        }
        if !std::mem::replace(&mut self.by_value, true) {
            self.values.sort_by_key(lookup_key);
        }

        let mut incoming = values.to_vec();
        incoming.sort_by_key(|entry| entry.value);
        let known = self.values.len();
        let mut next = 0;
        for entry in incoming {
            next += self.values[next..known].partition_point(|ours| ours.value < entry.value);
            match self.values[..known].get_mut(next).filter(|ours| ours.value == entry.value) {
                Some(ours) => {
                    ours.count = weigh(entry.count, ours.count);
                    next += 1;
                }
                None => self.values.push(ValueCount { count: weigh(entry.count, 0), ..entry }),
            }
        }
        // All but the new values and the repeats are in place, which makes this quick.
        self.values.sort_by_key(lookup_key);
        overflow
    }

    /// The values, most frequent first. Ties keep the input's order if there was
    /// only one record, and go by value if records were `merged`, as in LLVM.
    pub(super) fn finish(mut self, merged: bool) -> Vec<ValueCount> {
        self.values
            .sort_by_key(|entry| (Reverse(entry.count), if merged { entry.value } else { 0 }));
        self.values
    }
}
