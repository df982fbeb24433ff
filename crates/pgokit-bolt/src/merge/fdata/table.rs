//! A hash table from places to counts, which all threads share.
//!
//! One table keeps memory at the size of the result, whatever the number of threads. It is split
//! into shards by hash, and a thread brings many entries to a shard under one lock.
//!
//! The table is larger than a core's caches. So slots come in buckets of one cache line, and a
//! bucket is fetched some entries before it is needed. An entry whose bucket is taken by others
//! does not wait for the next one: it is put off to another round, which fetches that early too.

use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::mem;
use std::sync::{Mutex, PoisonError};

use pgokit_base::ordered::lock;
use pgokit_base::prefetch::prefetch;

use super::Entry;
use super::arena::{Arena, Slot};
use super::symbols::Place;

/// Enough that threads seldom want the same one.
const SHARDS_PER_THREAD: usize = 2;
/// The top byte of a hash chooses the shard.
const MAX_SHARDS: usize = 256;
/// How many entries pass between fetching a bucket and using it.
const LEAD: usize = 24;
const FIRST_SLOTS: usize = 512;

type Bucket = [Slot; 2];

/// Random, so that no input collides by design.
type Seeds = [u64; 2];

pub(super) struct Table {
    seeds: Seeds,
    shards: Vec<Mutex<Shard>>,
}

/// Aligned so that no two locks share a cache line.
#[repr(align(128))]
pub(super) struct Shard {
    /// A power of two of buckets, probed in order. A vacant slot is from [`Place::NONE`].
    slots: Arena,
    used: usize,
}

/// For each shard, the entries that wait for it.
#[derive(Default)]
pub(super) struct Queue(Vec<Vec<Probe>>);

#[derive(Clone, Copy)]
struct Probe {
    /// The bucket to try next, once it is cut to the shard's size.
    bucket: u32,
    /// An index into the entries of one piece of text.
    entry: u32,
}

impl Table {
    pub(super) fn new(threads: usize) -> Self {
        let count = threads.saturating_mul(SHARDS_PER_THREAD).min(MAX_SHARDS).next_power_of_two();
        let shard = |_| Mutex::new(Shard { slots: Arena::zeroed(FIRST_SLOTS), used: 0 });
        let seeds = [0, 1].map(|number| RandomState::new().hash_one(number));
        Self { seeds, shards: (0..count).map(shard).collect() }
    }

    /// Adds each entry, after `prepare` has replaced it.
    pub(super) fn add(
        &self,
        entries: &mut [Entry],
        prepare: impl Fn(Entry) -> Entry,
        Queue(queue): &mut Queue,
    ) {
        queue.resize_with(self.shards.len(), Vec::new);
        let (seeds, lanes) = (self.seeds, &mut queue[..]);
        for (entry, index) in entries.iter_mut().zip(0..) {
            *entry = prepare(*entry);
            let hash = hash(seeds, *entry);
            let probe = Probe { bucket: hash as u32, entry: index };
            lanes[(hash >> 56) as usize & (lanes.len() - 1)].push(probe);
        }
        // A busy shard is left until the others are done.
        for waits in [false, true] {
            for (shard, probes) in self.shards.iter().zip(&mut *queue) {
                if probes.is_empty() {
                    continue;
                }
                let shard = if waits { Some(lock(shard)) } else { shard.try_lock().ok() };
                if let Some(mut shard) = shard {
                    shard.add_all(entries, probes, seeds);
                }
            }
        }
    }

    pub(super) fn into_shards(self) -> Vec<Shard> {
        let shards = self.shards.into_iter().map(Mutex::into_inner);
        shards.map(|shard| shard.unwrap_or_else(PoisonError::into_inner)).collect()
    }
}

#[inline]
fn hash(seeds: Seeds, entry: Entry) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        (product >> 64) as u64 ^ product as u64
    };
    // With one product, some seeds would crowd neighbouring offsets into the same buckets.
    fold(fold(entry.from.0 ^ seeds[0], entry.to.0 ^ seeds[1]), 0x9e37_79b9_7f4a_7c15)
}

impl Shard {
    /// Empties `probes`.
    fn add_all(&mut self, entries: &[Entry], probes: &mut Vec<Probe>, seeds: Seeds) {
        // Even if all are new, the slots end at most three quarters full.
        while 4 * (self.used + probes.len()) > 3 * self.slots.len() {
            self.grow(seeds);
        }
        while !probes.is_empty() {
            let left = self.round(entries, probes);
            probes.truncate(left);
        }
    }

    /// Tries one bucket for each probe. Those that fail move to the front, and this counts them.
    #[inline(never)]
    fn round(&mut self, entries: &[Entry], probes: &mut [Probe]) -> usize {
        let buckets = self.slots.as_chunks_mut().0;
        let (first, mask) = (buckets.as_ptr(), buckets.len() - 1);
        let fetch = |probe: &Probe| prefetch(first.wrapping_add(probe.bucket as usize & mask));
        probes.iter().take(LEAD).for_each(fetch);
        let (mut left, mut new) = (0, 0);
        for index in 0..probes.len() {
            probes.get(index + LEAD).into_iter().for_each(fetch);
            let Probe { bucket, entry } = probes[index];
            match add(&mut buckets[bucket as usize & mask], entries[entry as usize]) {
                Some(is_new) => new += usize::from(is_new),
                None => {
                    probes[left] = Probe { bucket: bucket.wrapping_add(1), entry };
                    left += 1;
                }
            }
        }
        self.used += new;
        left
    }

    #[cold]
    fn grow(&mut self, seeds: Seeds) {
        let slots = Arena::zeroed(2 * self.slots.len());
        let old = mem::replace(self, Self { slots, ..*self });
        let buckets = self.slots.as_chunks_mut().0;
        let mask = buckets.len() - 1;
        for entry in old.entries() {
            let mut bucket = hash(seeds, entry) as u32;
            while add(&mut buckets[bucket as usize & mask], entry).is_none() {
                bucket = bucket.wrapping_add(1);
            }
        }
    }

    /// In no fixed order.
    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.slots.iter().map(Entry::from).filter(|entry| entry.from != Place::NONE)
    }
}

/// Returns whether the entry took a vacant slot, or `None` if others have both.
#[inline(always)]
fn add([first, second]: &mut Bucket, entry: Entry) -> Option<bool> {
    // Which of the two has it cannot be predicted, but that one of them does can.
    let difference = |slot: &Slot| (slot[0] ^ entry.from.0) | (slot[1] ^ entry.to.0);
    let slot = select_unpredictable(difference(first) == 0, &mut *first, &mut *second);
    if difference(slot) == 0 {
        let mut found = Entry::from(&*slot);
        found.hits.add(entry.hits);
        *slot = found.into();
        return Some(false);
    }
    *[first, second].into_iter().find(|slot| slot[0] == Place::NONE.0)? = entry.into();
    Some(true)
}
