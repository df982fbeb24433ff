//! Tells the code generator which copy of a loop is the hot one.
//!
//! A loop that can be entered in either copy is irreducible. LLVM then ignores branch weights, and
//! takes each entry to be as frequent as the others, so it would spill registers in the uncounted
//! copy to spare the counted one. Only `!irr_loop` metadata corrects that.

use std::collections::HashSet;

use super::markers::Markers;
use super::weave::ODDS;
use crate::llvm::{Block, Value};

pub(super) fn annotate<'c>(function: Value<'c>, markers: &Markers<'c>) {
    let starts_sample =
        |block: Block<'c>| block.instructions().iter().any(|i| i.callee() == Some(markers.weight));
    let blocks = function.blocks();
    let (mut uncounted, mut pending, mut sampled) = (HashSet::new(), blocks[..1].to_vec(), false);
    while let Some(block) = pending.pop() {
        if uncounted.contains(&block) {
            continue;
        }
        if starts_sample(block) {
            sampled = true;
        } else {
            uncounted.insert(block);
            pending.extend(block.successors());
        }
    }
    for block in blocks.into_iter().filter(|_| sampled) {
        block.set_header_weight(if uncounted.contains(&block) { ODDS.into() } else { 1 });
    }
}
