//! Joins the copies of a function with the ticks and checks that choose between them.

use std::collections::HashMap;

use super::copies::{Copies, ORIGINAL, Version};
use super::demote::Demoted;
use super::gotos;
use super::graph::{Edge, Node};
use super::markers::Markers;
use super::plan::{Plan, SHORT_ROUNDS, Steps, TICKS};
use super::records::Records;
use super::sites::{Check, Checks, Reason};
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value};

/// The odds against a sample, which make the code generator favour the uncounted copy.
pub(super) const ODDS: u32 = 1000;

/// A *timer* is a 32-bit variable. Above these bits it has the ticks that are left. Within them
/// it has one bit for each region that the segment began in, the outermost first.
const DEPTH_BITS: usize = 7;

/// A function in separate copies, and the stack slots that the checks between them need.
pub(super) struct Pieces<'a, 'c> {
    pub(super) markers: &'a Markers<'c>,
    pub(super) plan: &'a Plan,
    pub(super) demoted: &'a Demoted<'c>,
    pub(super) copies: &'a Copies<'c>,
    pub(super) checks: &'a Checks<'a>,
    pub(super) records: &'a Records<'c>,
    /// For the header of each bounded loop, the slot that holds its number of rounds.
    pub(super) rounds: &'a HashMap<Node, Value<'c>>,
    /// The slot that holds the weight of the segment being counted.
    pub(super) weight: Value<'c>,
}

/// Sends each branch to the right copy or check. Returns the block in which a counted call starts,
/// unless nothing is counted before the first check.
pub(super) fn weave<'c>(module: &Module<'c>, pieces: &Pieces<'_, 'c>) -> Option<Block<'c>> {
    let [phase, light_timer, timer, gate] =
        [8, 32, 32, 64].map(|it| pieces.demoted.slot(module.int(it)));
    let mut weaver =
        Weaver { module, pieces, phase, light_timer, timer, gate, made: HashMap::new() };
    if pieces.plan.resets_at_entry {
        weaver.reset(&Builder::before(pieces.demoted.entry.terminator()), 0, None);
    }
    weaver.redirect_branches();
    pieces.plan.copied[0].then(|| weaver.start_counting(0))
}

/// The blocks that several edges share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared {
    Check(Check, Node),
    Gate(Node),
    StartCounting(Node),
}

struct Weaver<'a, 'c> {
    module: &'a Module<'c>,
    pieces: &'a Pieces<'a, 'c>,
    /// The slot that holds which round of an unrolled loop the counted copy is in.
    phase: Value<'c>,
    /// The timer of loops that have a register to spare.
    light_timer: Value<'c>,
    /// That of the others. It stays in memory, where a tick takes no more instructions.
    timer: Value<'c>,
    /// The slot that takes the weight, or 0, through a gate. It stays in memory too, or the
    /// optimiser would lead each copy round the gate.
    gate: Value<'c>,
    made: HashMap<Shared, Block<'c>>,
}

impl<'c> Weaver<'_, 'c> {
    fn redirect_branches(&mut self) {
        let Pieces { plan, demoted, copies, .. } = self.pieces;
        let originals = demoted.parts.iter().enumerate();
        let nodes: HashMap<_, _> = originals.map(|(node, parts)| (parts.first(), node)).collect();
        for (from, copies) in copies.of_node.iter().enumerate() {
            for &(version, parts) in copies {
                if let Some(head) = parts.head {
                    let first =
                        self.take_steps(plan.heads[&from], (from, from), version, parts.main);
                    head.map_successors(|_| first);
                }
                for block in [parts.main].into_iter().chain(parts.tail) {
                    let mut known = HashMap::new();
                    let target = |to: Block<'c>| match nodes.get(&to) {
                        Some(&to) => {
                            *known.entry(to).or_insert_with(|| self.target((from, to), version))
                        }
                        None => parts.tail.unwrap_or(to),
                    };
                    if version != ORIGINAL && block.terminator().opcode() == Opcode::IndirectBr {
                        let targets: Vec<_> = block.successors().into_iter().map(target).collect();
                        gotos::translate(self.module, self.pieces.markers, block, &targets);
                    } else {
                        block.map_successors(target);
                    }
                }
            }
        }
    }

    /// A new block on the way to `node`, at the source location of that node.
    fn block_before(&self, node: Node) -> (Block<'c>, Builder<'c>) {
        let main = self.pieces.demoted.parts[node].main;
        let block = main.function().append_block();
        let located = main.instructions().into_iter().find(|it| it.has_location());
        (block, Builder::at_end(block).located_at(located))
    }

    /// Where an edge of one copy leads.
    fn target(&mut self, edge @ (_, to): Edge, version: Version) -> Block<'c> {
        let Pieces { plan, copies, .. } = self.pieces;
        let Some(&steps) = plan.edges.get(&edge) else { return copies.get(to, version).first() };
        match version {
            Version::Uncounted(round) if steps.repeats && round + 1 < plan.unrolled[&to] => {
                copies.get(to, Version::Uncounted(round + 1)).main
            }
            Version::Uncounted(_) => {
                self.take_steps(steps, edge, version, copies.get(to, ORIGINAL).main)
            }
            Version::Counted => self.take_steps(steps, edge, version, copies.get(to, version).main),
        }
    }

    /// The blocks for the steps of an edge, which lead to `last` unless there is a check. They are
    /// made from the last to the first.
    fn take_steps(
        &mut self,
        steps: Steps,
        edge: Edge,
        version: Version,
        last: Block<'c>,
    ) -> Block<'c> {
        let mut next = match steps.checks {
            true => self.check(Reason::Rare, steps, edge),
            false => self.without_check(steps, edge, version, last),
        };
        if steps.enters_bounded {
            let check = self.check(Reason::Long, steps, edge);
            let ((block, builder), wide) = (self.block_before(edge.1), self.module.int(64));
            let rounds = builder.load(wide, self.pieces.rounds[&edge.1]);
            let long =
                builder.compare(Predicate::UnsignedAbove, rounds, wide.constant(SHORT_ROUNDS));
            builder.branch(long, [(check, 1), (next, 4)]);
            next = block;
        }
        next
    }

    fn without_check(
        &mut self,
        steps: Steps,
        edge: Edge,
        version: Version,
        last: Block<'c>,
    ) -> Block<'c> {
        let (plan, (from, to), counted) = (self.pieces.plan, edge, version == Version::Counted);
        let (byte, int, wide) = (self.module.int(8), self.module.int(32), self.module.int(64));
        let mut next = last;
        let resets_phase = counted && (steps.enters_unrolled || steps.repeats);
        if steps.resets || steps.is_gate || resets_phase {
            let (block, builder) = self.block_before(to);
            if steps.resets {
                self.reset(&builder, to, None);
            }
            if resets_phase {
                builder.store(byte.zero(), self.phase);
            }
            if steps.is_gate {
                let weight = counted.then(|| builder.load(wide, self.pieces.weight));
                builder.volatile_store(weight.unwrap_or(wide.zero()), self.gate);
                next = self.gate(to);
            }
            builder.jump(std::mem::replace(&mut next, block));
        }
        if steps.ticks {
            let check = self.check(Reason::Tick, steps, edge);
            let (block, builder) = self.block_before(to);
            let tick = int.constant(1 << DEPTH_BITS);
            let left = builder.binary(Opcode::Sub, self.read_timer(&builder, to), tick);
            self.write_timer(&builder, to, left);
            let is_over = builder.compare(Predicate::SignedBelow, left, int.zero());
            builder.branch(is_over, [(check, 1), (std::mem::replace(&mut next, block), ODDS / 10)]);
        }
        // The one counted copy goes round as often as all of the uncounted ones together.
        if steps.repeats && counted {
            let (block, builder) = self.block_before(to);
            let round =
                builder.binary(Opcode::Add, builder.load(byte, self.phase), byte.constant(1));
            builder.store(round, self.phase);
            let copies = plan.unrolled[&to] as u32;
            let done = builder.compare(Predicate::Equal, round, byte.constant(copies.into()));
            builder.branch(done, [(std::mem::replace(&mut next, block), 1), (last, copies - 1)]);
        }
        if let Some(region) = steps.leaves {
            let check = self.check(Reason::Exit, steps, edge);
            let (block, builder) = self.block_before(to);
            let bit = int.constant(1 << (self.depth(Some(region)) - 1));
            let began_inside = builder.binary(Opcode::And, self.read_timer(&builder, from), bit);
            let began_inside = builder.compare(Predicate::NotEqual, began_inside, int.zero());
            builder.branch(
                began_inside,
                [(check, 1), (std::mem::replace(&mut next, block), ODDS / 10)],
            );
        }
        next
    }

    fn depth(&self, region: Option<usize>) -> usize {
        self.pieces.plan.outwards(region).count().min(DEPTH_BITS)
    }

    fn is_light(&self, node: Node) -> bool {
        let plan = self.pieces.plan;
        !plan.resets_at_entry && plan.outermost(plan.region_of[node]).is_some_and(|it| it.is_light)
    }

    fn read_timer(&self, builder: &Builder<'c>, node: Node) -> Value<'c> {
        match self.is_light(node) {
            true => builder.load(builder.int(32), self.light_timer),
            false => builder.volatile_load(builder.int(32), self.timer),
        }
    }

    fn write_timer(&self, builder: &Builder<'c>, node: Node, value: Value<'c>) {
        match self.is_light(node) {
            true => builder.store(value, self.light_timer),
            false => _ = builder.volatile_store(value, self.timer),
        }
    }

    /// Starts the ticks afresh at `node`, for a segment that began in `region`.
    fn reset(&self, builder: &Builder<'c>, node: Node, region: Option<usize>) {
        let timer = u64::from(TICKS - 1) << DEPTH_BITS | ((1 << self.depth(region)) - 1);
        self.write_timer(builder, node, builder.int(32).constant(timer));
    }

    fn shared(
        &mut self,
        key: Shared,
        node: Node,
        fill: impl FnOnce(&mut Self, Builder<'c>),
    ) -> Block<'c> {
        if let Some(&block) = self.made.get(&key) {
            return block;
        }
        let (block, builder) = self.block_before(node);
        fill(self, builder);
        self.made.insert(key, block);
        block
    }

    /// The block that starts a segment, which both copies share.
    fn check(&mut self, reason: Reason, steps: Steps, edge @ (_, to): Edge) -> Block<'c> {
        let Pieces { markers, plan, checks, records, rounds, .. } = *self.pieces;
        let check = checks.on(reason, edge);
        self.shared(Shared::Check(check, to), to, |this, builder| {
            let wide = builder.int(64);
            let rounds = match reason {
                Reason::Long => builder.load(wide, rounds[&to]),
                _ => wide.zero(),
            };
            let is_long = builder.int(1).constant((reason == Reason::Long).into());
            let site = records.site(&builder, check.site);
            let weight = builder.call(markers.check, &[site, is_long, rounds]);
            if plan.resets_at_entry || plan.region_of[to].is_some() {
                this.reset(&builder, to, check.region);
            }
            if steps.is_gate {
                builder.volatile_store(weight, this.gate);
                return builder.jump(this.gate(to));
            }
            builder.store(weight, this.pieces.weight);
            let counted = this.start_counting(to);
            this.choose_copy(&builder, weight, counted, to);
        })
    }

    fn gate(&mut self, node: Node) -> Block<'c> {
        self.shared(Shared::Gate(node), node, |this, builder| {
            // With a load of its own, the test is one instruction.
            let ((counted, counting), wide) = (this.block_before(node), builder.int(64));
            counting.store(counting.volatile_load(wide, this.gate), this.pieces.weight);
            counting.jump(this.start_counting(node));
            this.choose_copy(&builder, builder.volatile_load(wide, this.gate), counted, node);
        })
    }

    fn choose_copy(
        &self,
        builder: &Builder<'c>,
        weight: Value<'c>,
        counted: Block<'c>,
        node: Node,
    ) {
        let counts = builder.compare(Predicate::NotEqual, weight, weight.ty().zero());
        builder.branch(counts, [(counted, 1), (self.pieces.demoted.parts[node].main, ODDS)]);
    }

    fn start_counting(&mut self, node: Node) -> Block<'c> {
        let Pieces { markers, plan, copies, .. } = *self.pieces;
        self.shared(Shared::StartCounting(node), node, |this, builder| {
            builder.call(markers.counting, &[]);
            if plan.unrolled.contains_key(&node) {
                builder.store(builder.int(8).zero(), this.phase);
            }
            builder.jump(copies.get(node, Version::Counted).main);
        })
    }
}
