//! Makes each update in the counted copy add the weight of its segment.

use super::copies::Version;
use super::graph::Node;
use super::weave::Pieces;
use crate::llvm::{Builder, Opcode, Value};

impl<'c> Pieces<'_, 'c> {
    /// The instructions of a node's counted copy, if it has one.
    pub(super) fn counted(&self, node: Node) -> Vec<Value<'c>> {
        let counted =
            self.copies.of_node[node].iter().filter(|(copy, _)| *copy == Version::Counted);
        counted.flat_map(|(_, parts)| parts.main.instructions()).collect()
    }

    pub(super) fn weighted(&self, builder: &Builder<'c>, amount: Value<'c>) -> Value<'c> {
        let weight = builder.load(amount.ty(), self.weight);
        if amount.integer() == Some(1) {
            weight
        } else {
            builder.binary(Opcode::Mul, amount, weight)
        }
    }

    pub(super) fn weigh_updates(&self) {
        let counted = (0..self.copies.of_node.len()).flat_map(|node| self.counted(node));
        for update in counted.filter(|&instruction| self.markers.is_update(instruction)) {
            let (builder, mut arguments) = (Builder::before(update), update.operands());
            let (Some(marker), Some(amount)) = (arguments.pop(), arguments.pop()) else { continue };
            arguments.push(self.weighted(&builder, amount));
            builder.call(marker, &arguments);
            update.erase();
        }
    }
}
