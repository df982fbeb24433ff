//! Counting the edges that traces take and fall through.

use foldhash::{HashMap, HashSet};
use pgokit_base::ordered;
use pgokit_binary::Address;
use pgokit_binary::code::{Cfg, Flow};
use pgokit_perf::{Hits, OUTSIDE, Origin, Trace};

use super::code::{Code, block_at};
use super::{Edge, Runs, sorted};
use crate::recorded::{Error, Location, RecordedProgram};

/// Traces that one thread counts at a time.
const TRACES_PER_TASK: usize = 1024;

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
    let (mut edges, mut runs) = (Vec::new(), Runs::default());
    ordered::for_each(
        tasks.len(),
        threads,
        |(): &mut (), index| {
            let (edges, runs) = Default::default();
            let mut counter = Counter { binary, code, returns, edges, runs };
            counter.add_all(tasks[index]).map(|()| (sorted(counter.edges), counter.runs))
        },
        |_, counted| {
            let (more, Runs { checked, mismatched }) = counted?;
            edges.extend(more);
            runs.checked += checked;
            runs.mismatched += mismatched;
            Ok::<(), Error>(())
        },
    )?;
    // This sort gains from the parts that are in order already.
    edges.sort_by_key(|&(edge, _)| edge);
    edges.dedup_by(|(edge, hits), (kept, sum)| {
        if edge == kept {
            sum.add(*hits);
        }
        edge == kept
    });
    Ok((edges, runs))
}

struct Counter<'a> {
    binary: &'a RecordedProgram,
    code: &'a Code<'a>,
    /// The addresses that some record calls a return.
    returns: &'a HashSet<Address>,
    edges: HashMap<Edge, Hits>,
    runs: Runs,
}

impl Counter<'_> {
    fn add_all(&mut self, traces: &[(Trace, Hits)]) -> Result<(), Error> {
        self.edges.reserve(traces.len());
        for same_origin in traces.chunk_by(|(a, _), (b, _)| a.origin == b.origin) {
            let origin = match same_origin[0].0.origin {
                Origin::Branch(address) if self.is_return(address)? => Origin::Return(address),
                origin => origin,
            };
            for same_branch in same_origin.chunk_by(is_same_branch) {
                let (start, mut sum) = (same_branch[0].0.start, Hits::default());
                for &(trace, hits) in same_branch {
                    sum.add(hits);
                    self.add_run(Trace { origin, ..trace }, hits.count);
                }
                // A return makes no edge: the run after it credits the call's continuation.
                if let Origin::Branch(address) = origin {
                    self.add_branch(address, start, sum);
                }
            }
        }
        Ok(())
    }

    fn is_return(&self, address: Address) -> Result<bool, Error> {
        Ok(self.returns.contains(&address) || self.code.flow_at(address)? == Some(Flow::Return))
    }

    fn add_branch(&mut self, from: Address, to: Address, hits: Hits) {
        let edge = Edge { from: self.binary.source(from), to: self.binary.target(to) };
        if hits != Hits::default() && edge.from.or(edge.to).is_some() {
            self.edges.entry(edge).or_default().add(hits);
        }
    }

    fn add_run(&mut self, trace: Trace, count: u64) {
        let ends =
            trace.end.and_then(|end| self.binary.find(trace.start).zip(self.binary.find(end)));
        let Some((start, end)) = ends.filter(|_| count > 0) else { return };
        self.runs.checked += u128::from(count);
        let Some(borders) = self.borders(trace.origin, start, end) else {
            self.runs.mismatched += u128::from(count);
            return;
        };
        let function = self.binary.owner(start.function);
        for (from, to) in borders {
            let [from, to] = [from, to].map(|offset| Some(Location { function, offset }));
            self.edges.entry(Edge { from, to }).or_default().add(Hits { count, mispredicted: 0 });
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

#[cfg(test)]
mod tests {
    use pgokit_binary::Binary;

    use super::super::Options;
    use super::*;

    #[test]
    fn traces_count_together_as_they_do_alone_in_any_order() {
        let binary = Binary::open("../../testdata/bolt/demo-pie".as_ref()).unwrap();
        let binary = &RecordedProgram::read(&binary, false).unwrap();
        let program = binary.program();
        let mode = pgokit_perf::Mode::Branches;
        let options = Options { mode, impute_fall_throughs: false, strict: true, threads: 1 };
        let code = &Code::decode(binary, program.functions(), options).unwrap();
        let mut places = vec![OUTSIDE];
        for function in program.functions() {
            let blocks = code.cfg(function).into_iter().flat_map(|cfg| &cfg.blocks);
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
