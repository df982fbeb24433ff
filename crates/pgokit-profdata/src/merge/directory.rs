//! Finding the number of a record from its hashes, without a branch that depends on them.
//!
//! The low bits of a name's hash choose a cache line. An indexed profile is sorted by those bits, so
//! its lookups walk through the lines in order.

use foldhash::HashMap;
use pgokit_base::prefetch::prefetch;

use crate::hash::NameHash;
use crate::model::CfgHash;

const WAYS: usize = 8;
/// The average number of records in a line at which the lines double. Few lines are full by then.
const MOST_PER_LINE: usize = 3;

/// The number of no record.
pub(super) const ABSENT: u32 = 0;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line {
    /// A few more bits of each record's hashes. No two of a line are equal.
    tags: [u32; WAYS],
    numbers: [u32; WAYS],
}

impl Line {
    #[inline(always)]
    fn get(&self, tag: u32) -> u32 {
        let mut found = ABSENT;
        for way in 0..WAYS {
            found |= self.numbers[way] & u32::from(self.tags[way] == tag).wrapping_neg();
        }
        found
    }
}

pub(super) struct Directory {
    /// Their number is a power of two.
    lines: Vec<Line>,
    /// The records whose line was full.
    overflow: HashMap<(NameHash, CfgHash), u32>,
}

impl Default for Directory {
    fn default() -> Self {
        Self::with_room(0)
    }
}

impl Directory {
    pub(super) fn with_room(records: usize) -> Self {
        let lines = records.div_ceil(MOST_PER_LINE).next_power_of_two();
        Self { lines: vec![Line::default(); lines], overflow: HashMap::default() }
    }

    /// How many records it is made for. More only make it slower.
    pub(super) fn room(&self) -> usize {
        self.lines.len() * MOST_PER_LINE
    }

    #[inline(always)]
    fn locate(&self, (name_hash, cfg_hash): (NameHash, CfgHash)) -> (usize, u32) {
        let tag = (name_hash.0 ^ cfg_hash.0.wrapping_mul(0x9e37_79b9_7f4a_7c15)) >> 32;
        (name_hash.0 as usize & (self.lines.len() - 1), tag as u32)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, name_hash: NameHash) {
        prefetch(self.lines.as_ptr().wrapping_add(self.locate((name_hash, CfgHash(0))).0));
    }

    /// The number that was inserted for these hashes, or [`ABSENT`]. Rarely it is that of another
    /// record, so the caller must check.
    #[inline(always)]
    pub(super) fn get(&self, hashes: (NameHash, CfgHash)) -> u32 {
        let (line, tag) = self.locate(hashes);
        let line = &self.lines[line];
        match line.get(tag) {
            ABSENT if line.numbers[WAYS - 1] != ABSENT => self.get_overflow(hashes),
            found => found,
        }
    }

    #[cold]
    fn get_overflow(&self, hashes: (NameHash, CfgHash)) -> u32 {
        self.overflow.get(&hashes).copied().unwrap_or(ABSENT)
    }

    pub(super) fn insert(&mut self, hashes: (NameHash, CfgHash), number: u32) {
        let (line, tag) = self.locate(hashes);
        let line = &mut self.lines[line];
        if line.get(tag) != ABSENT {
            return;
        }
        match line.numbers.iter().filter(|&&number| number != ABSENT).count() {
            WAYS => _ = self.overflow.insert(hashes, number),
            way => (line.tags[way], line.numbers[way]) = (tag, number),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_that_crowd_one_line_are_all_found() {
        let hashes =
            |number: u32| (NameHash(u64::from(number / 2) << 40), CfgHash(u64::from(number % 2)));
        let mut directory = Directory::with_room(100);
        for number in 0..100 {
            assert_eq!(directory.get(hashes(number)), ABSENT);
            directory.insert(hashes(number), number + 1);
            assert!((0..=number).all(|earlier| directory.get(hashes(earlier)) == earlier + 1));
        }
    }
}
