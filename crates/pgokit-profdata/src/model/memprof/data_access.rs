//! Data-access profiles: which static data was sampled, and which is known to be cold.

use super::{Map, Set};

/// A piece of static data.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Datum {
    Symbol(Vec<u8>),
    /// A string literal, by the hash of its content.
    Literal(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) file: Vec<u8>,
    pub(crate) line: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Accesses {
    pub(crate) count: u64,
    pub(crate) locations: Vec<Location>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DataAccess {
    pub(crate) sampled: Map<Datum, Accesses>,
    pub(crate) cold_symbols: Set<Vec<u8>>,
    pub(crate) cold_literals: Set<u64>,
}

impl DataAccess {
    pub(crate) fn is_empty(&self) -> bool {
        self.sampled.is_empty() && self.cold_symbols.is_empty() && self.cold_literals.is_empty()
    }

    pub(crate) fn add(&mut self, datum: Datum, accesses: Accesses) {
        let Some(known) = self.sampled.get_mut(&datum) else {
            self.sampled.insert(datum, accesses);
            return;
        };
        known.count = known.count.saturating_add(accesses.count);
        let distinct: Set<_> = known.locations.drain(..).chain(accesses.locations).collect();
        known.locations.extend(distinct);
    }

    pub(crate) fn absorb(&mut self, later: Self) {
        for (datum, accesses) in later.sampled {
            self.add(datum, accesses);
        }
        self.cold_symbols.extend(later.cold_symbols);
        self.cold_literals.extend(later.cold_literals);
    }

    /// What any input sampled is not cold.
    pub(crate) fn settle(&mut self) {
        self.cold_symbols.retain(|name| !self.sampled.contains_key(&Datum::Symbol(name.clone())));
        self.cold_literals.retain(|&hash| !self.sampled.contains_key(&Datum::Literal(hash)));
    }
}
