//! Finding the returns among branches from code that cannot be decoded, such as another library's.
//!
//! Only `save_type` records that a branch is a return. Without it, the target tells:
//!
//! | The target follows a call, and is | The branch is |
//! |---|---|
//! | Nothing else | A return |
//! | A landing pad | The unwinder's jump. Compilers put a pad only after a call that never returns |
//! | An entry point | A return, as often as that call was made and not seen to return |

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_binary::code::{Flow, FunctionId, Transfer};
use pgokit_perf::{Hits, OUTSIDE, Origin, Trace};

use super::code::{Code, Graph};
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

/// Gives such returns the origin that `save_type` would have. Traces are best in address order.
pub(super) fn recognise(
    traces: &mut Vec<(Trace, Hits)>,
    binary: &RecordedProgram,
    code: &Code,
) -> Result<(), Error> {
    let mut finder = Finder { binary, code, without_graph: HashMap::default() };
    let mut doubtful = Vec::new();
    let mut next = 0;
    for same_origin in traces.chunk_by_mut(|(a, _), (b, _)| a.origin == b.origin) {
        let indexes = next..next + same_origin.len();
        next = indexes.end;
        let Origin::Branch(source) = same_origin[0].0.origin else { continue };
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

struct Finder<'a> {
    binary: &'a RecordedProgram,
    code: &'a Code<'a>,
    /// The calls and the landing pads of each such function so far.
    without_graph: HashMap<FunctionId, (Vec<Transfer>, Vec<Address>)>,
}

impl Finder<'_> {
    /// `None` unless a call can return to the address.
    fn continuation(&mut self, address: Address) -> Result<Option<Continuation>, Error> {
        let (binary, program) = (self.binary, self.binary.program());
        let inner = binary.find(address).filter(|location| location.offset > 0);
        let Some(Location { function, offset }) = inner else { return Ok(None) };
        let (transfers, is_landing_pad, may_be_entry) =
            if let Some(graph @ Graph { cfg, .. }) = self.code.graph(function) {
                let block = graph.block_at(offset).map(|index| &cfg.blocks[index]);
                let block = block.filter(|block| u64::from(block.offset) == offset);
                let is_entry = block.is_some_and(|block| block.entry.is_some());
                (&cfg.transfers, block.is_some_and(|block| block.is_landing_pad), is_entry)
            } else {
                let owner = binary.owner(function);
                let (calls, pads) = match self.without_graph.entry(function) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(slot) => {
                        let pads = [program.landing_pads(function)?, program.landing_pads(owner)?];
                        slot.insert((program.calls(function)?, pads.concat()))
                    }
                };
                let original = binary.original(owner).zip(binary.target(address));
                let may_be_entry =
                    original.is_none_or(|(it, at)| it.secondary_entries.contains(&at.offset));
                (&*calls, pads.contains(&address), may_be_entry)
            };
        let before = transfers.partition_point(|transfer| u64::from(transfer.offset) < offset);
        let call = transfers[..before].last().filter(|transfer| {
            transfer.flow == Flow::Call && u64::from(transfer.end) == offset && !is_landing_pad
        });
        let start = program.address(function).0;
        Ok(call
            .map(|it| Continuation { call: Address(start + u64::from(it.offset)), may_be_entry }))
    }
}
