//! The last word on indirect jumps, once the blocks are known.

use std::ops::Range;

use super::body::Body;
use super::instruction::Kind;
use super::x86::patterns;
use super::{Block, Flow};

pub(super) struct Settlement<'a> {
    pub(super) address: u64,
    /// The instructions of each block.
    pub(super) spans: &'a [Range<usize>],
    /// The blocks that tables and other data point to.
    pub(super) pointed_at: Vec<u32>,
    pub(super) table_count: usize,
    pub(super) has_unclaimed_pointers: bool,
    pub(super) is_strict: bool,
}

impl Settlement<'_> {
    /// Turns jumps into tail calls or gives them successors, and tells whether the function
    /// is simple. Jumps after one that defeats the analysis stay as they are.
    ///
    /// With relocations perf2bolt is strict: it trusts that a jump within the function can
    /// only reach what data points to.
    pub(super) fn settle(&self, body: &mut Body, blocks: &mut [Block]) -> bool {
        let is_strict = self.is_strict;
        let mut jumps = 0;
        let mut demoted = None;
        for (span, block) in self.spans.iter().zip(blocks) {
            let instructions = &mut body.instructions[span.clone()];
            let last = instructions.len() - 1;
            if !instructions[last].is_indirect_jump() {
                continue;
            }
            jumps += 1;
            if self.spans.len() == 1 {
                instructions[last].kind = Kind::Transfer(Flow::TailCall);
                return is_strict || !self.has_unclaimed_pointers;
            }
            let flow = instructions[last].flow();
            let settled = if is_strict && self.pointed_at.is_empty() {
                Flow::TailCall
            } else if flow != Some(Flow::Jump) {
                // The pattern must hold within the block, where no other path can join it.
                if patterns::origin(&body.code, self.address, instructions).is_some() {
                    continue;
                }
                if !is_strict {
                    return false;
                }
                if flow == Some(Flow::JumpTable) {
                    demoted = Some(span.end - 1);
                }
                Flow::Jump
            } else if instructions.iter().any(|instruction| instruction.kind == Kind::Epilogue) {
                Flow::TailCall
            } else if is_strict {
                Flow::Jump
            } else {
                return false;
            };
            instructions[last].kind = Kind::Transfer(settled);
            if settled == Flow::Jump {
                block.successors = self.pointed_at[..].into();
            }
        }
        if !body.escaped.is_empty() {
            return false;
        }
        if let Some(jump) = demoted.filter(|_| jumps == 1 && self.table_count == 1) {
            body.instructions[jump].kind = Kind::Transfer(Flow::JumpTable);
        }
        is_strict || !self.has_unclaimed_pointers
    }
}
