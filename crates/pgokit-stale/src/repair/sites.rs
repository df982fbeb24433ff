//! Deciding which select or value site of an old function is which of the new one.

use foldhash::HashMap;
use pgokit_shapes::{Shape, Site};

use super::bag::digest;
use super::blocks::Matching;
use super::body::{Body, Place};
use super::{OLD, Side};

/// A site of a body.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) part: usize,
    /// Its index among the part's counters, or among its value sites of one kind.
    pub(super) index: usize,
    pub(super) node: usize,
    /// What it is, from the most exact description to the loosest.
    keys: [u64; 3],
}

/// The sites that `of` gives for each part, with their indexes, unless they cannot run.
pub(super) fn spots(
    side: &Side,
    body: &Body,
    of: impl Fn(&Shape) -> Vec<(usize, Site)>,
) -> Vec<Spot> {
    let (mut spots, mut places) = (Vec::new(), None);
    for (part, shape) in
        body.parts.iter().map(|it| side.program.records[it.record].shape).enumerate()
    {
        for (index, site) in of(shape) {
            let (block, instruction) = (site.block as usize, site.instruction as usize);
            let places = places.get_or_insert_with(|| body.places());
            let piece = places.range(..=Place { part, block, instruction }).next_back();
            let Some((_, &node)) = piece.filter(|(it, _)| (it.part, it.block) == (part, block))
            else {
                continue;
            };
            let block = &shape.blocks[block];
            let details =
                |before: usize| block.details.get(instruction.saturating_sub(before)..=instruction);
            let opcodes = block.opcodes.get(instruction.saturating_sub(1)..=instruction);
            spots.push(Spot {
                part,
                index,
                node,
                keys: [digest(details(3)), digest(details(0)), digest(opcodes)],
            });
        }
    }
    spots
}

/// The old site of each new one. Sites that are alike pair up in order, if there are as many.
pub(super) fn pair(spots: [&[Spot]; 2], matching: &Matching) -> Vec<Option<usize>> {
    let mut partners = spots.map(|all| vec![None; all.len()]);
    // Within matched blocks first. Then anywhere, since an edit can split a block.
    for (key, is_local) in [(0, true), (1, true), (2, true), (0, false), (1, false)] {
        let mut groups = HashMap::<_, [Vec<usize>; 2]>::default();
        for (side, all) in spots.iter().enumerate() {
            for (index, spot) in
                all.iter().enumerate().filter(|&(index, _)| partners[side][index].is_none())
            {
                let node =
                    if side == OLD { matching.partners[OLD][spot.node] } else { Some(spot.node) };
                groups.entry((spot.keys[key], node.filter(|_| is_local))).or_default()[side]
                    .push(index);
            }
        }
        for [old, new] in groups.into_values().filter(|[old, new]| old.len() == new.len()) {
            for (old, new) in old.into_iter().zip(new) {
                (partners[0][old], partners[1][new]) = (Some(new), Some(old));
            }
        }
    }
    let [_, new] = partners;
    new
}
