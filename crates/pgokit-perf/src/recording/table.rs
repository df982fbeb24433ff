//! A hash table that only counts, with four slots to a cache line.

use std::hash::{BuildHasher, RandomState};
use std::mem;

use pgokit_base::prefetch::prefetch;

const FIRST_SIZE: usize = 1 << 10;

/// Up to this many slots the table is kept a quarter full, and then half. A
/// second probe is a mispredicted branch, which costs most while the table is cached.
const SPARSE_SIZE: usize = 1 << 15;

/// How many keys are looked up together.
const BLOCK: usize = 64;

/// Any 96 bits, as long as `.1` is not 0.
pub(super) type Key = (u64, u32);

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot {
    wide: u64,
    /// 0 in an empty slot.
    narrow: u32,
    count: u32,
}

pub(super) struct Table {
    /// A power of two of them, probed linearly.
    slots: Vec<Slot>,
    used: usize,
    /// Random, so that no input collides by design.
    seeds: [u64; 2],
    /// A key for each time that its count wrapped.
    wrapped: Vec<Key>,
    /// Keys with their hashes, of which the first `waiting` are yet to be counted.
    block: [(u64, u32, u32); BLOCK],
    waiting: usize,
}

impl Table {
    pub(super) fn new() -> Self {
        let random = RandomState::new();
        let seeds = [random.hash_one(0), random.hash_one(1)];
        Self {
            slots: vec![Slot::default(); FIRST_SIZE],
            used: 0,
            seeds,
            wrapped: Vec::new(),
            block: [(0, 0, 0); BLOCK],
            waiting: 0,
        }
    }

    /// Counts each key once.
    ///
    /// Keys wait in a block while their slots are fetched, so that cache misses overlap.
    #[inline(always)]
    pub(super) fn add_all(&mut self, keys: impl Iterator<Item = Key>) {
        let mut waiting = self.waiting;
        for key in keys {
            let hash = hash(self.seeds, key);
            prefetch(self.slots.as_ptr().wrapping_add(hash as usize & (self.slots.len() - 1)));
            self.block[waiting % BLOCK] = (key.0, key.1, hash);
            waiting += 1;
            if waiting == BLOCK {
                self.count_block(BLOCK);
                waiting = 0;
            }
        }
        self.waiting = waiting;
    }

    #[inline(never)]
    fn count_block(&mut self, length: usize) {
        for index in 0..length {
            let (wide, narrow, hash) = self.block[index];
            match find(&mut self.slots, hash, (wide, narrow)) {
                Ok(slot) if slot.count < u32::MAX => slot.count += 1,
                _ => self.add_rare(hash, (wide, narrow)),
            }
        }
    }

    /// Counts a key that is new, or whose count is about to wrap.
    #[cold]
    fn add_rare(&mut self, key_hash: u32, key: Key) {
        match find(&mut self.slots, key_hash, key) {
            Ok(slot) => {
                slot.count = 0;
                self.wrapped.push(key);
            }
            Err(empty) => {
                *empty = Slot { wide: key.0, narrow: key.1, count: 1 };
                self.used += 1;
            }
        }
        let size = self.slots.len();
        if self.used > if size < SPARSE_SIZE { size / 4 } else { size / 2 } {
            let mut old = mem::replace(&mut self.slots, vec![Slot::default(); size * 2]);
            old.retain(|slot| slot.narrow != 0);
            for slot in old {
                let key = (slot.wide, slot.narrow);
                let (Ok(new) | Err(new)) = find(&mut self.slots, hash(self.seeds, key), key);
                *new = slot;
            }
        }
    }

    /// About how many keys there are: those that wait are left out.
    pub(super) fn len(&self) -> usize {
        self.used
    }

    /// The counts, in no order. Those of a key that comes more than once add up.
    pub(super) fn counts(&mut self) -> impl Iterator<Item = (Key, u64)> {
        let waiting = mem::take(&mut self.waiting);
        self.count_block(waiting);
        let used = self.slots.iter().filter(|slot| slot.narrow != 0);
        let low = used.map(|slot| ((slot.wide, slot.narrow), slot.count.into()));
        low.chain(self.wrapped.iter().map(|&key| (key, 1 << 32)))
    }
}

#[inline(always)]
fn hash(seeds: [u64; 2], key: Key) -> u32 {
    let product = u128::from(key.0 ^ seeds[0]) * u128::from(u64::from(key.1) ^ seeds[1]);
    (product >> 64) as u32 ^ (product >> 32) as u32
}

/// The key's slot, or the empty one where it belongs.
#[inline(always)]
fn find(slots: &mut [Slot], hash: u32, key: Key) -> Result<&mut Slot, &mut Slot> {
    let mut index = hash as usize;
    loop {
        index &= slots.len() - 1;
        let slot = &slots[index];
        if slot.wide == key.0 && slot.narrow == key.1 {
            return Ok(&mut slots[index]);
        } else if slot.narrow == 0 {
            return Err(&mut slots[index]);
        }
        index += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_goes_past_32_bits() {
        let key = (7, 9);
        let mut table = Table::new();
        table.add_all([key; BLOCK].into_iter());
        find(&mut table.slots, hash(table.seeds, key), key).ok().unwrap().count = u32::MAX - 1;
        table.add_all([key; 5].into_iter());
        assert_eq!(table.counts().map(|(_, count)| count).sum::<u64>(), u64::from(u32::MAX) + 4);
    }
}
