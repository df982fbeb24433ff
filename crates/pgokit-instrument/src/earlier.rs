//! What an earlier profile says about the functions that need no sampling.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The cold records of a profile together hold at most one in this many of its counts.
const COLD_SHARE: u128 = 1000;

/// A record of an earlier profile.
#[derive(Clone, Copy)]
pub struct EarlierRecord<'a> {
    /// Its function's symbol, with no file.
    pub symbol: &'a [u8],
    /// The hash of its whole name.
    pub name_hash: u64,
    /// The sum of its counters.
    pub total: u64,
}

/// The functions that an earlier profile shows to be cold. Any that it lacks may be hot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier {
    /// The name hashes of the cold records.
    cold: BTreeSet<u64>,
    /// Hashes of the symbols that never ran.
    idle: BTreeSet<u64>,
}

impl Earlier {
    /// A profile in which nothing ran says nothing.
    pub fn new<'a>(records: impl Iterator<Item = EarlierRecord<'a>>) -> Self {
        let (mut totals, mut ran) = (HashMap::<_, u128>::new(), HashMap::<_, bool>::new());
        for EarlierRecord { symbol, name_hash, total } in records {
            *totals.entry(name_hash).or_default() += u128::from(total);
            *ran.entry(xxh3_64(symbol)).or_default() |= total > 0;
        }
        let all: u128 = totals.values().sum();
        if all == 0 {
            return Self::default();
        }
        let coldest_first = BTreeSet::from_iter(totals.into_iter().map(|(name, sum)| (sum, name)));
        let cold = coldest_first.into_iter().scan(0, |so_far, (sum, name)| {
            *so_far += sum;
            (*so_far <= all / COLD_SHARE).then_some(name)
        });
        let idle = ran.into_iter().filter_map(|(symbol, ran)| (!ran).then_some(symbol));
        Self { cold: cold.collect(), idle: idle.collect() }
    }

    /// Whether it knows of no cold function.
    pub fn is_empty(&self) -> bool {
        self.cold.is_empty()
    }

    pub(crate) fn is_cold(&self, name_hash: u64) -> bool {
        self.cold.contains(&name_hash)
    }

    pub(crate) fn never_ran(&self, symbol: &[u8]) -> bool {
        self.idle.contains(&xxh3_64(symbol))
    }
}

#[cfg(test)]
mod tests {
    use super::{Earlier, EarlierRecord};

    fn earlier(records: &[(&str, u64)]) -> Earlier {
        Earlier::new(records.iter().zip(0..).map(|(&(symbol, total), name_hash)| EarlierRecord {
            symbol: symbol.as_bytes(),
            name_hash,
            total,
        }))
    }

    #[test]
    fn the_coldest_records_are_taken_until_their_share_is_full() {
        let found =
            earlier(&[("a", 0), ("b", 0), ("b", 400), ("c", 500), ("d", 600), ("e", 998_500)]);
        assert_eq!(Vec::from_iter((0..7).filter(|&it| found.is_cold(it))), [0, 1, 2, 3]);
        // One of the two local functions named `b` did run.
        assert_eq!([b"a", b"b", b"z"].map(|it| found.never_ran(it)), [true, false, false]);
    }

    #[test]
    fn a_profile_with_no_counts_makes_nothing_cold() {
        assert_eq!(earlier(&[("a", 0)]), Earlier::default());
    }
}
