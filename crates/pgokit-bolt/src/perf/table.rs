//! A hash table that only counts, with four slots to a cache line.

use std::hash::{BuildHasher, RandomState};
use std::mem;

const FIRST_SIZE: usize = 1 << 10;

/// Up to this many slots the table is kept a quarter full, and then half. A
/// second probe is a mispredicted branch, which costs most while the table is cached.
const SPARSE_SIZE: usize = 1 << 17;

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
}

impl Table {
    pub(super) fn new() -> Self {
        let random = RandomState::new();
        let seeds = [random.hash_one(0), random.hash_one(1)];
        Self { slots: vec![Slot::default(); FIRST_SIZE], used: 0, seeds, wrapped: Vec::new() }
    }

    /// Counts each key once.
    #[inline(always)]
    pub(super) fn add_all(&mut self, mut keys: impl Iterator<Item = Key>) {
        loop {
            // Borrowed apart from `self`, these stay in registers.
            let (slots, seeds) = (&mut self.slots[..], self.seeds);
            let key = loop {
                let Some(key) = keys.next() else { return };
                match find(slots, seeds, key) {
                    Ok(slot) if slot.count < u32::MAX => slot.count += 1,
                    _ => break key,
                }
            };
            self.add_rare(key);
        }
    }

    /// Counts a key that is new, or whose count is about to wrap.
    #[cold]
    fn add_rare(&mut self, key: Key) {
        match find(&mut self.slots, self.seeds, key) {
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
                let (Ok(new) | Err(new)) =
                    find(&mut self.slots, self.seeds, (slot.wide, slot.narrow));
                *new = slot;
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.used
    }

    /// The counts, in no order. Those of a key that comes more than once add up.
    pub(super) fn counts(&self) -> impl Iterator<Item = (Key, u64)> {
        let used = self.slots.iter().filter(|slot| slot.narrow != 0);
        let low = used.map(|slot| ((slot.wide, slot.narrow), slot.count.into()));
        low.chain(self.wrapped.iter().map(|&key| (key, 1 << 32)))
    }
}

/// The key's slot, or the empty one where it belongs.
#[inline(always)]
fn find(slots: &mut [Slot], seeds: [u64; 2], key: Key) -> Result<&mut Slot, &mut Slot> {
    let product = u128::from(key.0 ^ seeds[0]) * u128::from(u64::from(key.1) ^ seeds[1]);
    let mut index = ((product >> 64) as u64 ^ (product as u64).rotate_left(32)) as usize;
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
        table.add_all([key].into_iter());
        find(&mut table.slots, table.seeds, key).ok().unwrap().count = u32::MAX - 1;
        table.add_all([key; 5].into_iter());
        assert_eq!(table.counts().map(|(_, count)| count).sum::<u64>(), u64::from(u32::MAX) + 4);
    }
}
