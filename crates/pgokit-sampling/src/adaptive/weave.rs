//! Joins the copies of a function with the checks that choose between them.

use std::collections::HashMap;

use super::copies::{Copies, Copy, ORIGINAL};
use super::demote::Demoted;
use super::graph::{Edge, Loop, Node};
use super::markers::Markers;
use super::plan::{Plan, SHORT_ROUNDS, Step};
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value};

/// A counted loop has a site for each magnitude that `pgokit.magnitude` returns.
const MAGNITUDES: usize = 4;
/// The length of the table of guesses that `pgokit.ordinal` takes.
const HINTS: usize = 1024;
/// The odds against a sample, which make the code generator favour the uncounted copy.
const ODDS: u32 = 1000;

pub(super) struct Weaver<'a, 'c> {
    pub(super) module: &'a Module<'c>,
    pub(super) markers: &'a Markers<'c>,
    pub(super) plan: &'a Plan,
    pub(super) loops: &'a [Loop],
    pub(super) demoted: &'a Demoted<'c>,
    pub(super) copies: &'a Copies<'c>,
    /// For each counted loop, the slot that holds its number of rounds.
    pub(super) rounds: &'a HashMap<usize, Value<'c>>,
    /// The slot that holds the weight of the segment being counted.
    pub(super) weight: Value<'c>,
    /// The slot that holds which round of an unrolled loop the counted copy is in.
    pub(super) phase: Value<'c>,
    /// The function's sites, and where each check's are among them.
    pub(super) sites: Value<'c>,
    pub(super) site_of: HashMap<Place, usize>,
    pub(super) checks: HashMap<(Place, Copy), Block<'c>>,
    pub(super) samples: HashMap<Place, Block<'c>>,
}

/// Where a check is. All checks of one kind that lead to a node share a site.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Head(Node),
    Edge(Edge),
    Repeat(Node),
    Long(Node),
}

impl Place {
    fn node(self) -> Node {
        let (Self::Head(node) | Self::Edge((_, node)) | Self::Repeat(node) | Self::Long(node)) =
            self;
        node
    }
}

/// Numbers the sites of a plan, and returns how many there are.
pub(super) fn number_sites(plan: &Plan) -> (HashMap<Place, usize>, usize) {
    let on_edges = plan.edges.iter().filter_map(|(&(from, to), step)| match step {
        Step::Check => Some((Place::Edge((from, to)), 1)),
        Step::Repeat(_) => Some((Place::Repeat(to), 1)),
        Step::EnterCounted(_) => Some((Place::Long(to), MAGNITUDES)),
        Step::EnterUnrolled(_) => None,
    });
    let (mut sites, mut count) = (HashMap::new(), 0);
    for (place, needed) in plan.heads.iter().map(|&node| (Place::Head(node), 1)).chain(on_edges) {
        sites.entry(place).or_insert_with(|| {
            count += needed;
            count - needed
        });
    }
    (sites, count)
}

impl<'c> Weaver<'_, 'c> {
    pub(super) fn weave(&mut self) {
        let originals = self.demoted.parts.iter().enumerate();
        let nodes: HashMap<_, _> = originals.map(|(node, parts)| (parts.first(), node)).collect();
        for (from, copies) in self.copies.of_node.iter().enumerate() {
            for &(copy, parts) in copies {
                if let Some(head) = parts.head {
                    let check = self.check(Place::Head(from), copy);
                    head.map_successors(|_| check);
                }
                for block in [parts.main].into_iter().chain(parts.tail) {
                    let mut known = HashMap::new();
                    let mut target = |to: Block<'c>| match nodes.get(&to) {
                        Some(&to) => {
                            *known.entry(to).or_insert_with(|| self.target((from, to), copy))
                        }
                        None => parts.tail.unwrap_or(to),
                    };
                    if copy != ORIGINAL && block.terminator().opcode() == Opcode::IndirectBr {
                        let targets: Vec<_> = block.successors().into_iter().map(target).collect();
                        self.translate_computed_goto(block, &targets);
                    } else {
                        block.map_successors(&mut target);
                    }
                }
            }
        }
    }

    /// A new block on the way to `node`, at the source location of that node.
    fn block_before(&self, node: Node) -> (Block<'c>, Builder<'c>) {
        let main = self.demoted.parts[node].main;
        let block = main.function().append_block();
        let located = main.instructions().into_iter().find(|i| i.has_location());
        (block, Builder::at_end(block).located_at(located))
    }

    /// Where an edge of one copy leads.
    fn target(&mut self, edge: Edge, copy: Copy) -> Block<'c> {
        let (from, to) = edge;
        let step = self.plan.edges.get(&edge).copied();
        let same_loop = step.is_none() && self.plan.unrolled.contains_key(&from);
        let plain = match copy {
            Copy::Uncounted(_) if !same_loop => self.copies.get(to, ORIGINAL).first(),
            _ => self.copies.get(to, copy).first(),
        };
        let byte = self.module.int(8);
        match (step, copy) {
            (None, _) | (Some(Step::EnterUnrolled(_)), Copy::Uncounted(_)) => plain,
            (Some(Step::Check), _) => self.check(Place::Edge(edge), copy),
            (Some(Step::EnterUnrolled(_)), Copy::Counted) => {
                let (block, builder) = self.block_before(to);
                builder.store(byte.zero(), self.phase);
                builder.jump(plain);
                block
            }
            (Some(Step::Repeat(_)), Copy::Uncounted(round))
                if round + 1 < self.plan.unrolled[&to] =>
            {
                self.copies.get(to, Copy::Uncounted(round + 1)).first()
            }
            (Some(Step::Repeat(_)), Copy::Uncounted(_)) => self.check(Place::Repeat(to), copy),
            // One copy goes round as often as all of the uncounted ones together.
            (Some(Step::Repeat(_)), Copy::Counted) => {
                let check = self.check(Place::Repeat(to), copy);
                let (block, builder) = self.block_before(to);
                let round =
                    builder.binary(Opcode::Add, builder.load(byte, self.phase), byte.constant(1));
                builder.store(round, self.phase);
                let rounds = self.plan.unrolled[&to] as u32;
                let done = builder.compare(Predicate::Equal, round, byte.constant(rounds.into()));
                builder.branch(done, [(check, 1), (plain, rounds - 1)]);
                block
            }
            (Some(Step::EnterCounted(index)), _) => {
                let check = self.check(Place::Long(to), copy);
                let (block, builder) = self.block_before(to);
                let wide = self.module.int(64);
                let rounds = builder.load(wide, self.rounds[&index]);
                let long =
                    builder.compare(Predicate::UnsignedAbove, rounds, wide.constant(SHORT_ROUNDS));
                builder.branch(long, [(check, 1), (plain, 4)]);
                block
            }
        }
    }

    fn site(&self, place: Place, builder: &Builder<'c>) -> Value<'c> {
        let (wide, site) = (self.module.int(64), self.module.int(32));
        let first = builder.element(site, self.sites, wide.constant(self.site_of[&place] as u64));
        let Place::Long(header) = place else { return first };
        let index = self.plan.counted.iter().find(|&&index| self.loops[index].header == header);
        let Some(index) = index else { return first };
        let rounds = builder.load(wide, self.rounds[index]);
        builder.element(site, first, builder.call(self.markers.magnitude, &[rounds]))
    }

    /// The block that tests a site, and goes on in the counted copy or the uncounted one.
    ///
    /// The counted copy has a test of its own, so that it stays out of the uncounted loops.
    fn check(&mut self, place: Place, copy: Copy) -> Block<'c> {
        let key = (
            place,
            if copy == Copy::Counted && super::knob("OWN", 1) == 1 { copy } else { ORIGINAL },
        );
        if let Some(&block) = self.checks.get(&key) {
            return block;
        }
        let node = place.node();
        let sample = self.sample(place);
        let (block, builder) = self.block_before(node);
        let due = builder.call(self.markers.due, &[self.site(place, &builder)]);
        builder.branch(due, [(sample, 1), (self.demoted.parts[node].main, ODDS)]);
        self.checks.insert(key, block);
        block
    }

    /// The block that starts a counted segment.
    fn sample(&mut self, place: Place) -> Block<'c> {
        if let Some(&block) = self.samples.get(&place) {
            return block;
        }
        let (block, builder) = self.block_before(place.node());
        let weight = builder.call(self.markers.weight, &[self.site(place, &builder)]);
        builder.store(weight, self.weight);
        builder.store(self.module.int(8).zero(), self.phase);
        builder.jump(self.copies.get(place.node(), Copy::Counted).main);
        self.samples.insert(place, block);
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
        builder.switch(
            builder.call(self.markers.ordinal, &[label, labels, count, hints]),
            first,
            others,
        );
        goto.erase();
    }
}
