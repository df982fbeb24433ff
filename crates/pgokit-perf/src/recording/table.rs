//! A hash table that only counts, with four slots to a cache line.

use std::hash::{BuildHasher, RandomState};
use std::mem;

use multiversion::multiversion;
use pgokit_base::prefetch::prefetch;

const FIRST_SIZE: usize = 1 << 10;

/// Up to this many slots the table is kept a quarter full, and then half. A
/// second probe is a mispredicted branch, which costs most while the table is cached.
const SPARSE_SIZE: usize = 1 << 15;

/// How many keys are hashed and looked up together.
pub(super) const BLOCK: usize = 1024;

/// How many keys pass between fetching a slot and using it.
const LEAD: usize = 24;

/// Any 96 bits, as long as the last word is not 0.
pub(super) type Key = [u32; 3];

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot {
    /// All 0 in an empty slot.
    key: Key,
    count: u32,
}

impl Slot {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.key[2] == 0
    }

    #[inline(always)]
    fn holds(&self, [a, b, c]: Key) -> bool {
        (self.key[0] ^ a) | (self.key[1] ^ b) | (self.key[2] ^ c) == 0
    }
}

/// Keys that are yet to be counted. Each word has an array of its own, which suits vector code.
struct Block {
    words: [[u32; BLOCK]; 3],
    /// The last few are never set, and spare the loop a check as it looks ahead.
    hashes: [u32; BLOCK + LEAD],
    length: usize,
}

pub(super) struct Table {
    /// A power of two of them, probed linearly.
    slots: Vec<Slot>,
    used: usize,
    /// Random and odd, so that no input collides by design.
    seeds: [u32; 4],
    /// A key for each time that its count wrapped.
    wrapped: Vec<Key>,
    waiting: Box<Block>,
}

impl Table {
    pub(super) fn new() -> Self {
        let random = RandomState::new();
        let waiting = Block { words: [[0; BLOCK]; 3], hashes: [0; BLOCK + LEAD], length: 0 };
        Self {
            slots: vec![Slot::default(); FIRST_SIZE],
            used: 0,
            seeds: [0, 1, 2, 3].map(|number| random.hash_one(number) as u32 | 1),
            wrapped: Vec::new(),
            waiting: Box::new(waiting),
        }
    }

    /// Counts a key once.
    #[inline]
    pub(super) fn add(&mut self, key: Key) {
        self.add_many(1, |[a, b, c]| {
            [a[0], b[0], c[0]] = key;
            true
        });
    }

    /// Has `fill` write `count` keys, which is at most [`BLOCK`], as an array for each word.
    /// They are counted if it returns true, and this returns the same.
    #[inline(always)]
    pub(super) fn add_many(
        &mut self,
        count: usize,
        fill: impl FnOnce([&mut [u32]; 3]) -> bool,
    ) -> bool {
        if self.waiting.length + count > BLOCK {
            self.count_waiting();
        }
        let Block { words: [a, b, c], length, .. } = &mut *self.waiting;
        let room = *length..*length + count;
        let is_filled = fill([&mut a[room.clone()], &mut b[room.clone()], &mut c[room]]);
        *length += if is_filled { count } else { 0 };
        is_filled
    }

    #[inline(never)]
    fn count_waiting(&mut self) {
        hash_all(self.seeds, &mut self.waiting);
        let mut next = 0;
        while let Some(index) = count_known(&mut self.slots, &self.waiting, next) {
            self.add_rare(self.waiting.words.each_ref().map(|words| words[index]));
            next = index + 1;
        }
        self.waiting.length = 0;
    }

    /// Counts a key that is new, or whose count is about to wrap.
    #[cold]
    fn add_rare(&mut self, key: Key) {
        match find(&mut self.slots, hash(self.seeds, key), key) {
            Ok(slot) => {
                slot.count = 0;
                self.wrapped.push(key);
            }
            Err(empty) => {
                *empty = Slot { key, count: 1 };
                self.used += 1;
            }
        }
        let size = self.slots.len();
        if self.used > if size < SPARSE_SIZE { size / 4 } else { size / 2 } {
            let mut old = mem::replace(&mut self.slots, vec![Slot::default(); size * 2]);
            old.retain(|slot| !slot.is_empty());
            for slot in old {
                let (Ok(new) | Err(new)) =
                    find(&mut self.slots, hash(self.seeds, slot.key), slot.key);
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
        self.count_waiting();
        let used = self.slots.iter().filter(|slot| !slot.is_empty());
        let low = used.map(|slot| (slot.key, slot.count.into()));
        low.chain(self.wrapped.iter().map(|&key| (key, 1 << 32)))
    }
}

/// It multiplies only 32 bits, which vector units can do.
#[inline(always)]
fn hash(seeds: [u32; 4], [a, b, c]: Key) -> u32 {
    let sum = a.wrapping_mul(seeds[0]).wrapping_add(b.wrapping_mul(seeds[1]));
    let sum = sum.wrapping_add(c.wrapping_mul(seeds[2]));
    let mixed = (sum ^ sum >> 16).wrapping_mul(seeds[3]);
    mixed ^ mixed >> 15
}

#[multiversion(targets("x86_64+avx2"))]
fn hash_all(seeds: [u32; 4], block: &mut Block) {
    let Block { words: [a, b, c], hashes, length } = block;
    for index in 0..BLOCK.min(*length) {
        hashes[index] = hash(seeds, [a[index], b[index], c[index]]);
    }
}

/// Counts a block's keys from `first` on, and stops at one that needs [`Table::add_rare`].
/// Slots are fetched early, so that cache misses overlap.
#[inline(never)]
fn count_known(slots: &mut [Slot], block: &Block, first: usize) -> Option<usize> {
    let Block { words: [a, b, c], hashes, length } = block;
    let mask = slots.len().checked_sub(1)?;
    for index in first..BLOCK.min(*length) {
        prefetch(slots.as_ptr().wrapping_add(hashes[index + LEAD] as usize & mask));
        match find(slots, hashes[index], [a[index], b[index], c[index]]) {
            Ok(slot) if slot.count < u32::MAX => slot.count += 1,
            _ => return Some(index),
        }
    }
    None
}

/// The key's slot, or the empty one where it belongs.
#[inline(always)]
fn find(slots: &mut [Slot], hash: u32, key: Key) -> Result<&mut Slot, &mut Slot> {
    let mut index = hash as usize;
    loop {
        index &= slots.len() - 1;
        if slots[index].holds(key) {
            return Ok(&mut slots[index]);
        } else if slots[index].is_empty() {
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
        let key = [0, 7, 9];
        let mut table = Table::new();
        table.add(key);
        table.count_waiting();
        find(&mut table.slots, hash(table.seeds, key), key).ok().unwrap().count = u32::MAX - 1;
        (0..5).for_each(|_| table.add(key));
        assert_eq!(table.counts().map(|(_, count)| count).sum::<u64>(), u64::from(u32::MAX) + 4);
    }
}
