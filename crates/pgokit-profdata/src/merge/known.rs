//! The fast path for inputs of different layouts, which still have most functions in common.
//!
//! A record of the table never moves or changes its shape. So any thread can look up where an
//! input's record goes, and if it fits there, reduce it to a few [`Additions`]. Only the other
//! records keep their names, and are bound one input at a time.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use foldhash::{fast, quality};
use pgokit_base::prefetch::prefetch;

use super::table::{Additions, Table};
use crate::hash::NameHash;
use crate::indexed::{Entry, Sift};
use crate::model::{CfgHash, Counts, MAX_COUNT, PseudoCount, Record, SiteCounts};
use crate::prefetch_map::PrefetchMap;

/// New records wait for a moment when no thread is reading, unless they are more than one in this many.
const MOST_WAITING: usize = 32;

/// What a record must be like to be added to one of the table's, and where its numbers then go.
/// It takes one cache line.
#[repr(align(64))]
struct Place {
    name_hash: NameHash,
    cfg_hash: CfgHash,
    /// A quick hash of the name, as long as the [`NameHash`] that it vouches for.
    name_check: u64,
    slot: u32,
    counters: Range<u32>,
    bitmap: Range<u32>,
    first_site: u32,
    site_counts: SiteCounts,
}

#[derive(Default)]
struct Index {
    /// In the table's order, which later inputs tend to follow.
    places: Vec<Place>,
    /// The index of a place, by its [`Index::key`].
    by_key: PrefetchMap,
    keys: fast::RandomState,
    name_checks: quality::RandomState,
    /// How many of the table's records have been considered.
    seen: usize,
}

/// The records of earlier inputs. Which are here at a given moment depends on timing, so finding
/// one must never change a result.
#[derive(Default)]
pub(super) struct Known {
    index: RwLock<Index>,
    /// Runs of a single binary never ask, and then nothing is indexed.
    is_wanted: AtomicBool,
}

impl Known {
    /// Says that an input is about to ask for a [`Sieve`].
    pub(super) fn expect_use(&self) {
        self.is_wanted.store(true, Ordering::Relaxed);
    }

    /// Starts on the records of one input.
    pub(super) fn sieve(&self) -> Sieve<'_> {
        self.expect_use();
        Sieve {
            index: self.read(),
            additions: Additions::default(),
            found: Vec::new(),
            room: Vec::new(),
        }
    }

    fn read(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Learns of the records that `table` has gained.
    pub(super) fn update(&self, table: &Table) {
        let layout = table.layout();
        let seen = self.read().seen;
        let waiting = layout.records.len() - seen;
        if waiting == 0 || !self.is_wanted.load(Ordering::Relaxed) {
            return;
        }
        let index = match waiting > seen / MOST_WAITING {
            true => self.index.write().ok(),
            false => self.index.try_write().ok(),
        };
        let Some(mut index) = index else { return };
        index.places.reserve(waiting);
        index.by_key.reserve(waiting);
        for (slot, record) in layout.records.iter().enumerate().skip(seen) {
            // Even adding zeros changes a sum above the limit, and a pseudo count is such a sum.
            if table.counters(record).iter().all(|&count| count <= MAX_COUNT)
                && let Some(place) = index.place(slot, record, layout.name(record))
            {
                let (key, at) =
                    (index.key(record.name_hash, record.cfg_hash), index.places.len() as u64);
                index.by_key.insert(key, at);
                index.places.push(place);
            }
        }
        index.seen = layout.records.len();
    }
}

impl Index {
    #[inline]
    fn key(&self, name_hash: NameHash, cfg_hash: CfgHash) -> u64 {
        self.keys.hash_one((name_hash, cfg_hash))
    }

    /// Puts in `found` the index of each function's likely place, or one that is out of range.
    /// Each pass asks for the memory that the next one reads, and the last pass is the caller's.
    #[inline(always)]
    fn find(&self, functions: impl Iterator<Item = (NameHash, CfgHash)>, found: &mut Vec<u64>) {
        found.clear();
        found.extend(functions.map(|(name_hash, cfg_hash)| {
            let key = self.key(name_hash, cfg_hash);
            self.by_key.prefetch(key);
            key
        }));
        for found in found {
            *found = self.by_key.get(*found).unwrap_or(u64::MAX);
            prefetch(self.places.as_ptr().wrapping_add(*found as usize));
        }
    }

    #[inline(always)]
    fn is_name_of(&self, place: &Place, name: &[u8]) -> bool {
        self.name_checks.hash_one(name) == place.name_check
    }

    fn place(&self, slot: usize, record: &Record, name: &[u8]) -> Option<Place> {
        let narrow = |it: &Range<usize>| Some(it.start.try_into().ok()?..it.end.try_into().ok()?);
        Some(Place {
            name_hash: record.name_hash,
            cfg_hash: record.cfg_hash,
            name_check: self.name_checks.hash_one(name),
            slot: slot.try_into().ok()?,
            counters: narrow(&record.counters)?,
            bitmap: narrow(&record.bitmap)?,
            first_site: record.first_site.try_into().ok()?,
            site_counts: record.site_counts,
        })
    }
}

impl Place {
    /// Whether a record with these hashes, and this many counters, bitmap bytes and sites, adds here.
    #[inline(always)]
    fn fits(&self, hashes: (NameHash, CfgHash), sizes: [usize; 2], sites: SiteCounts) -> bool {
        let size = |range: &Range<u32>| (range.end - range.start) as usize;
        (self.name_hash, self.cfg_hash) == hashes
            && size(&self.counters) == sizes[0]
            && size(&self.bitmap) == sizes[1]
            && self.site_counts == sites
    }

    /// Lists the counters that are not zero in `room`, which can hold all, and returns their number.
    #[inline(always)]
    fn list(&self, counters: impl Iterator<Item = u64>, room: &mut [(usize, u64)]) -> usize {
        let mut used = 0;
        // A branch on which are zero would often be mispredicted.
        for (at, count) in (self.counters.start as usize..).zip(counters) {
            room[used] = (at, count);
            used += usize::from(count != 0);
        }
        used
    }
}

/// Takes the known records out of one input.
pub(super) struct Sieve<'a> {
    index: RwLockReadGuard<'a, Index>,
    additions: Additions,
    found: Vec<u64>,
    /// Where the counters of a batch are listed.
    room: Vec<(usize, u64)>,
}

impl Sieve<'_> {
    /// Removes those of `records[from..]` whose numbers simply add. `names` is the text of their
    /// names, unless those are already known to have the records' hashes.
    pub(super) fn sift(
        &mut self,
        records: &mut Vec<Record>,
        from: usize,
        counts: &Counts,
        names: Option<&[u8]>,
    ) {
        let Self { index, additions, found, room } = self;
        let index = &**index;
        if index.places.is_empty() {
            return;
        }
        let hashes = |record: &Record| (record.name_hash, record.cfg_hash);
        index.find(records[from..].iter().map(hashes), found);
        make_room(room, records[from..].iter().map(|record| record.counters.len()).sum());
        let (mut kept, mut used) = (from, 0);
        for (position, &at) in (from..).zip(&*found) {
            let record = &records[position];
            let counters = &counts.counters[record.counters.clone()];
            let Some(place) = index.places.get(at as usize).filter(|place| {
                place.fits(
                    hashes(record),
                    [counters.len(), record.bitmap.len()],
                    record.site_counts,
                ) && PseudoCount::of(counters).is_none()
                    && names.is_none_or(|text| index.is_name_of(place, &text[record.name.clone()]))
            }) else {
                records.swap(kept, position);
                kept += 1;
                continue;
            };
            used += place.list(counters.iter().copied(), &mut room[used..]);
            if !record.bitmap.is_empty() {
                let bytes = counts.bitmaps[record.bitmap.clone()].iter().copied();
                additions.bitmaps.extend((place.bitmap.start as usize..).zip(bytes));
            }
            let (to, slot) = (place.first_site as usize, place.slot as usize);
            for site in 0..record.site_count() {
                additions.sites.push((record.first_site + site, to + site, slot));
            }
        }
        additions.counters.push(room[..used].into());
        additions.records += records.len() - kept;
        records.truncate(kept);
    }

    pub(super) fn finish(self) -> Additions {
        self.additions
    }
}

impl Sift for Sieve<'_> {
    fn sift_entries(&mut self, entries: &mut Vec<Entry>, text: &[u8]) {
        let Self { index, additions, found, room } = self;
        let index = &**index;
        let hashes = |entry: &Entry| (entry.name_hash, entry.cfg_hash);
        index.find(entries.iter().map(hashes), found);
        make_room(room, entries.iter().map(|entry| entry.only_counters.len()).sum());
        let (mut kept, mut used) = (0, 0);
        for (position, &at) in found.iter().enumerate() {
            let entry = &entries[position];
            let counters = entry.only_counters.iter().map(|&word| u64::from_le_bytes(word));
            // A place has counters, so an entry without `only_counters` does not fit.
            if let Some(place) = index.places.get(at as usize)
                && place.fits(hashes(entry), [counters.len(), 0], [0; 3])
                && PseudoCount::of(counters.clone().next().as_slice()).is_none()
                && index.is_name_of(place, &text[entry.name.clone()])
            {
                used += place.list(counters, &mut room[used..]);
            } else {
                entries.swap(kept, position);
                kept += 1;
            }
        }
        additions.counters.push(room[..used].into());
        additions.records += entries.len() - kept;
        entries.truncate(kept);
    }

    fn sift_records(
        &mut self,
        records: &mut Vec<Record>,
        from: usize,
        counts: &Counts,
        text: &[u8],
    ) {
        self.sift(records, from, counts, Some(text));
    }
}

fn make_room(room: &mut Vec<(usize, u64)>, counters: usize) {
    room.resize(room.len().max(counters), (0, 0));
}
