//! Numbers for the names in fdata, which all threads share.

use std::hash::{BuildHasher, Hasher};
use std::io;
use std::sync::{PoisonError, RwLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use pgokit_base::prefetch::prefetch;

use crate::fdata::line::Endpoint;

/// All of an [`Endpoint`] but the low half of its offset. `Name` is borrowed or owned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Symbol<Name> {
    pub(super) kind: u8,
    pub(super) name: Name,
    /// The high half of the offset. It is 0 unless the offset is really an address.
    pub(super) high: u32,
}

pub(super) type OwnedSymbol = Symbol<Box<[u8]>>;

impl Symbol<&[u8]> {
    /// That of [`Place::NONE`]. It has number 0 in every list, and sorts before any real symbol.
    pub(super) const NONE: Self = Self { kind: 0, name: &[], high: 0 };

    fn owned(self) -> OwnedSymbol {
        Symbol { kind: self.kind, name: self.name.into(), high: self.high }
    }

    #[inline]
    fn is(&self, other: &OwnedSymbol) -> bool {
        (self.kind, self.high, self.name) == (other.kind, other.high, &*other.name)
    }
}

/// A symbol's number in the high half, and the low half of an offset below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place(pub(super) u64);

impl Place {
    pub(super) const NONE: Self = Self(0);

    #[inline]
    pub(super) fn new(symbol: u32, low: u32) -> Self {
        Self(u64::from(symbol) << 32 | u64::from(low))
    }

    #[inline]
    pub(super) fn symbol(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline]
    pub(super) fn low(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub(super) fn renumbered(self, numbers: &[u32]) -> Self {
        Self::new(numbers[self.symbol()], self.low())
    }

    /// Spells it out, given the list that its number refers to.
    #[inline]
    pub(super) fn endpoint(self, symbols: &[Symbol<impl AsRef<[u8]>>]) -> Endpoint<'_> {
        let Symbol { kind, name, high } = &symbols[self.symbol()];
        let offset = u64::from(*high) << 32 | u64::from(self.low());
        Endpoint { kind: *kind, name: name.as_ref(), offset }
    }
}

/// Every symbol so far, numbered as it came.
pub(super) struct Symbols {
    hasher: RandomState,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    list: Vec<OwnedSymbol>,
    /// By hash. A symbol whose hash is taken has the next value that is free.
    numbers: HashMap<u64, u32>,
}

/// In place of the number of a symbol that has none yet.
const NEW: u32 = u32::MAX;

impl Symbols {
    pub(super) fn new() -> Self {
        let mut this = Self { hasher: RandomState::default(), known: RwLock::default() };
        let hash = this.hash(&Symbol::NONE);
        this.known.get_mut().unwrap_or_else(PoisonError::into_inner).add(hash, &Symbol::NONE);
        this
    }

    #[inline]
    fn hash(&self, symbol: &Symbol<&[u8]>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u64(u64::from(symbol.high) << 8 | u64::from(symbol.kind));
        hasher.write(symbol.name);
        hasher.finish()
    }

    /// The number of each of `symbols`. Only new symbols make other threads wait.
    pub(super) fn number(&self, symbols: &[Symbol<&[u8]>]) -> io::Result<Vec<u32>> {
        let hashes = Vec::from_iter(symbols.iter().map(|symbol| self.hash(symbol)));
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        let mut numbers = known.find_all(&hashes, symbols);
        drop(known);
        if !numbers.contains(&NEW) {
            return Ok(numbers);
        }

        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        if known.list.len() + symbols.len() >= NEW as usize {
            return Err(io::Error::other("the inputs have more than 4 billion names"));
        }
        for ((number, hash), symbol) in numbers.iter_mut().zip(hashes).zip(symbols) {
            if *number == NEW {
                *number = known.add(hash, symbol);
            }
        }
        Ok(numbers)
    }

    pub(super) fn into_list(self) -> Vec<OwnedSymbol> {
        self.known.into_inner().unwrap_or_else(PoisonError::into_inner).list
    }
}

impl Known {
    /// A look-up has three steps, and each may miss the cache. So each step is a short loop over
    /// all the symbols, in which the misses overlap. Where two hashes collide, this says [`NEW`].
    fn find_all(&self, hashes: &[u64], symbols: &[Symbol<&[u8]>]) -> Vec<u32> {
        let number = |hash| self.numbers.get(hash).copied().unwrap_or(NEW);
        let mut numbers = Vec::from_iter(hashes.iter().map(number));
        for candidate in numbers.iter().filter_map(|&number| self.list.get(number as usize)) {
            prefetch(candidate.name.as_ptr());
            prefetch(candidate.name.as_ptr_range().end);
        }
        for (number, symbol) in numbers.iter_mut().zip(symbols) {
            if !self.list.get(*number as usize).is_some_and(|candidate| symbol.is(candidate)) {
                *number = NEW;
            }
        }
        numbers
    }

    /// Returns its number, which it may have had already.
    fn add(&mut self, mut hash: u64, symbol: &Symbol<&[u8]>) -> u32 {
        loop {
            let number = *self.numbers.entry(hash).or_insert(self.list.len() as u32);
            if number as usize == self.list.len() {
                self.list.push(symbol.owned());
            }
            if symbol.is(&self.list[number as usize]) {
                return number;
            }
            hash = hash.wrapping_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_with_one_hash_stay_apart() {
        let symbols =
            [b"a", b"b", b"a", b"b"].map(|name| Symbol { name: &name[..], ..Symbol::NONE });
        let mut known = Known::default();
        assert_eq!(symbols.map(|symbol| known.add(7, &symbol)), [0, 1, 0, 1]);
        assert_eq!(known.find_all(&[7; 4], &symbols), [0, NEW, 0, NEW]);
    }
}
