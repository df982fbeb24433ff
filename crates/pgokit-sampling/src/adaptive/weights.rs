//! Makes each update in the counted copy add the weight of its segment.

use std::collections::HashMap;

use super::copies::Version;
use super::graph::{Loop, Node};
use super::weave::Pieces;
use crate::llvm::{Builder, Kind, Opcode, Value};

impl<'c> Pieces<'_, 'c> {
    fn updates(&self, node: Node) -> Vec<Value<'c>> {
        let counted =
            self.copies.of_node[node].iter().filter(|(copy, _)| *copy == Version::Counted);
        let instructions = counted.flat_map(|(_, parts)| parts.main.instructions());
        instructions.filter(|&instruction| self.markers.is_update(instruction)).collect()
    }

    fn weighted(&self, builder: &Builder<'c>, amount: Value<'c>) -> Value<'c> {
        let weight = builder.load(amount.ty(), self.weight);
        if amount.integer() == Some(1) {
            weight
        } else {
            builder.binary(Opcode::Mul, amount, weight)
        }
    }

    pub(super) fn weigh_updates(&self) {
        for update in (0..self.copies.of_node.len()).flat_map(|node| self.updates(node)) {
            let (builder, mut arguments) = (Builder::before(update), update.operands());
            let (Some(marker), Some(amount)) = (arguments.pop(), arguments.pop()) else { continue };
            arguments.push(self.weighted(&builder, amount));
            builder.call(marker, &arguments);
            update.erase();
        }
    }

    /// Sums a bounded loop's updates in registers, and adds them to the counters on the way out.
    /// Such a loop is sampled as a whole, so its counted copy may run for long, on many threads.
    ///
    /// The copies must have been joined.
    pub(super) fn promote(&self, natural: &Loop) {
        let (mut sums, mut slots) = (Vec::new(), HashMap::new());
        for update in natural.body.iter().flat_map(|&node| self.updates(node)) {
            let [counter, step, _] = update.operands()[..] else { continue };
            if counter.kind() == Kind::Instruction {
                continue;
            }
            let slot = *slots.entry(counter).or_insert_with(|| {
                let slot = self.demoted.slot(step.ty());
                sums.push((counter, slot));
                slot
            });
            let builder = Builder::before(update);
            builder.store(builder.binary(Opcode::Add, builder.load(step.ty(), slot), step), slot);
            update.erase();
        }

        let inside: Vec<_> =
            natural.body.iter().map(|&node| self.copies.get(node, Version::Counted).main).collect();
        let header = self.copies.get(natural.header, Version::Counted).main;
        let wide = Builder::at_end(header).int(64);
        for branch in header.branches().into_iter().filter(|b| !inside.contains(b)) {
            let builder = Builder::before(branch.terminator());
            sums.iter().for_each(|&(_, slot)| builder.store(wide.zero(), slot));
        }
        for block in &inside {
            block.map_successors(|to| {
                if inside.contains(&to) {
                    return to;
                }
                let exit = block.function().append_block();
                let builder = Builder::at_end(exit).located_at(Some(block.terminator()));
                for &(counter, slot) in &sums {
                    let amount = self.weighted(&builder, builder.load(wide, slot));
                    builder.call(self.markers.count, &[counter, amount]);
                }
                builder.jump(to);
                exit
            });
        }
    }
}
