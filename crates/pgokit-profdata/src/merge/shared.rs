//! The fast path: runs of one binary share a layout, and are summed as arrays.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use pgokit_base::bytes::ByteOrder;
use pgokit_base::ordered::lock;

use crate::error::ReadError;
use crate::model::{Counts, Layout};
use crate::raw::{RawLayout, Segment, Template};
use crate::vector;

/// The cache keeps the layouts of this many bytes of input...
const BUDGET: usize = 16 << 20;
/// ...or this many layouts, whichever is more.
const ALWAYS_KEPT: usize = 4;
/// Any layout but the first is kept once it has been met this often, so that
/// inputs which share little do not pay for the cache.
const WORTH_KEEPING: u8 = 3;

/// The weighted counters and the bitmaps of some runs of one binary.
pub(super) struct Sums {
    pub(super) counters: Vec<u64>,
    pub(super) bitmaps: Vec<u8>,
}

/// A layout, with what it takes to recognise it in another file.
pub(super) enum Pattern {
    Raw(RawLayout, Box<Template>),
    Indexed(Layout),
}

/// A binary's layout, and the sums of its runs that are not in the table yet.
pub(super) struct Shared {
    pub(super) pattern: Pattern,
    /// A thread takes one out to add to it, so there are as many as ever worked at once.
    sums: Mutex<Vec<Sums>>,
}

impl Shared {
    pub(super) fn layout(&self) -> &Layout {
        match &self.pattern {
            Pattern::Raw(raw, _) => &raw.layout,
            Pattern::Indexed(layout) => layout,
        }
    }

    /// Adds a raw segment of this layout, whose counters are `stored`.
    pub(super) fn add_raw(&self, segment: &Segment, stored: &[u8], weight: u64) {
        let (order, (words, _)) = (segment.format.order, stored.as_chunks());
        self.add(stored.len() / segment.counter_size(), segment.bitmaps, |sums| {
            if segment.kind.single_byte {
                vector::add_covered(sums, stored, weight);
            } else if weight == 1 && order == ByteOrder::Little {
                vector::add_counters(sums, words.iter().map(|&word| u64::from_le_bytes(word)));
            } else {
                vector::add_counters(
                    sums,
                    words.iter().map(|&word| order.u64(word).saturating_mul(weight)),
                );
            }
        });
    }

    /// Adds decoded counters and bitmaps of this layout.
    pub(super) fn add_counts(&self, counts: &Counts, weight: u64) {
        let counters = counts.counters.iter().copied();
        self.add(counters.len(), &counts.bitmaps, |sums| match weight {
            1 => vector::add_counters(sums, counters),
            _ => vector::add_counters(sums, counters.map(|count| count.saturating_mul(weight))),
        });
    }

    /// Sums saturate, so the order of additions cannot matter.
    fn add(&self, counters: usize, bitmaps: &[u8], add_counters: impl FnOnce(&mut [u64])) {
        let spare = lock(&self.sums).pop();
        let mut sums = spare.unwrap_or_else(|| Sums {
            counters: vec![0; counters],
            bitmaps: vec![0; bitmaps.len()],
        });
        add_counters(&mut sums.counters);
        sums.bitmaps.iter_mut().zip(bitmaps).for_each(|(sum, byte)| *sum |= byte);
        lock(&self.sums).push(sums);
    }

    pub(super) fn take_sums(&self) -> Vec<Sums> {
        std::mem::take(&mut lock(&self.sums))
    }
}

/// A place for a layout. Threads that need it while it is being decoded wait here.
type Slot = Arc<OnceLock<Option<Arc<Shared>>>>;

struct Entry {
    fingerprint: u64,
    size: usize,
    slot: Slot,
}

#[derive(Default)]
struct State {
    /// How often each fingerprint was met while it had no entry.
    met: HashMap<u64, u8>,
    /// The most recently used is last.
    entries: Vec<Entry>,
}

/// The layouts in recent use. Which inputs find theirs here depends on timing,
/// so finding one must never change a result.
#[derive(Default)]
pub(super) struct LayoutCache(Mutex<State>);

/// How an input asks for its layout.
pub(super) struct Request {
    pub(super) fingerprint: u64,
    /// The bytes of the file that the layout stands for.
    pub(super) size: usize,
    /// Decoding costs so much that the layout is kept from the first time.
    pub(super) costly: bool,
}

impl LayoutCache {
    /// The layout that has the fingerprint; `decode` makes it if need be. The
    /// caller must check that its input really has that layout.
    pub(super) fn find(
        &self,
        request: Request,
        decode: impl FnOnce() -> Result<Pattern, ReadError>,
    ) -> Option<Arc<Shared>> {
        let slot = self.slot(request)?;
        let shared = slot.get_or_init(|| {
            Some(Arc::new(Shared { pattern: decode().ok()?, sums: Mutex::default() }))
        });
        if shared.is_none() {
            // A corrupt file must not keep the intact runs of its binary off the fast path.
            lock(&self.0).entries.retain(|entry| !Arc::ptr_eq(&entry.slot, &slot));
        }
        shared.clone()
    }

    fn slot(&self, Request { fingerprint, size, costly }: Request) -> Option<Slot> {
        let State { met, entries } = &mut *lock(&self.0);
        if let Some(index) = entries.iter().rposition(|entry| entry.fingerprint == fingerprint) {
            entries[index..].rotate_left(1);
            return entries.last().map(|entry| entry.slot.clone());
        }
        let times = met.entry(fingerprint).or_default();
        *times = times.saturating_add(1);
        if *times < WORTH_KEEPING && !costly && met.len() > 1 {
            return None;
        }
        // Tiny layouts count as larger, which keeps the list short enough to search.
        let slot = Slot::default();
        entries.push(Entry { fingerprint, size: size.max(BUDGET / 256), slot: slot.clone() });
        let mut total: usize = entries.iter().map(|entry| entry.size).sum();
        while total > BUDGET && entries.len() > ALWAYS_KEPT {
            total -= entries.remove(0).size;
        }
        Some(slot)
    }
}
