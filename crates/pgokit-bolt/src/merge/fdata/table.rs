//! Sums by place, with a small hash table for each function.
//!
//! In one large table, every line would wait for memory. But the lines of a function come together,
//! and here they fall on a few neighbouring cache lines. A sum that outgrows its slot moves to a
//! list, and leaves its index there. Places that do not fit a [`Packed`] key go to an ordinary map.
//!
//! One short loop adds the rows that are known, and in their first bucket. Another takes the few
//! that are left.

use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;

use foldhash::HashMap;
use multiversion::multiversion;
use pgokit_base::prefetch::prefetch;
use pgokit_perf::Hits;

use super::Entry;
use super::arena::{Arena, Bucket, SLOTS};
use super::packed::{OVERFLOW, Packed, UNFIT};
use super::parse::Records;
use super::rows::{MAX_ROWS, Rows};
use super::symbols::Place;
use crate::merge::Weight;

/// How many entries pass between fetching a bucket and using it.
const LEAD: usize = 96;
/// How many of a bucket's slots may be in use, on average.
const MAX_LOAD: usize = 3;
const FIRST_BUCKETS: usize = 1024;
/// Marks a slot's sum as an index into [`Table::wide`]. It is one of the bits of [`OVERFLOW`].
const WIDE: u64 = 1 << 63;

/// The buckets of one source, which are probed in order. Some slot in them is vacant, and has the
/// key 0. A source with no records has no buckets, and its home is the arena's first, which is empty.
#[derive(Clone, Copy, Default)]
struct Region {
    start: usize,
    /// 0 or a power of two.
    length: u32,
    used: u32,
}

impl Region {
    #[inline(always)]
    fn home(self, hash: u32) -> usize {
        self.start + ((u64::from(hash) * u64::from(self.length)) >> 32) as usize
    }

    fn range(self) -> Range<usize> {
        self.start..self.start + self.length as usize
    }

    /// The sum for a record's key, which may be new. There must be room for it.
    #[inline(always)]
    fn sum<'a>(&mut self, buckets: &'a mut [Bucket], record: Packed, seed: u64) -> &'a mut u64 {
        let mut index = self.home(Packed::hash(record.key, seed));
        loop {
            // Slots fill from the first. Which one it is cannot be predicted.
            let slot = buckets[index][0].iter().enumerate().rfold(SLOTS, |later, (slot, &key)| {
                select_unpredictable((key == record.key) | (key == 0), slot, later)
            });
            if slot < SLOTS {
                let [keys, sums] = &mut buckets[index];
                self.used += u32::from(mem::replace(&mut keys[slot], record.key) == 0);
                return &mut sums[slot];
            }
            index = if index + 1 < self.range().end { index + 1 } else { self.start };
        }
    }
}

/// Appends the records in some buckets.
fn gather(buckets: &[Bucket], records: &mut Vec<Packed>) {
    let mut end = records.len();
    records.resize(end + SLOTS * buckets.len(), Packed::default());
    for [keys, sums] in buckets {
        // A branch on each slot would often be mispredicted.
        for slot in 0..SLOTS {
            records[end] = Packed { key: keys[slot], hits: sums[slot] };
            end += usize::from(keys[slot] != 0);
        }
    }
    records.truncate(end);
}

/// What is known of each row on its way into the table.
struct Probes {
    keys: [u64; MAX_ROWS],
    hits: [u64; MAX_ROWS],
    homes: [usize; MAX_ROWS],
    /// The rows that the first loop could not add.
    left: [u16; MAX_ROWS],
}

impl Default for Probes {
    fn default() -> Self {
        Self { keys: [0; _], hits: [0; _], homes: [0; _], left: [0; _] }
    }
}

pub(super) struct Table {
    /// Random and odd, so that no input collides by design.
    seed: u64,
    /// By the number of the source's symbol.
    regions: Vec<Region>,
    buckets: Arena,
    /// No bucket from here on has been used.
    end: usize,
    /// The starts of regions that were outgrown and cleared, by the logarithm of their length.
    spare: [Vec<usize>; u32::BITS as usize],
    /// In the order in which they outgrew their slots, which later inputs mostly repeat.
    wide: Vec<Hits>,
    large: HashMap<(Place, Place), Hits>,
    /// Working memory.
    probes: Box<Probes>,
    moving: Vec<Packed>,
}

impl Default for Table {
    fn default() -> Self {
        let (seed, buckets) = (RandomState::new().hash_one(0) | 1, Arena::zeroed(FIRST_BUCKETS));
        let (regions, spare, wide, large, probes, moving) = Default::default();
        Self { seed, regions, buckets, end: 1, spare, wide, large, probes, moving }
    }
}

/// Gives each row its key, without the target's symbol, and its weighted counts.
#[multiversion(targets("x86_64+avx2"))]
fn pack(rows: &Rows, weight: Weight, probes: &mut Probes) {
    for row in 0..rows.length.min(MAX_ROWS) {
        let Entry { from, to, hits } = rows.entry(row);
        let hits = if weight.0 == 1 { hits } else { weight.hits(hits) };
        let record = Packed::without_target(from.low().into(), to.low().into(), hits);
        (probes.keys[row], probes.hits[row]) = (record.key, record.hits);
    }
}

/// Adds the rows that are in their first buckets, and overflow nothing. Lists the others, and counts
/// them. `symbols` has each symbol's region, and its part of a key as a target.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn add_known(
    buckets: &mut [Bucket],
    rows: &Rows,
    symbols: &[(Region, u64)],
    seed: u64,
    probes: &mut Probes,
) -> usize {
    let (length, mut left) = (rows.length.min(MAX_ROWS), 0);
    for ahead in 0..length + LEAD {
        if ahead < length {
            let [source, target] = rows.symbols[ahead];
            probes.keys[ahead] |= symbols[target as usize].1;
            let home = symbols[source as usize].0.home(Packed::hash(probes.keys[ahead], seed));
            prefetch(buckets.as_ptr().wrapping_add(home));
            probes.homes[ahead] = home;
        }
        let row = ahead.wrapping_sub(LEAD);
        if row < length {
            let record = Packed { key: probes.keys[row], hits: probes.hits[row] };
            probes.left[left % MAX_ROWS] = row as u16;
            left += usize::from(!add_if_present(&mut buckets[probes.homes[row]], record));
        }
    }
    left
}

/// All slots are treated alike, which makes a few vector instructions.
#[inline(always)]
fn add_if_present([keys, sums]: &mut Bucket, record: Packed) -> bool {
    let (mut new, mut found, mut bits) = (*sums, 0, 0);
    for slot in 0..SLOTS {
        let mask = u64::from(keys[slot] == record.key).wrapping_neg();
        new[slot] = sums[slot].wrapping_add(mask & record.hits);
        found |= mask;
        bits |= mask & (sums[slot] | new[slot]);
    }
    if bits & OVERFLOW != 0 {
        return false;
    }
    *sums = new;
    found != 0
}

impl Table {
    /// Adds records, in which symbol `n` stands for `numbers[n]`.
    pub(super) fn add(&mut self, records: &Records, numbers: &[u32], weight: Weight) {
        let Records { rows, others } = records;
        let symbol = |number: usize| (self.region(number), Packed::target(number));
        let symbols = Vec::from_iter(numbers.iter().map(|&number| symbol(number as usize)));
        pack(rows, weight, &mut self.probes);
        let left = add_known(&mut self.buckets, rows, &symbols, self.seed, &mut self.probes);

        let in_sum = |it: Entry| Entry { hits: weight.hits(it.hits), ..it.renumbered(numbers) };
        for &row in &self.probes.left[..left] {
            prefetch(self.buckets.as_ptr().wrapping_add(self.probes.homes[usize::from(row)] + 1));
        }
        for index in 0..left {
            let row = usize::from(self.probes.left[index]);
            let record = Packed { key: self.probes.keys[row], hits: self.probes.hits[row] };
            if record.key & UNFIT == 0 {
                let source = numbers[rows.symbols[row][0] as usize] as usize;
                self.add_packed(source, record, || weight.hits(rows.entry(row).hits));
            } else {
                self.add_large(in_sum(rows.entry(row)));
            }
        }
        for entry in others.iter().map(|&entry| in_sum(entry)) {
            match Packed::new(entry) {
                Some(record) => self.add_packed(entry.from.symbol(), record, || entry.hits),
                None => self.add_large(entry),
            }
        }
    }

    #[inline(always)]
    fn region(&self, source: usize) -> Region {
        self.regions.get(source).copied().unwrap_or_default()
    }

    /// `hits` gives the record's counts, however large they are.
    #[inline(always)]
    fn add_packed(&mut self, source: usize, record: Packed, hits: impl FnOnce() -> Hits) {
        let Region { length, used, .. } = self.region(source);
        if used as usize >= MAX_LOAD * length as usize {
            self.grow(source);
        }
        let sum = self.regions[source].sum(&mut self.buckets, record, self.seed);
        if *sum & WIDE == 0 {
            if (*sum + record.hits) & OVERFLOW == 0 {
                *sum += record.hits;
                return;
            }
            self.wide.push(Packed::small_hits(*sum));
            *sum = WIDE | (self.wide.len() - 1) as u64;
        }
        self.wide[(*sum ^ WIDE) as usize].add(hits());
    }

    #[cold]
    fn add_large(&mut self, Entry { from, to, hits }: Entry) {
        self.large.entry((from, to)).or_default().add(hits);
    }

    /// Moves a source's records to a region of twice the length.
    #[cold]
    fn grow(&mut self, source: usize) {
        self.regions.resize(self.regions.len().max(source + 1), Region::default());
        let old = self.regions[source];
        if old.length > 0 {
            gather(&self.buckets[old.range()], &mut self.moving);
            self.buckets[old.range()].fill(Bucket::default());
            self.spare[old.length.ilog2() as usize].push(old.start);
        }
        let length = (2 * old.length).max(2);
        let mut new = Region { start: self.allocate(length), length, used: 0 };
        let buckets = &mut *self.buckets;
        for record in self.moving.drain(..) {
            *new.sum(buckets, record, self.seed) = record.hits;
        }
        self.regions[source] = new;
    }

    /// The start of that many empty buckets.
    fn allocate(&mut self, length: u32) -> usize {
        if let Some(start) = self.spare[length.ilog2() as usize].pop() {
            return start;
        }
        let start = self.end;
        self.end += length as usize;
        if self.end > self.buckets.len() {
            // Pages that are never touched cost nothing, and so it grows by much.
            let mut larger = Arena::zeroed(4 * self.end);
            larger[..start].copy_from_slice(&self.buckets[..start]);
            self.buckets = larger;
        }
        start
    }

    /// How many [small](Self::small) records a symbol is the source of.
    pub(super) fn small_count(&self, source: usize) -> usize {
        self.region(source).used as usize
    }

    /// The records of a symbol that have small offsets, in no fixed order.
    pub(super) fn small(&self, source: usize) -> impl Iterator<Item = Entry> {
        let mut records = Vec::new();
        gather(&self.buckets[self.region(source).range()], &mut records);
        records.into_iter().map(move |Packed { key, hits }| {
            let (from, to) = Packed::places(key, source);
            let hits = match hits & WIDE {
                0 => Packed::small_hits(hits),
                _ => self.wide[(hits ^ WIDE) as usize],
            };
            Entry { from, to, hits }
        })
    }

    /// Whether some count is above `limit`, which must be more than a slot holds.
    pub(super) fn exceeds(&self, limit: u64) -> bool {
        self.wide.iter().chain(self.large.values()).any(|it| it.count.max(it.mispredicted) > limit)
    }

    /// All other records, in no fixed order.
    pub(super) fn large(&self) -> impl Iterator<Item = Entry> {
        self.large.iter().map(|(&(from, to), &hits)| Entry { from, to, hits })
    }
}
