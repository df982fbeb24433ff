//! A function's graph for matching, with the graphs of some callees in place of the calls.
//!
//! LLVM inlines small functions before it places counters, so an edit can move a callee's blocks
//! into its caller or out of it. The side that still has the call is therefore expanded:
//!
//! ```text
//! [head, call, tail]   becomes   [head, callee's entry] ─► … ─► [callee's return, tail]
//! ```
//!
//! Inlining also turns calls into invokes, each of which ends a block. So unless the function was
//! seen to unwind, those blocks are joined again.

use std::collections::BTreeMap;
use std::ops::Range;

use pgokit_shapes::{Block, Shape};

use super::Side;
use super::bag::{Bag, digest};
use super::layout::{Exit, Layout};
use super::program::features;
use crate::flow::{Edge, Flow, Graph};

/// An instruction of one of a body's parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) part: usize,
    pub(super) block: usize,
    pub(super) instruction: usize,
}

/// The function itself, which is first, or one copy of a callee. A callee follows its caller.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) record: usize,
    pub(super) call: Option<Place>,
}

/// A run of instructions of one block.
#[derive(Clone)]
pub(super) struct Piece {
    pub(super) part: usize,
    pub(super) block: usize,
    pub(super) range: Range<usize>,
}

/// A block of a body.
pub(super) struct Node {
    pub(super) pieces: Vec<Piece>,
    pub(super) bag: Bag,
    /// Equal for blocks with the same instructions and callees.
    pub(super) content: u64,
    /// The same, whatever their constants and types.
    pub(super) outline: u64,
    /// Its line in the function's own source, which for inlined code is that of the call.
    pub(super) line: Option<u32>,
    /// The content of its last two instructions, which are mostly a comparison and a branch on it.
    pub(super) ending: u64,
    /// Whether it branches on a value that it has just computed, and not on one from elsewhere.
    pub(super) computes_condition: bool,
}

pub(super) struct Body {
    pub(super) parts: Vec<Part>,
    pub(super) graph: Graph,
    pub(super) nodes: Vec<Node>,
    /// The value for which a switch takes each edge.
    pub(super) cases: Vec<Option<i64>>,
    /// For each block of each part.
    spans: Vec<Vec<Span>>,
}

/// The nodes in which a block starts and ends, unless it cannot run.
#[derive(Clone, Copy)]
struct Span {
    start: Option<usize>,
    end: Option<usize>,
    /// Whether the edges of its last node are its own.
    branches: bool,
}

pub(super) fn opcode(block: &Block, from_end: usize) -> &'static str {
    block.opcodes.iter().nth_back(from_end).map_or("", |opcode| opcode.name())
}

pub(super) fn is_landing_pad(block: &Block) -> bool {
    block.opcodes.first().is_some_and(|first| first.name().ends_with("pad"))
}

fn is_unlikely(block: &Block) -> bool {
    is_landing_pad(block) || matches!(opcode(block, 0), "unreachable" | "resume")
}

fn own_line(shape: &Shape, block: usize) -> Option<u32> {
    let location = |id: u32| &shape.locations[id as usize];
    let first = location(*shape.blocks[block].locations.first()?);
    std::iter::successors(Some(first), |it| it.inlined_at.map(location)).last().map(|it| it.line)
}

/// The graph of a shape, with no callee in it.
pub(crate) fn graph(shape: &Shape) -> Graph {
    let edges = shape.blocks.iter().zip(0..).flat_map(|(block, from)| {
        block.successors.iter().map(move |successor| Edge { from, to: successor.block as usize })
    });
    Graph::new(edges.collect(), shape.blocks.iter().map(is_unlikely).collect())
}

impl Body {
    pub(super) fn new(side: &Side, parts: Vec<Part>, unwinds: bool) -> Self {
        let shapes = parts.iter().map(|part| side.program.records[part.record].shape).collect();
        let layout = Layout::new(shapes, &parts, unwinds);
        let chains = layout.chains();
        let mut node_of = vec![None; layout.pieces.len()];
        for (node, chain) in chains.iter().enumerate() {
            chain.iter().for_each(|&piece| node_of[piece] = Some(node));
        }
        let (mut edges, mut cases) = (Vec::new(), Vec::new());
        for (from, chain) in chains.iter().enumerate() {
            for (next, case) in layout.successors(chain[chain.len() - 1]) {
                edges.push(Edge { from, to: node_of[next].unwrap_or(0) });
                cases.push(case);
            }
        }
        let unlikely =
            chains.iter().map(|chain| chain.iter().any(|&it| is_unlikely(layout.block(it))));
        let pieces = |chain: &[usize]| chain.iter().map(|&it| layout.pieces[it].clone()).collect();
        let span = |&(first, last): &(usize, usize)| Span {
            start: node_of[first],
            end: node_of[last],
            branches: layout.exits[last] == Exit::Branch,
        };
        Self {
            graph: Graph::new(edges, unlikely.collect()),
            nodes: chains.iter().map(|it| Node::new(side, pieces(it), &layout.shapes)).collect(),
            spans: layout.spans.iter().map(|blocks| blocks.iter().map(span).collect()).collect(),
            parts,
            cases,
        }
    }

    /// How often a block of a part runs.
    pub(super) fn block_count(&self, flow: &Flow, part: usize, block: usize) -> u64 {
        self.spans[part][block].start.map_or(0, |node| flow.blocks[node])
    }

    /// The edge to a successor of a block of a part, if the body has that edge.
    pub(super) fn edge(&self, part: usize, block: usize, successor: usize) -> Option<usize> {
        let Span { end, branches, .. } = self.spans[part][block];
        self.graph.outgoing(end.filter(|_| branches)?).nth(successor)
    }

    /// How often a block of a part goes on to a successor.
    pub(super) fn edge_count(
        &self,
        flow: &Flow,
        part: usize,
        block: usize,
        successor: usize,
    ) -> u64 {
        match (self.edge(part, block, successor), self.spans[part][block].end) {
            (Some(edge), _) => flow.edges[edge],
            (None, Some(node)) if successor == 0 => flow.blocks[node],
            _ => 0,
        }
    }

    /// The node of each piece, by the place of its first instruction.
    pub(super) fn places(&self) -> BTreeMap<Place, usize> {
        let pieces = self
            .nodes
            .iter()
            .zip(0..)
            .flat_map(|(node, index)| node.pieces.iter().map(move |it| (it, index)));
        pieces
            .map(|(it, node)| {
                (Place { part: it.part, block: it.block, instruction: it.range.start }, node)
            })
            .collect()
    }
}

impl Node {
    fn new(side: &Side, pieces: Vec<Piece>, shapes: &[&Shape]) -> Self {
        let (mut all, mut names) = (Vec::new(), Vec::new());
        let (mut ending, mut computes_condition) = (0, false);
        for piece in &pieces {
            let block = &shapes[piece.part].blocks[piece.block];
            all.extend(features(block, piece.range.clone()));
            let calls = block
                .calls
                .iter()
                .filter(|call| piece.range.contains(&(call.instruction as usize)));
            let references = block.references.iter().filter(|_| piece.range.start == 0);
            for name in calls.filter_map(|call| call.callee.as_ref()).chain(references) {
                // A name says more than an opcode does, so it counts three times.
                let (stem, instance) = side.keys(name);
                names.extend([stem, stem, instance]);
            }
            let is_invoke = opcode(block, 0) == "invoke";
            ending =
                digest((&all[all.len().saturating_sub(4)..], names.last().filter(|_| is_invoke)));
            computes_condition = opcode(block, 0) == "br"
                && opcode(block, 1).contains("cmp")
                && !matches!(opcode(block, 2), "load" | "call" | "extractvalue");
        }
        let stems = Vec::from_iter(names.iter().step_by(3));
        let content = digest((&all, &stems));
        let outline = digest((Vec::from_iter(all.iter().step_by(2)), stems));
        let line =
            pieces.iter().find(|it| it.part == 0).and_then(|it| own_line(shapes[0], it.block));
        let bag = all.into_iter().chain(names).collect();
        Self { pieces, bag, content, outline, line, ending, computes_condition }
    }
}
