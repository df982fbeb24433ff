//! Keeps a very long run of a bounded loop from writing to the counters in every round.
//!
//! Such a loop is sampled as a whole, so its counted copy may run for long, on many threads. A very
//! long run takes a second counted copy, whose updates go through `pgokit.hold`. That keeps back a
//! small share of what the run has counted, which is all that a kill can lose.
//!
//! A loop whose work has become a `memset` or the like has only its updates left. It keeps back all
//! of them, so that LLVM can replace it with one addition for each counter.

use std::collections::HashMap;

use super::body::Body;
use super::copies::{Version, duplicate_block};
use super::graph::Loop;
use super::markers::Markers;
use super::weave::{ODDS, Pieces};
use crate::llvm::{Block, Builder, Kind, Opcode, Predicate, Value};

/// The most rounds in a run that adds each count to its counter at once.
const DIRECT_ROUNDS: u64 = 1 << 15;

/// A counter of a loop, and the slots for one run of it.
#[derive(Clone, Copy)]
struct Sum<'c> {
    counter: Value<'c>,
    /// What has not been added to the counter yet.
    held: Value<'c>,
    total: Value<'c>,
}

/// Whether a loop does nothing but step its variables and count its rounds.
pub(super) fn is_empty<'c>(body: &Body<'c>, natural: &Loop, markers: &Markers<'c>) -> bool {
    use Opcode::{Add, Br, GetElementPtr, ICmp, Phi};
    let counts_rounds =
        |it: Value<'c>| it.callee() == Some(markers.count) && it.arguments()[1].integer().is_some();
    let steps = |it: Value| matches!(it.opcode(), Phi | Add | GetElementPtr | ICmp | Br);
    natural.body.len() == 1
        && body.blocks[natural.header]
            .instructions()
            .into_iter()
            .all(|it| steps(it) || counts_rounds(it))
}

impl<'c> Pieces<'_, 'c> {
    /// The copies must have been joined, and the updates not yet weighed.
    pub(super) fn promote(&self, natural: &Loop, is_empty: bool) {
        let counted = |node| self.copies.get(node, Version::Counted).main;
        let header = counted(natural.header);
        let inside: Vec<_> = natural.body.iter().map(|&node| counted(node)).collect();
        let entries: Vec<_> =
            header.branches().into_iter().filter(|block| !inside.contains(block)).collect();
        let twins: Vec<_> =
            inside.iter().map(|&block| duplicate_block(block, &mut HashMap::new())).collect();
        let twin_of: HashMap<_, _> = inside.into_iter().zip(twins.iter().copied()).collect();
        let sums = self.hold_updates(&twins, is_empty);

        let append = || {
            let block = header.function().append_block();
            (block, Builder::at_end(block).located_at(Some(header.terminator())))
        };
        let (start, builder) = append();
        let wide = builder.int(64);
        for slot in sums.iter().flat_map(|sum| [sum.held, sum.total]) {
            builder.store(wide.zero(), slot);
        }
        if is_empty {
            builder.jump(twin_of[&header]);
        } else {
            let rounds = builder.load(wide, self.rounds[&natural.header]);
            let long =
                builder.compare(Predicate::UnsignedAbove, rounds, wide.constant(DIRECT_ROUNDS));
            builder.branch(long, [(twin_of[&header], 1), (header, ODDS)]);
        }
        for entry in entries {
            entry.map_successors(|to| if to == header { start } else { to });
        }

        let flush_before = |to| {
            let (exit, builder) = append();
            for sum in &sums {
                let [held, weight] = [sum.held, self.weight].map(|slot| builder.load(wide, slot));
                let amount = builder.binary(Opcode::Mul, held, weight);
                builder.call(self.markers.count, &[sum.counter, amount]);
            }
            builder.jump(to);
            exit
        };
        for twin in twins {
            twin.map_successors(|to| twin_of.get(&to).copied().unwrap_or_else(|| flush_before(to)));
        }
    }

    fn hold_updates(&self, blocks: &[Block<'c>], holds_all: bool) -> Vec<Sum<'c>> {
        let (mut sums, mut known) = (Vec::new(), HashMap::new());
        let instructions = blocks.iter().flat_map(|block| block.instructions());
        for update in instructions.filter(|&instruction| self.markers.is_update(instruction)) {
            let [counter, step] = update.arguments()[..] else { continue };
            let builder = Builder::before(update);
            let weight = builder.load(step.ty(), self.weight);
            if counter.kind() == Kind::Instruction {
                self.markers.weigh(update, weight);
                continue;
            }
            let sum = *known.entry(counter).or_insert_with(|| {
                let [held, total] = [(); 2].map(|()| self.demoted.slot(step.ty()));
                sums.push(Sum { counter, held, total });
                Sum { counter, held, total }
            });
            let [held, total] = [sum.held, sum.total]
                .map(|slot| builder.binary(Opcode::Add, builder.load(step.ty(), slot), step));
            let kept = match holds_all {
                true => held,
                false => builder.call(self.markers.hold, &[counter, held, total, weight]),
            };
            builder.store(kept, sum.held);
            builder.store(total, sum.total);
            update.erase();
        }
        sums
    }
}
