//! How often code ran and branches were taken, by link-time address.

use std::ops::Range;

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_binary::code::sweep::Kind;
use pgokit_perf::{OUTSIDE, Recording};

use crate::program::{Program, Result};

/// Counts by two addresses.
pub(crate) type Pairs = HashMap<(Address, Address), u64>;

/// What ran. Sums saturate.
#[derive(Clone, Default)]
pub(crate) struct Counts {
    /// By first and last instruction.
    pub(crate) ranges: Pairs,
    /// By source, which may be [`OUTSIDE`], and target.
    pub(crate) branches: Pairs,
}

/// How many recorded ranges were compared with the code, and how many it does not allow.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    pub(crate) checked: u64,
    pub(crate) mismatched: u64,
}

impl Fit {
    pub(crate) fn note(&mut self, fits: bool, count: u64) {
        self.add(Self { checked: count, mismatched: if fits { 0 } else { count } });
    }

    pub(crate) fn add(&mut self, other: Self) {
        add(&mut self.checked, other.checked);
        add(&mut self.mismatched, other.mismatched);
    }
}

pub(crate) fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

impl Counts {
    pub(crate) fn is_empty(&self) -> bool {
        self.ranges.is_empty() && self.branches.is_empty()
    }

    pub(crate) fn add_range(&mut self, first: Address, last: Address, count: u64) {
        add(self.ranges.entry((first, last)).or_default(), count);
    }

    pub(crate) fn add_branch(&mut self, from: Address, to: Address, count: u64) {
        add(self.branches.entry((from, to)).or_default(), count);
    }

    pub(crate) fn add(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        other.ranges.into_iter().for_each(|((first, last), n)| self.add_range(first, last, n));
        other.branches.into_iter().for_each(|((from, to), n)| self.add_branch(from, to, n));
    }

    /// Adds the branches into the code, and the ranges that it allows.
    pub(crate) fn add_traces(
        &mut self,
        recording: &Recording,
        program: &mut Program,
    ) -> Result<Fit> {
        let mut fit = Fit::default();
        for (trace, hits) in recording.traces.iter().filter(|(_, hits)| hits.count > 0) {
            let (start, count) = (trace.start, hits.count);
            let is_code = program.instruction_at(start)?.is_some();
            if is_code && let Some(from) = trace.origin.address() {
                let from = program.instruction_at(from)?.map_or(OUTSIDE, |it| it.address);
                self.add_branch(from, start, count);
            }
            let Some(end) = trace.end else { continue };
            let last = program.instruction_at(end)?;
            let is_allowed =
                is_code && last.is_some() && (start..=program.barrier_from(start)?).contains(&end);
            if is_allowed {
                self.add_range(start, end, count);
            }
            if program.is_in_code(start)? && program.is_in_code(end)? {
                fit.note(is_allowed && last.is_some_and(|it| it.kind != Kind::Plain), count);
            }
        }
        Ok(fit)
    }

    /// The addresses that the ranges or `zeros` cover, in ascending pieces of equal count.
    pub(crate) fn pieces(&self, zeros: &[Range<Address>]) -> Vec<(Range<Address>, u64)> {
        let ranges = self.ranges.iter();
        let ranges =
            ranges.map(|(&(first, last), &n)| (first..Address(last.0.saturating_add(1)), n));
        let all = ranges.chain(zeros.iter().map(|range| (range.clone(), 0)));
        let edges = all.flat_map(|(range, n)| [(range.start, 1, n), (range.end, -1, n)]);
        let mut edges: Vec<(Address, i8, u64)> = edges.collect();
        edges.sort_unstable_by_key(|edge| edge.0);

        let (mut pieces, mut open, mut sum) = (Vec::new(), 0i64, 0i128);
        for (&(address, step, count), next) in edges.iter().zip(edges.iter().skip(1)) {
            open += i64::from(step);
            sum += i128::from(step) * i128::from(count);
            if open > 0 && address < next.0 {
                pieces.push((address..next.0, u64::try_from(sum).unwrap_or(u64::MAX)));
            }
        }
        pieces
    }
}

/// In the order of their addresses.
pub(crate) fn sorted(pairs: &Pairs) -> Vec<((Address, Address), u64)> {
    let mut all: Vec<_> = pairs.iter().map(|(&pair, &count)| (pair, count)).collect();
    all.sort_unstable();
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_add_up_and_gaps_stay_out() {
        let mut counts = Counts::default();
        for (first, last, count) in [(10, 20, 1), (20, 29, 2), (50, 50, u64::MAX), (50, 50, 1)] {
            counts.add_range(Address(first), Address(last), count);
        }
        let pieces = counts.pieces(&[Address(25)..Address(40), Address(5)..Address(10)]);
        let pieces: Vec<_> = pieces.iter().map(|(it, n)| (it.start.0, it.end.0, *n)).collect();
        let expected =
            [(5, 10, 0), (10, 20, 1), (20, 21, 3), (21, 25, 2), (25, 30, 2), (30, 40, 0)];
        assert_eq!(pieces, [&expected[..], &[(50, 51, u64::MAX)]].concat());
    }
}
