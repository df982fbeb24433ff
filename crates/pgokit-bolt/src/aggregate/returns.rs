//! Finding the returns among branches from code that cannot be decoded, such as another library's.
//!
//! Only `save_type` records that a branch is a return. Without it, the target tells:
//!
//! | The target follows a call, and is | The branch is |
//! |---|---|
//! | Nothing else | A return |
//! | A landing pad | The unwinder's jump. Compilers put a pad only after a call that never returns |
//! | An entry point | A return, as often as that call was made and not seen to return |
//!
//! Some unwinders, such as AArch64's, jump by a return instruction. That is no return either.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_binary::code::{Block, Flow, FunctionId, Transfer};
use pgokit_perf::{Hits, OUTSIDE, Origin, Trace};

use super::code::{Code, Graph};
use super::edges::is_same_branch;
use crate::recorded::{Error, Location, RecordedProgram};

/// The instruction after a call.
#[derive(Clone, Copy)]
struct Continuation {
    call: Address,
    may_be_entry: bool,
}

/// What the recording shows of a continuation that may be an entry point.
#[derive(Default)]
struct Balance {
    calls: u128,
    known_returns: u128,
    /// The branches in question.
    arrivals: u128,
    /// Whether some of them have a run, which is what credits the edge from the call.
    has_runs: bool,
}

impl Balance {
    /// How many of `count` arrivals are returns.
    fn share(&self, count: u64) -> u64 {
        let returns = self.calls.saturating_sub(self.known_returns);
        match self.has_runs {
            false => 0,
            true if returns >= self.arrivals => count,
            true => {
                count.min((count as f64 * returns as f64 / self.arrivals as f64).round() as u64)
            }
        }
    }
}

/// Gives such returns the origin that `save_type` would have, and takes it from the unwinder's
/// jumps. Traces are best in address order.
pub(super) fn recognise(
    traces: &mut Vec<(Trace, Hits)>,
    binary: &RecordedProgram,
    code: &Code,
) -> Result<(), Error> {
    let (calls, pads) = Default::default();
    let mut finder = Finder { binary, code, calls, pads };
    let mut doubtful = Vec::new();
    let mut next = 0;
    for same_origin in traces.chunk_by_mut(|(a, _), (b, _)| a.origin == b.origin) {
        let indexes = next..next + same_origin.len();
        next = indexes.end;
        let origin = same_origin[0].0.origin;
        if code.is_return(origin)? {
            for same_branch in same_origin.chunk_by_mut(is_same_branch) {
                if finder.is_landing_pad(same_branch[0].0.start)? {
                    same_branch.iter_mut().for_each(|it| it.0.origin = Origin::Branch(OUTSIDE));
                }
            }
            continue;
        }
        let Origin::Branch(source) = origin else { continue };
        if binary.find(source).is_some() {
            continue;
        }
        for ((trace, _), index) in same_origin.iter_mut().zip(indexes) {
            match finder.continuation(trace.start)? {
                Some(Continuation { call, may_be_entry: true }) => doubtful.push((index, call)),
                // Its address may be made up, and so must not mark other branches as returns.
                Some(_) => trace.origin = Origin::Return(OUTSIDE),
                None => {}
            }
        }
    }
    if doubtful.is_empty() { Ok(()) } else { divide(traces, &doubtful, code) }
}

/// Divides traces into returns and entries. Each comes as its index, and the call before it.
fn divide(
    traces: &mut Vec<(Trace, Hits)>,
    doubtful: &[(usize, Address)],
    code: &Code,
) -> Result<(), Error> {
    let (mut balances, mut after) = (HashMap::<_, Balance>::default(), HashMap::default());
    for &(index, call) in doubtful {
        let (trace, hits) = traces[index];
        let balance = balances.entry(trace.start).or_default();
        balance.arrivals += u128::from(hits.count);
        balance.has_runs |= trace.end.is_some();
        after.insert(call, trace.start);
    }
    for (trace, hits) in &*traces {
        if let Some(start) = trace.origin.address().and_then(|source| after.get(&source)) {
            balances.entry(*start).or_default().calls += u128::from(hits.count);
        }
        if let Some(balance) = balances.get_mut(&trace.start)
            && code.is_return(trace.origin)?
        {
            balance.known_returns += u128::from(hits.count);
        }
    }
    for &(index, _) in doubtful {
        let (trace, hits) = &mut traces[index];
        let share = |count| balances[&trace.start].share(count);
        let returns = Hits { count: share(hits.count), mispredicted: share(hits.mispredicted) };
        hits.count -= returns.count;
        hits.mispredicted -= returns.mispredicted;
        let trace = Trace { origin: Origin::Return(OUTSIDE), ..*trace };
        traces.push((trace, returns));
    }
    Ok(())
}

/// The block that starts at an offset.
fn block_from(graph: &Graph, offset: u64) -> Option<&Block> {
    Some(&graph.cfg.blocks[graph.block_at(offset)?]).filter(|it| u64::from(it.offset) == offset)
}

struct Finder<'a> {
    binary: &'a RecordedProgram,
    code: &'a Code<'a>,
    /// Of each function without a graph so far.
    calls: HashMap<FunctionId, Vec<Transfer>>,
    pads: HashMap<FunctionId, Vec<Address>>,
}

impl Finder<'_> {
    fn is_landing_pad(&mut self, address: Address) -> Result<bool, Error> {
        let Some(Location { function, offset }) = self.binary.find(address) else {
            return Ok(false);
        };
        if let Some(graph) = self.code.graph(function) {
            return Ok(block_from(graph, offset).is_some_and(|block| block.is_landing_pad));
        }
        let pads = match self.pads.entry(function) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let (program, owner) = (self.binary.program(), self.binary.owner(function));
                slot.insert(
                    [program.landing_pads(function)?, program.landing_pads(owner)?].concat(),
                )
            }
        };
        Ok(pads.contains(&address))
    }

    /// `None` unless a call can return to the address.
    fn continuation(&mut self, address: Address) -> Result<Option<Continuation>, Error> {
        let (binary, program) = (self.binary, self.binary.program());
        let inner = binary.find(address).filter(|location| location.offset > 0);
        let Some(Location { function, offset }) = inner else { return Ok(None) };
        if self.is_landing_pad(address)? {
            return Ok(None);
        }
        let (transfers, may_be_entry) = if let Some(graph) = self.code.graph(function) {
            (&graph.cfg.transfers, block_from(graph, offset).is_some_and(|it| it.entry.is_some()))
        } else {
            let calls = match self.calls.entry(function) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(program.calls(function)?),
            };
            let original = binary.original(binary.owner(function)).zip(binary.target(address));
            (&*calls, original.is_none_or(|(it, at)| it.secondary_entries.contains(&at.offset)))
        };
        let before = transfers.partition_point(|transfer| u64::from(transfer.offset) < offset);
        let call = transfers[..before]
            .last()
            .filter(|transfer| transfer.flow == Flow::Call && u64::from(transfer.end) == offset);
        let start = program.address(function).0;
        Ok(call
            .map(|it| Continuation { call: Address(start + u64::from(it.offset)), may_be_entry }))
    }
}
