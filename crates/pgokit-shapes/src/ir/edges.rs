//! Takes out the blocks that only split an edge.
//!
//! To count an edge from a block with several successors to one with several predecessors, LLVM
//! puts a new block on it. Which edges it counts changes with any edit, so such blocks would make
//! two versions of the same code look different.

use crate::{BlockId, Counter, Shape};

/// `shape` must be valid, with no counter on an edge yet.
pub(super) fn fold_split_edges(shape: &mut Shape) {
    let blocks = &shape.blocks;
    let mut entries = vec![0u32; blocks.len()];
    entries[0] = 1;
    for successor in blocks.iter().flat_map(|block| &block.successors) {
        entries[successor.block as usize] += 1;
    }
    // For each block that goes, the edge that it is on.
    let mut edges = vec![None; blocks.len()];
    for (from, source) in blocks.iter().enumerate().filter(|(_, it)| it.successors.len() > 1) {
        for (position, successor) in source.successors.iter().enumerate() {
            let (index, block) = (successor.block as usize, &blocks[successor.block as usize]);
            if let ([opcode], [target]) = (&block.opcodes[..], &block.successors[..])
                && opcode.name() == "br"
                && entries[index] == 1
                && entries[target.block as usize] > 1
                // A jump on a line of its own, such as `break`, is the program's.
                && (block.end.is_none() || block.end == source.end)
            {
                edges[index] = Some((from, position, target.block));
            }
        }
    }
    // A select or a value site is never alone with a jump, unless the IR is not LLVM's.
    shape.sites_mut().for_each(|site| edges[site.block as usize] = None);

    let number = |next: &mut BlockId, edge: &Option<_>| {
        Some(std::mem::replace(next, *next + BlockId::from(edge.is_none())))
    };
    let numbers: Vec<_> = edges.iter().scan(0, number).collect();
    for &(from, position, target) in edges.iter().flatten() {
        shape.blocks[from].successors[position].block = target;
    }
    for counter in &mut shape.counters {
        if let Counter::Block(block) = *counter {
            *counter = match edges[block as usize] {
                Some((from, position, _)) => {
                    Counter::Edge { from: numbers[from], successor: position as u32 }
                }
                None => Counter::Block(numbers[block as usize]),
            };
        }
    }
    shape.sites_mut().for_each(|site| site.block = numbers[site.block as usize]);
    let mut goes = edges.iter().map(Option::is_some);
    shape.blocks.retain(|_| goes.next() == Some(false));
    for successor in shape.blocks.iter_mut().flat_map(|block| &mut block.successors) {
        successor.block = numbers[successor.block as usize];
    }
}
