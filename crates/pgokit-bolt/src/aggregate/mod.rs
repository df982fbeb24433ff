//! From a recording's addresses to counts of edges between places in functions.

mod code;
mod impute;
mod to_fdata;
mod to_yaml;

use foldhash::{HashMap, HashSet};
use pgokit_binary::Address;
use pgokit_binary::code::{Cfg, Flow, FunctionId};
use pgokit_perf::{Hits, Mode, OUTSIDE, Origin, Recording, Trace};

use self::code::{Code, block_at};
use crate::count::MAX_COUNT;
use crate::recorded::{Error, Location, RecordedProgram};

/// How to aggregate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    /// Whether the recording is of branches or of addresses.
    pub(crate) mode: Mode,
    /// Whether to guess the run after a branch that has none recorded.
    pub(crate) impute_fall_throughs: bool,
    /// Whether to build graphs as BOLT does in its strict mode.
    pub(crate) strict: bool,
    /// The number of threads; 0 for one on each core.
    pub(crate) threads: usize,
}

/// A transfer of control. `None` is a place in no known function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Edge {
    from: Option<Location>,
    to: Option<Location>,
}

impl Edge {
    /// Whether it stays in one function. A transfer to the function's own start is a call.
    fn is_internal(self) -> bool {
        self.from
            .zip(self.to)
            .is_some_and(|(from, to)| from.function == to.function && to.offset != 0)
    }
}

/// How well the recorded runs of straight-line code fit the binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Runs {
    /// Those that start and end in known functions.
    pub(crate) checked: u128,
    /// Those of them that the code does not allow.
    pub(crate) mismatched: u128,
}

/// A profile by function and offset, which either output is made from.
pub(crate) struct Aggregate<'a> {
    binary: &'a RecordedProgram,
    recording: &'a Recording,
    options: Options,
    code: Code<'a>,
    /// Sorted.
    edges: Vec<(Edge, Hits)>,
    /// Sorted.
    samples: Vec<(Location, u64)>,
    runs: Runs,
}

impl<'a> Aggregate<'a> {
    /// Aggregates a recording, decoding only the functions that it touches.
    pub(crate) fn new(
        binary: &'a RecordedProgram,
        recording: &'a Recording,
        options: Options,
    ) -> Result<Self, Error> {
        let mut traces: Vec<_> =
            recording.traces.iter().map(|(&trace, &hits)| (trace, hits)).collect();
        let touched = traces
            .iter()
            .flat_map(|(trace, _)| trace.origin.address().into_iter().chain([trace.start]));
        let functions = touched.filter_map(|address| binary.program().function_at(address));
        let code = Code::decode(binary, functions, options)?;
        if options.impute_fall_throughs {
            impute::fall_throughs(&mut traces, &code)?;
        }

        let returns = returns(&traces, &code)?;
        let mut counter =
            Counter { binary, code: &code, edges: HashMap::default(), runs: Runs::default() };
        for (trace, hits) in traces.into_iter().filter(|(_, hits)| *hits != Hits::default()) {
            let origin = match trace.origin {
                Origin::Branch(address) if returns.contains(&address) => Origin::Return(address),
                origin => origin,
            };
            counter.add(Trace { origin, ..trace }, hits);
        }
        let Counter { edges, runs, .. } = counter;

        let mut samples = HashMap::<Location, u64>::default();
        for (&address, &count) in recording.addresses.iter().filter(|&(_, &count)| count > 0) {
            if let Some(location) = binary.target(address) {
                let sum = samples.entry(location).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        Ok(Self {
            binary,
            recording,
            options,
            code,
            edges: sorted(edges),
            samples: sorted(samples),
            runs,
        })
    }

    /// Whether nothing was attributed to any function.
    pub(crate) fn is_empty(&self) -> bool {
        self.edges.is_empty() && self.samples.is_empty()
    }

    /// The functions that the profile names.
    pub(crate) fn functions(&self) -> HashSet<FunctionId> {
        let ends = self.edges.iter().flat_map(|(edge, _)| edge.from.into_iter().chain(edge.to));
        ends.chain(self.samples.iter().map(|&(location, _)| location))
            .map(|at| at.function)
            .collect()
    }

    /// Whether some count is too large for a file, and will be written as the largest.
    pub(crate) fn saturates(&self) -> bool {
        let counts = self.edges.iter().map(|(_, hits)| hits.count.max(hits.mispredicted));
        counts.chain(self.samples.iter().map(|&(_, count)| count)).any(|count| count > MAX_COUNT)
    }

    /// How well the recording fits the binary.
    pub(crate) fn runs(&self) -> Runs {
        self.runs
    }
}

fn sorted<K: Ord + Copy, V>(map: HashMap<K, V>) -> Vec<(K, V)> {
    let mut entries: Vec<_> = map.into_iter().collect();
    entries.sort_unstable_by_key(|&(key, _)| key);
    entries
}

/// The addresses that some record calls a return, or that decode as one.
fn returns(traces: &[(Trace, Hits)], code: &Code) -> Result<HashSet<Address>, Error> {
    let origins: HashSet<_> = traces.iter().map(|(trace, _)| trace.origin).collect();
    let mut returns = HashSet::default();
    for origin in origins {
        match origin {
            Origin::Return(address) if address != OUTSIDE => returns.insert(address),
            Origin::Branch(address) if code.flow_at(address)? == Some(Flow::Return) => {
                returns.insert(address)
            }
            _ => continue,
        };
    }
    Ok(returns)
}

struct Counter<'a> {
    binary: &'a RecordedProgram,
    code: &'a Code<'a>,
    edges: HashMap<Edge, Hits>,
    runs: Runs,
}

impl Counter<'_> {
    fn add(&mut self, trace: Trace, hits: Hits) {
        // A return makes no edge: the run after it credits the call's continuation.
        if let Origin::Branch(address) = trace.origin {
            let edge =
                Edge { from: self.binary.source(address), to: self.binary.target(trace.start) };
            if edge.from.or(edge.to).is_some() {
                self.edges.entry(edge).or_default().add(hits);
            }
        }
        let ends =
            trace.end.and_then(|end| self.binary.find(trace.start).zip(self.binary.find(end)));
        let Some((start, end)) = ends.filter(|_| hits.count > 0) else { return };
        self.runs.checked += u128::from(hits.count);
        let Some(borders) = self.borders(trace.origin, start, end) else {
            self.runs.mismatched += u128::from(hits.count);
            return;
        };
        let function = self.binary.owner(start.function);
        for (from, to) in borders {
            let [from, to] = [from, to].map(|offset| Some(Location { function, offset }));
            self.edges.entry(Edge { from, to }).or_default().add(Hits { mispredicted: 0, ..hits });
        }
    }

    /// The edges that a run falls through, or `None` if no such run is possible.
    fn borders(&self, origin: Origin, start: Location, end: Location) -> Option<Vec<(u64, u64)>> {
        let function = start.function;
        if function != end.function || start.offset > end.offset {
            return None;
        }
        let is_return = matches!(origin, Origin::Return(_));
        if let Some(fragment) = self.binary.fragment(function) {
            // The byte before a return's target is in the call, and so in the call's block.
            return Some(
                fragment.fall_throughs(start.offset.saturating_sub(is_return.into()), end.offset),
            );
        }
        if self.binary.program().is_pseudo(function) {
            return Some(Vec::new());
        }

        let cfg = self.code.cfg(function)?;
        let (mut first, last) = (block_at(cfg, start.offset)?, block_at(cfg, end.offset)?);
        let block = &cfg.blocks[first];
        // A return from code that cannot be decoded looks like any branch into the
        // function. It is taken for one unless the block has other ways in from outside.
        let may_be_return = match origin {
            Origin::Return(_) => true,
            Origin::Unknown => false,
            Origin::Branch(address)
                if self.binary.program().function_at(address) == Some(function) =>
            {
                false
            }
            Origin::Branch(_) | Origin::OtherFunction => {
                block.entry.is_none() && !block.is_landing_pad
            }
        };
        if may_be_return
            && start.offset == u64::from(block.offset)
            && let Some(before) = first.checked_sub(1)
            && cfg.blocks[before].ends_in_call
            && falls_through(cfg, before)
        {
            first = before;
        }
        let border = |index: usize| {
            let (from, to) = (cfg.blocks[index].last_instruction, cfg.blocks[index + 1].offset);
            falls_through(cfg, index).then_some((from.into(), to.into()))
        };
        (first..last).map(border).collect()
    }
}

fn falls_through(cfg: &Cfg, block: usize) -> bool {
    cfg.blocks[block].successors.contains(&(block as u32 + 1))
}
