//! Grouping the table's entries by function, with the functions in order.

use std::ops::Range;

use super::Entry;
use super::arena::Arena;
use super::symbols::{OwnedSymbol, Place};
use super::table::Shard;
use crate::fdata::line::{Key, NO_SYMBOL, is_memory};
use crate::merge::Limit;

pub(super) struct Listing {
    /// Sorted, so that places compare as their endpoints do.
    pub(super) symbols: Vec<OwnedSymbol>,
    pub(super) entries: Arena,
    /// The part of `entries` that each function has.
    pub(super) functions: Vec<Range<usize>>,
}

impl Listing {
    pub(super) fn new(symbols: Vec<OwnedSymbol>, shards: Vec<Shard>, limit: &mut Limit) -> Self {
        // Each symbol has the number that the shards know it by.
        let mut symbols = Vec::from_iter(symbols.into_iter().zip(0..));
        symbols.sort_unstable_by(|(a, _), (b, _)| (&a.name, a.high).cmp(&(&b.name, b.high)));
        // Each name has a group for its code, and a later one for its memory accesses.
        let (mut groups, group_count) = (vec![0; symbols.len()], 2 * symbols.len());
        for (rank, namesakes) in symbols.chunk_by(|(a, _), (b, _)| a.name == b.name).enumerate() {
            for (symbol, old) in namesakes {
                groups[*old] = rank + if is_memory(&[symbol.kind]) { symbols.len() } else { 0 };
            }
        }
        symbols.sort_by_key(|(symbol, _)| symbol.kind);
        let mut numbers = vec![0; symbols.len()];
        symbols.iter().zip(0..).for_each(|((_, old), new)| numbers[*old] = new);
        let (symbols, groups): (Vec<_>, Vec<_>) =
            symbols.into_iter().map(|(symbol, old)| (symbol, groups[old])).unzip();

        // A counting sort: each group's size becomes the place of its next entry.
        let mut next = vec![0; group_count];
        for entry in shards.iter().flat_map(Shard::entries) {
            let owner = owner(entry.renumbered(&numbers), &symbols);
            next[groups[owner]] += 1;
            limit.apply(entry.hits.count, &symbols[owner].name);
            limit.apply(entry.hits.mispredicted, &symbols[owner].name);
        }
        let (mut functions, mut end) = (Vec::new(), 0);
        for next in next.iter_mut().filter(|size| **size > 0) {
            let start = end;
            end += std::mem::replace(next, start);
            functions.push(start..end);
        }
        let mut entries = Arena::zeroed(end);
        for shard in shards {
            for entry in shard.entries().map(|entry| entry.renumbered(&numbers)) {
                let next = &mut next[groups[owner(entry, &symbols)]];
                entries[*next] = entry.into();
                *next += 1;
            }
        }
        Self { symbols, entries, functions }
    }

    #[inline]
    pub(super) fn key(&self, Entry { from, to, .. }: Entry) -> Key<'_> {
        let to = (to != Place::NONE).then(|| to.endpoint(&self.symbols));
        Key { from: from.endpoint(&self.symbols), to }
    }
}

/// The symbol under which an entry is listed: its source, or its target if only that is known.
#[inline]
fn owner(Entry { from, to, .. }: Entry, symbols: &[OwnedSymbol]) -> usize {
    let is_known = |place: Place| place != Place::NONE && symbols[place.symbol()].kind != NO_SYMBOL;
    if !is_known(from) && is_known(to) { to.symbol() } else { from.symbol() }
}
