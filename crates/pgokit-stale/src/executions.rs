//! How often each block and each edge of a function ran.

use pgokit_shapes::Shape;

use crate::flow::{Flow, Graph};
use crate::repair;

/// The counts that follow from a record's counters.
pub struct Executions {
    graph: Graph,
    flow: Flow,
    is_determined: bool,
}

impl Executions {
    /// `counters` are those of the record that has this shape.
    pub fn of(shape: &Shape, counters: &[u64]) -> Self {
        let graph = repair::graph(shape);
        let deduced = repair::measured(shape, &graph, counters).deduced(&graph);
        let flow = deduced.completed(&graph);
        let is_guess = |(edge, count): (usize, &Option<u64>)| {
            let (from, to) = (graph.edges[edge].from, graph.edges[edge].to);
            let opcode = shape.blocks[from].opcodes.last().map_or("", |it| it.name());
            let has_no_counter = match opcode {
                "invoke" => edge != graph.outgoing(from).start,
                other => other == "indirectbr",
            };
            count.is_none() && has_no_counter && flow.blocks[from].min(flow.blocks[to]) > 0
        };
        let is_determined = !deduced.edges.iter().enumerate().any(is_guess);
        Self { graph, flow, is_determined }
    }

    /// How often each block was entered.
    pub fn blocks(&self) -> &[u64] {
        &self.flow.blocks
    }

    /// How often each of a block's successors was taken.
    pub fn successors(&self, block: usize) -> &[u64] {
        &self.flow.edges[self.graph.outgoing(block)]
    }

    /// The source and the count of each edge into a block.
    pub fn predecessors(&self, block: usize) -> impl Iterator<Item = (usize, u64)> {
        self.graph.incoming(block).map(|edge| (self.graph.edges[edge].from, self.flow.edges[edge]))
    }

    /// The blocks that the entry reaches, each before its successors unless a loop leads back.
    pub fn order(&self) -> Vec<usize> {
        self.graph.reverse_postorder()
    }

    /// Whether the counters allow no other counts. They do when an edge that ran can have no
    /// counter, as when several calls share a landing pad.
    pub fn is_determined(&self) -> bool {
        self.is_determined
    }

    /// Whether as much leaves each block as enters it.
    pub fn is_conserved(&self) -> bool {
        self.flow.blocks.iter().enumerate().all(|(block, &count)| {
            let entering: u128 = self.predecessors(block).map(|it| u128::from(it.1)).sum();
            let leaving: u128 = self.successors(block).iter().copied().map(u128::from).sum();
            (block == 0 || entering == count.into())
                && (self.successors(block).is_empty() || leaving == count.into())
        })
    }
}
