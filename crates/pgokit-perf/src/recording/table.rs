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

/// Words after a block's last, which may be written. This many keep the arrays aligned.
const SPARE: usize = 16;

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
#[repr(align(64))]
struct Block {
    words: [[u32; BLOCK + SPARE]; 3],
    /// Each key's first slot. Those past the end are stale, and spare the loop a check as it looks ahead.
    homes: [u32; BLOCK + LEAD],
    length: usize,
}

impl Block {
    #[inline(always)]
    fn key(&self, index: usize) -> Key {
        [self.words[0][index], self.words[1][index], self.words[2][index]]
    }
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
        let waiting = Block { words: [[0; BLOCK + SPARE]; 3], homes: [0; BLOCK + LEAD], length: 0 };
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
    /// Each array has a word to spare. They are counted if it returns true, and this returns the same.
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
        let room = *length..*length + count + 1;
        let is_filled = fill([&mut a[room.clone()], &mut b[room.clone()], &mut c[room]]);
        *length += if is_filled { count } else { 0 };
        is_filled
    }

    #[inline(never)]
    fn count_waiting(&mut self) {
        let (mut next, mut size) = (0, 0);
        loop {
            if mem::replace(&mut size, self.slots.len()) != size {
                hash_all(self.seeds, size, &mut self.waiting);
            }
            let Some(index) = count_known(&mut self.slots, &self.waiting, next) else { break };
            self.add_rare(self.waiting.key(index));
            next = index + 1;
        }
        self.waiting.length = 0;
    }

    /// Counts a key that is new, or whose count is about to wrap.
    #[cold]
    fn add_rare(&mut self, key: Key) {
        self.add_slot(Slot { key, count: 1 });
    }

    fn add_slot(&mut self, new: Slot) {
        match find(&mut self.slots, hash(self.seeds, new.key), new.key) {
            Ok(slot) => {
                let wraps;
                (slot.count, wraps) = slot.count.overflowing_add(new.count);
                self.wrapped.extend(wraps.then_some(new.key));
            }
            Err(empty) => {
                *empty = new;
                self.used += 1;
            }
        }
        let size = self.slots.len();
        if self.used > if size < SPARSE_SIZE { size / 4 } else { size / 2 } {
            for slot in used(mem::replace(&mut self.slots, vec![Slot::default(); size * 2])) {
                let (Ok(new) | Err(new)) =
                    find(&mut self.slots, hash(self.seeds, slot.key), slot.key);
                *new = slot;
            }
        }
    }

    /// Adds all that another table has counted.
    pub(super) fn absorb(&mut self, mut other: Self) {
        other.count_waiting();
        self.wrapped.append(&mut other.wrapped);
        used(other.slots).into_iter().for_each(|slot| self.add_slot(slot));
    }

    /// The counts, in no order. Those of a key that comes more than once add up.
    pub(super) fn counts(mut self) -> Vec<(Key, u64)> {
        self.count_waiting();
        let low = used(self.slots).into_iter().map(|slot| (slot.key, slot.count.into()));
        low.chain(self.wrapped.into_iter().map(|key| (key, 1 << 32))).collect()
    }
}

/// Drops the empty slots. A branch on each, as `retain` has, would often be mispredicted.
fn used(mut slots: Vec<Slot>) -> Vec<Slot> {
    let mut count = 0;
    for index in 0..slots.len() {
        let slot = slots[index];
        slots[count] = slot;
        count += usize::from(!slot.is_empty());
    }
    slots.truncate(count);
    slots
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
fn hash_all(seeds: [u32; 4], slots: usize, block: &mut Block) {
    for index in 0..BLOCK.min(block.length) {
        block.homes[index] = hash(seeds, block.key(index)) & (slots - 1) as u32;
    }
}

/// Counts a block's keys from `first` on, and stops at one that needs [`Table::add_rare`].
/// Slots are fetched early, so that cache misses overlap.
#[inline(never)]
fn count_known(slots: &mut [Slot], block: &Block, first: usize) -> Option<usize> {
    let (mut index, end) = (first, BLOCK.min(block.length));
    while index < end {
        prefetch(slots.as_ptr().wrapping_add(block.homes[index + LEAD] as usize));
        let slot = &mut slots[block.homes[index] as usize];
        if slot.holds(block.key(index))
            && let Some(count) = slot.count.checked_add(1)
        {
            slot.count = count;
        } else if !count_displaced(slots, block, index) {
            return Some(index);
        }
        index += 1;
    }
    None
}

/// Counts a key that is not in its first slot, unless it needs [`Table::add_rare`].
///
/// Coming here is a mispredicted branch. So the key that is counted more gets the first slot.
#[cold]
#[inline(never)]
fn count_displaced(slots: &mut [Slot], block: &Block, index: usize) -> bool {
    let (home, key) = (block.homes[index] as usize, block.key(index));
    let first = slots[home];
    match find(slots, home as u32, key) {
        Ok(slot) if slot.count < u32::MAX => {
            slot.count += 1;
            // No slot between the two is empty, so the other key is still found.
            if slot.count > first.count {
                slots[home] = mem::replace(slot, first);
            }
            true
        }
        _ => false,
    }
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
        let mut other = Table::new();
        other.add_slot(Slot { key, count: u32::MAX });
        other.add(key);
        table.absorb(other);
        table.add_slot(Slot { key, count: u32::MAX });
        assert_eq!(
            table.counts().into_iter().map(|(_, count)| count).sum::<u64>(),
            3 * u64::from(u32::MAX) + 5
        );
    }
}
