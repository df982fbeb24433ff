//! Deciding which block of an old function is which block of the new one.
//!
//! Blocks that are alone on both sides with their content, or with that of their surroundings, are
//! anchors. Matches grow from those along edges and along the layout, the best candidate first. A
//! candidate scores by its likeness, and by how many of its neighbours are matched with each other.
//! Then calls and constants that only one block of each side still has start further growth.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::bag::{Bag, digest, unique_pairs};
use super::body::Body;
use super::{NEW, OLD};

/// The surroundings of a block are compared up to this many edges away.
const RADIUS: usize = 5;
/// With fewer features, a block's content is too common to be an anchor by itself.
const DISTINCTIVE_SIZE: usize = 10;
/// How alike two blocks must be that only a rare feature suggests.
const ALIKE: f32 = 0.6;
/// What agreement in predecessors or successors, in layout, and at each radius adds to a score.
const NEIGHBOURS: f32 = 0.35;
const LAYOUT: f32 = 0.1;
const SURROUNDINGS: f32 = 0.04;
/// One agreeing side makes up for blocks that are less than half alike, and two for almost anything.
const LEAST_SCORE: f32 = 0.8;
/// These bound the work at a block with many edges.
const MOST_CANDIDATES: usize = 10_000;
const MOST_NEIGHBOURS: usize = 16;
/// How far along the layout a match suggests others.
const WINDOW: usize = 3;
/// See [`contents`]. Of a larger group of twins, one may well have gone and another come.
const LARGE_SWITCH: usize = 6;
const MOST_TWINS: usize = 8;

/// The partner of each block, for either side.
pub(super) struct Matching {
    pub(super) partners: [Vec<Option<usize>>; 2],
    /// How alike each new block and its partner are, from 0 to 1.
    pub(super) likeness: Vec<f32>,
}

impl Matching {
    fn empty(bodies: [&Body; 2]) -> Self {
        let likeness = vec![0.0; bodies[NEW].nodes.len()];
        Self { partners: bodies.map(|body| vec![None; body.nodes.len()]), likeness }
    }

    fn add(&mut self, bodies: [&Body; 2], old: usize, new: usize) {
        (self.partners[OLD][old], self.partners[NEW][new]) = (Some(new), Some(old));
        self.likeness[new] = likeness(bodies, old, new);
    }

    /// Each block with the one in its place, for bodies with the same graph.
    pub(super) fn in_place(bodies: [&Body; 2]) -> Self {
        let mut matching = Self::empty(bodies);
        (0..bodies[NEW].nodes.len()).for_each(|block| matching.add(bodies, block, block));
        matching
    }

    pub(super) fn new(bodies: [&Body; 2]) -> Self {
        let [old, new] = contents(bodies);
        let colours = [colours(bodies[OLD], old), colours(bodies[NEW], new)];
        let mut growth =
            Growth { bodies, colours, matching: Self::empty(bodies), queue: BinaryHeap::new() };
        growth.anchor();
        growth.anchor_reordered();
        growth.offer(0, 0);
        growth.grow();
        growth.anchor();
        growth.anchor_rare_features();
        growth.drop_strays();
        growth.matching
    }

    /// The matched blocks, the old one first.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.partners[NEW].iter().zip(0..).filter_map(|(old, new)| Some(((*old)?, new)))
    }
}

fn likeness(bodies: [&Body; 2], old: usize, new: usize) -> f32 {
    let (old, new) = (&bodies[OLD].nodes[old], &bodies[NEW].nodes[new]);
    let similarity = old.bag.similarity(&new.bag);
    // A field that is added to a struct changes the constants of much code that is still the same.
    if old.outline == new.outline { similarity.midpoint(1.0) } else { similarity }
}

/// The content of each block, except where constants may mislead.
///
/// The arms of a large `switch` are often alike but for one value of an enum. If that enum is
/// renumbered, one arm gets the constant of another, and the layout follows the new numbers. The
/// arms keep their order in the source, so that stands in for their constants.
fn contents(bodies: [&Body; 2]) -> [Vec<u64>; 2] {
    let mut contents =
        bodies.map(|body| Vec::from_iter(body.nodes.iter().map(|node| node.content)));
    let graph = &bodies[NEW].graph;
    if (0..graph.len()).all(|block| graph.outgoing(block).len() < LARGE_SWITCH) {
        return contents;
    }
    let mut groups = HashMap::<_, [Vec<_>; 2]>::default();
    for (side, body) in bodies.iter().enumerate() {
        for (block, node) in body.nodes.iter().enumerate() {
            groups.entry(node.outline).or_default()[side].push((node.line, node.content, block));
        }
    }
    for (outline, mut twins) in groups {
        twins.iter_mut().for_each(|side| side.sort_unstable());
        let [old, new] = twins.each_ref().map(|side| Bag::from_iter(side.iter().map(|it| it.1)));
        let has_lines = twins.iter().all(|side| {
            side.first().is_some_and(|it| it.0.is_some()) && side.is_sorted_by(|a, b| a.0 < b.0)
        });
        // The same constants in another order mean that code was moved.
        if has_lines
            && old.len() == new.len()
            && (2..=MOST_TWINS).contains(&old.len())
            && old.similarity(&new) < 1.0
        {
            for (side, contents) in twins.iter().zip(&mut contents) {
                side.iter()
                    .zip(0..)
                    .for_each(|(it, rank)| contents[it.2] = digest((outline, rank)));
            }
        }
    }
    contents
}

/// For each radius, a digest of each block with all that lies within that many edges of it.
fn colours(body: &Body, contents: Vec<u64>) -> Vec<Vec<u64>> {
    let graph = &body.graph;
    let mut colours = vec![contents];
    for radius in 0..RADIUS {
        let inner = &colours[radius];
        // An interpreter's dispatch is near everything, so any edit would change every colour.
        let around = |blocks: &mut dyn ExactSizeIterator<Item = usize>| match blocks.len() {
            0..=MOST_NEIGHBOURS => {
                blocks.map(|block| digest(inner[block])).fold(0, u64::wrapping_add)
            }
            _ => 0,
        };
        let is_hub =
            |block| graph.incoming(block).len().max(graph.outgoing(block).len()) > MOST_NEIGHBOURS;
        let outer = (0..graph.len()).map(|block| match is_hub(block) {
            true => 0,
            false => digest((
                inner[block],
                around(&mut graph.successors(block)),
                around(&mut graph.predecessors(block)),
            )),
        });
        colours.push(outer.collect());
    }
    colours
}

struct Growth<'a> {
    bodies: [&'a Body; 2],
    colours: [Vec<Vec<u64>>; 2],
    matching: Matching,
    /// Candidates by score. Equal ones pair up in the order of their layouts.
    queue: BinaryHeap<(u32, Reverse<(usize, usize)>)>,
}

impl Growth<'_> {
    fn is_free(&self, side: usize, block: usize) -> bool {
        self.matching.partners[side].get(block).is_some_and(Option::is_none)
    }

    fn free(&self, side: usize) -> impl Iterator<Item = usize> {
        (0..self.bodies[side].nodes.len()).filter(move |&block| self.is_free(side, block))
    }

    fn anchor(&mut self) {
        let mut anchors = Vec::new();
        for radius in (0..=RADIUS).rev() {
            let keyed = |side: usize| self.free(side).map(move |block| (side, block));
            let key = |(side, block): (usize, usize)| {
                (digest((self.colours[side][0][block], self.colours[side][radius][block])), block)
            };
            for (old, new) in unique_pairs(keyed(OLD).map(key), keyed(NEW).map(key)) {
                if radius > 0 || self.bodies[NEW].nodes[new].bag.len() >= DISTINCTIVE_SIZE {
                    self.matching.add(self.bodies, old, new);
                    anchors.push((old, new));
                }
            }
        }
        anchors.into_iter().for_each(|(old, new)| self.suggest(old, new));
        self.grow();
    }

    /// If the blocks have only changed their order, even a small one is known by its outline.
    fn anchor_reordered(&mut self) {
        let [old, new] = self.colours.each_ref().map(|it| Bag::from_iter(it[0].iter().copied()));
        if old.similarity(&new) < 1.0 {
            return;
        }
        let outlines = |side: usize| self.bodies[side].nodes.iter().map(|it| it.outline).zip(0..);
        let mut pairs = unique_pairs(outlines(OLD), outlines(NEW));
        pairs.retain(|&(old, new)| self.is_free(OLD, old) && self.is_free(NEW, new));
        pairs.iter().for_each(|&(old, new)| self.matching.add(self.bodies, old, new));
        pairs.into_iter().for_each(|(old, new)| self.suggest(old, new));
        self.grow();
    }

    fn anchor_rare_features(&mut self) {
        let keyed = |side: usize| {
            let nodes = &self.bodies[side].nodes;
            self.free(side)
                .flat_map(move |block| nodes[block].bag.iter().map(move |(it, _)| (it, block)))
        };
        let mut pairs = unique_pairs(keyed(OLD), keyed(NEW));
        pairs.dedup();
        let mut pairs = Vec::from_iter(
            pairs.into_iter().map(|(old, new)| (likeness(self.bodies, old, new), old, new)),
        );
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (likeness, old, new) in pairs {
            let is_large = self.bodies[NEW].nodes[new].bag.len() >= DISTINCTIVE_SIZE;
            if likeness >= ALIKE && is_large && self.is_free(OLD, old) && self.is_free(NEW, new) {
                self.matching.add(self.bodies, old, new);
                self.suggest(old, new);
                self.grow();
            }
        }
    }

    /// Undoes the matches of small blocks that no neighbour bears out.
    fn drop_strays(&mut self) {
        let is_stray = |&(old, new): &(usize, usize)| {
            self.bodies[NEW].nodes[new].bag.len() < DISTINCTIVE_SIZE
                && self.agreement(old, new) == 0.0
        };
        for (old, new) in Vec::from_iter(self.matching.pairs().filter(is_stray)) {
            (self.matching.partners[OLD][old], self.matching.partners[NEW][new]) = (None, None);
            self.matching.likeness[new] = 0.0;
        }
    }

    fn grow(&mut self) {
        while let Some((_, Reverse((old, new)))) = self.queue.pop() {
            if self.is_free(OLD, old) && self.is_free(NEW, new) {
                self.matching.add(self.bodies, old, new);
                self.suggest(old, new);
            }
        }
    }

    /// Offers the neighbours of a match to each other.
    fn suggest(&mut self, old: usize, new: usize) {
        let [before, after] = self.bodies.map(|body| &body.graph);
        let lists: [[Vec<usize>; 2]; 4] = [
            [before.successors(old).collect(), after.successors(new).collect()],
            [before.predecessors(old).collect(), after.predecessors(new).collect()],
            [old, new].map(|block| (block + 1..=block + WINDOW).collect()),
            [old, new].map(|block| (block.saturating_sub(WINDOW)..block).collect()),
        ];
        for mut lists in lists {
            for (side, list) in lists.iter_mut().enumerate() {
                list.retain(|&block| self.is_free(side, block));
                list.sort_unstable();
                list.dedup();
            }
            let [old, new] = lists;
            if old.len() * new.len() <= MOST_CANDIDATES {
                old.iter().for_each(|&old| new.iter().for_each(|&new| self.offer(old, new)));
            } else {
                old.into_iter().zip(new).for_each(|(old, new)| self.offer(old, new));
            }
        }
    }

    fn offer(&mut self, old: usize, new: usize) {
        if !self.is_free(OLD, old) || !self.is_free(NEW, new) {
            return;
        }
        let partners = &self.matching.partners[OLD];
        let is_beside = |step: isize| {
            let (old, new) = (old.wrapping_add_signed(step), new.wrapping_add_signed(step));
            partners.get(old) == Some(&Some(new))
        };
        let radii =
            self.colours[OLD].iter().zip(&self.colours[NEW]).take_while(|(a, b)| a[old] == b[new]);
        let score = likeness(self.bodies, old, new)
            + NEIGHBOURS * self.agreement(old, new)
            + LAYOUT * f32::from(is_beside(-1) || is_beside(1))
            + SURROUNDINGS * radii.count() as f32;
        if score >= LEAST_SCORE {
            // The bits of positive floats are in the order of their values.
            self.queue.push((score.to_bits(), Reverse((old, new))));
        }
    }

    /// From 0 to 2: how far the predecessors of two blocks are matched with each other, plus the
    /// same of their successors. A neighbour with many other edges says less.
    fn agreement(&self, old: usize, new: usize) -> f32 {
        let ([before, after], partners) = (self.bodies, &self.matching.partners);
        let (old_graph, new_graph) = (&before.graph, &after.graph);
        let entering = old_graph.incoming(old).take(MOST_NEIGHBOURS).filter_map(|edge| {
            let from = old_graph.edges[edge].from;
            let source = partners[OLD][from]?;
            let twins = new_graph
                .incoming(new)
                .take(MOST_CANDIDATES)
                .filter(|&it| new_graph.edges[it].from == source);
            let position = edge - old_graph.outgoing(from).start;
            let weight = |twin: usize| match new_graph.outgoing(source) {
                all if all.len() > 2 && after.cases[twin] == before.cases[edge] => 0.6,
                all if all.len() > 2 => 0.4,
                all if twin - all.start == position => 1.0,
                _ => 0.6,
            };
            twins.map(weight).reduce(f32::max)
        });
        let leaving = old_graph.successors(old).take(MOST_NEIGHBOURS).filter_map(|to| {
            let target =
                partners[OLD][to].filter(|&it| new_graph.successors(new).any(|next| next == it))?;
            Some(if new_graph.incoming(target).len() > 3 { 0.5 } else { 1.0 })
        });
        let share =
            |sum: f32, old: usize, new: usize| sum / old.max(new).clamp(1, MOST_NEIGHBOURS) as f32;
        f32::from(old == 0 && new == 0)
            + share(entering.sum(), old_graph.incoming(old).len(), new_graph.incoming(new).len())
            + share(leaving.sum(), old_graph.outgoing(old).len(), new_graph.outgoing(new).len())
    }
}
