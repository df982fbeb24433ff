//! Makes counted code add its weight and pass it on, and takes the counting out of the rest.

use super::copies::Version;
use super::heirs::Heirs;
use super::markers::Markers;
use super::weave::Pieces;
use crate::llvm::{Block, Builder, Value};

/// How a block counts.
#[derive(Clone, Copy)]
pub(super) enum Counting<'c> {
    Never,
    /// Every pass, once.
    Exactly,
    /// With the weight that this slot holds.
    Weighted(Value<'c>),
}

pub(super) fn apply<'c>(
    block: Block<'c>,
    counting: Counting<'c>,
    markers: &Markers<'c>,
    heirs: &Heirs<'c>,
) {
    for instruction in block.instructions() {
        let weight = || {
            let builder = Builder::before(instruction);
            match counting {
                Counting::Never => None,
                Counting::Exactly => Some(builder.int(64).constant(1)),
                Counting::Weighted(slot) => Some(builder.load(builder.int(64), slot)),
            }
        };
        if let Some(heir) = heirs.called_by(instruction) {
            heir.redirect(instruction, weight());
        } else if markers.is_update(instruction) {
            match weight() {
                Some(weight) => markers.weigh(instruction, weight),
                None => instruction.erase(),
            }
        }
    }
}

impl<'c> Pieces<'_, 'c> {
    pub(super) fn weigh_updates(&self, heirs: &Heirs<'c>) {
        for (copies, &exact) in self.copies.of_node.iter().zip(&self.plan.exact) {
            for (version, parts) in copies {
                let counting = match version {
                    _ if exact => Counting::Exactly,
                    Version::Counted => Counting::Weighted(self.weight),
                    Version::Uncounted(_) => Counting::Never,
                };
                apply(parts.main, counting, self.markers, heirs);
            }
        }
    }
}
