//! The parallel part of reading: one thread's counts.

use pgokit_base::bytes::ByteOrder;

use super::Options;
use super::batch::{Batch, KERNEL_START};
use super::format::{StackEntry, bit_field};
use super::space::{Code, NO_END, NOWHERE, Place, Space};
use super::table::{Key, Table};
use crate::recording::{Hits, Mode, Origin, Recording, Trace};

/// The types of branch that are returns: the plain and the conditional one.
const RETURN_TYPES: u32 = 1 << 6 | 1 << 10;

/// A trace, and what is known of its branch.
struct Step {
    from: Place,
    to: Place,
    end: Place,
    returns: bool,
    mispredicted: bool,
}

impl Step {
    /// Places have 31 bits, which leaves room for the flags and for a bit that is always set.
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

pub(super) struct Tally {
    mode: Mode,
    order: ByteOrder,
    /// Entries with a higher address are dropped.
    highest: u64,
    table: Table,
    inside: u64,
}

impl Tally {
    pub(super) fn new(options: &Options, order: ByteOrder) -> Self {
        let highest = if options.ignore_interrupts { KERNEL_START - 1 } else { u64::MAX };
        Self { mode: options.mode, order, highest, table: Table::new(), inside: 0 }
    }

    pub(super) fn count(&mut self, batch: &Batch) {
        for (run, space) in &batch.runs {
            if self.mode == Mode::Addresses {
                let samples = batch.samples[run.clone()].iter();
                let places = samples.map(|sample| space.place(sample.address));
                let places = places.filter(|&place| place != NOWHERE).inspect(|_| self.inside += 1);
                self.table.add_all(places.map(|place| (0, place)));
                continue;
            }
            for index in run.clone() {
                let stack = batch.stack(&batch.samples[index]);
                let trim = batch.trim_from.is_some_and(|first| first <= index);
                self.count_stack(if trim { self.trim(stack) } else { stack }, space);
            }
        }
    }

    /// Drops the two newest of the entries that would count.
    fn trim<'a>(&self, stack: &'a [StackEntry]) -> &'a [StackEntry] {
        let mut entries = stack.iter();
        let kept = |[from, to, _]: &&StackEntry| {
            self.order.u64(*from).max(self.order.u64(*to)) <= self.highest
        };
        entries.by_ref().filter(kept).nth(1);
        entries.as_slice()
    }

    /// Picks a loop that is compiled for the case at hand.
    #[inline]
    fn count_stack(&mut self, stack: &[StackEntry], space: &Space) {
        match (self.order, space.windows()) {
            (ByteOrder::Little, &[only]) => {
                self.count_entries(stack, ByteOrder::Little, |address| only.place(address));
            }
            // A binary that BOLT rewrote has its old code and its new.
            (ByteOrder::Little, &[old, new]) => {
                let place = |address| old.place(address) | new.place(address);
                self.count_entries(stack, ByteOrder::Little, place);
            }
            (order, _) => self.count_entries(stack, order, |address| space.place(address)),
        }
    }

    #[inline(always)]
    fn count_entries(
        &mut self,
        stack: &[StackEntry],
        order: ByteOrder,
        place: impl Fn(u64) -> Place,
    ) {
        let highest = self.highest;
        let (mut end, mut seen) = (NO_END, NOWHERE);
        self.table.add_all(stack.iter().filter_map(|entry| {
            let [from, to, flags] = entry.map(|word| order.u64(word));
            if from > highest || to > highest {
                return None;
            }
            let (from, to) = (place(from), place(to));
            let returns = RETURN_TYPES >> bit_field(order, flags, 20, 4) & 1 != 0;
            let mispredicted = bit_field(order, flags, 0, 1) != 0;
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
            for ((_, place), count) in self.table.counts() {
                let total = addresses.entry(code.address(place)).or_default();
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
