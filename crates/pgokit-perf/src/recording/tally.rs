//! The sink that counts one thread's traces or addresses.

use multiversion::multiversion;
use pgokit_base::bytes::ByteOrder;

use super::table::{BLOCK, Key, Table};
use super::{Hits, Origin, Recording, Trace};
use crate::format::{StackEntry, is_mispredicted, is_return};
use crate::samples::is_kept;
use crate::space::{Code, CodeOffset, NO_END, NOWHERE, Space, Window};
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
    /// One that has no end.
    #[inline(always)]
    fn new(from: CodeOffset, to: CodeOffset, order: ByteOrder, flags: u64) -> Self {
        let (returns, mispredicted) = (is_return(order, flags), is_mispredicted(order, flags));
        Self { from, to, end: NO_END, returns, mispredicted }
    }

    /// Offsets have 31 bits, which leaves room for the flags and for a bit that is always set.
    #[inline(always)]
    fn pack(self) -> Key {
        let from = self.from << 1 | u32::from(self.mispredicted);
        let to = self.to << 1 | u32::from(self.returns);
        [from, to, self.end << 1 | 1]
    }

    fn unpack([from, to, end]: Key) -> Self {
        let (mispredicted, returns) = (from & 1 != 0, to & 1 != 0);
        Self { from: from >> 1, to: to >> 1, end: end >> 1, returns, mispredicted }
    }
}

/// Writes the three words of each entry's key, in a loop that the compiler vectorises. `ends` has
/// a word to spare. Returns the bitwise OR of its addresses, and that of their offsets.
#[multiversion(targets("x86_64+avx2"))]
fn pack_all<const WINDOWS: usize>(
    stack: &[StackEntry],
    windows: [Window; WINDOWS],
    sources: &mut [u32],
    targets: &mut [u32],
    ends: &mut [u32],
) -> (u64, CodeOffset) {
    let offset = |address| windows.iter().fold(NOWHERE, |all, window| all | window.offset(address));
    let (mut address_bits, mut offset_bits) = (0, NOWHERE);
    // A trace ends at the source of the entry before it. As in `Step::pack`, bit 0 is set.
    ends[0] = NO_END << 1 | 1;
    let count = stack.len();
    let (sources, targets, ends) =
        (&mut sources[..count], &mut targets[..count], &mut ends[1..][..count]);
    for index in 0..count {
        let [from, to, flags] = &stack[index];
        let (from, to) = (u64::from_le_bytes(*from), u64::from_le_bytes(*to));
        let step =
            Step::new(offset(from), offset(to), ByteOrder::Little, u64::from_le_bytes(*flags));
        address_bits |= from | to;
        offset_bits |= step.from | step.to;
        let [from, to, _] = step.pack();
        (sources[index], targets[index], ends[index]) = (from, to, from | 1);
    }
    (address_bits, offset_bits)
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
            inside.for_each(|offset| self.table.add([0, 0, offset]));
        }
    }
}

impl Tally {
    /// One that has counted nothing.
    pub fn new(mode: Mode) -> Self {
        Self { mode, table: Table::new(), inside: 0 }
    }

    /// The sum of two that have one mode.
    pub(super) fn join(mut self, other: Self) -> Self {
        self.inside = self.inside.saturating_add(other.inside);
        self.table.absorb(other.table);
        self
    }

    /// Picks a loop that is compiled for the case at hand.
    #[inline]
    fn count_stack(&mut self, samples: &Samples, index: usize, space: &Space) {
        let (stack, order, highest) = (samples.stack(index), samples.order, samples.highest);
        let is_counted = match (order, space.windows()) {
            (ByteOrder::Little, &[only]) => self.count_whole(stack, highest, [only]),
            // A binary that was rewritten after linking has its old code and its new.
            (ByteOrder::Little, &[old, new]) => self.count_whole(stack, highest, [old, new]),
            _ => false,
        };
        if !is_counted {
            self.count_each(stack, highest, order, space);
        }
    }

    /// Counts a little-endian stack, unless it is very deep or may have a branch to drop.
    #[inline(always)]
    fn count_whole<const WINDOWS: usize>(
        &mut self,
        stack: &[StackEntry],
        highest: u64,
        windows: [Window; WINDOWS],
    ) -> bool {
        (1..=BLOCK).contains(&stack.len())
            && self.table.add_many(stack.len(), |[from, to, end]| {
                let (address_bits, offset_bits) = pack_all(stack, windows, from, to, end);
                let is_whole = address_bits <= highest;
                self.inside += u64::from(is_whole && offset_bits != NOWHERE);
                is_whole
            })
    }

    #[inline(never)]
    fn count_each(&mut self, stack: &[StackEntry], highest: u64, order: ByteOrder, space: &Space) {
        let (mut end, mut seen) = (NO_END, NOWHERE);
        for entry in stack.iter().filter(|entry| is_kept(entry, order, highest)) {
            let [from, to, flags] = entry.map(|word| order.u64(word));
            let step = Step::new(space.offset(from), space.offset(to), order, flags);
            seen |= step.from | step.to;
            self.table.add(Step { end, ..step }.pack());
            end = step.from;
        }
        self.inside += u64::from(seen != NOWHERE);
    }

    /// Adds all but its traces, and returns those by branch and target. One may come twice.
    pub(super) fn add_to(self, recording: &mut Recording, code: &Code) -> Vec<(Trace, Hits)> {
        recording.samples_inside = recording.samples_inside.saturating_add(self.inside);
        let mut counts = self.table.counts();
        if self.mode == Mode::Addresses {
            let addresses = &mut recording.addresses;
            addresses.reserve(counts.len().saturating_sub(addresses.len()));
            for ([.., offset], count) in counts {
                let total = addresses.entry(code.address(offset)).or_default();
                *total = total.saturating_add(count);
            }
            return Vec::new();
        }
        counts.sort_unstable_by_key(|&(key, _)| {
            let Step { from, to, .. } = Step::unpack(key);
            u64::from(from) << 32 | u64::from(to)
        });
        let mut traces = Vec::with_capacity(counts.len());
        for (key, count) in counts {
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
            traces.push((trace, Hits { count, mispredicted }));
        }
        traces
    }
}
