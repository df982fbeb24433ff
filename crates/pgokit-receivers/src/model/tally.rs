//! The types seen at one site.

use std::collections::BTreeMap;

/// A type, and how often it was seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeCount {
    /// The name that users know it by.
    pub name: String,
    /// Never 0.
    pub count: u64,
}

/// How far the count of types that were not recorded can be trusted. A merge takes the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The source counted or implies it.
    Exact,
    /// There is a figure, but it may be too low or too high.
    Inexact,
    /// The source cannot tell. The count is then only a lower bound.
    Unknown,
}

/// What [`Tally::truncate`] has taken out. A verdict must not blame the profiler for that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    /// The executions of the types that are gone.
    pub count: u64,
    /// The most types that there were before a cut.
    pub from: usize,
}

/// Counts, from which every probability is derived.
///
/// The types are distinct, and sorted by descending count and then by name. Counts saturate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    types: Vec<TypeCount>,
    lost: u64,
    unattributed: u64,
    certainty: Certainty,
    cut: Cut,
}

impl Tally {
    /// Adds up rows of one name, and drops those with no count.
    ///
    /// `lost` executions had a type for which there was no room. `unattributed` ones belong to the
    /// total, but to no type, as when HotSpot counts a call that it had bound statically.
    pub fn new(
        rows: impl IntoIterator<Item = (String, u64)>,
        lost: u64,
        unattributed: u64,
        certainty: Certainty,
    ) -> Self {
        let rows = rows.into_iter().filter(|&(_, count)| count > 0);
        let types = rows.map(|(name, count)| TypeCount { name, count }).collect();
        let mut tally = Self { types, lost, unattributed, certainty, cut: Cut::default() };
        tally.sort();
        tally
    }

    /// The same, as it was saved after a cut.
    pub(crate) fn with_cut(self, cut: Cut) -> Self {
        Self { cut, ..self }
    }

    fn sort(&mut self) {
        self.types.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        self.types.dedup_by(|later, kept| {
            let same = later.name == kept.name;
            kept.count = kept.count.saturating_add(if same { later.count } else { 0 });
            same
        });
        self.types.sort_by_key(|row| std::cmp::Reverse(row.count));
    }

    /// The most frequent first.
    pub fn types(&self) -> &[TypeCount] {
        &self.types
    }

    /// The executions whose types the source had no room for.
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// What was taken out afterwards.
    pub fn cut(&self) -> Cut {
        self.cut
    }

    /// The executions that count as not recorded: the lost ones, and those that were cut.
    pub fn missing(&self) -> u64 {
        self.lost.saturating_add(self.cut.count)
    }

    /// The executions that count towards the total and nothing else.
    pub fn unattributed(&self) -> u64 {
        self.unattributed
    }

    /// How far [`Self::lost`] can be trusted.
    pub fn certainty(&self) -> Certainty {
        self.certainty
    }

    fn wide_total(&self) -> u128 {
        let counts =
            self.types.iter().map(|row| row.count).chain([self.missing(), self.unattributed]);
        counts.map(u128::from).sum()
    }

    /// All the executions that are known of.
    pub fn total(&self) -> u64 {
        self.wide_total().try_into().unwrap_or(u64::MAX)
    }

    /// The share of the total that one of this tally's counts is, from 0 to 1.
    pub fn probability(&self, count: u64) -> f64 {
        count as f64 / self.wide_total().max(1) as f64
    }

    /// The probability of a type that was not recorded, unless the source cannot tell.
    pub fn not_recorded(&self) -> Option<f64> {
        (self.certainty != Certainty::Unknown).then(|| self.probability(self.missing()))
    }

    /// Keeps the `most` most frequent types. The rest count as not recorded.
    pub fn truncate(&mut self, most: usize) {
        if most < self.types.len() {
            self.cut.from = self.cut.from.max(self.types.len());
            let rows = self.types.drain(most..);
            self.cut.count = rows.fold(self.cut.count, |sum, row| sum.saturating_add(row.count));
        }
    }

    pub(super) fn rename(&mut self, names: &BTreeMap<String, String>) {
        for row in &mut self.types {
            if let Some(name) = names.get(&row.name) {
                row.name.clone_from(name);
            }
        }
        self.sort();
    }

    pub(super) fn scale(&mut self, weight: u64) {
        let others = [&mut self.lost, &mut self.unattributed, &mut self.cut.count];
        for count in self.types.iter_mut().map(|row| &mut row.count).chain(others) {
            *count = count.saturating_mul(weight);
        }
        self.sort();
    }

    pub(super) fn add(&mut self, other: Self) {
        self.types.extend(other.types);
        self.sort();
        self.lost = self.lost.saturating_add(other.lost);
        self.unattributed = self.unattributed.saturating_add(other.unattributed);
        self.certainty = self.certainty.max(other.certainty);
        self.cut.count = self.cut.count.saturating_add(other.cut.count);
        self.cut.from = self.cut.from.max(other.cut.from);
    }
}
