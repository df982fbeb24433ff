//! Finds the constant arguments of a call, by walking each path to it backwards.
//!
//! Looking at the instructions just before the call is not enough. The record's address is often
//! put in a register once, ahead of a loop, and the calls of two sites may be merged into one.

use std::collections::{HashMap, HashSet};

use super::steps::{Flow, Step, Storage, Value};

/// Bounds the search from one call, which need not end if a loop keeps adding to a register.
const MAX_STATES: usize = 20_000;

/// A call of the runtime, with one pair of arguments that it can have.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Call {
    pub(super) record: u64,
    pub(super) index: u32,
    /// Whether other paths give it other arguments.
    pub(super) is_shared: bool,
    address: u64,
    index_set_at: u64,
}

impl Call {
    /// The instructions that may bear the site's line, the better first.
    pub(super) fn addresses(&self) -> [u64; 2] {
        [if self.is_shared { self.index_set_at } else { self.address }, self.index_set_at]
    }
}

/// One function's code, and the ways into each step.
pub(super) struct Tracer<'a> {
    steps: &'a [Step],
    jumps_to: HashMap<u64, Vec<usize>>,
    indirect_jumps: Vec<usize>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(steps: &'a [Step]) -> Self {
        let (mut jumps_to, mut indirect_jumps) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (at, step) in steps.iter().enumerate() {
            match step.flow {
                Flow::Jump(to) | Flow::Branch(to) => jumps_to.entry(to).or_default().push(at),
                Flow::IndirectJump => indirect_jumps.push(at),
                _ => {}
            }
        }
        Self { steps, jumps_to, indirect_jumps }
    }

    fn predecessors(&self, at: usize) -> impl Iterator<Item = usize> {
        let previous = at.checked_sub(1).filter(|&previous| {
            matches!(self.steps[previous].flow, Flow::Next | Flow::Call(_) | Flow::Branch(_))
        });
        let jumps = match self.jumps_to.get(&self.steps[at].address) {
            Some(jumps) => &jumps[..],
            // What nothing else leads to is taken for an arm of a jump table.
            None if previous.is_none() && at > 0 => &self.indirect_jumps,
            None => &[],
        };
        jumps.iter().copied().chain(previous)
    }

    /// The calls and tail calls of `recorders`.
    pub(super) fn calls(&self, recorders: &HashSet<u64>, arguments: [Storage; 2]) -> Vec<Call> {
        let records = |&at: &usize| match self.steps[at].flow {
            Flow::Call(to) | Flow::Jump(to) | Flow::Branch(to) => recorders.contains(&to),
            _ => false,
        };
        (0..self.steps.len()).filter(records).flat_map(|at| self.trace(at, arguments)).collect()
    }

    fn trace(&self, call: usize, arguments: [Storage; 2]) -> Vec<Call> {
        let address = self.steps[call].address;
        let mut pending = vec![(call, arguments.map(|place| Value::In(place, 0)), address)];
        let mut seen = HashSet::new();
        let mut found: Vec<Call> = Vec::new();
        while let Some((at, after, set_at)) = pending.pop().filter(|_| seen.len() < MAX_STATES) {
            for previous in self.predecessors(at) {
                let step = &self.steps[previous];
                let before = after.map(|value| step.undo(value));
                // The last write to the argument's own register belongs to the site.
                let is_last_write = set_at == address && before[1] != after[1];
                let index_set_at = if is_last_write { step.address } else { set_at };
                match before {
                    [Value::Unknown, _] | [_, Value::Unknown] => {}
                    [Value::Constant(record), Value::Constant(index)] => {
                        let index = index as u32;
                        if !found.iter().any(|call| (call.record, call.index) == (record, index)) {
                            let is_shared = false;
                            found.push(Call { record, index, is_shared, address, index_set_at });
                        }
                    }
                    _ if seen.insert((previous, before)) => {
                        pending.push((previous, before, index_set_at));
                    }
                    _ => {}
                }
            }
        }
        // One instruction cannot bear the lines of two sites.
        let is_shared = found.len() > 1;
        let setters: Vec<_> = found.iter().map(|call| call.index_set_at).collect();
        found.retain(|call| setters.iter().filter(|&&at| at == call.index_set_at).count() == 1);
        found.into_iter().map(|call| Call { is_shared, ..call }).collect()
    }
}
