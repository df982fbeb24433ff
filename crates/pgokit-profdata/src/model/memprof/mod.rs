//! A MemProf profile in memory, and the merging of two.

pub(crate) mod block;
pub(crate) mod data_access;
mod hotness;
pub(crate) mod summary;

use foldhash::fast::RandomState;
use pgokit_base::symbol::without_late_suffixes;

use self::block::Block;
use self::data_access::DataAccess;
use self::summary::Summary;
use crate::hash::NameHash;

/// These keep their order of arrival, on which the bytes of a file depend.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, RandomState>;
pub(crate) type Set<T> = indexmap::IndexSet<T, RandomState>;

/// The hash of a [`Frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FrameId(pub(crate) u64);

/// The hash of a call stack's frame ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StackId(pub(crate) u64);

/// A call in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    pub(crate) function: NameHash,
    /// Lines from the function's first.
    pub(crate) line_offset: u32,
    pub(crate) column: u32,
    /// Whether the function was inlined into that of the next frame.
    pub(crate) inlined: bool,
}

impl Frame {
    pub(crate) const SIZE: u64 = 17;

    /// What is hashed, and what a file holds.
    pub(crate) fn bytes(&self) -> [u8; Self::SIZE as usize] {
        let mut bytes = [self.inlined.into(); _];
        bytes[..8].copy_from_slice(&self.function.0.to_le_bytes());
        bytes[8..12].copy_from_slice(&self.line_offset.to_le_bytes());
        bytes[12..16].copy_from_slice(&self.column.to_le_bytes());
        bytes
    }
}

/// The allocations made under one call stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Allocation {
    pub(crate) stack: StackId,
    pub(crate) block: Block,
}

/// What a profile says of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Those made by the function, or by code that is inlined into it.
    pub(crate) allocations: Vec<Allocation>,
    /// Its calls that lead to an allocation.
    pub(crate) calls: Vec<Call>,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// The call, with the frames that inlining put around it.
    pub(crate) stack: StackId,
    /// The functions that it is known to reach.
    pub(crate) callees: Vec<NameHash>,
}

/// How the order of a profile's maps becomes that of the chains of a hash table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Order {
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
    pub(crate) frames: Map<FrameId, Frame>,
    /// Each is innermost first.
    pub(crate) stacks: Map<StackId, Vec<FrameId>>,
    pub(crate) records: Map<NameHash, Record>,
    pub(crate) data: DataAccess,
    pub(crate) order: Order,
    /// The newest version among the indexed sections that it came from.
    pub(crate) stored_version: Option<u32>,
    /// Whether one of those had more than the fields of the default schema.
    pub(crate) stored_in_full: bool,
    /// The summary of its section, while that still describes it.
    pub(crate) stored_summary: Option<Summary>,
}

fn digest(bytes: &[u8]) -> u64 {
    let digest = blake3::hash(bytes);
    u64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}

/// How a profile refers to the function of a symbol.
pub(crate) fn function_hash(symbol: &[u8]) -> NameHash {
    NameHash::of(without_late_suffixes(symbol))
}

impl MemProf {
    pub(crate) fn add_frame(&mut self, frame: Frame) -> FrameId {
        let id = FrameId(digest(&frame.bytes()));
        self.frames.entry(id).or_insert(frame);
        id
    }

    pub(crate) fn add_stack(&mut self, frames: Vec<FrameId>) -> StackId {
        let bytes: Vec<_> = frames.iter().flat_map(|frame| frame.0.to_le_bytes()).collect();
        let id = StackId(digest(&bytes));
        self.stacks.entry(id).or_insert(frames);
        id
    }

    pub(crate) fn stack(&self, id: StackId) -> impl ExactSizeIterator<Item = &Frame> {
        self.stacks[&id].iter().map(|frame| &self.frames[frame])
    }

    pub(crate) fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.records.values().flat_map(|record| &record.allocations)
    }

    pub(crate) fn has_callees(&self) -> bool {
        self.records.values().flat_map(|record| &record.calls).any(|call| !call.callees.is_empty())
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
    pub(crate) fn absorb(&mut self, later: Self) {
        self.allocations.extend(later.allocations);
        let mut calls = Map::<StackId, Set<NameHash>>::default();
        for Call { stack, callees } in self.calls.drain(..).chain(later.calls) {
            calls.entry(stack).or_default().extend(callees);
        }
        let call = |(stack, callees)| Call { stack, callees: Vec::from_iter(callees) };
        self.calls = calls.into_iter().map(call).collect();
    }
}
