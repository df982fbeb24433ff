//! The names of functions and vtables, each stored once.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use pgokit_profdata::NameHash;

/// A symbol, or only its hash. The order is LLVM's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name<'a> {
    /// From a profile with MD5 names.
    Hash(NameHash),
    /// The symbol itself.
    Text(&'a [u8]),
}

impl<'a> Name<'a> {
    /// The hash, which is computed for a symbol.
    pub fn hash(self) -> NameHash {
        match self {
            Self::Hash(hash) => hash,
            Self::Text(text) => NameHash::of(text),
        }
    }

    /// The name as LLVM prints it: a hash is a decimal number.
    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Hash(hash) => hash.0.to_string().into_bytes().into(),
            Self::Text(text) => text.into(),
        }
    }
}

/// A name's place among the [`Names`] of one profile. In a [`Profile`](crate::Profile), ids have
/// the order of their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub(crate) u32);

impl NameId {
    /// The place, from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
enum Entry {
    Hash(NameHash),
    Text(Range<usize>),
}

/// A table of names. It may hold some that nothing refers to.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: Vec<u8>,
    entries: Vec<Entry>,
}

impl Names {
    /// The name of an id from the same profile.
    #[inline]
    pub fn get(&self, id: NameId) -> Name<'_> {
        match &self.entries[id.index()] {
            Entry::Hash(hash) => Name::Hash(*hash),
            Entry::Text(range) => Name::Text(&self.text[range.clone()]),
        }
    }

    /// Every id, in order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = NameId> + use<> {
        (0..self.entries.len() as u32).map(NameId)
    }

    /// Whether any name is known only by its hash.
    pub fn has_hashes(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Hash(_)))
    }

    pub(crate) fn push(&mut self, name: Name) -> NameId {
        let entry = self.store(name);
        self.entries.push(entry);
        NameId(self.entries.len() as u32 - 1)
    }

    fn store(&mut self, name: Name) -> Entry {
        match name {
            Name::Hash(hash) => Entry::Hash(hash),
            Name::Text(text) => {
                self.text.extend_from_slice(text);
                Entry::Text(self.text.len() - text.len()..self.text.len())
            }
        }
    }

    /// Sorts the table, and gives the new id of each old one.
    pub(crate) fn sort(&mut self) -> Vec<NameId> {
        let mut order = Vec::from_iter(self.ids());
        order.sort_by_key(|&id| self.get(id));
        let mut new_ids = order.clone();
        order.iter().zip(self.ids()).for_each(|(old, new)| new_ids[old.index()] = new);
        self.entries = order.iter().map(|old| self.entries[old.index()].clone()).collect();
        new_ids
    }
}

/// Gives equal names one id. A hash is equal to the symbol that has it.
#[derive(Default)]
pub(crate) struct Interner {
    pub(crate) names: Names,
    by_text: HashMap<Box<[u8]>, NameId>,
    /// Empty until an input has hashes, so that symbols alone are never hashed.
    by_hash: HashMap<NameHash, NameId>,
}

impl Interner {
    pub(crate) fn intern(&mut self, name: Name) -> NameId {
        let Name::Text(text) = name else {
            if self.by_hash.is_empty() {
                self.by_hash.extend(self.names.ids().map(|id| (self.names.get(id).hash(), id)));
            }
            return *self.by_hash.entry(name.hash()).or_insert_with(|| self.names.push(name));
        };
        if let Some(&id) = self.by_text.get(text) {
            return id;
        }
        let hash = (!self.by_hash.is_empty()).then(|| name.hash());
        let id = match hash.and_then(|hash| self.by_hash.get(&hash)) {
            Some(&id) => {
                self.names.entries[id.index()] = self.names.store(name);
                id
            }
            None => self.names.push(name),
        };
        self.by_hash.extend(hash.map(|hash| (hash, id)));
        self.by_text.insert(text.into(), id);
        id
    }
}
