//! Recognising stretches of an indexed profile without parsing them.
//!
//! Profiles of one program list their functions in one order, even where each has only those that
//! ran. So most buckets of a later file, and many in a row, differ from an earlier file's only in
//! their counters.
//!
//! ```text
//! pattern   | a | b | c | d     | f | g |
//! file      | a | b | c | d, e  | f | g |
//!           └─ stretch ─┘ parsed └───────┘
//! ```

use std::ops::Range;

use pgokit_base::prefetch::prefetch;

use super::format::IndexedVersion;
use crate::hash::NameHash;
use crate::vector::{self, BLOCK};

/// A larger file is not worth the memory, since its pattern would not stay in the processor's caches.
const MAX_SIZE: usize = 32 << 20;

/// How much of a pattern comes before a bucket.
#[derive(Clone, Copy, Default)]
struct Boundary {
    bytes: u32,
    entries: u32,
    counters: u32,
}

/// Whole buckets of a valid file, in its order. Each of their records has nothing but counters,
/// and each counter has a sum to which it adds.
pub(crate) struct Pattern {
    version: IndexedVersion,
    bytes: Vec<u8>,
    /// Ones in the bytes that must not differ.
    mask: Vec<u8>,
    /// The start of each bucket, and the end of the last.
    boundaries: Vec<Boundary>,
    /// For each slot of the file's hash table, the boundary at which its bucket starts, if it is here.
    by_slot: Vec<u32>,
    /// For each block of `bytes`, the last boundary that is not after its start.
    by_block: Vec<u32>,
    /// For each counter, where it is in `bytes`, and the index of its sum.
    offsets: Vec<u32>,
    sums: Vec<u32>,
}

/// A record of a bucket that is added to a pattern.
pub(super) struct Member {
    pub(super) name_hash: NameHash,
    /// Where its counters start in the file's text.
    pub(super) start: usize,
    pub(super) sums: Range<u32>,
}

/// Buckets of a file that follow each other in a pattern.
pub(super) struct Stretch<'a> {
    pub(super) text: &'a [u8],
    pub(super) entries: u64,
    pub(super) sums: &'a [u32],
    offsets: &'a [u32],
    start: u32,
}

impl Stretch<'_> {
    /// One for each of [`Self::sums`].
    #[inline(always)]
    pub(super) fn counters(&self) -> impl ExactSizeIterator<Item = u64> {
        let (text, start) = (self.text, self.start);
        self.offsets.iter().map(move |&offset| {
            let at = (offset - start) as usize;
            text.get(at..at + 8).and_then(<[u8]>::as_array).map_or(0, |it| u64::from_le_bytes(*it))
        })
    }
}

impl Pattern {
    /// Starts one for a file of this version, this many `slots` and this many bytes of buckets.
    pub(super) fn new(version: IndexedVersion, slots: u64, size: usize) -> Option<Self> {
        (size <= MAX_SIZE && slots.is_power_of_two() && slots <= size as u64).then(|| Self {
            version,
            bytes: Vec::with_capacity(size),
            mask: Vec::with_capacity(size),
            boundaries: vec![Boundary::default()],
            by_slot: vec![u32::MAX; slots as usize],
            by_block: Vec::with_capacity(size / BLOCK + 1),
            offsets: Vec::new(),
            sums: Vec::new(),
        })
    }

    /// Whether a file of this version and this many slots may have its buckets.
    pub(super) fn suits(&self, version: IndexedVersion, slots: u64) -> bool {
        (self.version, self.by_slot.len() as u64) == (version, slots)
    }

    #[inline(always)]
    fn slot(&self, name_hash: NameHash) -> usize {
        name_hash.0 as usize & (self.by_slot.len() - 1)
    }

    /// Appends `text[bucket]`, which has these records.
    pub(super) fn push(&mut self, text: &[u8], bucket: Range<usize>, members: &[Member]) {
        let (number, base) = (self.boundaries.len() - 1, self.bytes.len());
        self.bytes.extend_from_slice(&text[bucket.clone()]);
        self.mask.resize(self.bytes.len(), 0xff);
        for Member { name_hash, start, sums } in members {
            let slot = self.slot(*name_hash);
            self.by_slot[slot] = number as u32;
            let first = base + start - bucket.start;
            self.mask[first..][..8 * sums.len()].fill(0);
            self.offsets.extend((0..sums.len()).map(|index| (first + 8 * index) as u32));
            self.sums.extend(sums.clone());
        }
        self.by_block.resize(self.bytes.len().div_ceil(BLOCK), number as u32);
        self.boundaries.push(Boundary {
            bytes: self.bytes.len() as u32,
            entries: self.boundaries[number].entries + members.len() as u32,
            counters: self.sums.len() as u32,
        });
    }

    /// The buckets at the start of `text` that are certain to be like some here, if there are any.
    #[inline(always)]
    pub(super) fn stretch<'a>(&'a self, text: &'a [u8]) -> Option<Stretch<'a>> {
        let name_hash = NameHash(u64::from_le_bytes(*text.get(size_of::<u16>()..)?.first_chunk()?));
        let slot = self.slot(name_hash);
        let first = self.by_slot[slot] as usize;
        let from = *self.boundaries.get(first)?;
        let start = from.bytes as usize;
        // Each of these is read onward, but too unevenly for the processor to notice.
        fetch_ahead(&self.by_slot, slot);
        fetch_ahead(&self.boundaries, first);
        fetch_ahead(&self.by_block, start / BLOCK);
        fetch_ahead(&self.offsets, from.counters as usize);
        fetch_ahead(&self.sums, from.counters as usize);
        let end = start + vector::alike_under_mask(text, &self.bytes[start..], &self.mask[start..]);
        let mut last = *self.by_block.get(end.checked_sub(1)? / BLOCK)? as usize;
        // A bucket takes more than half of a block.
        for _ in 0..2 {
            last += usize::from(
                self.boundaries.get(last + 1).is_some_and(|it| it.bytes as usize <= end),
            );
        }
        let to = self.boundaries[last];
        let counters = from.counters as usize..to.counters as usize;
        (to.bytes > from.bytes).then(|| Stretch {
            text: &text[..(to.bytes - from.bytes) as usize],
            entries: u64::from(to.entries - from.entries),
            sums: &self.sums[counters.clone()],
            offsets: &self.offsets[counters],
            start: from.bytes,
        })
    }
}

#[inline(always)]
fn fetch_ahead<T>(array: &[T], index: usize) {
    for line in 2..5 {
        prefetch(array.as_ptr().wrapping_add(index).wrapping_byte_add(64 * line));
    }
}
