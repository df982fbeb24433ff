//! A chunk's samples, on their way from the scanner to a sink.

use std::ops::Range;
use std::sync::Arc;

use pgokit_base::bytes::ByteOrder;
use pgokit_binary::Address;

use crate::format::{StackEntry, is_mispredicted, is_return};
use crate::space::{Code, NOWHERE, Space};
use crate::timeline::Moment;

/// Entries of a call chain from this one up are not addresses. They say whose frames follow.
const FIRST_CONTEXT_MARK: u64 = -4095_i64 as u64;

/// Takes samples. It gets them in no fixed order.
pub trait Sink: Send {
    /// Takes the samples of one chunk of the input.
    fn add(&mut self, samples: &Samples);
}

/// Some samples of processes that map the binary.
pub struct Samples<'a> {
    pub(crate) batch: &'a Batch,
    pub(crate) share: &'a Share,
    pub(crate) code: &'a Code,
    pub(crate) order: ByteOrder,
    /// Branches with a higher address are dropped.
    pub(crate) highest: u64,
}

/// One sample. Its addresses are those of its process, until [`Sample::locate`] translates them.
pub struct Sample<'a> {
    all: &'a Samples<'a>,
    index: usize,
    space: &'a Space,
}

/// A taken branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// Its source.
    pub from: u64,
    /// Its target.
    pub to: u64,
    /// Whether perf recorded it as a return.
    pub is_return: bool,
    /// Whether it was mispredicted.
    pub is_mispredicted: bool,
}

impl Samples<'_> {
    /// Each sample, in the order of the file.
    pub fn iter(&self) -> impl Iterator<Item = Sample<'_>> {
        self.share.runs.iter().flat_map(move |(run, space)| {
            run.clone().map(move |index| Sample { all: self, index, space })
        })
    }

    /// Whether any sample of the chunk has a branch stack.
    pub fn has_branches(&self) -> bool {
        self.batch.samples.iter().any(|sample| sample.depth > 0)
    }

    /// A sample's stack, without the two newest entries that would count if those are to be dropped.
    #[inline]
    pub(crate) fn stack(&self, index: usize) -> &[StackEntry] {
        let mut entries = self.batch.stack(&self.batch.samples[index]).iter();
        if self.share.trim_from.is_some_and(|first| first <= index) {
            entries.by_ref().filter(|entry| is_kept(entry, self.order, self.highest)).nth(1);
        }
        entries.as_slice()
    }
}

impl Sample<'_> {
    /// The instruction pointer.
    pub fn address(&self) -> u64 {
        self.all.batch.samples[self.index].address
    }

    /// The branch stack, newest first. It is empty unless the mode is that of branches.
    pub fn branches(&self) -> impl Iterator<Item = Branch> {
        let Samples { order, highest, .. } = *self.all;
        let entries = self.all.stack(self.index).iter();
        entries.filter(move |entry| is_kept(entry, order, highest)).map(move |entry| {
            let [from, to, flags] = entry.map(|word| order.u64(word));
            let (is_return, is_mispredicted) =
                (is_return(order, flags), is_mispredicted(order, flags));
            Branch { from, to, is_return, is_mispredicted }
        })
    }

    /// The call chain, innermost first. It is empty unless it was recorded and asked for.
    pub fn call_chain(&self) -> impl Iterator<Item = u64> {
        let Samples { batch, order, .. } = *self.all;
        let start = batch.samples[self.index].call_chain as usize;
        let bytes = if start == 0 { &[] } else { &batch.storage[start..] };
        let mut words = bytes.as_chunks().0.iter().map(move |&word| order.u64(word));
        let length = words.next().unwrap_or(0) as usize;
        words.take(length).filter(|&address| address < FIRST_CONTEXT_MARK)
    }

    /// The link-time address of an address in this process, if that is in the binary's code.
    pub fn locate(&self, address: u64) -> Option<Address> {
        let offset = self.space.offset(address);
        (offset != NOWHERE).then(|| self.all.code.address(offset))
    }
}

pub(crate) fn is_kept([from, to, _]: &StackEntry, order: ByteOrder, highest: u64) -> bool {
    order.u64(*from).max(order.u64(*to)) <= highest
}

/// A sample's fixed fields, and where its others are.
pub(crate) struct SampleEntry {
    pub(crate) moment: Moment,
    pub(crate) address: u64,
    pub(crate) pid: u32,
    /// Where its stack entries start in [`Batch::storage`].
    pub(crate) stack: u32,
    /// Where the length of its call chain is, with the addresses after it; 0 if there is none.
    pub(crate) call_chain: u32,
    pub(crate) depth: u16,
    pub(crate) event: u16,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) storage: Vec<u8>,
    pub(crate) samples: Vec<SampleEntry>,
    /// One for each binary.
    pub(crate) shares: Vec<Share>,
}

/// Which of a batch's samples are of processes that map one binary.
#[derive(Default)]
pub(crate) struct Share {
    /// The samples that count, as runs that share a space.
    pub(crate) runs: Vec<(Range<usize>, Arc<Space>)>,
    /// The first sample whose newest entries are to be dropped, if any.
    pub(crate) trim_from: Option<usize>,
}

impl Batch {
    /// A sample's branches, newest first.
    #[inline]
    pub(crate) fn stack(&self, sample: &SampleEntry) -> &[StackEntry] {
        let (words, _) = self.storage[sample.stack as usize..].as_chunks();
        &words.as_chunks().0[..sample.depth.into()]
    }

    /// How much memory it holds.
    pub(crate) fn weight(&self) -> usize {
        self.storage.len() + self.samples.capacity() * size_of::<SampleEntry>()
    }
}
