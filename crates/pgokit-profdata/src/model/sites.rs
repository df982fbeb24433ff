//! Value profiles: the values seen at each instrumented site.

use std::cmp::Reverse;
use std::ops::Range;

/// The binary formats count a site's values in one byte.
pub(crate) const MAX_VALUES_PER_SITE: usize = 255;

/// What a value site observes. The numbers are those of the file formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueKind {
    /// The function that an indirect call reached, as a name hash; 0 if unknown.
    CallTarget = 0,
    /// The size of a memory operation.
    MemOpSize = 1,
    /// The vtable of a virtual call's receiver, as a name hash; 0 if unknown.
    VTable = 2,
}

impl ValueKind {
    /// Every kind, in file order.
    pub const ALL: [Self; 3] = [Self::CallTarget, Self::MemOpSize, Self::VTable];

    pub(crate) fn from_number(number: u64) -> Option<Self> {
        Self::ALL.get(usize::try_from(number).ok()?).copied()
    }

    /// Whether values of this kind are name hashes.
    pub fn is_symbolic(self) -> bool {
        self != Self::MemOpSize
    }
}

/// How many sites a function has of each [`ValueKind`].
pub(crate) type SiteCounts = [u32; 3];

/// A value, and how often it was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueCount {
    /// The value, whose meaning depends on the [`ValueKind`].
    pub value: u64,
    /// How often it was seen.
    pub count: u64,
}

/// Adds up the entries of one site that have the same value, and says whether a count overflowed.
/// If there are any, the site is sorted again, most frequent first.
///
/// The repeats of an unknown target or vtable stay apart, since they stand for different ones.
pub(crate) fn sum_repeats(site: &mut Vec<ValueCount>, kind: ValueKind) -> bool {
    let is_same = |a: &ValueCount, b: &ValueCount| {
        a.value == b.value && (a.value != 0 || !kind.is_symbolic())
    };
    // Nearly every site is small and has no repeats, which this finds without allocating.
    let is_repeat = |at: usize| site[..at].iter().any(|earlier| is_same(earlier, &site[at]));
    if site.len() <= MAX_VALUES_PER_SITE && !(1..site.len()).any(is_repeat) {
        return false;
    }
    let (mut sums, mut overflow) = (site.clone(), false);
    sums.sort_unstable_by_key(|entry| entry.value);
    sums.dedup_by(|later, first| {
        let is_repeat = is_same(later, first);
        if is_repeat {
            overflow |= first.count.checked_add(later.count).is_none();
            first.count = first.count.saturating_add(later.count);
        }
        is_repeat
    });
    if sums.len() < site.len() {
        sums.sort_by_key(|entry| Reverse(entry.count));
        *site = sums;
    }
    overflow
}

/// The values of a sequence of sites.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sites {
    ends: Vec<usize>,
    values: Vec<ValueCount>,
}

impl Sites {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, values: impl IntoIterator<Item = ValueCount>) {
        self.values.extend(values);
        self.ends.push(self.values.len());
    }

    fn span(&self, sites: Range<usize>) -> Range<usize> {
        let start = |site: usize| site.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        start(sites.start)..start(sites.end)
    }

    pub(crate) fn get(&self, site: usize) -> &[ValueCount] {
        &self.values[self.span(site..site + 1)]
    }

    /// The values of several sites in a row.
    pub(crate) fn values_mut(&mut self, sites: Range<usize>) -> &mut [ValueCount] {
        let span = self.span(sites);
        &mut self.values[span]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[ValueCount]> {
        (0..self.len()).map(|site| self.get(site))
    }
}
