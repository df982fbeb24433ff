//! Tells the code generator which copy of a loop is the hot one.
//!
//! A loop that can be entered in either copy is irreducible. LLVM then ignores branch weights, and
//! takes each entry to be as frequent as the others, so it would spill registers in the uncounted
//! copy to spare the counted one. Only `!irr_loop` metadata corrects that.

use std::collections::HashSet;

use super::markers::Markers;
use super::plan::TICKS;
use super::weave::ODDS;
use crate::llvm::{Block, Value};

pub(super) fn annotate<'c>(function: Value<'c>, markers: &Markers<'c>) {
    let calls = |block: Block<'c>, marker| {
        block.instructions().iter().any(|instruction| instruction.callee() == Some(marker))
    };
    let blocks = function.blocks();
    let (mut uncounted, mut pending, mut sampled) = (HashSet::new(), blocks[..1].to_vec(), false);
    while let Some(block) = pending.pop() {
        if uncounted.contains(&block) {
            continue;
        }
        if calls(block, markers.counting) {
            sampled = true;
        } else {
            uncounted.insert(block);
            pending.extend(block.successors());
        }
    }
    for block in blocks.into_iter().filter(|_| sampled) {
        let weight = match uncounted.contains(&block) {
            true if calls(block, markers.check) => ODDS / TICKS,
            true => ODDS,
            false => 1,
        };
        block.set_header_weight(weight.into());
    }
}
