//! fdata and YAML in one form: what was counted in each function.
//!
//! A branch counts for the function in which it lands. So a call is twice here: as a [`Call`] of
//! its caller, and as an [`Arrival`] of its callee, which alone adds to the total.

use std::borrow::Cow;

use foldhash::HashMap;
use pgokit_bolt::fdata::{Record, Site};
use pgokit_bolt::merge::Merged;
use pgokit_bolt::yaml;
use pgokit_bolt::{Hits, Mode};

/// A place in a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    /// As fdata gives it: from the function's start.
    Offset(u64),
    /// As YAML gives it: a block's index, and an offset in that block.
    Block(u32, u32),
}

/// How control was seen to be at a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    Sample,
    /// From this place in the same function.
    Edge(Place),
    /// By a call or a jump: from this function and place, if the profile says which.
    Entry(Option<(usize, Place)>),
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) way: Way,
    pub(super) at: Place,
    pub(super) hits: Hits,
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) from: Place,
    /// An index in [`Profile::functions`].
    pub(super) callee: Option<usize>,
    pub(super) hits: Hits,
}

#[derive(Default)]
pub(super) struct Counts<'a> {
    pub(super) symbol: Cow<'a, [u8]>,
    /// YAML's hash and number of blocks.
    pub(super) shape: Option<(u64, u32)>,
    pub(super) arrivals: Vec<Arrival>,
    pub(super) calls: Vec<Call>,
}

#[derive(Default)]
pub(super) struct Profile<'a> {
    /// By symbol.
    pub(super) functions: Vec<Counts<'a>>,
    /// The branches that land in no known function, or the samples that lie in none.
    pub(super) outside: u128,
    pub(super) memory_records: usize,
}

impl Counts<'_> {
    pub(super) fn total(&self) -> u128 {
        self.arrivals.iter().map(|arrival| u128::from(arrival.hits.count)).sum()
    }

    /// How often it was entered at its start.
    pub(super) fn entries(&self) -> u128 {
        let is_call = |it: &&Arrival| {
            matches!((it.way, it.at), (Way::Entry(_), Place::Offset(0) | Place::Block(0, 0)))
        };
        self.arrivals.iter().filter(is_call).map(|it| u128::from(it.hits.count)).sum()
    }

    /// Each edge's source, target and counts.
    pub(super) fn edges(&self) -> impl Iterator<Item = (Place, &Arrival)> {
        self.arrivals.iter().filter_map(|arrival| match arrival.way {
            Way::Edge(from) => Some((from, arrival)),
            _ => None,
        })
    }

    /// The mispredictions of its own instructions.
    pub(super) fn mispredicted(&self) -> u128 {
        let hits = self.edges().map(|(_, it)| it.hits).chain(self.calls.iter().map(|it| it.hits));
        hits.map(|hits| u128::from(hits.mispredicted)).sum()
    }

    fn arrive(&mut self, way: Way, at: Place, hits: Hits) {
        if hits != Hits::default() {
            self.arrivals.push(Arrival { way, at, hits });
        }
    }
}

impl<'a> Profile<'a> {
    pub(super) fn new(merged: &'a Merged) -> Self {
        let mut profile = merged.yaml().map_or_else(|| Self::of_fdata(merged), Self::of_yaml);
        for function in &mut profile.functions {
            function.calls.retain(|call| call.hits != Hits::default());
            function.calls.sort_unstable_by_key(|it| (it.from, it.callee, key(it.hits)));
            function.arrivals.sort_unstable_by_key(|it| (it.way, it.at, key(it.hits)));
        }
        profile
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
            site.and_then(|it| Some((*rows.get(&*it.function)?, Place::Offset(it.offset))))
        };
        for record in records() {
            match record {
                Record::Branch { from, to, hits } => profile.branch(find(from), find(to), hits),
                Record::Sample(at, count) => match find(at) {
                    Some((row, at)) => profile.functions[row].arrive(Way::Sample, at, times(count)),
                    None => profile.outside += u128::from(count),
                },
                Record::Memory => profile.memory_records += 1,
            }
        }
        profile
    }

    /// As for BOLT, a branch to a function's own start is a call.
    fn branch(&mut self, from: Option<(usize, Place)>, to: Option<(usize, Place)>, hits: Hits) {
        if let (Some((source, from)), Some((row, at))) = (from, to)
            && source == row
            && at != Place::Offset(0)
        {
            return self.functions[row].arrive(Way::Edge(from), at, hits);
        }
        if let Some((row, from)) = from {
            self.functions[row].calls.push(Call { from, callee: to.map(|to| to.0), hits });
        }
        match to {
            Some((row, at)) => self.functions[row].arrive(Way::Entry(from), at, hits),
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
                counts.arrive(Way::Entry(None), Place::Block(0, 0), times(function.executions));
            }
            for block in &function.blocks {
                let start = Place::Block(block.index, 0);
                if !has_branches {
                    counts.arrive(Way::Sample, start, times(block.events));
                    continue;
                }
                // The first block's entries are the function's.
                if block.index != 0 {
                    counts.arrive(Way::Entry(None), start, times(block.executions));
                }
                for &(to, hits) in &block.successors {
                    counts.arrive(Way::Edge(start), Place::Block(to, 0), hits);
                }
                for &yaml::Call { offset, callee, hits, .. } in &block.calls {
                    let callee = rows.get(&callee).copied();
                    profile.outside += u128::from(if callee.is_none() { hits.count } else { 0 });
                    counts.calls.push(Call {
                        from: Place::Block(block.index, offset),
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
