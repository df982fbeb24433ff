//! Keeps a long run of a bounded loop from writing to the counters in every round.
//!
//! Such a loop is sampled as a whole, so its counted copy may run for long, on many threads. Its
//! updates go through `pgokit.hold`, which keeps back a small share of what the run has counted.
//! That share is all that a kill can lose.

use std::collections::HashMap;

use super::copies::Version;
use super::graph::Loop;
use super::weave::Pieces;
use crate::llvm::{Builder, Kind, Opcode, Value};

/// A counter of a loop, and the slots for one run of it.
#[derive(Clone, Copy)]
pub(super) struct Sum<'c> {
    counter: Value<'c>,
    /// What has not been added to the counter yet.
    held: Value<'c>,
    total: Value<'c>,
}

impl<'c> Pieces<'_, 'c> {
    /// Makes the loop's updates go through slots. [`Self::flush`] must follow.
    pub(super) fn promote(&self, natural: &Loop) -> Vec<Sum<'c>> {
        let (mut sums, mut known) = (Vec::new(), HashMap::new());
        for update in natural.body.iter().flat_map(|&node| self.counted(node)) {
            let [counter, step, marker] = update.operands()[..] else { continue };
            if marker != self.markers.count || counter.kind() == Kind::Instruction {
                continue;
            }
            let sum = *known.entry(counter).or_insert_with(|| {
                let [held, total] = [(); 2].map(|()| self.demoted.slot(step.ty()));
                sums.push(Sum { counter, held, total });
                Sum { counter, held, total }
            });
            let builder = Builder::before(update);
            let [held, total] = [sum.held, sum.total]
                .map(|slot| builder.binary(Opcode::Add, builder.load(step.ty(), slot), step));
            let weight = builder.load(step.ty(), self.weight);
            let held = builder.call(self.markers.hold, &[counter, held, total, weight]);
            builder.store(held, sum.held);
            builder.store(total, sum.total);
            update.erase();
        }
        sums
    }

    /// Clears the slots on the way into the loop, and adds what they hold on the way out.
    ///
    /// The copies must have been joined, and the updates that remain weighed.
    pub(super) fn flush(&self, natural: &Loop, sums: &[Sum<'c>]) {
        let counted = |node| self.copies.get(node, Version::Counted).main;
        let header = counted(natural.header);
        let inside: Vec<_> = natural.body.iter().map(|&node| counted(node)).collect();
        for entry in header.branches().into_iter().filter(|block| !inside.contains(block)) {
            let builder = Builder::before(entry.terminator());
            for slot in sums.iter().flat_map(|sum| [sum.held, sum.total]) {
                builder.store(builder.int(64).zero(), slot);
            }
        }
        for block in &inside {
            block.map_successors(|to| {
                if inside.contains(&to) {
                    return to;
                }
                let exit = header.function().append_block();
                let builder = Builder::at_end(exit).located_at(Some(header.terminator()));
                for sum in sums {
                    let [held, weight] =
                        [sum.held, self.weight].map(|slot| builder.load(builder.int(64), slot));
                    let amount = builder.binary(Opcode::Mul, held, weight);
                    builder.call(self.markers.count, &[sum.counter, amount]);
                }
                builder.jump(to);
                exit
            });
        }
    }
}
