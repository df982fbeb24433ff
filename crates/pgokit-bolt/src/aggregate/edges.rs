//! Counting the edges that traces take and fall through.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use pgokit_base::ordered;
use pgokit_binary::Address;
use pgokit_binary::code::{Block, FunctionId};
use pgokit_perf::{Hits, OUTSIDE, Origin, Trace};

use super::code::{Code, Graph};
use super::{Edge, Runs};
use crate::recorded::{Error, Location, RecordedProgram};

/// Traces that one thread counts at a time.
const TRACES_PER_TASK: usize = 1024;

/// For each graph, how often each block ran on into the next. All threads add to these.
type Borders<'a> = HashMap<FunctionId, (&'a Graph, Vec<AtomicU64>)>;

/// Whether two traces differ only in their ends.
pub(super) fn is_same_branch((a, _): &(Trace, Hits), (b, _): &(Trace, Hits)) -> bool {
    (a.origin, a.start) == (b.origin, b.start)
}

/// Returns the edges in order. The traces may be in any, but are counted fastest by address.
pub(super) fn count(
    binary: &RecordedProgram,
    code: &Code,
    traces: &[(Trace, Hits)],
    threads: usize,
) -> Result<(Vec<(Edge, Hits)>, Runs), Error> {
    let returns = traces.iter().filter_map(|(trace, _)| match trace.origin {
        Origin::Return(address) if address != OUTSIDE => Some(address),
        _ => None,
    });
    let returns = &returns.collect();
    let tasks = Vec::from_iter(traces.chunks(TRACES_PER_TASK));
    let zeros = |graph: &Graph| graph.cfg.blocks.iter().map(|_| AtomicU64::new(0)).collect();
    let borders = &code.graphs().map(|(function, it)| (function, (it, zeros(it)))).collect();
    let (mut edges, mut runs) = (Vec::with_capacity(traces.len()), Runs::default());
    ordered::for_each(
        tasks.len(),
        threads,
        |(): &mut (), index| {
            let (edges, runs) = (Vec::with_capacity(TRACES_PER_TASK), Runs::default());
            let mut counter = Counter { binary, code, returns, borders, edges, runs };
            counter.add_all(tasks[index]).map(|()| (counter.edges, counter.runs))
        },
        |_, counted| {
            let (more, Runs { checked, mismatched }) = counted?;
            edges.extend(more);
            runs.checked += checked;
            runs.mismatched += mismatched;
            Ok::<(), Error>(())
        },
    )?;
    add_borders(borders, &mut edges);
    add_up(&mut edges);
    Ok((edges, runs))
}

/// Appends the borders that were crossed, in order.
fn add_borders(borders: &Borders, edges: &mut Vec<(Edge, Hits)>) {
    let mut functions = Vec::from_iter(borders);
    functions.sort_unstable_by_key(|(function, _)| **function);
    for (&function, (Graph { cfg, .. }, counts)) in functions {
        for (pair, count) in cfg.blocks.windows(2).zip(counts) {
            if let count @ 1.. = count.load(Relaxed) {
                let offsets = (pair[0].last_instruction.into(), pair[1].offset.into());
                edges.push(fall_through(function, offsets, count));
            }
        }
    }
}

fn fall_through(function: FunctionId, (from, to): (u64, u64), count: u64) -> (Edge, Hits) {
    let [from, to] = [from, to].map(|offset| Some(Location { function, offset }));
    (Edge { from, to }, Hits { count, mispredicted: 0 })
}

/// Sorts edges, and leaves one of each.
fn add_up(edges: &mut Vec<(Edge, Hits)>) {
    // This sort gains from the parts that are in order already.
    edges.sort_by_key(|&(edge, _)| edge);
    edges.dedup_by(|(edge, hits), (kept, sum)| {
        if edge == kept {
            sum.add(*hits);
        }
        edge == kept
    });
}

struct Counter<'a> {
    binary: &'a RecordedProgram,
    code: &'a Code<'a>,
    /// The addresses that some record calls a return.
    returns: &'a HashSet<Address>,
    borders: &'a Borders<'a>,
    /// Taken branches, and the borders in functions that BOLT rewrote.
    edges: Vec<(Edge, Hits)>,
    runs: Runs,
}

impl<'a> Counter<'a> {
    fn add_all(&mut self, traces: &[(Trace, Hits)]) -> Result<(), Error> {
        for same_origin in traces.chunk_by(|(a, _), (b, _)| a.origin == b.origin) {
            let origin = match same_origin[0].0.origin {
                origin @ Origin::Branch(address)
                    if self.returns.contains(&address) || self.code.is_return(origin)? =>
                {
                    Origin::Return(address)
                }
                origin => origin,
            };
            for same_branch in same_origin.chunk_by(is_same_branch) {
                // A return makes no edge: the run after it credits the call's continuation.
                if let Origin::Branch(address) = origin {
                    let mut sum = Hits::default();
                    same_branch.iter().for_each(|&(_, hits)| sum.add(hits));
                    self.add_branch(address, same_branch[0].0.start, sum);
                }
                self.add_runs(origin, same_branch);
            }
        }
        add_up(&mut self.edges);
        Ok(())
    }

    fn add_branch(&mut self, from: Address, to: Address, hits: Hits) {
        let edge = Edge { from: self.binary.source(from), to: self.binary.target(to) };
        if hits != Hits::default() && edge.from.or(edge.to).is_some() {
            self.edges.push((edge, hits));
        }
    }

    /// Adds the runs of traces that have one start.
    fn add_runs(&mut self, origin: Origin, traces: &[(Trace, Hits)]) {
        let Some(start) = self.binary.find(traces[0].0.start) else { return };
        let (function, fragment) = (start.function, self.binary.fragment(start.function));
        let first = self.first_block(origin, start);
        for &(trace, Hits { count, .. }) in traces.iter().filter(|(_, hits)| hits.count > 0) {
            let Some(end) = trace.end.and_then(|end| self.binary.find_near(end, function)) else {
                continue;
            };
            let is_possible = if function != end.function || start.offset > end.offset {
                false
            } else if let Some(fragment) = fragment {
                // The byte before a return's target is in the call, and so in the call's block.
                let from = start.offset.saturating_sub(matches!(origin, Origin::Return(_)).into());
                let (owner, borders) =
                    (self.binary.owner(function), fragment.fall_throughs(from, end.offset));
                self.edges.extend(borders.into_iter().map(|it| fall_through(owner, it, count)));
                true
            } else if let Some(first) = first {
                first.run_to(end.offset, count).is_some()
            } else {
                self.binary.program().is_pseudo(function)
            };
            self.runs.checked += u128::from(count);
            self.runs.mismatched += if is_possible { 0 } else { u128::from(count) };
        }
    }

    /// Where a run starts in a graph. After a return, that is the block of the call.
    fn first_block(&self, origin: Origin, start: Location) -> Option<Start<'a>> {
        let (graph @ Graph { cfg, .. }, counts) = self.borders.get(&start.function)?;
        let index = graph.block_at(start.offset)?;
        let block = &cfg.blocks[index];
        // A return from code that cannot be decoded looks like any branch into the
        // function. It is taken for one unless the block has other ways in from outside.
        let may_be_return = || match origin {
            Origin::Return(_) => true,
            Origin::Unknown => false,
            Origin::Branch(address)
                if self.binary.program().function_at(address) == Some(start.function) =>
            {
                false
            }
            Origin::Branch(_) | Origin::OtherFunction => {
                block.entry.is_none() && !block.is_landing_pad
            }
        };
        let call = index.checked_sub(1).filter(|&before| {
            start.offset == u64::from(block.offset)
                && cfg.blocks[before].ends_in_call
                && falls_through(&cfg.blocks, before)
                && may_be_return()
        });
        Some(Start { blocks: &cfg.blocks, counts, index: call.unwrap_or(index) })
    }
}

/// The first block of some runs.
#[derive(Clone, Copy)]
struct Start<'a> {
    blocks: &'a [Block],
    counts: &'a [AtomicU64],
    index: usize,
}

impl Start<'_> {
    /// Counts the borders up to an offset, unless no such run is possible.
    fn run_to(self, end: u64, count: u64) -> Option<()> {
        let mut last = self.index;
        while end >= u64::from(self.blocks[last].offset) + u64::from(self.blocks[last].size) {
            (last + 1 < self.blocks.len() && falls_through(self.blocks, last)).then_some(())?;
            last += 1;
        }
        for sum in &self.counts[self.index..last] {
            let _ = sum.fetch_update(Relaxed, Relaxed, |sum| Some(sum.saturating_add(count)));
        }
        Some(())
    }
}

fn falls_through(blocks: &[Block], index: usize) -> bool {
    // It is nearly always the last, and a switch may have thousands.
    blocks[index].successors.iter().rev().any(|&next| next == index as u32 + 1)
}

#[cfg(test)]
mod tests {
    use pgokit_binary::Binary;

    use super::super::{Options, sorted};
    use super::*;

    #[test]
    fn traces_count_together_as_they_do_alone_in_any_order() {
        let binary = Binary::open("../../testdata/bolt/demo-pie".as_ref()).unwrap();
        let binary = &RecordedProgram::read(&binary, false).unwrap();
        let program = binary.program();
        let mode = pgokit_perf::Mode::Branches;
        let options = Options {
            mode,
            impute_fall_throughs: false,
            strict: true,
            for_yaml: false,
            threads: 1,
        };
        let code = &Code::decode(binary, program.functions(), options).unwrap();
        let mut places = vec![OUTSIDE];
        for function in program.functions() {
            let blocks = code.graph(function).into_iter().flat_map(|it| &it.cfg.blocks);
            let offsets = blocks.flat_map(|block| [block.offset, block.last_instruction]);
            places.extend(offsets.map(|it| Address(program.address(function).0 + u64::from(it))));
        }

        let mut random = fastrand::Rng::with_seed(1);
        let trace = |_| {
            let first = random.usize(..places.len());
            let mut near = |range| places[(first + random.usize(..range)) % places.len()];
            let (from, start, end) = (near(1), near(3), near(9));
            let origin = if random.u8(..9) == 0 { Origin::Unknown } else { Origin::Branch(from) };
            let hits = Hits { count: random.u64(..4), mispredicted: random.u64(..2) };
            (Trace { origin, start, end: Some(end).filter(|_| random.u8(..9) > 0) }, hits)
        };
        let mut traces = Vec::from_iter((0..3 * TRACES_PER_TASK).map(trace));
        let (mut edges, mut runs) = (HashMap::<_, Hits>::default(), Runs::default());
        for trace in &traces {
            let (own, own_runs) = count(binary, code, &[*trace], 1).unwrap();
            own.into_iter().for_each(|(edge, hits)| edges.entry(edge).or_default().add(hits));
            runs.checked += own_runs.checked;
            runs.mismatched += own_runs.mismatched;
        }
        assert!(edges.len() > 100 && 0 < runs.mismatched && runs.mismatched < runs.checked);

        let expected = (sorted(edges), runs);
        assert!(count(binary, code, &traces, 2).unwrap() == expected);
        traces.sort_by_key(|&(trace, _)| trace);
        assert!(count(binary, code, &traces, 3).unwrap() == expected);
    }
}
