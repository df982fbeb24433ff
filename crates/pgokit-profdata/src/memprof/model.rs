//! A MemProf profile in memory, and the merging of two.

use foldhash::fast::RandomState;
use memchr::memmem;

use super::block::Block;
use super::data_access::DataAccess;
use super::summary::Summary;
use crate::hash::NameHash;
use crate::warning::Warning;

/// These keep their order of arrival, on which the bytes of a file depend.
pub(super) type Map<K, V> = indexmap::IndexMap<K, V, RandomState>;
pub(super) type Set<T> = indexmap::IndexSet<T, RandomState>;

/// The hash of a [`Frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FrameId(pub(super) u64);

/// The hash of a call stack's frame ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct StackId(pub(super) u64);

/// A call in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Frame {
    pub(super) function: NameHash,
    /// Lines from the function's first.
    pub(super) line_offset: u32,
    pub(super) column: u32,
    /// Whether the function was inlined into that of the next frame.
    pub(super) inlined: bool,
}

impl Frame {
    pub(super) const SIZE: u64 = 17;

    /// What is hashed, and what a file holds.
    pub(super) fn bytes(&self) -> [u8; Self::SIZE as usize] {
        let mut bytes = [self.inlined.into(); _];
        bytes[..8].copy_from_slice(&self.function.0.to_le_bytes());
        bytes[8..12].copy_from_slice(&self.line_offset.to_le_bytes());
        bytes[12..16].copy_from_slice(&self.column.to_le_bytes());
        bytes
    }
}

/// The allocations made under one call stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Allocation {
    pub(super) stack: StackId,
    pub(super) block: Block,
}

/// What a profile says of one function.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// Those made by the function, or by code that is inlined into it.
    pub(super) allocations: Vec<Allocation>,
    /// Its calls that lead to an allocation.
    pub(super) calls: Vec<Call>,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    /// The call, with the frames that inlining put around it.
    pub(super) stack: StackId,
    /// The functions that it is known to reach.
    pub(super) callees: Vec<NameHash>,
}

/// How the order of a profile's maps becomes that of the chains of a hash table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Order {
    /// They are in the order in which LLVM would insert them.
    #[default]
    Inserted,
    /// They are in the order of the chains already.
    Stored,
}

/// Heap allocations by call stack, and accesses to static data.
///
/// Every id that a record or a stack mentions is a key of `stacks` or `frames`.
#[derive(Clone, Debug, Default)]
pub struct MemProf {
    pub(super) frames: Map<FrameId, Frame>,
    /// Each is innermost first.
    pub(super) stacks: Map<StackId, Vec<FrameId>>,
    pub(super) records: Map<NameHash, Record>,
    pub(super) data: DataAccess,
    pub(super) order: Order,
    /// The newest version among the indexed sections that it came from.
    pub(super) stored_version: Option<u32>,
    /// Whether one of those had more than the fields of the default schema.
    pub(super) stored_in_full: bool,
    /// The summary of its section, while that still describes it.
    pub(super) stored_summary: Option<Summary>,
}

fn digest(bytes: &[u8]) -> u64 {
    let digest = blake3::hash(bytes);
    u64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}

/// A function's name without the suffixes that are added after a profile is applied.
pub(super) fn function_name(mut name: &[u8]) -> &[u8] {
    for suffix in [&b".llvm."[..], b".part."] {
        if let Some(at) = memmem::rfind(name, suffix)
            && !name[at + suffix.len()..].contains(&b'.')
        {
            name = &name[..at];
        }
    }
    name
}

/// How a profile refers to the function of a symbol.
pub(crate) fn function_hash(symbol: &[u8]) -> NameHash {
    NameHash::of(function_name(symbol))
}

impl MemProf {
    pub(super) fn add_frame(&mut self, frame: Frame) -> FrameId {
        let id = FrameId(digest(&frame.bytes()));
        self.frames.entry(id).or_insert(frame);
        id
    }

    pub(super) fn add_stack(&mut self, frames: Vec<FrameId>) -> StackId {
        let bytes: Vec<_> = frames.iter().flat_map(|frame| frame.0.to_le_bytes()).collect();
        let id = StackId(digest(&bytes));
        self.stacks.entry(id).or_insert(frames);
        id
    }

    pub(super) fn stack(&self, id: StackId) -> impl ExactSizeIterator<Item = &Frame> {
        self.stacks[&id].iter().map(|frame| &self.frames[frame])
    }

    pub(super) fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.records.values().flat_map(|record| &record.allocations)
    }

    pub(super) fn has_callees(&self) -> bool {
        self.records.values().flat_map(|record| &record.calls).any(|call| !call.callees.is_empty())
    }

    /// A warning if it has records of functions that now have other names.
    pub(crate) fn stale_names(&self, is_renamed: impl Fn(NameHash) -> bool) -> Option<Warning> {
        let count = self.records.keys().filter(|&&function| is_renamed(function)).count();
        (count > 0).then_some(Warning::MemProfNotRenamed { count })
    }

    /// Adds a later input. Its allocations stay apart from earlier ones under the same stack, so
    /// that a compiler sees a context that was cold in only some runs for what it is.
    pub(crate) fn absorb(&mut self, later: Self) {
        self.frames.extend(later.frames);
        self.stacks.extend(later.stacks);
        for (function, record) in later.records {
            self.records.entry(function).or_default().absorb(record);
        }
        self.data.absorb(later.data);
        self.stored_version = self.stored_version.max(later.stored_version);
        self.stored_in_full |= later.stored_in_full;
        self.stored_summary = None;
    }

    /// Puts the sum of several inputs in an order that does not depend on how they were grouped.
    pub(crate) fn settle(&mut self) {
        self.frames.sort_unstable_keys();
        self.stacks.sort_unstable_keys();
        self.records.sort_unstable_keys();
        self.data.settle();
        self.order = Order::Stored;
    }
}

impl Record {
    pub(super) fn absorb(&mut self, later: Self) {
        self.allocations.extend(later.allocations);
        let mut calls = Map::<StackId, Set<NameHash>>::default();
        for Call { stack, callees } in self.calls.drain(..).chain(later.calls) {
            calls.entry(stack).or_default().extend(callees);
        }
        let call = |(stack, callees)| Call { stack, callees: Vec::from_iter(callees) };
        self.calls = calls.into_iter().map(call).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::function_name;

    #[test]
    fn only_final_suffixes_of_later_passes_are_dropped() {
        for (symbol, name) in [
            ("f.llvm.12", "f"),
            ("f.part.1.llvm.12", "f"),
            ("f.llvm.12.cold", "f.llvm.12.cold"),
            ("f.__uniq.7.llvm.12", "f.__uniq.7"),
        ] {
            assert_eq!(function_name(symbol.as_bytes()), name.as_bytes());
        }
    }
}
