//! The sink that counts one thread's traces or addresses.

use pgokit_base::bytes::ByteOrder;

use super::table::{Key, Table};
use super::{Hits, Origin, Recording, Trace};
use crate::format::{StackEntry, is_mispredicted, is_return};
use crate::space::{Code, CodeOffset, NO_END, NOWHERE, Space};
use crate::{Mode, Samples, Sink};

/// A trace, and what is known of its branch.
struct Step {
    from: CodeOffset,
    to: CodeOffset,
    end: CodeOffset,
    returns: bool,
    mispredicted: bool,
}

impl Step {
    /// Offsets have 31 bits, which leaves room for the flags and for a bit that is always set.
    #[inline(always)]
    fn pack(self) -> Key {
        let from = self.from << 1 | u32::from(self.mispredicted);
        let to = self.to << 1 | u32::from(self.returns);
        (u64::from(from) << 32 | u64::from(to), self.end << 1 | 1)
    }

    fn unpack((wide, narrow): Key) -> Self {
        let (from, to) = ((wide >> 32) as u32, wide as u32);
        let (mispredicted, returns) = (from & 1 != 0, to & 1 != 0);
        Self { from: from >> 1, to: to >> 1, end: narrow >> 1, returns, mispredicted }
    }
}

/// The sink that fills a [`Recording`].
pub struct Tally {
    mode: Mode,
    table: Table,
    inside: u64,
}

impl Sink for Tally {
    fn add(&mut self, samples: &Samples) {
        for (run, space) in &samples.share.runs {
            if self.mode == Mode::Branches {
                run.clone().for_each(|index| self.count_stack(samples, index, space));
                continue;
            }
            let run = samples.batch.samples[run.clone()].iter();
            let offsets = run.map(|sample| space.offset(sample.address));
            let inside = offsets.filter(|&offset| offset != NOWHERE).inspect(|_| self.inside += 1);
            self.table.add_all(inside.map(|offset| (0, offset)));
        }
    }
}

impl Tally {
    /// One that has counted nothing.
    pub fn new(mode: Mode) -> Self {
        Self { mode, table: Table::new(), inside: 0 }
    }

    /// Picks a loop that is compiled for the case at hand.
    #[inline]
    fn count_stack(&mut self, samples: &Samples, index: usize, space: &Space) {
        let (stack, highest) = (samples.stack(index), samples.highest);
        match (samples.order, space.windows()) {
            (ByteOrder::Little, &[only]) => {
                self.count_entries(stack, highest, ByteOrder::Little, |address| {
                    only.offset(address)
                });
            }
            // A binary that was rewritten after linking has its old code and its new.
            (ByteOrder::Little, &[old, new]) => {
                let offset = |address| old.offset(address) | new.offset(address);
                self.count_entries(stack, highest, ByteOrder::Little, offset);
            }
            (order, _) => {
                self.count_entries(stack, highest, order, |address| space.offset(address))
            }
        }
    }

    #[inline(always)]
    fn count_entries(
        &mut self,
        stack: &[StackEntry],
        highest: u64,
        order: ByteOrder,
        offset: impl Fn(u64) -> CodeOffset,
    ) {
        let (mut end, mut seen) = (NO_END, NOWHERE);
        self.table.add_all(stack.iter().filter_map(|entry| {
            let [from, to, flags] = entry.map(|word| order.u64(word));
            if from > highest || to > highest {
                return None;
            }
            let (from, to) = (offset(from), offset(to));
            let returns = is_return(order, flags);
            let mispredicted = is_mispredicted(order, flags);
            let step = Step { from, to, end, returns, mispredicted };
            end = from;
            seen |= from | to;
            Some(step.pack())
        }));
        self.inside += u64::from(seen != NOWHERE);
    }

    pub(super) fn add_to(mut self, recording: &mut Recording, code: &Code) {
        recording.samples_inside = recording.samples_inside.saturating_add(self.inside);
        if self.mode == Mode::Addresses {
            let addresses = &mut recording.addresses;
            addresses.reserve(self.table.len().saturating_sub(addresses.len()));
            for ((_, offset), count) in self.table.counts() {
                let total = addresses.entry(code.address(offset)).or_default();
                *total = total.saturating_add(count);
            }
            return;
        }
        let traces = &mut recording.traces;
        traces.reserve(self.table.len().saturating_sub(traces.len()));
        for (key, count) in self.table.counts() {
            let Step { from, to, end, returns, mispredicted } = Step::unpack(key);
            if from == NOWHERE && to == NOWHERE && matches!(end, NOWHERE | NO_END) {
                continue;
            }
            let from = code.address(from);
            let trace = Trace {
                origin: if returns { Origin::Return(from) } else { Origin::Branch(from) },
                start: code.address(to),
                end: (end != NO_END).then(|| code.address(end)),
            };
            let mispredicted = if mispredicted { count } else { 0 };
            traces.entry(trace).or_default().add(Hits { count, mispredicted });
        }
    }
}
