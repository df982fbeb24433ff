//! The fast path for inputs of different layouts, which still have most functions in common.
//!
//! A record of the table never moves or changes its shape. So any thread can look up where an
//! input's record goes, and if it fits there, reduce it to a few [`Additions`]. Only the other
//! records keep their names, and are bound one input at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use pgokit_base::prefetch::prefetch;

use super::additions::Additions;
use super::directory::Directory;
use super::table::Table;
use crate::hash::NameHash;
use crate::indexed::{Entry, Sift};
use crate::model::{CfgHash, Counts, MAX_COUNT, PseudoCount, Record, SiteCounts};
use crate::vector;

/// New records wait for a moment when no thread is reading, unless they are more than one in this many.
const MOST_WAITING: usize = 32;

/// What a record must be like to be added to one of the table's, and where its counters then go.
/// Two fill a cache line.
#[repr(align(32))]
struct Place {
    name_hash: NameHash,
    cfg_hash: CfgHash,
    name: Range<u32>,
    first_counter: u32,
    /// The number of its counters, if it has no bitmap and no sites. Otherwise 0.
    only_counters: u32,
}

/// The rest of a [`Place`], which few records need.
#[derive(Default)]
struct Details {
    slot: u32,
    counters: u32,
    bitmap: Range<u32>,
    first_site: u32,
    site_counts: SiteCounts,
}

struct Index {
    /// In the table's order, which later inputs tend to follow. The first fits no record.
    places: Vec<Place>,
    details: Vec<Details>,
    directory: Directory,
    /// A copy of the table's names, or of their start. It is made only for inputs that need it.
    names: Vec<u8>,
    /// How many of the table's records have been considered, and how many counters those have.
    seen: usize,
    counters: usize,
}

/// The records of earlier inputs. Which are here at a given moment depends on timing, so finding
/// one must never change a result.
#[derive(Default)]
pub(super) struct Known {
    index: RwLock<Index>,
    /// Runs of a single binary never ask, and then nothing is indexed.
    is_wanted: AtomicBool,
    /// Raw profiles check their names by themselves.
    wants_names: AtomicBool,
}

impl Known {
    /// Says that an input is about to ask for a [`Sieve`], and whether that is to check names.
    pub(super) fn expect_use(&self, with_names: bool) {
        self.is_wanted.store(true, Ordering::Relaxed);
        self.wants_names.fetch_or(with_names, Ordering::Relaxed);
    }

    /// Starts on the records of one input, which has room for this many counters.
    pub(super) fn sieve(&self, most_counters: usize) -> Sieve<'_> {
        let index = self.read();
        let additions = Additions::with_room(most_counters.min(index.counters));
        Sieve { index, additions, found: Vec::new() }
    }

    fn read(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Learns of the records that `table` has gained.
    pub(super) fn update(&self, table: &Table) {
        if !self.is_wanted.load(Ordering::Relaxed) {
            return;
        }
        let layout = table.layout();
        let names = if self.wants_names.load(Ordering::Relaxed) { &layout.names[..] } else { &[] };
        let (seen, copied) = {
            let index = self.read();
            (index.seen, index.names.len())
        };
        let waiting = layout.records.len() - seen;
        let index = if waiting > seen / MOST_WAITING || (copied == 0 && !names.is_empty()) {
            self.index.write().ok()
        } else if waiting > 0 {
            self.index.try_write().ok()
        } else {
            None
        };
        if let Some(mut index) = index {
            index.names.extend_from_slice(&names[copied..]);
            index.catch_up(table);
        }
    }
}

impl Default for Index {
    fn default() -> Self {
        let nowhere = Place {
            name_hash: NameHash(0),
            cfg_hash: CfgHash(0),
            name: 0..0,
            first_counter: 0,
            only_counters: 0,
        };
        Self {
            places: vec![nowhere],
            details: vec![Details::default()],
            directory: Directory::default(),
            names: Vec::new(),
            seen: 0,
            counters: 0,
        }
    }
}

impl Index {
    fn catch_up(&mut self, table: &Table) {
        let records = &table.layout().records;
        let mut listed = self.places.len();
        self.places.reserve(records.len() - self.seen);
        self.details.reserve(records.len() - self.seen);
        for (slot, record) in records.iter().enumerate().skip(self.seen) {
            // Even adding zeros changes a sum above the limit, and a pseudo count is such a sum.
            if table.counters(record).iter().all(|&count| count <= MAX_COUNT)
                && let Some((place, details)) = place(slot, record)
            {
                self.places.push(place);
                self.details.push(details);
            }
            self.counters = record.counters.end;
        }
        self.seen = records.len();
        if self.places.len() > self.directory.room() {
            (self.directory, listed) = (Directory::with_room(self.places.len()), 1);
        }
        for (number, place) in self.places.iter().enumerate().skip(listed) {
            self.directory.insert((place.name_hash, place.cfg_hash), number as u32);
        }
    }

    /// The number of a function's likely place. This asks for the place's memory, so that the waits
    /// overlap if a batch of functions is looked up before any place is read.
    #[inline(always)]
    fn find(&self, hashes: (NameHash, CfgHash)) -> u32 {
        let number = self.directory.get(hashes);
        prefetch(self.places.as_ptr().wrapping_add(number as usize));
        number
    }

    #[inline(always)]
    fn is_name_of(&self, place: &Place, text: &[u8], name: &Range<usize>) -> bool {
        let (start, end) = (place.name.start as usize, place.name.end as usize);
        end - start == name.end - name.start
            && end <= self.names.len()
            && vector::start_alike(&self.names[start..], &text[name.start..], end - start)
    }
}

/// A record has no place in a table so large that its indexes need more than 32 bits.
fn place(slot: usize, record: &Record) -> Option<(Place, Details)> {
    let narrow = |it: &Range<usize>| Some(it.start.try_into().ok()?..it.end.try_into().ok()?);
    let counters: Range<u32> = narrow(&record.counters)?;
    let details = Details {
        slot: slot.try_into().ok()?,
        counters: counters.end - counters.start,
        bitmap: narrow(&record.bitmap)?,
        first_site: record.first_site.try_into().ok()?,
        site_counts: record.site_counts,
    };
    let place = Place {
        name_hash: record.name_hash,
        cfg_hash: record.cfg_hash,
        name: narrow(&record.name)?,
        first_counter: counters.start,
        only_counters: if has_only_counters(record) { details.counters } else { 0 },
    };
    Some((place, details))
}

#[inline(always)]
fn has_only_counters(record: &Record) -> bool {
    record.bitmap.is_empty() && !record.has_sites()
}

/// Takes the known records out of one input.
pub(super) struct Sieve<'a> {
    index: RwLockReadGuard<'a, Index>,
    additions: Additions,
    found: Vec<u32>,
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
        let Self { index, additions, found } = self;
        let index = &**index;
        if index.seen == 0 {
            return;
        }
        let hashes = |record: &Record| (record.name_hash, record.cfg_hash);
        found.clear();
        found.extend(records[from..].iter().map(|record| index.find(hashes(record))));
        let mut kept = from;
        for (position, &number) in (from..).zip(&*found) {
            let record = &records[position];
            let (place, details) =
                (&index.places[number as usize], &index.details[number as usize]);
            let (stored, count) =
                (&counts.counters[record.counters.start..], record.counters.len());
            let is_simple = has_only_counters(record);
            let has_shape = match is_simple {
                true => place.only_counters as usize == count,
                false => {
                    details.counters as usize == count
                        && details.bitmap.len() == record.bitmap.len()
                        && details.site_counts == record.site_counts
                }
            };
            if !(has_shape
                && (place.name_hash, place.cfg_hash) == hashes(record)
                && PseudoCount::of(stored).is_none()
                && names.is_none_or(|text| index.is_name_of(place, text, &record.name)))
            {
                records.swap(kept, position);
                kept += 1;
                continue;
            }
            additions.push(place.first_counter, count as u32, stored, |count| count);
            if !is_simple {
                let bytes = counts.bitmaps[record.bitmap.clone()].iter().copied();
                additions.bitmaps.extend((details.bitmap.start as usize..).zip(bytes));
                let (to, slot) = (details.first_site as usize, details.slot as usize);
                for site in 0..record.site_count() {
                    additions.sites.push((record.first_site + site, to + site, slot));
                }
            }
        }
        records.truncate(kept);
    }

    pub(super) fn finish(self) -> Additions {
        self.additions
    }
}

impl Sift for Sieve<'_> {
    #[inline(always)]
    fn expect(&self, name_hash: NameHash) {
        self.index.directory.prefetch(name_hash);
    }

    #[inline(always)]
    fn find(&self, entries: &mut [Entry]) {
        let index = &*self.index;
        for entry in &mut *entries {
            entry.found = index.find((entry.name_hash, entry.cfg_hash));
        }
        for entry in entries {
            let start = index.places[entry.found as usize].name.start as usize;
            (0..3).for_each(|line| prefetch(index.names.as_ptr().wrapping_add(start + 64 * line)));
        }
    }

    #[inline(always)]
    fn sums(&self, entry: &Entry, text: &[u8], count: usize) -> Option<Range<u32>> {
        let place = &self.index.places[entry.found as usize];
        let fits = (place.name_hash, place.cfg_hash) == (entry.name_hash, entry.cfg_hash)
            && place.only_counters as usize == count
            && self.index.is_name_of(place, text, &entry.name);
        fits.then(|| place.first_counter..place.first_counter + place.only_counters)
    }

    #[inline(always)]
    fn take(&mut self, sums: Range<u32>, stored: &[[u8; 8]]) -> bool {
        let adds = PseudoCount::of(&[u64::from_le_bytes(stored[0])]).is_none();
        if adds {
            self.additions.push(sums.start, sums.end - sums.start, stored, u64::from_le_bytes);
        }
        adds
    }

    #[inline(always)]
    fn take_all(
        &mut self,
        records: u64,
        sums: &[u32],
        counters: impl Iterator<Item = u64>,
    ) -> bool {
        self.additions.push_all(records as usize, sums, counters)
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
