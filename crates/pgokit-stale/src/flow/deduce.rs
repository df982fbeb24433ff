//! The counts that follow from others, since as much flow leaves a block as enters it.
//!
//! Real counters obey that only roughly: samples are estimates, threads lose updates, and `exit` and
//! `longjmp` leave in the middle of a block. So a difference below zero is zero, and a function's
//! exits are never taken to add up to its entries. A compiler reads counters in the same way.

use super::{Counts, Flow, Graph};

/// A count. A signed one keeps a difference below zero.
pub(crate) trait Count: Copy + Default {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
}

impl Count for u64 {
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }

    fn minus(self, other: Self) -> Self {
        self.saturating_sub(other)
    }
}

impl Count for i128 {
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }

    fn minus(self, other: Self) -> Self {
        self.saturating_sub(other)
    }
}

/// The edges on one side of a block.
#[derive(Clone, Copy, Default)]
struct Side<N> {
    unknown: usize,
    sum: N,
}

struct Deduction<'a, N> {
    graph: &'a Graph,
    counts: Counts<Option<N>>,
    /// The incoming and the outgoing side of each block.
    sides: Vec<[Side<N>; 2]>,
    pending: Vec<usize>,
}

impl<N: Count> Counts<Option<N>> {
    /// These counts, and all that follow from them.
    pub(crate) fn deduced(&self, graph: &Graph) -> Self {
        Deduction::new(graph, self).counts
    }
}

impl Counts<Option<u64>> {
    /// The flow of a function whose counters these are.
    pub(crate) fn completed(&self, graph: &Graph) -> Flow {
        let mut deduction = Deduction::new(graph, self);
        // An edge that cannot be split, as to a shared landing pad, lacks the counter that it needs.
        let mut open = Vec::from_iter(0..graph.edges.len());
        open.retain(|&edge| deduction.counts.edges[edge].is_none());
        open.sort_by_key(|&edge| {
            let (from, to) = (graph.edges[edge].from, graph.edges[edge].to);
            let is_critical = graph.outgoing(from).len() > 1 && graph.incoming(to).len() > 1;
            (!is_critical, !graph.is_unlikely[to])
        });
        for edge in open {
            if deduction.counts.edges[edge].is_none() {
                deduction.set(edge, 0);
                deduction.run();
            }
        }
        deduction.counts.map(|count| count.unwrap_or(0))
    }
}

impl<'a, N: Count> Deduction<'a, N> {
    fn new(graph: &'a Graph, known: &Counts<Option<N>>) -> Self {
        let side = |unknown| Side { unknown, sum: N::default() };
        let sides = |block| [side(graph.incoming(block).len()), side(graph.outgoing(block).len())];
        let mut deduction = Self {
            graph,
            counts: known.clone(),
            sides: (0..graph.len()).map(sides).collect(),
            pending: (0..graph.len()).collect(),
        };
        for (edge, count) in known.edges.iter().enumerate() {
            count.iter().for_each(|&count| deduction.set(edge, count));
        }
        deduction.run();
        deduction
    }

    fn set(&mut self, edge: usize, count: N) {
        self.counts.edges[edge] = Some(count);
        let ends = [self.graph.edges[edge].to, self.graph.edges[edge].from];
        for (side, block) in ends.into_iter().enumerate() {
            let side = &mut self.sides[block][side];
            *side = Side { unknown: side.unknown - 1, sum: side.sum.plus(count) };
            self.pending.push(block);
        }
    }

    fn run(&mut self) {
        let graph = self.graph;
        while let Some(block) = self.pending.pop() {
            let [incoming, outgoing] = self.sides[block];
            let total =
                |side: Side<N>, is_whole: bool| (is_whole && side.unknown == 0).then_some(side.sum);
            let count = self.counts.blocks[block]
                .or(total(outgoing, !graph.outgoing(block).is_empty()))
                .or(total(incoming, block != 0));
            self.counts.blocks[block] = count;
            let Some(count) = count else { continue };
            let is_open = |&edge: &usize| self.counts.edges[edge].is_none();
            let last = if outgoing.unknown == 1 {
                graph.outgoing(block).find(is_open).zip(Some(outgoing))
            } else if incoming.unknown == 1 && block != 0 {
                graph.incoming(block).find(is_open).zip(Some(incoming))
            } else {
                None
            };
            if let Some((edge, side)) = last {
                self.set(edge, count.minus(side.sum));
            }
        }
    }
}
