//! Joins the copies of a function with the checks that choose between them.

use std::collections::HashMap;

use super::copies::{Copies, ORIGINAL, Version};
use super::demote::Demoted;
use super::graph::{Edge, Node};
use super::markers::Markers;
use super::plan::{Check, Plan, SHORT_ROUNDS, Step};
use super::sites::{SITE, Sites};
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value};

/// A bounded loop has a site for each magnitude that `pgokit.magnitude` returns.
const MAGNITUDES: usize = 4;
/// The length of the table of guesses that `pgokit.ordinal` takes.
const HINTS: usize = 1024;
/// The odds against a sample, which make the code generator favour the uncounted copy.
pub(super) const ODDS: u32 = 1000;

/// A function in separate copies, and the stack slots that the checks between them need.
pub(super) struct Pieces<'a, 'c> {
    pub(super) markers: &'a Markers<'c>,
    pub(super) plan: &'a Plan,
    pub(super) demoted: &'a Demoted<'c>,
    pub(super) copies: &'a Copies<'c>,
    /// For the header of each bounded loop, the slot that holds its number of rounds.
    pub(super) rounds: &'a HashMap<Node, Value<'c>>,
    /// The slot that holds the weight of the segment being counted.
    pub(super) weight: Value<'c>,
    /// Whether registers are so short that the lane is better left on the stack.
    pub(super) crowded: bool,
}

/// What one site samples: the segments that start at a node, by way of one kind of check.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SiteKind {
    Head,
    Edge(Check),
    Repeat,
    Long,
}

/// Sends each branch to the right copy or check.
pub(super) fn weave<'c>(module: &Module<'c>, pieces: &Pieces<'_, 'c>, sites: &mut Sites) {
    let on_edges = pieces.plan.edges.iter().filter_map(|(&(_, to), step)| match step {
        Step::Check(check) => Some((SiteKind::Edge(*check), to)),
        Step::Repeat => Some((SiteKind::Repeat, to)),
        Step::EnterBounded => Some((SiteKind::Long, to)),
        Step::EnterUnrolled => None,
    });
    let (mut site_of, mut count) = (HashMap::new(), 0);
    for key in pieces.plan.heads.iter().map(|&node| (SiteKind::Head, node)).chain(on_edges) {
        site_of.entry(key).or_insert_with(|| {
            let first = count;
            count += if key.0 == SiteKind::Long { MAGNITUDES } else { 1 };
            first
        });
    }
    let Pieces { demoted, markers, .. } = pieces;
    let first_site = sites.take(demoted.entry.function(), count);
    let (phase, lane) = (demoted.slot(module.int(8)), demoted.slot(markers.lane.ty()));
    let (checks, samples) = (HashMap::new(), HashMap::new());
    let mut weaver = Weaver { module, pieces, phase, lane, first_site, site_of, checks, samples };
    weaver.find_lane(&Builder::before(demoted.entry.terminator()));
    weaver.redirect_branches();
}

struct Weaver<'a, 'c> {
    module: &'a Module<'c>,
    pieces: &'a Pieces<'a, 'c>,
    /// The slot that holds which round of an unrolled loop the counted copy is in.
    phase: Value<'c>,
    /// The slot that holds the thread's lane.
    lane: Value<'c>,
    first_site: usize,
    site_of: HashMap<(SiteKind, Node), usize>,
    /// The blocks made so far. A check's key says whether it serves only the counted copy.
    checks: HashMap<(SiteKind, Node, bool), Block<'c>>,
    samples: HashMap<(SiteKind, Node), Block<'c>>,
}

impl<'c> Weaver<'_, 'c> {
    fn redirect_branches(&mut self) {
        let originals = self.pieces.demoted.parts.iter().enumerate();
        let nodes: HashMap<_, _> = originals.map(|(node, parts)| (parts.first(), node)).collect();
        for (from, copies) in self.pieces.copies.of_node.iter().enumerate() {
            for &(version, parts) in copies {
                if let Some(head) = parts.head {
                    let check = self.check(SiteKind::Head, from, version);
                    head.map_successors(|_| check);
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
                        self.translate_computed_goto(block, &targets);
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
        let located = main.instructions().into_iter().find(|i| i.has_location());
        (block, Builder::at_end(block).located_at(located))
    }

    /// Where an edge of one copy leads.
    fn target(&mut self, (from, to): Edge, version: Version) -> Block<'c> {
        let Pieces { plan, copies, rounds, .. } = self.pieces;
        let step = plan.edges.get(&(from, to));
        let onward = match version {
            Version::Uncounted(_) if step.is_some() => copies.get(to, ORIGINAL).first(),
            _ => copies.get(to, version).first(),
        };
        let (byte, wide) = (self.module.int(8), self.module.int(64));
        match (step, version) {
            (None, _) | (Some(Step::EnterUnrolled), Version::Uncounted(_)) => onward,
            (Some(&Step::Check(check)), _) => self.check(SiteKind::Edge(check), to, version),
            (Some(Step::EnterUnrolled), Version::Counted) => {
                let (block, builder) = self.block_before(to);
                builder.store(byte.zero(), self.phase);
                builder.jump(onward);
                block
            }
            (Some(Step::Repeat), Version::Uncounted(round)) if round + 1 < plan.unrolled[&to] => {
                copies.get(to, Version::Uncounted(round + 1)).first()
            }
            (Some(Step::Repeat), Version::Uncounted(_)) => {
                self.check(SiteKind::Repeat, to, version)
            }
            // The one counted copy goes round as often as all of the uncounted ones together.
            (Some(Step::Repeat), Version::Counted) => {
                let check = self.check(SiteKind::Repeat, to, version);
                let (block, builder) = self.block_before(to);
                let before = builder.load(byte, self.phase);
                let round = builder.binary(Opcode::Add, before, byte.constant(1));
                builder.store(round, self.phase);
                let last = plan.unrolled[&to] as u32;
                let done = builder.compare(Predicate::Equal, round, byte.constant(last.into()));
                builder.branch(done, [(check, 1), (onward, last - 1)]);
                block
            }
            (Some(Step::EnterBounded), _) => {
                let check = self.check(SiteKind::Long, to, version);
                let (block, builder) = self.block_before(to);
                let (rounds, short) =
                    (builder.load(wide, rounds[&to]), wide.constant(SHORT_ROUNDS));
                let long = builder.compare(Predicate::UnsignedAbove, rounds, short);
                builder.branch(long, [(check, 1), (onward, 4)]);
                block
            }
        }
    }

    fn find_lane(&self, builder: &Builder<'c>) {
        let lane = builder.call(self.pieces.markers.lane, &[]);
        if self.pieces.crowded {
            builder.volatile_store(lane, self.lane);
        } else {
            builder.store(lane, self.lane);
        }
    }

    /// The lane, and the offset of a site from it. They stay apart until the markers become code,
    /// so that their sum is never worked out ahead of a check.
    fn site(&self, place: SiteKind, node: Node, builder: &Builder<'c>) -> [Value<'c>; 2] {
        let load = if self.pieces.crowded { Builder::volatile_load } else { Builder::load };
        let (wide, lane) = (self.module.int(64), load(builder, self.lane.ty(), self.lane));
        let first = wide.constant((self.first_site + SITE * self.site_of[&(place, node)]) as u64);
        if place != SiteKind::Long {
            return [lane, first];
        }
        let rounds = builder.load(wide, self.pieces.rounds[&node]);
        let magnitude = builder.call(self.pieces.markers.magnitude, &[rounds]);
        let further = builder.binary(Opcode::Mul, magnitude, wide.constant(SITE as u64));
        [lane, builder.binary(Opcode::Add, further, first)]
    }

    /// The block that tests a site, and goes on in the counted copy or the uncounted one.
    ///
    /// Except at a gate, the counted copy has a test of its own. That keeps its paths out of the
    /// uncounted copy's loops.
    fn check(&mut self, place: SiteKind, node: Node, version: Version) -> Block<'c> {
        let key =
            (place, node, version == Version::Counted && place != SiteKind::Edge(Check::Gate));
        if let Some(&block) = self.checks.get(&key) {
            return block;
        }
        let sample = self.sample(place, node);
        let (block, builder) = self.block_before(node);
        let due = builder.call(self.pieces.markers.due, &self.site(place, node, &builder));
        builder.branch(due, [(sample, 1), (self.pieces.demoted.parts[node].main, ODDS)]);
        self.checks.insert(key, block);
        block
    }

    /// The block that starts a counted segment.
    fn sample(&mut self, place: SiteKind, node: Node) -> Block<'c> {
        if let Some(&block) = self.samples.get(&(place, node)) {
            return block;
        }
        let Pieces { markers, plan, copies, weight, .. } = self.pieces;
        let (block, builder) = self.block_before(node);
        builder.store(builder.call(markers.weight, &self.site(place, node, &builder)), *weight);
        // The sample may have moved the thread to another lane, and the function may never return.
        if node != 0 {
            self.find_lane(&builder);
        }
        if plan.unrolled.contains_key(&node) {
            builder.store(self.module.int(8).zero(), self.phase);
        }
        builder.jump(copies.get(node, Version::Counted).main);
        self.samples.insert((place, node), block);
        block
    }

    /// The program holds the addresses of original blocks. A copy of a computed goto looks the
    /// address up, and goes to the matching one of `targets`.
    fn translate_computed_goto(&self, block: Block<'c>, targets: &[Block<'c>]) {
        let goto = block.terminator();
        let (label, Some((&first, others))) = (goto.operands()[0], targets.split_first()) else {
            return;
        };
        let (module, int) = (self.module, self.module.int(32));
        let labels: Vec<_> = block.successors().into_iter().map(Block::address).collect();
        let labels = module.add_table("pgokit.labels", label.ty(), &labels);
        labels.join_group_of(block.function());
        let hints = module.add_variable("pgokit.hints", int.array(HINTS).zero());
        let builder = Builder::before(goto);
        let count = int.constant(targets.len() as u64);
        let index = builder.call(self.pieces.markers.ordinal, &[label, labels, count, hints]);
        builder.switch(index, first, others);
        goto.erase();
    }
}
