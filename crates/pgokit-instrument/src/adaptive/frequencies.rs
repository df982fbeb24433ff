//! Tells the code generator how often each block of a sampled function runs.
//!
//! A loop that can be entered in either copy is irreducible. LLVM then ignores branch weights, and
//! takes each entry to be as frequent as the others, so it would spill registers in the uncounted
//! copy to spare the counted one. Only `!irr_loop` metadata corrects that. Without its checks the
//! uncounted copy has ordinary loops, so its frequencies can be estimated as Wu and Larus do.

use std::collections::{HashMap, HashSet};

use super::graph::{Graph, Loop, Node};
use super::markers::Markers;
use crate::llvm::{Block, Opcode, Value};

/// The weight of a block that runs once in each call. Counted blocks have 1.
const ONCE: f64 = 1e4;
const MOST_WEIGHT: f64 = 1e15;

/// Where the source gives no hint, the odds for an edge that stays in its loop, and against one to
/// a block that ends in `unreachable`.
const STAYING: f64 = 31.0;
const ABORTING: f64 = 1e-6;
/// The most rounds that a loop is expected to make.
const MOST_ROUNDS: f64 = 64.0;

pub(super) fn annotate<'c>(function: Value<'c>, markers: &Markers<'c>) {
    let calls = |block: &Block<'c>, marker| {
        block.instructions().iter().any(|instruction| instruction.callee() == Some(marker))
    };
    let blocks = function.blocks();
    let is_counting = Vec::from_iter(blocks.iter().map(|it| calls(it, markers.counting)));
    if !is_counting.contains(&true) {
        return;
    }
    let nodes: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let targets = |block: &Block<'c>| Vec::from_iter(block.successors().iter().map(|to| nodes[to]));
    let whole = Graph::new(blocks.iter().map(targets).collect());
    let uncounted =
        Graph::new(Vec::from_iter(blocks.iter().zip(&is_counting).map(|(block, &is_counting)| {
            match is_counting || calls(block, markers.check) {
                true => Vec::new(),
                false => targets(block),
            }
        })));

    let loops = uncounted.loops();
    let mut innermost = vec![None; blocks.len()];
    for natural in loops.iter().rev() {
        natural.body.iter().for_each(|&node| innermost[node] = Some(natural));
    }
    let chances = |(block, home): (&Block<'c>, Option<&Loop>)| {
        let (hints, targets) = (block.terminator().branch_weights(), targets(block));
        let odds = |(index, &to): (usize, &Node)| match hints.get(index) {
            Some(&hint) => hint as f64 + 1.0,
            None if blocks[to].terminator().opcode() == Opcode::Unreachable => ABORTING,
            None if home.is_some_and(|natural| natural.contains(to)) => STAYING,
            None => 1.0,
        };
        let odds = Vec::from_iter(targets.iter().enumerate().map(odds));
        let total: f64 = odds.iter().sum();
        Vec::from_iter(targets.into_iter().zip(odds.into_iter().map(|odds| odds / total)))
    };
    let mut chances = Vec::from_iter(blocks.iter().zip(innermost).map(chances));
    for (chances, targets) in chances.iter_mut().zip(&uncounted.successors) {
        chances.retain(|_| !targets.is_empty());
    }
    let Frequencies { arrivals, rounds } = Frequencies::of(&uncounted, &loops, &chances);

    // LLVM itself multiplies by the rounds of each loop that it recognises.
    let known: HashSet<_> = whole.loops().iter().map(|natural| natural.header).collect();
    for (node, block) in blocks.into_iter().enumerate() {
        let rounds = if known.contains(&node) { 1.0 } else { rounds[node] };
        let weight = if is_counting[node] { 0.0 } else { ONCE * arrivals[node] * rounds };
        block.set_header_weight(weight.clamp(1.0, MOST_WEIGHT) as u64);
    }
}

/// Estimates for each node, in one call of its function.
struct Frequencies {
    /// How often it is reached other than by a back edge.
    arrivals: Vec<f64>,
    /// For a header, the rounds of its loop after each arrival. For any other node, 1.
    rounds: Vec<f64>,
}

impl Frequencies {
    /// `loops` has inner loops first. `chances` has each node's successors, and how likely each is.
    fn of(graph: &Graph, loops: &[Loop], chances: &[Vec<(Node, f64)>]) -> Self {
        let mut this = Self { arrivals: vec![0.0; graph.len()], rounds: vec![1.0; graph.len()] };
        for natural in loops {
            let again = this.spread(graph, &graph.in_order(&natural.body), chances);
            this.rounds[natural.header] = 1.0 / (1.0 - again).max(1.0 / MOST_ROUNDS);
        }
        this.spread(graph, &graph.order, chances);
        this
    }

    /// Follows one arrival at the first of `nodes`. Returns the chance that it comes back there.
    fn spread(&mut self, graph: &Graph, nodes: &[Node], chances: &[Vec<(Node, f64)>]) -> f64 {
        nodes.iter().for_each(|&node| self.arrivals[node] = 0.0);
        self.arrivals[nodes[0]] = 1.0;
        let mut again = 0.0;
        for &from in nodes {
            let passes = self.arrivals[from] * self.rounds[from];
            for &(to, chance) in &chances[from] {
                if to == nodes[0] {
                    again += passes * chance;
                } else if !graph.retreats((from, to)) {
                    self.arrivals[to] += passes * chance;
                }
            }
        }
        again
    }
}

#[cfg(test)]
mod tests {
    use super::{Frequencies, Graph};

    #[test]
    fn the_rounds_of_nested_loops_multiply() {
        // An entry, an outer header, an inner loop of one block, the outer latch, and a return.
        let chances = [
            vec![(1, 1.0)],
            vec![(2, 1.0)],
            vec![(2, 0.75), (3, 0.25)],
            vec![(1, 0.5), (4, 0.5)],
            vec![],
        ];
        let targets = |chances: &Vec<(usize, f64)>| chances.iter().map(|&(to, _)| to).collect();
        let graph = Graph::new(chances.iter().map(targets).collect());
        let found = Frequencies::of(&graph, &graph.loops(), &chances);
        assert_eq!(found.rounds, [1.0, 2.0, 4.0, 1.0, 1.0]);
        assert_eq!(found.arrivals, [1.0, 1.0, 2.0, 2.0, 1.0]);
    }
}
