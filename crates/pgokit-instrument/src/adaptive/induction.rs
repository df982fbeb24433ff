//! What a loop's variables say about how long it runs between checks.

use std::collections::{BTreeMap, HashSet};

use super::body::Body;
use super::graph::{Edge, Loop, Node};
use super::plan::{SHORT_ROUNDS, Shape};
use crate::llvm::{Builder, Module, Opcode, Value};

/// A constant bound above this may mean "until the program is stopped".
const ENDLESS: u64 = 1 << 28;

/// What is known of a loop's length, and for a bounded loop the variable that says so.
///
/// Exits to `dead_ends`, such as failed bounds checks, are not expected to be taken.
pub(super) fn shape<'c>(
    module: &Module<'c>,
    body: &Body<'c>,
    natural: &Loop,
    dead_ends: &[bool],
) -> (Shape, Option<Induction<'c>>) {
    if let Some(jumps) = jumps(module, body, natural) {
        return (Shape::Interpreter(jumps), None);
    }
    let exits: Vec<_> = natural.exits(&body.graph).filter(|&(_, to)| !dead_ends[to]).collect();
    // Only a test that every round passes is a bound.
    let tests =
        exits.iter().filter(|&&(from, _)| from == natural.header || natural.latches == [from]);
    let bounds: Vec<_> =
        tests.filter_map(|&(from, _)| Induction::tested_in(module, body, natural, from)).collect();
    if bounds.iter().any(|bound| bound.known_rounds(module).is_some_and(|n| n <= SHORT_ROUNDS)) {
        return (Shape::Short, None);
    }
    // The rounds are computed before the branch into the loop, too early for an invoke's result.
    let is_invoke = |(from, _): Edge| body.blocks[from].terminator().callee().is_some();
    match bounds[..] {
        [bound] if bound.known_rounds(module).is_some_and(|n| n > ENDLESS) => (Shape::Other, None),
        [bound] if exits.len() == 1 && !natural.entries(&body.graph).any(is_invoke) => {
            (Shape::Bounded, Some(bound))
        }
        _ => (Shape::Other, None),
    }
}

/// Takes a value apart into a base and a constant added to it, in bytes for a pointer.
fn split<'c>(module: &Module<'c>, mut value: Value<'c>) -> (Value<'c>, i64) {
    let mut offset = 0_i64;
    while let [base, amount] = value.operands()[..]
        && let Some(amount) = amount.integer()
    {
        let unit = match value.opcode() {
            Opcode::Add => 1,
            Opcode::GetElementPtr => module.fixed_size_of(value.element_type()).unwrap_or(0),
            _ => break,
        };
        if unit == 0 {
            break;
        }
        offset = offset.wrapping_add(amount.wrapping_mul(unit.cast_signed()));
        value = base;
    }
    (value, offset)
}

/// A variable that goes from `start` to about `bound` in constant steps, and ends its loop there.
///
/// It gives an estimate. Whatever that is, the counts are unbiased; a good one keeps them close.
#[derive(Clone, Copy)]
pub(super) struct Induction<'c> {
    start: Value<'c>,
    bound: Value<'c>,
    step: i64,
}

impl<'c> Induction<'c> {
    /// The variable that the branch at the end of `exiting` tests.
    fn tested_in(
        module: &Module<'c>,
        body: &Body<'c>,
        natural: &Loop,
        exiting: Node,
    ) -> Option<Self> {
        let branch = body.blocks[exiting].terminator();
        let test = *branch.operands().first().filter(|_| branch.opcode() == Opcode::Br)?;
        let [left, right] = test.operands()[..] else { return None };
        let varies = |value| body.node_of(value).is_some_and(|node| natural.contains(node));
        let (variable, bound) = if varies(left) { (left, right) } else { (right, left) };
        let (phi, _) = split(module, variable);
        if test.opcode() != Opcode::ICmp
            || varies(bound)
            || phi.opcode() != Opcode::Phi
            || body.node_of(phi) != Some(natural.header)
            || !(phi.ty().is_pointer() || phi.ty().bits()? <= 64)
        {
            return None;
        }
        let [(first, from), (second, _)] = phi.incoming()[..] else { return None };
        let (start, next) =
            if natural.contains(body.nodes[&from]) { (second, first) } else { (first, second) };
        let (base, step) = split(module, next);
        (base == phi && step != 0 && !varies(start)).then_some(Self { start, bound, step })
    }

    fn low_and_high(self) -> [Value<'c>; 2] {
        if self.step > 0 { [self.start, self.bound] } else { [self.bound, self.start] }
    }

    /// The number of rounds, if it is a constant.
    fn known_rounds(self, module: &Module<'c>) -> Option<u64> {
        let [(low, low_offset), (high, high_offset)] = self.low_and_high().map(|end| {
            end.integer().map_or_else(|| split(module, end), |number| (end.ty().zero(), number))
        });
        let distance = high_offset.wrapping_sub(low_offset).cast_unsigned();
        (low == high).then(|| distance / self.step.unsigned_abs())
    }

    /// Emits the number of rounds, as a 64-bit value.
    pub(super) fn rounds(self, builder: &Builder<'c>) -> Value<'c> {
        let wide = builder.int(64);
        let own = builder.int(self.start.ty().bits().unwrap_or(64));
        let [low, high] = self.low_and_high().map(|end| builder.to_int(end, own));
        let distance = builder.freeze(builder.binary(Opcode::Sub, high, low));
        let step = wide.constant(self.step.unsigned_abs());
        builder.binary(Opcode::UDiv, builder.to_int(distance, wide), step)
    }
}

/// An interpreter has at least this many opcodes, and this many places where it jumps.
const DISPATCH_TARGETS: usize = 24;
const LEAST_JUMPS: usize = 3;

/// If the loop is an interpreter's, the edges on which its program counter jumps.
///
/// On every other way round, that pointer moves forward by a constant, as it does for most
/// opcodes. The interpreted program cannot loop without a jump, so those ways need no check.
///
/// A lexer looks much the same, but may read any amount of input between two jumps. What sets an
/// interpreter apart is a jump that can go backward.
fn jumps<'c>(module: &Module<'c>, body: &Body<'c>, natural: &Loop) -> Option<Vec<Edge>> {
    let graph = &body.graph;
    let targets =
        natural.body.iter().map(|&node| &graph.successors[node]).max_by_key(|t| t.len())?;
    if targets.len() < DISPATCH_TARGETS {
        return None;
    }
    let candidates = body.phis(natural.header).filter(|phi| phi.ty().is_pointer()).map(|pointer| {
        let jumps = jumps_of(module, body, natural, pointer);
        // The opcodes that can come round again without one of those.
        let (mut stepping, mut pending) = (HashSet::new(), vec![natural.header]);
        while let Some(to) = pending.pop() {
            let before = graph.predecessors[to].iter().filter(|&&from| {
                natural.contains(from) && !jumps.contains_key(&(from, to)) && stepping.insert(from)
            });
            pending.extend(before);
        }
        (targets.iter().filter(|target| stepping.contains(target)).count(), jumps)
    });
    let (stepping, jumps) = candidates.max_by_key(|&(stepping, _)| stepping)?;
    let loops = jumps.values().any(|&target| may_go_back(body, natural, target));
    (2 * stepping > targets.len() && jumps.len() >= LEAST_JUMPS && loops)
        .then(|| jumps.into_keys().collect())
}

/// Whether an address is computed from an index, which is signed or counts from a fixed place.
fn may_go_back<'c>(body: &Body<'c>, natural: &Loop, mut address: Value<'c>) -> bool {
    let (mut indexed, mut signed) = (false, false);
    while address.opcode() == Opcode::GetElementPtr {
        let operands = address.operands();
        for index in &operands[1..] {
            indexed |= index.integer().is_none();
            signed |= index.opcode() == Opcode::SExt || index.integer().is_some_and(|n| n < 0);
        }
        address = operands[0];
    }
    indexed && (signed || body.node_of(address).is_none_or(|node| !natural.contains(node)))
}

/// Follows what flows into `pointer` from inside the loop. Returns the edges that bring anything
/// but the pointer plus a positive constant, each with what it brings.
fn jumps_of<'c>(
    module: &Module<'c>,
    body: &Body<'c>,
    natural: &Loop,
    pointer: Value<'c>,
) -> BTreeMap<Edge, Value<'c>> {
    let mut jumps = BTreeMap::new();
    // A phi is followed once for a way that has advanced, and once for one that has not.
    let (mut pending, mut seen) = (vec![(pointer, natural.header, false)], HashSet::new());
    while let Some((phi, to, advanced)) = pending.pop() {
        for (value, from) in phi.incoming() {
            let from = body.nodes[&from];
            if !natural.contains(from) {
                continue;
            }
            let (base, offset) = split(module, value);
            let advanced = advanced || offset > 0;
            let merge = body.node_of(base).filter(|&node| {
                base.opcode() == Opcode::Phi && node != natural.header && natural.contains(node)
            });
            match merge {
                Some(node) if offset >= 0 => {
                    if seen.insert((base, advanced)) {
                        pending.push((base, node, advanced));
                    }
                }
                _ if base == pointer && offset >= 0 && advanced => {}
                _ => _ = jumps.insert((from, to), value),
            }
        }
    }
    jumps
}
