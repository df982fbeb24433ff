//! Tells whether a function's blocks have changed places.
//!
//! A control-flow hash covers the graph and not what is in it. So after two `if`s are swapped, a
//! compiler gives each the counts of the other, and reports a match.

use foldhash::HashMap;
use pgokit_base::symbol::split_file;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{Block, Shape};

/// What is the same of a function with counters and without.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// A hash of its symbol.
    pub symbol: u64,
    /// A hash of each block that does more than jump, in order.
    pub blocks: Vec<u64>,
}

/// With fewer blocks than this, one small edit can change them all.
const REPLACEABLE: usize = 3;

impl Outline {
    /// That of a shape.
    pub fn of(shape: &Shape) -> Self {
        let is_jump = |block: &Block| block.opcodes.len() == 1 && block.successors.len() == 1;
        let blocks = shape.blocks.iter().filter(|block| !is_jump(block)).map(digest).collect();
        Self { symbol: xxh3_64(split_file(&shape.name).1), blocks }
    }

    /// Whether the counts of `self` would be in the wrong places in `today`, because the blocks
    /// that both have are in another order, or because it has been rewritten.
    pub fn is_rearranged_in(&self, today: &Self) -> bool {
        let (before, after) = (self.places(), today.places());
        let sole = self.blocks.iter().filter(|block| before[block].is_some());
        // The last block mostly just returns.
        let mut bodies = self.blocks.iter().rev().skip(1);
        !sole.filter_map(|block| *after.get(block)?).is_sorted()
            || self.blocks.len() >= REPLACEABLE && !bodies.any(|block| after.contains_key(block))
    }

    /// The place of each block, unless it has a twin.
    fn places(&self) -> HashMap<u64, Option<usize>> {
        let mut places = HashMap::default();
        for (place, &block) in self.blocks.iter().enumerate() {
            places.entry(block).and_modify(|twin| *twin = None).or_insert(Some(place));
        }
        places
    }
}

fn digest(block: &Block) -> u64 {
    let mut hasher = Xxh3::new();
    block.details.iter().for_each(|detail| hasher.update(&detail.to_le_bytes()));
    let callees = block.calls.iter().filter_map(|call| call.callee.as_ref());
    callees.chain(&block.references).for_each(|name| hasher.update(split_file(name).1));
    hasher.digest()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_order_or_a_rewrite_is_a_rearrangement() {
        let outline =
            |text: &str| Outline { symbol: 0, blocks: text.bytes().map(u64::from).collect() };
        for (before, after, expected) in [
            ("abcr", "abcr", false),
            ("abcr", "axcyr", false),
            ("abar", "xbar", false),
            ("ar", "xr", false),
            ("abcr", "acbr", true),
            ("abcr", "xyzr", true),
        ] {
            assert_eq!(outline(before).is_rearranged_in(&outline(after)), expected, "{after}");
        }
    }
}
