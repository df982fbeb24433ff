//! A function's graph for matching, with the graphs of some callees in place of the calls.
//!
//! LLVM inlines small functions before it places counters, so an edit can move a callee's blocks
//! into its caller or out of it. The side that still has the call is therefore expanded:
//!
//! ```text
//! [head, call, tail]   becomes   [head, callee's entry] ─► … ─► [callee's return, tail]
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use pgokit_shapes::{Block, Shape};

use super::Side;
use super::bag::{Bag, digest};
use super::program::features;
use crate::flow::{Edge, Graph};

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
    /// The same of its last two instructions, which are mostly a comparison and a branch on it.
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
    /// For each block of each part, the nodes in which it starts and ends.
    spans: Vec<Vec<(usize, usize)>>,
}

/// The pieces in the order that inlining would give them, and the edges that inlining adds.
struct Layout<'a> {
    shapes: Vec<&'a Shape>,
    callees: BTreeMap<Place, usize>,
    pieces: Vec<Piece>,
    /// The piece that follows each without a branch.
    next: Vec<Option<usize>>,
    /// For each block of each part, its first and its last piece.
    spans: Vec<Vec<(usize, usize)>>,
}

fn opcode(block: &Block, from_end: usize) -> &'static str {
    block.opcodes.iter().nth_back(from_end).map_or("", |opcode| opcode.name())
}

fn is_unlikely(block: &Block) -> bool {
    block.opcodes.first().is_some_and(|first| first.name().ends_with("pad"))
        || matches!(opcode(block, 0), "unreachable" | "resume")
}

/// The graph of a shape, with no callee in it.
pub(super) fn graph(shape: &Shape) -> Graph {
    let edges = shape.blocks.iter().zip(0..).flat_map(|(block, from)| {
        block.successors.iter().map(move |successor| Edge { from, to: successor.block as usize })
    });
    Graph::new(edges.collect(), shape.blocks.iter().map(is_unlikely).collect())
}

impl Layout<'_> {
    fn add(&mut self, part: usize) {
        let shape = self.shapes[part];
        for (block, content) in shape.blocks.iter().enumerate() {
            let at = |instruction| Place { part, block, instruction };
            let calls = self.callees.range(at(0)..at(usize::MAX));
            let calls = Vec::from_iter(calls.map(|(call, &callee)| (call.instruction, callee)));
            let (first, mut start) = (self.pieces.len(), 0);
            for (call, callee) in calls {
                self.pieces.push(Piece { part, block, range: start..call });
                self.next.push(Some(self.pieces.len()));
                self.add(callee);
                for (block, &(_, last)) in
                    self.shapes[callee].blocks.iter().zip(&self.spans[callee])
                {
                    if opcode(block, 0) == "ret" && block.successors.is_empty() {
                        self.next[last] = Some(self.pieces.len());
                        let range = &mut self.pieces[last].range;
                        range.end = range.end.saturating_sub(1).max(range.start);
                    }
                }
                start = call + 1;
            }
            self.spans[part].push((first, self.pieces.len()));
            self.pieces.push(Piece { part, block, range: start..content.opcodes.len() });
            self.next.push(None);
        }
    }
}

impl Body {
    pub(super) fn new(side: &Side, parts: Vec<Part>) -> Self {
        let mut layout = Layout {
            shapes: parts.iter().map(|part| side.program.records[part.record].shape).collect(),
            callees: parts
                .iter()
                .zip(0..)
                .filter_map(|(part, index)| Some((part.call?, index)))
                .collect(),
            pieces: Vec::new(),
            next: Vec::new(),
            spans: vec![Vec::new(); parts.len()],
        };
        layout.add(0);
        let Layout { shapes, pieces, next, spans, .. } = layout;
        let block_of = |piece: &Piece| &shapes[piece.part].blocks[piece.block];

        // A piece joins the one before it if that is its only way in. That one is always earlier.
        let mut sources = vec![Vec::new(); pieces.len()];
        next.iter()
            .zip(0..)
            .for_each(|(next, from)| next.iter().for_each(|&to| sources[to].push(from)));
        let (mut groups, mut node_of) = (Vec::<Vec<Piece>>::new(), Vec::<usize>::new());
        let mut lasts = Vec::new();
        for (index, piece) in pieces.into_iter().enumerate() {
            let node =
                if let [source] = sources[index][..] { node_of[source] } else { groups.len() };
            if node == groups.len() {
                groups.push(Vec::new());
                lasts.push(index);
            }
            groups[node].push(piece);
            lasts[node] = index;
            node_of.push(node);
        }
        let to_nodes = |&(first, last): &(usize, usize)| (node_of[first], node_of[last]);
        let spans =
            Vec::from_iter(spans.iter().map(|blocks| Vec::from_iter(blocks.iter().map(to_nodes))));

        let (mut edges, mut cases, mut unlikely) = (Vec::new(), Vec::new(), Vec::new());
        for (from, group) in groups.iter().enumerate() {
            let last = &group[group.len() - 1];
            unlikely.push(group.iter().map(block_of).any(is_unlikely));
            if let Some(next) = next[lasts[from]] {
                edges.push(Edge { from, to: node_of[next] });
                cases.push(None);
                continue;
            }
            for successor in &block_of(last).successors {
                edges.push(Edge { from, to: spans[last.part][successor.block as usize].0 });
                cases.push(successor.case);
            }
        }
        let nodes = groups.into_iter().map(|pieces| Node::new(side, pieces, &shapes)).collect();
        Self { parts, graph: Graph::new(edges, unlikely), nodes, cases, spans }
    }

    /// The node in which a block of a part starts.
    pub(super) fn start(&self, part: usize, block: usize) -> usize {
        self.spans[part][block].0
    }

    /// The edges to the successors of a block of a part.
    pub(super) fn edges(&self, part: usize, block: usize) -> Range<usize> {
        self.graph.outgoing(self.spans[part][block].1)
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
        let content = digest((&all, Vec::from_iter(names.iter().step_by(3))));
        let bag = all.into_iter().chain(names).collect();
        Self { pieces, bag, content, ending, computes_condition }
    }
}
