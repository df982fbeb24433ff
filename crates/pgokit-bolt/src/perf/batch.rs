//! A chunk's samples, on their way from the scanner to a tally.

use std::ops::Range;
use std::sync::Arc;

use super::format::StackEntry;
use super::space::Space;
use super::timeline::Moment;

/// The lowest address that BOLT takes for the kernel's.
pub(super) const KERNEL_START: u64 = 0xffff_8000_0000_0000;

pub(super) struct Sample {
    pub(super) moment: Moment,
    pub(super) address: u64,
    pub(super) pid: u32,
    /// Where its stack entries start in [`Batch::storage`].
    pub(super) stack: u32,
    pub(super) depth: u16,
    pub(super) event: u16,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) storage: Vec<u8>,
    pub(super) samples: Vec<Sample>,
    /// The samples that count, as runs that share a space.
    pub(super) runs: Vec<(Range<usize>, Arc<Space>)>,
    /// The first sample whose newest entries are to be dropped, if any.
    pub(super) trim_from: Option<usize>,
}

impl Batch {
    /// A sample's branches, newest first.
    #[inline]
    pub(super) fn stack(&self, sample: &Sample) -> &[StackEntry] {
        let (words, _) = self.storage[sample.stack as usize..].as_chunks();
        &words.as_chunks().0[..sample.depth.into()]
    }

    /// How much memory it holds.
    pub(super) fn weight(&self) -> usize {
        self.storage.len() + self.samples.capacity() * size_of::<Sample>()
    }
}
