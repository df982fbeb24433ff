//! Brings the counts of a function's blocks into line with its jumps.
//!
//! Samples measure time, so a block after a cache miss or a mispredicted jump looks several times
//! hotter than it is, and a short one often has no sample. But as much flows into a block as out of
//! it. This approaches the flow that is nearest to the samples in relative entropy, by iterative
//! proportional fitting. Corrections are factors, so they leave a cold path cold. A compiler's own
//! repair adds what is missing along the cheapest path, which is often one that never ran.

use foldhash::HashMap;
use pgokit_binary::code::sweep::{Instruction, Kind};

/// Each round carries a correction through the function once, forwards and backwards in turn.
const ROUNDS: usize = 60;
/// The samples that a block without any starts with, since no factor can raise zero.
const UNSEEN: f64 = 0.1;
/// Such a block counts as run if the flow through it is worth more samples than this.
const LEAST_INFERRED: f64 = 0.5;
/// The share that an edge starts with if an indirect jump may take it, but probably does not.
const UNLIKELY: f64 = 0.01;

/// Instructions that run equally often.
pub(super) struct Block<'a> {
    pub(super) code: &'a [Instruction],
    pub(super) samples: u64,
    /// Whether other functions can enter here.
    pub(super) is_entry: bool,
}

impl Block<'_> {
    pub(super) fn last(&self) -> Instruction {
        self.code[self.code.len() - 1]
    }
}

/// How often each block ran, in samples for each instruction. Zero is never.
pub(super) fn balance(blocks: &[Block]) -> Vec<f64> {
    let mut graph = Graph::of(blocks);
    for round in 0..ROUNDS {
        let nodes = 0..graph.nodes.len();
        match round % 2 {
            0 => nodes.rev().for_each(|node| graph.fit(node)),
            _ => nodes.for_each(|node| graph.fit(node)),
        }
    }
    let count = |(block, node): (&Block, &Node)| {
        let has_run = block.samples > 0 || node.count * node.weight > LEAST_INFERRED;
        if has_run { node.count } else { 0.0 }
    };
    blocks.iter().zip(&graph.nodes).map(count).collect()
}

#[derive(Default)]
struct Node {
    count: f64,
    /// How firmly it keeps its count: the errors of many instructions tend to cancel.
    weight: f64,
    incoming: Vec<usize>,
    outgoing: Vec<usize>,
}

/// The first nodes are the blocks. The others only pass flow on.
struct Graph {
    nodes: Vec<Node>,
    flows: Vec<f64>,
}

impl Graph {
    fn of(blocks: &[Block]) -> Self {
        let node = |block: &Block| {
            let weight = block.code.len() as f64;
            Node { count: (block.samples as f64).max(UNSEEN) / weight, weight, ..Node::default() }
        };
        let mut graph = Self { nodes: blocks.iter().map(node).collect(), flows: Vec::new() };
        let starts: HashMap<_, _> = blocks.iter().map(|it| it.code[0].address).zip(0..).collect();
        let mut indirect = Vec::new();
        for (from, block) in blocks.iter().enumerate() {
            let last = block.last();
            let mut go_to = |address| graph.join(from, starts.get(&address).copied());
            if matches!(last.kind, Kind::Plain | Kind::Call | Kind::ConditionalJump) {
                go_to(last.end());
            }
            match (last.kind, last.target()) {
                (Kind::Plain | Kind::Call, _) => {}
                (Kind::IndirectJump, _) => indirect.push(from),
                (_, Some(target)) => go_to(target),
                (_, None) => graph.join(from, None),
            }
            if block.is_entry {
                graph.add_edge(None, Some(from), graph.nodes[from].count);
            }
        }
        graph.join_indirect(&indirect, blocks.len());
        graph
    }

    /// Jump tables are not read. All indirect jumps lead to one node, and that leads mainly to the
    /// blocks that nothing else reaches. Without such blocks the jumps are tail calls, and without
    /// such jumps the blocks are landing pads.
    fn join_indirect(&mut self, jumps: &[usize], blocks: usize) {
        let has_orphans = self.nodes.iter().any(|node| node.incoming.is_empty());
        let hub = (has_orphans && !jumps.is_empty()).then(|| self.add_node());
        for &from in jumps {
            let count = self.nodes[from].count;
            self.add_edge(Some(from), hub, count);
            self.add_edge(Some(from), None, count * UNLIKELY);
        }
        for to in 0..blocks {
            let Node { count, ref incoming, .. } = self.nodes[to];
            if incoming.is_empty() {
                self.add_edge(hub, Some(to), count);
            } else if hub.is_some() {
                self.add_edge(hub, Some(to), count * UNLIKELY);
            }
        }
    }

    /// Adds a direct edge. `None` is outside the function.
    fn join(&mut self, from: usize, to: Option<usize>) {
        let flow = (self.nodes[from].count * self.nodes[to.unwrap_or(from)].count).sqrt();
        let mut from = from;
        // No edge may be on both sides of a node, which are scaled separately.
        if to == Some(from) {
            let middle = self.add_node();
            self.add_edge(Some(from), Some(middle), flow);
            from = middle;
        }
        self.add_edge(Some(from), to, flow);
    }

    fn add_node(&mut self) -> usize {
        self.nodes.push(Node { count: 1.0, ..Node::default() });
        self.nodes.len() - 1
    }

    fn add_edge(&mut self, from: Option<usize>, to: Option<usize>, flow: f64) {
        if let Some(from) = from {
            self.nodes[from].outgoing.push(self.flows.len());
        }
        if let Some(to) = to {
            self.nodes[to].incoming.push(self.flows.len());
        }
        self.flows.push(flow);
    }

    /// Moves a node's count, its inflow and its outflow to their weighted geometric mean.
    fn fit(&mut self, node: usize) {
        let Node { count, weight, incoming, outgoing } = &mut self.nodes[node];
        let sum = |edges: &[usize]| edges.iter().map(|&edge| self.flows[edge]).sum::<f64>();
        let (inflow, outflow) = (sum(incoming), sum(outgoing));
        // The way into a loop without an exit dwindles to nothing.
        if !(inflow * outflow).is_normal() {
            return;
        }
        *count = ((*weight * count.ln() + (inflow * outflow).ln()) / (*weight + 2.0)).exp();
        for (edges, sum) in [(incoming, inflow), (outgoing, outflow)] {
            edges.iter().for_each(|&edge| self.flows[edge] *= *count / sum);
        }
    }
}
