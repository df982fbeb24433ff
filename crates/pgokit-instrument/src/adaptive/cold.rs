//! Finds the functions that an [`Earlier`] profile shows to be cold. They keep one copy, which counts.
//!
//! By now a function also holds the counters of what was inlined into it, and those may be hot for
//! another caller's sake. But every loop, and every way from a function's entry to a return, passes
//! one of that function's own counters. So if all of those pass a cold counter, the function did
//! little work, whatever else it holds.

use std::collections::HashSet;

use super::body::{Body, calls_intrinsic};
use super::graph::{Graph, Node};
use super::markers::Markers;
use crate::Earlier;
use crate::llvm::{Kind, Module, Value};

/// The start of the name of a record's variable.
const RECORD: &[u8] = b"__profd_";

/// Has what never ran compiled for size, as a build with that profile would.
pub(super) fn shrink_idle(module: &Module, earlier: &Earlier) {
    if earlier.is_empty() {
        return;
    }
    let needy = needing_inlining(module);
    for function in module.definitions().into_iter().filter(|it| !needy.contains(it)) {
        let is_fixed = ["optnone", "optdebug"].iter().any(|name| function.has_attribute(name));
        if earlier.never_ran(&function.name()) && !is_fixed {
            ["optsize", "minsize"].iter().for_each(|name| function.add_attribute(name));
        }
    }
}

/// The functions that may compile, or keep their checks, only with the usual inlining. They lead to
/// code that wants a constant or an object's size, or to a call that must be optimised away.
fn needing_inlining<'c>(module: &Module<'c>) -> HashSet<Value<'c>> {
    let needs = |instruction: Value<'c>| {
        let is_forbidden = |callee: Value| {
            ["dontcall-error", "dontcall-warn"]
                .iter()
                .any(|it| !callee.string_attribute(it).is_empty())
        };
        calls_intrinsic(instruction, &["is.constant", "objectsize"])
            || instruction.callee().is_some_and(|callee| match callee.assembly() {
                Some(text) => text.contains(&b'$'),
                None => callee.kind() == Kind::Function && is_forbidden(callee),
            })
    };
    let mut pending = module.definitions();
    pending.retain(|function| function.instructions().into_iter().any(needs));
    let mut found = HashSet::new();
    while let Some(function) = pending.pop() {
        if found.insert(function) && !function.has_attribute("noinline") {
            let calls = function.users().into_iter().filter(|it| it.callee() == Some(function));
            pending.extend(calls.filter_map(|call| Some(call.block()?.function())));
        }
    }
    found
}

pub(super) struct Cold<'a, 'c> {
    earlier: &'a Earlier,
    /// The arrays of counters of the cold records.
    arrays: HashSet<Value<'c>>,
}

impl<'a, 'c> Cold<'a, 'c> {
    pub(super) fn find(module: &Module<'c>, earlier: &'a Earlier) -> Self {
        // A record starts with its two hashes, and then the distance to its counters.
        let array = |record: Value<'c>| {
            let [name_hash, _, distance, ..] = record.initializer()?.operands()[..] else {
                return None;
            };
            earlier.is_cold(name_hash.integer()?.cast_unsigned()).then(|| base(distance))
        };
        let records = module.variables().into_iter().filter(|it| it.name().starts_with(RECORD));
        Self { earlier, arrays: records.filter_map(array).collect() }
    }

    pub(super) fn holds(&self, symbol: Value<'c>, body: &Body<'c>, markers: &Markers<'c>) -> bool {
        if self.arrays.is_empty() {
            return false;
        }
        let is_cold = |it: Value<'c>| {
            it.callee() == Some(markers.count) && self.arrays.contains(&base(it.operands()[0]))
        };
        let passes_cold = |node: Node| body.blocks[node].instructions().into_iter().any(is_cold);
        self.earlier.never_ran(&symbol.name())
            || is_bounded(&body.graph, &|node| body.facts[node].returns, &passes_cold)
    }
}

/// The variable that a constant expression starts from.
fn base(mut value: Value) -> Value {
    while value.kind() == Kind::Expression {
        value = value.operands()[0];
    }
    value
}

/// Whether every cycle passes a cold node, where a return leads back to the entry.
fn is_bounded(graph: &Graph, returns: &dyn Fn(Node) -> bool, cold: &dyn Fn(Node) -> bool) -> bool {
    let is_open = Vec::from_iter((0..graph.len()).map(|node| !cold(node)));
    let onward = |node: Node| {
        let targets = graph.successors[node].iter().copied().chain(returns(node).then_some(0));
        targets.filter(|&to| is_open[to])
    };
    // Nodes that nothing leads to are taken away, until none is left or only cycles are.
    let open = Vec::from_iter(graph.order.iter().copied().filter(|&node| is_open[node]));
    let mut ways_in = vec![0_usize; graph.len()];
    open.iter().flat_map(|&node| onward(node)).for_each(|to| ways_in[to] += 1);
    let mut free = Vec::from_iter(open.iter().copied().filter(|&node| ways_in[node] == 0));
    let mut left = open.len();
    while let Some(node) = free.pop() {
        left -= 1;
        for to in onward(node) {
            ways_in[to] -= 1;
            free.extend((ways_in[to] == 0).then_some(to));
        }
    }
    left == 0
}

#[cfg(test)]
mod tests {
    use super::{Graph, is_bounded};

    #[test]
    fn each_loop_and_each_call_must_pass_a_cold_counter() {
        // An entry that either returns at once, or runs a loop of two blocks first.
        let graph = Graph::new(vec![vec![1, 3], vec![2], vec![1, 3], vec![]]);
        for (cold, expected) in
            [(&[3, 2][..], true), (&[0, 1], true), (&[0, 3], false), (&[1, 2], false)]
        {
            assert_eq!(is_bounded(&graph, &|it| it == 3, &|it| cold.contains(&it)), expected);
        }
    }
}
