//! fdata and YAML in one form: what was counted in each function.
//!
//! A branch counts for the function in which it lands. So a call is twice here: as a [`Call`] of
//! its caller, and as an [`Arrival`] of its callee, which alone adds to the total.

use std::borrow::Cow;

use foldhash::HashMap;
use pgokit_perf::{Hits, Mode};

use crate::fdata::{Record, Site};
use crate::merge::Merged;
use crate::yaml;

/// A place in a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// As fdata gives it: from the function's start.
    Offset(u64),
    /// As YAML gives it: a block's index, and an offset in that block.
    Block(u32, u32),
}

/// How control was seen to be at a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A sampled address.
    Sample,
    /// From this place in the same function.
    Edge(Position),
    /// By a call or a jump: from this function and place, if the profile says which.
    Entry(Option<(usize, Position)>),
}

/// A count at a place in a function.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// How control came here.
    pub cause: Cause,
    /// Where.
    pub at: Position,
    /// How often.
    pub hits: Hits,
}

/// A call or a jump out of a function, or to its own start.
#[derive(Clone, Copy)]
pub struct Call {
    /// Its source.
    pub from: Position,
    /// An index in [`Profile::functions`].
    pub callee: Option<usize>,
    /// How often.
    pub hits: Hits,
}

/// What was counted in one function.
#[derive(Default)]
pub struct Counts<'a> {
    /// Its name in the profile.
    pub symbol: Cow<'a, [u8]>,
    /// YAML's hash and number of blocks.
    pub shape: Option<(u64, u32)>,
    /// What landed in it.
    pub arrivals: Vec<Arrival>,
    /// What left it.
    pub calls: Vec<Call>,
}

/// A profile in either format.
#[derive(Default)]
pub struct Profile<'a> {
    /// By symbol.
    pub functions: Vec<Counts<'a>>,
    /// The branches that land in no known function, or the samples that lie in none.
    pub outside: u128,
    /// How many records are of memory accesses, and so left out.
    pub memory_records: usize,
}

impl Counts<'_> {
    /// The sum of its arrivals.
    pub fn total(&self) -> u128 {
        self.arrivals.iter().map(|arrival| u128::from(arrival.hits.count)).sum()
    }

    /// How often it was entered at its start.
    pub fn entries(&self) -> u128 {
        let is_call = |it: &&Arrival| {
            matches!(
                (it.cause, it.at),
                (Cause::Entry(_), Position::Offset(0) | Position::Block(0, 0))
            )
        };
        self.arrivals.iter().filter(is_call).map(|it| u128::from(it.hits.count)).sum()
    }

    /// Each edge's source, target and counts.
    pub fn edges(&self) -> impl Iterator<Item = (Position, &Arrival)> {
        self.arrivals.iter().filter_map(|arrival| match arrival.cause {
            Cause::Edge(from) => Some((from, arrival)),
            _ => None,
        })
    }

    /// The mispredictions of its own instructions.
    pub fn mispredicted(&self) -> u128 {
        let hits = self.edges().map(|(_, it)| it.hits).chain(self.calls.iter().map(|it| it.hits));
        hits.map(|hits| u128::from(hits.mispredicted)).sum()
    }

    fn arrive(&mut self, cause: Cause, at: Position, hits: Hits) {
        if hits != Hits::default() {
            self.arrivals.push(Arrival { cause, at, hits });
        }
    }
}

impl<'a> Profile<'a> {
    /// Sorts a profile's counts by function.
    pub fn new(merged: &'a Merged) -> Self {
        let mut profile = merged.yaml().map_or_else(|| Self::of_fdata(merged), Self::of_yaml);
        for function in &mut profile.functions {
            function.calls.retain(|call| call.hits != Hits::default());
            function.calls.sort_unstable_by_key(|it| (it.from, it.callee, key(it.hits)));
            function.arrivals.sort_unstable_by_key(|it| (it.cause, it.at, key(it.hits)));
        }
        profile
    }

    /// The sum of its counts, and how many of its places were seen only once. Their ratio estimates
    /// the share of the run that was spent at places which it has missed (Good and Turing).
    pub fn total_and_singles(&self) -> (u128, usize) {
        let arrivals = self.functions.iter().flat_map(|function| &function.arrivals);
        let singles = arrivals.filter(|arrival| arrival.hits.count == 1).count();
        (self.functions.iter().map(Counts::total).sum(), singles)
    }

    fn of_fdata(merged: &'a Merged) -> Self {
        let records = || merged.records().into_iter().flatten();
        let sites = records().flat_map(|record| match record {
            Record::Branch { from, to, .. } => [from, to],
            Record::Sample(at, _) => [at, None],
            Record::Memory => [None, None],
        });
        let mut rows: HashMap<_, _> = HashMap::default();
        for site in sites.flatten() {
            rows.insert(site.function, 0);
        }
        let mut profile = Self::default();
        let mut symbols = Vec::from_iter(&mut rows);
        symbols.sort_unstable();
        for (symbol, row) in symbols {
            *row = profile.functions.len();
            profile.functions.push(Counts { symbol: symbol.clone(), ..Counts::default() });
        }

        let find = |site: Option<Site>| {
            site.and_then(|it| Some((*rows.get(&*it.function)?, Position::Offset(it.offset))))
        };
        for record in records() {
            match record {
                Record::Branch { from, to, hits } => profile.branch(find(from), find(to), hits),
                Record::Sample(at, count) => match find(at) {
                    Some((row, at)) => {
                        profile.functions[row].arrive(Cause::Sample, at, times(count))
                    }
                    None => profile.outside += u128::from(count),
                },
                Record::Memory => profile.memory_records += 1,
            }
        }
        profile
    }

    /// As for BOLT, a branch to a function's own start is a call.
    fn branch(
        &mut self,
        from: Option<(usize, Position)>,
        to: Option<(usize, Position)>,
        hits: Hits,
    ) {
        if let (Some((source, from)), Some((row, at))) = (from, to)
            && source == row
            && at != Position::Offset(0)
        {
            return self.functions[row].arrive(Cause::Edge(from), at, hits);
        }
        if let Some((row, from)) = from {
            self.functions[row].calls.push(Call { from, callee: to.map(|to| to.0), hits });
        }
        match to {
            Some((row, at)) => self.functions[row].arrive(Cause::Entry(from), at, hits),
            None => self.outside += u128::from(hits.count),
        }
    }

    fn of_yaml(yaml: &'a yaml::Profile) -> Self {
        let rows: HashMap<_, _> = yaml.functions.iter().map(|it| it.id).zip(0..).collect();
        let mut profile = Self::default();
        for function in &yaml.functions {
            // `f(*2)` is `f`, with a note that it has two names.
            let symbol = function.name.split("(*").next().unwrap_or_default();
            let mut counts = Counts {
                symbol: symbol.as_bytes().into(),
                shape: Some((function.hash, function.block_count)),
                ..Counts::default()
            };
            let has_branches = yaml.header.mode == Mode::Branches;
            if has_branches {
                counts.arrive(
                    Cause::Entry(None),
                    Position::Block(0, 0),
                    times(function.executions),
                );
            }
            for block in &function.blocks {
                let start = Position::Block(block.index, 0);
                if !has_branches {
                    counts.arrive(Cause::Sample, start, times(block.events));
                    continue;
                }
                // The first block's entries are the function's.
                if block.index != 0 {
                    counts.arrive(Cause::Entry(None), start, times(block.executions));
                }
                for &(to, hits) in &block.successors {
                    counts.arrive(Cause::Edge(start), Position::Block(to, 0), hits);
                }
                for &yaml::Call { offset, callee, hits, .. } in &block.calls {
                    let callee = rows.get(&callee).copied();
                    profile.outside += u128::from(if callee.is_none() { hits.count } else { 0 });
                    counts.calls.push(Call {
                        from: Position::Block(block.index, offset),
                        callee,
                        hits,
                    });
                }
            }
            profile.functions.push(counts);
        }
        profile
    }
}

fn times(count: u64) -> Hits {
    Hits { count, mispredicted: 0 }
}

fn key(hits: Hits) -> (u64, u64) {
    (hits.count, hits.mispredicted)
}
