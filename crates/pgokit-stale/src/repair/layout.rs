//! The pieces of a body in the order that inlining would give them, and which run as one block.

use std::collections::BTreeMap;

use pgokit_shapes::{Block, Shape};

use super::body::{Part, Piece, Place, opcode};

/// How a piece is left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    /// For the successors of its block.
    Branch,
    /// For this piece, without a choice.
    Next(usize),
}

pub(super) struct Layout<'a> {
    /// The shape of each part.
    pub(super) shapes: Vec<&'a Shape>,
    callees: BTreeMap<Place, usize>,
    pub(super) pieces: Vec<Piece>,
    pub(super) exits: Vec<Exit>,
    /// For each block of each part, its first and its last piece.
    pub(super) spans: Vec<Vec<(usize, usize)>>,
}

impl<'a> Layout<'a> {
    /// Unless `unwinds`, an invoke is taken for a call, and so its landing pad for dead.
    pub(super) fn new(shapes: Vec<&'a Shape>, parts: &[Part], unwinds: bool) -> Self {
        let callees = parts.iter().zip(0..).filter_map(|(part, index)| Some((part.call?, index)));
        let (pieces, exits, spans) = (Vec::new(), Vec::new(), vec![Vec::new(); parts.len()]);
        let mut layout = Self { shapes, callees: callees.collect(), pieces, exits, spans };
        layout.add(0);
        for (shape, spans) in layout.shapes.iter().zip(&layout.spans).filter(|_| !unwinds) {
            for (block, &(_, last)) in shape.blocks.iter().zip(spans) {
                if let ("invoke", [normal, _]) = (opcode(block, 0), &block.successors[..]) {
                    layout.exits[last] = Exit::Next(spans[normal.block as usize].0);
                }
            }
        }
        layout
    }

    fn add(&mut self, part: usize) {
        let shape = self.shapes[part];
        for (block, content) in shape.blocks.iter().enumerate() {
            let at = |instruction| Place { part, block, instruction };
            let calls = self.callees.range(at(0)..at(usize::MAX));
            let calls = Vec::from_iter(calls.map(|(call, &callee)| (call.instruction, callee)));
            let (first, mut start) = (self.pieces.len(), 0);
            for (call, callee) in calls {
                self.pieces.push(Piece { part, block, range: start..call });
                self.exits.push(Exit::Next(self.pieces.len()));
                self.add(callee);
                for (block, &(_, last)) in
                    self.shapes[callee].blocks.iter().zip(&self.spans[callee])
                {
                    if opcode(block, 0) == "ret" && block.successors.is_empty() {
                        self.exits[last] = Exit::Next(self.pieces.len());
                        let range = &mut self.pieces[last].range;
                        range.end = range.end.saturating_sub(1).max(range.start);
                    }
                }
                start = call + 1;
            }
            self.spans[part].push((first, self.pieces.len()));
            self.pieces.push(Piece { part, block, range: start..content.opcodes.len() });
            self.exits.push(Exit::Branch);
        }
    }

    pub(super) fn block(&self, piece: usize) -> &'a Block {
        let Piece { part, block, .. } = self.pieces[piece];
        &self.shapes[part].blocks[block]
    }

    /// The pieces that can follow one, each with its case.
    pub(super) fn successors(&self, piece: usize) -> Vec<(usize, Option<i64>)> {
        let Exit::Next(next) = self.exits[piece] else {
            let spans = &self.spans[self.pieces[piece].part];
            let successors = self.block(piece).successors.iter();
            return successors.map(|it| (spans[it.block as usize].0, it.case)).collect();
        };
        vec![(next, None)]
    }

    /// The pieces that can run, in chains that have one way in. The entry's is first.
    pub(super) fn chains(&self) -> Vec<Vec<usize>> {
        // A branch counts twice, so that what it leads to starts a chain. So does the entry.
        let (mut ways, mut pending) = (vec![0usize; self.pieces.len()], vec![0]);
        ways[0] = 2;
        while let Some(piece) = pending.pop() {
            for (next, _) in self.successors(piece) {
                pending.extend((ways[next] == 0).then_some(next));
                ways[next] += if self.exits[piece] == Exit::Branch { 2 } else { 1 };
            }
        }
        let next = |&piece: &usize| match self.exits[piece] {
            Exit::Next(next) if ways[next] == 1 => Some(next),
            _ => None,
        };
        let heads = (0..ways.len()).filter(|&piece| ways[piece] > 1);
        heads.map(|head| std::iter::successors(Some(head), next).collect()).collect()
    }
}
