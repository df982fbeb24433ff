//! What a merge has added to the counters of sampled functions, so that no edge comes out below zero.
//!
//! An indexed profile lists those *lifts*, so that a later merge can take them out again. A merge of
//! merges then has the counts of a direct one. `docs/sampling.md` describes the stored form.

use std::collections::BTreeMap;

use pgokit_base::bytes::Cursor;

use crate::error::ReadError;
use crate::hash::NameHash;
use crate::model::CfgHash;

const MAGIC: [u8; 8] = *b"PGOLIFTS";
const VERSION: u64 = 1;
const PART: &str = "lifts";

/// A record, and the index of one of its counters.
pub(crate) type Place = (NameHash, CfgHash, u64);

/// The part of each counter that nothing counted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lifts(BTreeMap<Place, u64>);

impl Lifts {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, place: Place, amount: u64) {
        if amount > 0 {
            let sum = self.0.entry(place).or_default();
            *sum = sum.saturating_add(amount);
        }
    }

    /// Adds those of an input whose counts are multiplied by `weight`.
    pub(crate) fn merge(&mut self, other: Self, weight: u64) {
        for (place, amount) in other.0 {
            self.add(place, amount.saturating_mul(weight));
        }
    }

    /// Those of one record, each as a counter's index and an amount.
    pub(crate) fn of(&self, name: NameHash, cfg: CfgHash) -> impl Iterator<Item = (u64, u64)> {
        let range = self.0.range((name, cfg, 0)..=(name, cfg, u64::MAX));
        range.map(|(&(.., index), &amount)| (index, amount))
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(NameHash, CfgHash) -> bool) {
        self.0.retain(|&(name, cfg, _), _| keep(name, cfg));
    }

    /// No bytes if there are none.
    pub(crate) fn encode(&self) -> Vec<u8> {
        if self.is_empty() {
            return Vec::new();
        }
        let entries = self.0.iter().flat_map(|(&(name, cfg, at), &by)| [name.0, cfg.0, at, by]);
        let words = [VERSION, self.0.len() as u64].into_iter().chain(entries);
        MAGIC.into_iter().chain(words.flat_map(u64::to_le_bytes)).collect()
    }

    /// Reads them if `tail` starts with any.
    pub(crate) fn read(tail: &mut Cursor) -> Result<Self, ReadError> {
        let mut lifts = Self::default();
        if !tail.rest().starts_with(&MAGIC) {
            return Ok(lifts);
        }
        tail.enter(PART);
        tail.take(MAGIC.len() as u64)?;
        let (offset, version) = (tail.offset(), tail.u64()?);
        if version != VERSION {
            let cause = format!("its {PART} have version {version}, which needs a later pgokit");
            return Err(ReadError::corrupt(offset, cause));
        }
        for _ in 0..tail.u64()? {
            lifts.add((NameHash(tail.u64()?), CfgHash(tail.u64()?), tail.u64()?), tail.u64()?);
        }
        Ok(lifts)
    }
}

#[cfg(test)]
mod tests {
    use pgokit_base::bytes::ByteOrder;

    use super::*;

    /// Counter 2 of the record with the hashes 0x11 and 0x22 has been lifted by 300.
    const VERSION_1: &[u8] = b"PGOLIFTS\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\
        \x11\0\0\0\0\0\0\0\x22\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x2c\x01\0\0\0\0\0\0";

    fn read(bytes: &[u8]) -> Result<Lifts, ReadError> {
        Lifts::read(&mut Cursor::new(bytes, ByteOrder::Little))
    }

    #[test]
    fn version_1_is_read_and_written() {
        let lifts = read(VERSION_1).unwrap();
        assert_eq!(Vec::from_iter(lifts.of(NameHash(0x11), CfgHash(0x22))), [(2, 300)]);
        assert_eq!(lifts.encode(), VERSION_1);
    }

    #[test]
    fn lifts_that_are_cut_short_are_an_error() {
        for length in MAGIC.len()..VERSION_1.len() {
            assert!(read(&VERSION_1[..length]).is_err(), "{length}");
        }
    }
}
