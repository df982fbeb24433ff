//! A hash table from keys to counts, which all threads share.
//!
//! One table keeps memory at the size of the result, whatever the number of threads. It is split
//! into shards by hash, and a thread brings many look-ups to a shard under one lock.
//!
//! The table is larger than the processor's caches, and a look-up misses them twice: on its slot,
//! and on its record. So both are fetched some look-ups before they are needed.

use std::hash::{BuildHasher, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use foldhash::fast::RandomState;
use pgokit_base::ordered::lock;

use super::arena::Arena;
use pgokit_base::prefetch::prefetch;
use pgokit_perf::Hits;

/// Enough that threads seldom want the same one.
const SHARDS_PER_THREAD: usize = 2;
/// The top byte of a hash chooses the shard.
const MAX_SHARDS: usize = 256;
/// How many look-ups pass between fetching something and using it.
const LEAD: usize = 16;
const CACHE_LINE: usize = 64;
const FIRST_SLOTS: usize = 512;

/// A slot has its record's position in its low bits, and bits of the hash above them.
const POSITION_BITS: u32 = 44;
const POSITION_MASK: u64 = (1 << POSITION_BITS) - 1;
const VACANT: u64 = 0;

/// A record is its count, its mispredictions, its key's length, and then its key.
const RECORD_HEADER: usize = 8 + 8 + 4;

#[derive(Default)]
pub(super) struct Table {
    hasher: RandomState,
    shards: Vec<Mutex<Shard>>,
}

/// Aligned so that no two locks share a cache line.
#[repr(align(128))]
struct Shard {
    slots: Slots,
    used: usize,
    records: Records,
}

/// A power of two of them, probed in order, and at most half full.
struct Slots(Arena);

/// Keys with their counts, end to end.
#[derive(Default)]
pub(super) struct Records(Arena);

/// Look-ups that wait for their shard.
#[derive(Default)]
pub(super) struct Queue(Vec<Vec<Lookup>>);

struct Lookup {
    hash: u64,
    /// The key's place in a piece of text, which is far below 4 GiB.
    start: u32,
    length: u32,
    hits: Hits,
}

impl Lookup {
    #[inline]
    fn key<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..][..self.length as usize]
    }
}

impl Table {
    pub(super) fn new(threads: usize) -> Self {
        let count = threads.saturating_mul(SHARDS_PER_THREAD).min(MAX_SHARDS).next_power_of_two();
        let shard =
            |_| Shard { slots: Slots::vacant(FIRST_SLOTS), used: 0, records: Records::default() };
        Self {
            hasher: RandomState::default(),
            shards: (0..count).map(shard).map(Mutex::new).collect(),
        }
    }

    fn shard_index(&self, hash: u64) -> usize {
        (hash >> 56) as usize & (self.shards.len() - 1)
    }

    /// Fits a queue to this table, and drops what an input that failed left in it.
    pub(super) fn prepare(&self, queue: &mut Queue) {
        queue.0.resize_with(self.shards.len(), Vec::new);
        queue.0.iter_mut().for_each(Vec::clear);
    }

    /// Queues `key`, which lies at `start` in the text that the queue will be emptied with.
    #[inline]
    pub(super) fn enqueue(&self, queue: &mut Queue, start: usize, key: &[u8], hits: Hits) {
        let hash = hash(&self.hasher, key);
        let lookup = Lookup { hash, start: start as u32, length: key.len() as u32, hits };
        queue.0[self.shard_index(hash)].push(lookup);
    }

    /// Empties the queue. The start of each key that the table lacks goes to `unknown`.
    pub(super) fn add_known(&self, queue: &mut Queue, text: &[u8], unknown: &mut Vec<usize>) {
        self.drain(queue, |shard, lookups| shard.add_all(lookups, text, unknown));
    }

    /// Empties the queue. Keys that the table lacks are put in.
    pub(super) fn add_new(&self, queue: &mut Queue, text: &[u8]) {
        self.drain(queue, |shard, lookups| {
            for lookup in lookups {
                shard.add(lookup.hash, lookup.key(text), lookup.hits, &self.hasher);
            }
        });
    }

    #[inline]
    fn drain(&self, queue: &mut Queue, mut work: impl FnMut(&mut Shard, &[Lookup])) {
        // A busy shard is left for the second round.
        for waits in [false, true] {
            for (shard, lookups) in self.shards.iter().zip(&mut queue.0) {
                if lookups.is_empty() {
                    continue;
                }
                let shard = if waits { Some(lock(shard)) } else { shard.try_lock().ok() };
                if let Some(mut shard) = shard {
                    work(&mut shard, lookups);
                    lookups.clear();
                }
            }
        }
    }

    pub(super) fn into_records(self) -> Vec<Records> {
        let shards = self.shards.into_iter().map(Mutex::into_inner);
        shards.map(|shard| shard.unwrap_or_else(PoisonError::into_inner).records).collect()
    }
}

#[inline]
fn hash(hasher: &RandomState, key: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// What a slot keeps of a hash: bits that neither shard nor slot is chosen by, and never all zero.
fn tag(hash: u64) -> u64 {
    (hash << 8 | 1 << POSITION_BITS) & !POSITION_MASK
}

impl Slots {
    fn vacant(count: usize) -> Self {
        Self(Arena::zeroed(count * size_of::<u64>()))
    }
}

impl Deref for Slots {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Slots {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

fn place(slots: &mut [u64], hash: u64, position: usize) {
    let mask = slots.len() - 1;
    let mut index = hash as usize & mask;
    while slots[index] != VACANT {
        index = (index + 1) & mask;
    }
    slots[index] = tag(hash) | position as u64;
}

impl Shard {
    fn add_all(&mut self, lookups: &[Lookup], text: &[u8], unknown: &mut Vec<usize>) {
        let mask = self.slots.len() - 1;
        let mut positions = [None; LEAD];
        for step in 0..lookups.len() + 2 * LEAD {
            let lookup = |behind: usize| lookups.get(step.wrapping_sub(behind));
            let position = &mut positions[step % LEAD];
            if let Some(lookup) = lookup(2 * LEAD) {
                let key = lookup.key(text);
                match *position {
                    Some(at) if self.records.key(at) == key => self.records.add(at, lookup.hits),
                    Some(_) if self.add_if_known(lookup.hash, key, lookup.hits) => {}
                    _ => unknown.push(lookup.start as usize),
                }
            }
            if let Some(lookup) = lookup(LEAD) {
                *position = self.candidates(lookup.hash).next();
                self.records.prefetch(position.unwrap_or(0), lookup.length as usize);
            }
            if let Some(lookup) = lookup(0) {
                prefetch(&self.slots[lookup.hash as usize & mask]);
            }
        }
    }

    /// The positions of the records that may have this hash.
    #[inline]
    fn candidates(&self, hash: u64) -> impl Iterator<Item = usize> {
        let (slots, mask) = (&self.slots[..], self.slots.len() - 1);
        (hash as usize & mask..)
            .map(move |index| slots[index & mask])
            .take_while(|&slot| slot != VACANT)
            .filter(move |slot| slot & !POSITION_MASK == tag(hash))
            .map(|slot| (slot & POSITION_MASK) as usize)
    }

    fn add_if_known(&mut self, hash: u64, key: &[u8], hits: Hits) -> bool {
        let found = self.candidates(hash).find(|&position| self.records.key(position) == key);
        found.map(|position| self.records.add(position, hits)).is_some()
    }

    fn add(&mut self, hash: u64, key: &[u8], hits: Hits, hasher: &RandomState) {
        if !self.add_if_known(hash, key, hits) {
            let position = self.records.push(key, hits);
            place(&mut self.slots, hash, position);
            self.used += 1;
            if 2 * self.used > self.slots.len() {
                self.grow(hasher);
            }
        }
    }

    fn grow(&mut self, hasher: &RandomState) {
        self.slots = Slots::vacant(2 * self.slots.len());
        for position in self.records.positions() {
            place(&mut self.slots, hash(hasher, self.records.key(position)), position);
        }
    }
}

impl Records {
    /// Where each record starts.
    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        let within = |position: usize| (position < self.0.len()).then_some(position);
        std::iter::successors(within(0), move |&at| within(at + RECORD_HEADER + self.key(at).len()))
    }

    #[inline]
    pub(super) fn key(&self, position: usize) -> &[u8] {
        let length = u32::from_ne_bytes(self.field(position + 16));
        &self.0[position + RECORD_HEADER..][..length as usize]
    }

    #[inline]
    pub(super) fn hits(&self, position: usize) -> Hits {
        Hits {
            count: u64::from_ne_bytes(self.field(position)),
            mispredicted: u64::from_ne_bytes(self.field(position + 8)),
        }
    }

    #[inline]
    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        let mut bytes = [0; N];
        bytes.copy_from_slice(&self.0[at..at + N]);
        bytes
    }

    /// Starts to fetch a record whose key may have `length` bytes. The processor follows on by
    /// itself through the middle of a long one.
    #[inline]
    pub(super) fn prefetch(&self, position: usize, length: usize) {
        let last = RECORD_HEADER + length - 1;
        for offset in [0, last.min(CACHE_LINE), last.min(2 * CACHE_LINE), last] {
            prefetch(self.0.as_ptr().wrapping_add(position + offset));
        }
    }

    #[inline]
    fn add(&mut self, position: usize, hits: Hits) {
        let mut sum = self.hits(position);
        sum.add(hits);
        let counts = [sum.count, sum.mispredicted].map(u64::to_ne_bytes);
        self.0[position..position + 16].copy_from_slice(counts.as_flattened());
    }

    fn push(&mut self, key: &[u8], hits: Hits) -> usize {
        let position = self.0.len();
        self.0.append(&hits.count.to_ne_bytes());
        self.0.append(&hits.mispredicted.to_ne_bytes());
        self.0.append(&(key.len() as u32).to_ne_bytes());
        self.0.append(key);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_with_one_hash_stay_apart() {
        let table = Table::new(1);
        let mut shard = lock(&table.shards[0]);
        let hits = |count| Hits { count, mispredicted: 0 };
        let positions = [b"a", b"b"].map(|key| shard.records.push(key, hits(0)));
        positions.iter().for_each(|&position| place(&mut shard.slots, 15, position));
        let group =
            [0, 1, 2].map(|start| Lookup { hash: 15, start, length: 1, hits: hits(1 << start) });
        let mut unknown = Vec::new();
        shard.add_all(&group, b"abc", &mut unknown);
        assert_eq!(positions.map(|position| shard.records.hits(position).count), [1, 2]);
        assert_eq!(unknown, [2]);
    }
}
