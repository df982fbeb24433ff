//! From a recording's addresses to counts of edges between places in functions.

mod code;
mod edges;
mod impute;
mod returns;
mod to_fdata;
mod to_yaml;

use foldhash::{HashMap, HashSet};
use pgokit_binary::code::FunctionId;
use pgokit_perf::{Hits, Mode, Recording, Trace};

use self::code::Code;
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
    /// Whether it will be written as YAML, which needs the hashes of functions.
    pub(crate) for_yaml: bool,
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
    /// Those that the edges and samples name, sorted.
    functions: Vec<FunctionId>,
    runs: Runs,
}

impl<'a> Aggregate<'a> {
    /// Aggregates a recording, decoding only the functions that it touches. `traces` stand for its own.
    pub(crate) fn new(
        binary: &'a RecordedProgram,
        recording: &'a Recording,
        mut traces: Vec<(Trace, Hits)>,
        options: Options,
    ) -> Result<Self, Error> {
        // Neighbours then look up the same functions and blocks, which stay in the cache.
        traces.sort_unstable_by_key(|(trace, _)| {
            u128::from(trace.origin.address().map_or(0, |at| at.0)) << 64
                | u128::from(trace.start.0)
        });
        let branches = traces.chunk_by(edges::is_same_branch).map(|traces| traces[0].0);
        let touched =
            branches.flat_map(|trace| trace.origin.address().into_iter().chain([trace.start]));
        let functions = touched.filter_map(|address| binary.program().function_at(address));
        let code = Code::decode(binary, functions, options)?;
        if options.impute_fall_throughs {
            impute::fall_throughs(&mut traces, &code)?;
        }
        returns::recognise(&mut traces, binary, &code)?;

        let (edges, runs) = edges::count(binary, &code, &traces, options.threads)?;

        let mut samples = HashMap::<Location, u64>::default();
        for (&address, &count) in recording.addresses.iter().filter(|&(_, &count)| count > 0) {
            if let Some(location) = binary.target(address) {
                let sum = samples.entry(location).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        let samples = sorted(samples);
        let ends = edges.iter().flat_map(|(edge, _)| edge.from.into_iter().chain(edge.to));
        let functions = distinct(ends.chain(samples.iter().map(|it| it.0)).map(|at| at.function));
        Ok(Self { binary, recording, options, code, edges, samples, functions, runs })
    }

    /// Whether nothing was attributed to any function.
    pub(crate) fn is_empty(&self) -> bool {
        self.edges.is_empty() && self.samples.is_empty()
    }

    /// The functions that the profile names.
    pub(crate) fn functions(&self) -> &[FunctionId] {
        &self.functions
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

/// Each function once, in order. It is fastest if repeats come together.
fn distinct(functions: impl Iterator<Item = FunctionId>) -> Vec<FunctionId> {
    let mut latest = None;
    let set = HashSet::from_iter(functions.filter(|&it| latest.replace(it) != Some(it)));
    let mut functions = Vec::from_iter(set);
    functions.sort_unstable();
    functions
}

fn sorted<K: Ord + Copy, V>(map: HashMap<K, V>) -> Vec<(K, V)> {
    let mut entries: Vec<_> = map.into_iter().collect();
    entries.sort_unstable_by_key(|&(key, _)| key);
    entries
}
