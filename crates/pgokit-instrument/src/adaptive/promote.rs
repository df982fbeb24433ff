//! Sums the updates of a bounded loop in registers, and adds them to the counters afterwards.
//!
//! Such a loop is sampled as a whole, so its counted copy may run for long, on many threads. A
//! kill loses what the registers hold, so a very long run goes through a second counted copy,
//! which stops now and then to add them. That one cannot be vectorised.

use std::collections::HashMap;

use super::copies::{Version, duplicate_block};
use super::graph::Loop;
use super::weave::{ODDS, Pieces};
use crate::llvm::{Block, Builder, Kind, Opcode, Predicate, Value};

/// The most rounds whose counts are held in registers: about a millisecond of work.
const HELD_ROUNDS: u64 = 1 << 20;
/// How often a run with more rounds than that adds its counts.
const FLUSHED_ROUNDS: u32 = 1 << 12;

/// Each counter of a loop, with the slot that holds its sum.
pub(super) type Sums<'c> = Vec<(Value<'c>, Value<'c>)>;

impl<'c> Pieces<'_, 'c> {
    /// Makes the loop's updates add to slots. [`Self::flush`] must follow.
    pub(super) fn promote(&self, natural: &Loop) -> Sums<'c> {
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
        sums
    }

    /// Clears the sums on the way into the loop, and adds them to the counters on the way out.
    ///
    /// The copies must have been joined, and the updates that remain weighed.
    pub(super) fn flush(&self, natural: &Loop, sums: &Sums<'c>) {
        let counted = |node| self.copies.get(node, Version::Counted).main;
        let header = counted(natural.header);
        let inside: Vec<_> = natural.body.iter().map(|&node| counted(node)).collect();
        let entries: Vec<_> =
            header.branches().into_iter().filter(|block| !inside.contains(block)).collect();
        let twins: HashMap<_, _> =
            inside.iter().map(|&b| (b, duplicate_block(b, &mut HashMap::new()))).collect();

        let append = || {
            let block = header.function().append_block();
            (block, Builder::at_end(block).located_at(Some(header.terminator())))
        };
        let (start, builder) = append();
        let wide = builder.int(64);
        let held = self.demoted.slot(wide);
        let clear = |builder: &Builder<'c>| {
            let slots = sums.iter().map(|&(_, slot)| slot).chain([held]);
            slots.for_each(|slot| builder.store(wide.zero(), slot));
        };
        let flush_before = |to: Block<'c>| {
            let (block, builder) = append();
            for &(counter, slot) in sums {
                let amount = self.weighted(&builder, builder.load(wide, slot));
                builder.call(self.markers.count, &[counter, amount]);
            }
            clear(&builder);
            builder.jump(to);
            block
        };

        clear(&builder);
        let rounds = builder.load(wide, self.rounds[&natural.header]);
        let long = builder.compare(Predicate::UnsignedAbove, rounds, wide.constant(HELD_ROUNDS));
        builder.branch(long, [(twins[&header], 1), (header, ODDS)]);
        for entry in entries {
            entry.map_successors(|to| if to == header { start } else { to });
        }

        let (latch, builder) = append();
        let rounds = builder.binary(Opcode::Add, builder.load(wide, held), wide.constant(1));
        builder.store(rounds, held);
        let full = builder.compare(Predicate::Equal, rounds, wide.constant(FLUSHED_ROUNDS.into()));
        builder.branch(full, [(flush_before(twins[&header]), 1), (twins[&header], FLUSHED_ROUNDS)]);

        for block in &inside {
            block.map_successors(|to| if inside.contains(&to) { to } else { flush_before(to) });
            twins[block].map_successors(|to| match twins.get(&to) {
                Some(_) if to == header => latch,
                Some(&twin) => twin,
                None => flush_before(to),
            });
        }
    }
}
