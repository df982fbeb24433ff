//! The types seen at one site.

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

/// Counts, from which every probability is derived.
///
/// The types are distinct, and sorted by descending count and then by name. Counts saturate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    types: Vec<TypeCount>,
    lost: u64,
    unattributed: u64,
    certainty: Certainty,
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
        let mut types: Vec<_> = rows.map(|(name, count)| TypeCount { name, count }).collect();
        types.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        types.dedup_by(|later, kept| {
            let same = later.name == kept.name;
            kept.count = kept.count.saturating_add(if same { later.count } else { 0 });
            same
        });
        types.sort_by_key(|row| std::cmp::Reverse(row.count));
        Self { types, lost, unattributed, certainty }
    }

    /// The most frequent first.
    pub fn types(&self) -> &[TypeCount] {
        &self.types
    }

    /// The executions whose types are known not to have been recorded.
    pub fn lost(&self) -> u64 {
        self.lost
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
        let counts = self.types.iter().map(|row| row.count).chain([self.lost, self.unattributed]);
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
        (self.certainty != Certainty::Unknown).then(|| self.probability(self.lost))
    }

    /// Keeps the `most` most frequent types. The rest count as not recorded.
    pub fn truncate(&mut self, most: usize) {
        let cut = self.types.drain(most.min(self.types.len())..);
        self.lost = cut.fold(self.lost, |lost, row| lost.saturating_add(row.count));
    }

    pub(super) fn scale(&mut self, weight: u64) {
        let rows = self.types.drain(..).map(|row| (row.name, row.count.saturating_mul(weight)));
        let [lost, rest] = [self.lost, self.unattributed].map(|n| n.saturating_mul(weight));
        *self = Self::new(rows.collect::<Vec<_>>(), lost, rest, self.certainty);
    }

    pub(super) fn add(&mut self, other: Self) {
        let rows: Vec<_> = self.types.drain(..).chain(other.types).collect();
        *self = Self::new(
            rows.into_iter().map(|row| (row.name, row.count)),
            self.lost.saturating_add(other.lost),
            self.unattributed.saturating_add(other.unattributed),
            self.certainty.max(other.certainty),
        );
    }
}
