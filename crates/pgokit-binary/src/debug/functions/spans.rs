//! Address ranges that may overlap, each with a value.

use std::ops::Range;

pub(super) struct Spans<T> {
    /// By ascending start, each with the highest end so far.
    sorted: Vec<(Range<u64>, u64, T)>,
}

impl<T> Spans<T> {
    pub(super) fn new(spans: Vec<(Range<u64>, T)>) -> Self {
        let mut sorted: Vec<_> = spans.into_iter().map(|(range, it)| (range, 0, it)).collect();
        sorted.sort_by_key(|(range, ..)| range.start);
        let mut highest = 0;
        for (range, reach, _) in &mut sorted {
            highest = range.end.max(highest);
            *reach = highest;
        }
        Self { sorted }
    }

    /// Those that hold an address, from the last start to the first.
    pub(super) fn at(&self, address: u64) -> impl Iterator<Item = (&Range<u64>, &T)> {
        let started = self.sorted.partition_point(|(range, ..)| range.start <= address);
        let near = self.sorted[..started].iter().rev().take_while(move |it| it.1 > address);
        near.filter(move |(range, ..)| range.end > address).map(|(range, _, it)| (range, it))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&Range<u64>, &T)> {
        self.sorted.iter().map(|(range, _, it)| (range, it))
    }
}
