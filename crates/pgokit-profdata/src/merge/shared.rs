//! The fast path: runs of one binary share a layout, and are summed as arrays.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use pgokit_base::bytes::ByteOrder;
use pgokit_base::ordered::lock;

use crate::model::Layout;
use crate::raw::{self, RawLayout, Segment, Template};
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

/// A binary's layout, and the sums of its runs that are not in the table yet.
pub(super) struct Shared {
    pub(super) raw: RawLayout,
    /// What it takes to recognise the layout in another file.
    pub(super) template: Template,
    /// A thread takes one out to add to it, so there are as many as ever worked at once.
    sums: Mutex<Vec<Sums>>,
}

impl Shared {
    pub(super) fn layout(&self) -> &Layout {
        &self.raw.layout
    }

    /// Adds a segment of this layout. Sums saturate, so the order of additions cannot matter.
    pub(super) fn add(&self, segment: &Segment, weight: u64) {
        let stored = self.raw.counters(segment);
        let spare = lock(&self.sums).pop();
        let mut sums = spare.unwrap_or_else(|| Sums {
            counters: vec![0; stored.len() / segment.counter_size()],
            bitmaps: vec![0; segment.bitmaps.len()],
        });
        let (order, words) = (segment.format.order, stored.as_chunks().0.iter());
        if segment.kind.single_byte {
            vector::add_covered(&mut sums.counters, stored, weight);
        } else if weight == 1 && order == ByteOrder::Little {
            vector::add_counters(&mut sums.counters, words.map(|&word| u64::from_le_bytes(word)));
        } else {
            let weighted = words.map(|&word| order.u64(word).saturating_mul(weight));
            vector::add_counters(&mut sums.counters, weighted);
        }
        sums.bitmaps.iter_mut().zip(segment.bitmaps).for_each(|(sum, byte)| *sum |= byte);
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

impl LayoutCache {
    /// A layout that `segment` probably has. The caller must check that against its template.
    ///
    /// While the layout is still to be made, each thread that wants it may `prepare` a part of
    /// the work, and then one of them gets to `decode` it.
    pub(super) fn find<T>(
        &self,
        segment: &Segment,
        prepare: impl FnOnce() -> T,
        decode: impl FnOnce(T) -> Option<RawLayout>,
    ) -> Option<Arc<Shared>> {
        let slot = self.slot(segment)?;
        let shared = slot.get().unwrap_or_else(|| {
            let prepared = prepare();
            slot.get_or_init(|| {
                let (raw, template) = (decode(prepared)?, Template::new(segment));
                Some(Arc::new(Shared { raw, template, sums: Mutex::default() }))
            })
        });
        if shared.is_none() {
            // A corrupt file must not keep the intact runs of its binary off the fast path.
            lock(&self.0).entries.retain(|entry| !Arc::ptr_eq(&entry.slot, &slot));
        }
        shared.clone()
    }

    fn slot(&self, segment: &Segment) -> Option<Slot> {
        let fingerprint = raw::fingerprint(segment);
        let size =
            segment.records.rest().len() + segment.names.rest().len() + segment.counters.len();
        // Correlating costs so much that such a layout is kept from the first time.
        let costly = segment.needs_correlation();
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
