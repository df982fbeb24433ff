//! Counts on a control-flow graph, apart from what its blocks hold.
//!
//! - `deduce` gives the counts that follow from conservation, and so turns counters into a flow.
//! - `estimate` spreads flow over the parts that nothing is known of.
//! - `infer` finds the conserved flow that is closest to both, with the solver in `network`.

mod deduce;
mod estimate;
mod infer;
mod network;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub(crate) use self::infer::{Evidence, infer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
}

/// A function's blocks, of which there is at least one. The first is the entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Graph {
    /// By source, and then in the order of its terminator.
    pub(crate) edges: Vec<Edge>,
    /// Whether each block is a landing pad, or ends in `unreachable`.
    pub(crate) is_unlikely: Vec<bool>,
    outgoing: Vec<Range<usize>>,
    incoming: Vec<Vec<usize>>,
}

/// A value for each block and each edge.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Counts<T> {
    pub(crate) blocks: Vec<T>,
    pub(crate) edges: Vec<T>,
}

/// How often each block and each edge ran.
pub(crate) type Flow = Counts<u64>;

impl<T: Clone> Counts<T> {
    pub(crate) fn filled(graph: &Graph, value: T) -> Self {
        Self { blocks: vec![value.clone(); graph.len()], edges: vec![value; graph.edges.len()] }
    }

    pub(crate) fn map<U>(&self, convert: impl Fn(&T) -> U) -> Counts<U> {
        let all = |values: &[T]| values.iter().map(&convert).collect();
        Counts { blocks: all(&self.blocks), edges: all(&self.edges) }
    }
}

impl Graph {
    /// `edges` are sorted by their source.
    pub(crate) fn new(edges: Vec<Edge>, is_unlikely: Vec<bool>) -> Self {
        let mut outgoing = vec![0..0; is_unlikely.len()];
        let mut incoming = vec![Vec::new(); is_unlikely.len()];
        for (index, edge) in edges.iter().enumerate() {
            let range = &mut outgoing[edge.from];
            *range = if Range::is_empty(range) { index } else { range.start }..index + 1;
            incoming[edge.to].push(index);
        }
        Self { edges, is_unlikely, outgoing, incoming }
    }

    pub(crate) fn len(&self) -> usize {
        self.outgoing.len()
    }

    pub(crate) fn outgoing(&self, block: usize) -> Range<usize> {
        self.outgoing[block].clone()
    }

    pub(crate) fn incoming(&self, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.incoming[block].iter().copied()
    }

    pub(crate) fn successors(&self, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.outgoing(block).map(|edge| self.edges[edge].to)
    }

    pub(crate) fn predecessors(
        &self,
        block: usize,
    ) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.incoming(block).map(|edge| self.edges[edge].from)
    }

    /// The blocks that the entry reaches, each before its successors unless a loop leads back.
    pub(crate) fn reverse_postorder(&self) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.len()]);
        let mut stack = vec![(0, self.successors(0))];
        seen[0] = true;
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(next) = successors.find(|&next| !seen[next]) {
                seen[next] = true;
                stack.push((next, self.successors(next)));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        order
    }
}
