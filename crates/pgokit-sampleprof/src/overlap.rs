//! How alike two sample profiles are, by LLVM's measures.
//!
//! *Overlap* compares counts as they are: the sum of the smaller of each pair, over the sum of the
//! larger. *Similarity* compares shares, so a longer run of the same work is still 100% similar.
//! Within a function it is one less half the distance between the shares of its lines. That is
//! scaled by how close the function's own two shares are, and averaged over functions by share.

use std::cmp::Ordering;

use foldhash::HashMap;

use crate::heat::Tally;
use crate::model::{Function, Inlined, Location, Profile, Samples};
use crate::names::Name;

/// Half of the last digit that is printed. A similarity this close to its bound is rounding error.
const EPSILON: f64 = 0.000_005;

/// One of the two profiles.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// The fewest samples that a hot line has.
    pub hot_threshold: u64,
}

/// How many things, such as hot functions, the profiles have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// In both.
    pub both: u64,
    /// Only in the base profile.
    pub only_in_base: u64,
    /// Only in the test profile.
    pub only_in_test: u64,
}

impl Census {
    fn add(&mut self, is_in: [bool; 2], number: u64) {
        match is_in {
            [true, true] => self.both += number,
            [true, false] => self.only_in_base += number,
            [false, true] => self.only_in_test += number,
            [false, false] => {}
        }
    }

    /// The share that both have, unless there are none at all.
    pub fn overlap(self) -> Option<f64> {
        let all = self.both + self.only_in_base + self.only_in_test;
        (all > 0).then(|| self.both as f64 / all as f64)
    }
}

/// Sums over the lines of a function or a program. Each pair is of base and test.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    /// All samples.
    pub samples: [u128; 2],
    unique: [u128; 2],
    smaller: u128,
    larger: u128,
}

impl Sums {
    /// From 0 to 1.
    pub fn overlap(&self) -> f64 {
        share(self.smaller, self.larger)
    }

    /// The share of each side's samples that is at places which the other lacks.
    pub fn unique_shares(&self) -> [f64; 2] {
        [0, 1].map(|side| share(self.unique[side], self.samples[side]))
    }

    fn add_lines(&mut self, counts: [Option<u128>; 2]) {
        let [base, test] = counts.map(Option::unwrap_or_default);
        self.smaller += base.min(test);
        self.larger += base.max(test);
        if counts.contains(&None) {
            self.unique = [self.unique[0] + base, self.unique[1] + test];
        }
    }

    fn add_function(&mut self, other: &Self) {
        self.smaller += other.smaller;
        self.larger += other.larger;
        self.unique = [0, 1].map(|side| self.unique[side] + other.unique[side]);
    }
}

/// A function of the test profile, set beside its match.
#[derive(Debug)]
pub struct FunctionOverlap<'a> {
    /// The function.
    pub function: &'a Function,
    /// Whether the base profile has it.
    pub is_matched: bool,
    /// The samples of its hottest line in the test profile.
    pub max_samples: u64,
    /// Its shares of the base and the test profile.
    pub weights: [f64; 2],
    /// From 0 to 1.
    pub similarity: f64,
    /// Its samples.
    pub sums: Sums,
}

/// The comparison of two profiles.
#[derive(Debug, Default)]
pub struct Overlap<'a> {
    /// From 0 to 1.
    pub similarity: f64,
    /// All samples.
    pub sums: Sums,
    /// Functions, or contexts.
    pub functions: Census,
    /// Those with a hot line.
    pub hot_functions: Census,
    /// Hot lines.
    pub hot_blocks: Census,
    /// Every function of the test profile, the heaviest in the base profile first.
    pub details: Vec<FunctionOverlap<'a>>,
}

/// Compares profiles that agree on probes and on contexts. An MD5 name matches its symbol.
pub fn overlap<'a>(base: Side<'a>, test: Side<'a>) -> Overlap<'a> {
    let sides = [base, test];
    let by_hash = sides.iter().any(|side| side.profile.names.has_hashes());
    let keys = sides.map(|side| {
        let names = side.profile.names.ids().map(|id| side.profile.names.get(id));
        names.map(|name| if by_hash { Name::Hash(name.hash()) } else { name }).collect()
    });
    let thresholds = sides.map(|side| side.hot_threshold);
    let mut walk = Walk { keys, thresholds, hot_blocks: Census::default(), sums: Sums::default() };

    let mut result = Overlap::default();
    let totals = sides.map(|side| {
        side.profile.functions.iter().map(|it| Tally::of(&it.samples, 0).sum).sum::<u128>()
    });
    result.sums.samples = totals;
    for pair in walk.pair_functions(base.profile, test.profile) {
        let tallies =
            [0, 1].map(|side| pair[side].map(|it| Tally::of(&it.samples, thresholds[side])));
        let is_hot = [0, 1].map(|side| tallies[side].is_some_and(|it| it.max >= thresholds[side]));
        result.functions.add(pair.map(|it| it.is_some()), 1);
        result.hot_functions.add(is_hot, 1);

        let samples = tallies.map(|tally| tally.unwrap_or_default().sum);
        walk.sums = Sums { samples, ..Sums::default() };
        let distance = walk.copies(pair.map(|function| function.map(|it| &it.samples)));
        let weights = [0, 1].map(|side| share(samples[side], totals[side]));
        let similarity = match pair {
            [Some(_), Some(_)] => {
                snap((2.0 - distance) / 2.0, 0.0) * (1.0 - (weights[0] - weights[1]).abs())
            }
            _ => 0.0,
        };
        result.similarity += similarity * (weights[0] / 2.0 + weights[1] / 2.0);
        result.sums.add_function(&walk.sums);
        result.details.extend(pair[1].map(|function| FunctionOverlap {
            function,
            is_matched: pair[0].is_some(),
            max_samples: tallies[1].unwrap_or_default().max,
            weights,
            similarity,
            sums: walk.sums,
        }));
    }
    result.details.sort_by(|a, b| b.weights[0].total_cmp(&a.weights[0]));
    Overlap { similarity: snap(result.similarity, 1.0), hot_blocks: walk.hot_blocks, ..result }
}

struct Walk<'a> {
    /// For each side, by id, a form of each name that the other side shares.
    keys: [Vec<Name<'a>>; 2],
    thresholds: [u64; 2],
    hot_blocks: Census,
    /// Of the function at hand.
    sums: Sums,
}

impl<'a> Walk<'a> {
    /// Those of the test profile in its order, and then the rest.
    fn pair_functions(
        &self,
        base: &'a Profile,
        test: &'a Profile,
    ) -> Vec<[Option<&'a Function>; 2]> {
        let key = |side: usize, function: &Function| -> Vec<(Name, Location)> {
            function.context.iter().map(|it| (self.keys[side][it.name.index()], it.at)).collect()
        };
        let mut rest: Vec<_> = base.functions.iter().map(Some).collect();
        let rows: HashMap<_, _> = base.functions.iter().map(|it| key(0, it)).zip(0..).collect();
        let mut pairs = Vec::from_iter(test.functions.iter().map(|function| {
            let row: Option<&usize> = rows.get(&key(1, function));
            [row.and_then(|&row| rest[row].take()), Some(function)]
        }));
        pairs.extend(rest.into_iter().flatten().map(|function| [Some(function), None]));
        pairs
    }

    /// The distance, from 0 to 2, that two copies add to their function's. A copy without a match
    /// counts as one line.
    fn copies(&mut self, copies: [Option<&Samples>; 2]) -> f64 {
        let [Some(base), Some(test)] = copies else {
            let tallies =
                [0, 1].map(|side| copies[side].map(|it| Tally::of(it, self.thresholds[side])));
            let hot_lines = tallies.iter().flatten().map(|tally| tally.hot_lines).sum();
            return self.lines(tallies.map(|tally| tally.map(|it| it.sum)), hot_lines);
        };
        let mut distance = 0.0;
        for pair in join([&base.lines, &test.lines], |line| line.at) {
            distance += self.lines(pair.map(|line| line.map(|it| it.count.into())), 1);
        }
        let calls = [self.calls(0, &base.inlined), self.calls(1, &test.inlined)];
        for pair in join([&calls[0], &calls[1]], |call| call.0) {
            distance += self.copies(pair.map(|call| call.map(|it| it.1)));
        }
        distance
    }

    fn calls<'s>(
        &self,
        side: usize,
        calls: &'s [Inlined],
    ) -> Vec<((Location, Name<'a>), &'s Samples)> {
        let keyed = |it: &'s Inlined| ((it.at, self.keys[side][it.name.index()]), &it.samples);
        let mut calls: Vec<_> = calls.iter().map(keyed).collect();
        calls.sort_by_key(|call| call.0);
        calls
    }

    /// Counts one line, or `number` hot ones as a whole, and gives the distance between the shares.
    fn lines(&mut self, counts: [Option<u128>; 2], number: u64) -> f64 {
        self.sums.add_lines(counts);
        let counts = counts.map(Option::unwrap_or_default);
        self.hot_blocks
            .add([0, 1].map(|side| counts[side] >= self.thresholds[side].into()), number);
        let [base, test] = [0, 1].map(|side| share(counts[side], self.sums.samples[side]));
        (base - test).abs()
    }
}

/// Pairs the items of two sorted lists by key.
fn join<T, K: Ord>(
    lists: [&[T]; 2],
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = [Option<&T>; 2]> {
    let [mut left, mut right] = lists.map(|list| list.iter().peekable());
    std::iter::from_fn(move || {
        let order = match (left.peek(), right.peek()) {
            (None, None) => return None,
            (Some(a), Some(b)) => key(a).cmp(&key(b)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        Some([left.next_if(|_| order.is_le()), right.next_if(|_| order.is_ge())])
    })
}

fn share(part: u128, whole: u128) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn snap(value: f64, bound: f64) -> f64 {
    if (value - bound).abs() < EPSILON { bound } else { value }
}
