//! Grouping the table's entries by function, with the functions in order.

use super::symbols::{OwnedSymbol, Place};
use super::table::Table;
use super::{Entry, MAX_TABLES};
use crate::count::MAX_COUNT;
use crate::fdata::line::{Key, NO_SYMBOL, is_memory};
use crate::merge::Limit;

pub(super) struct Listing {
    /// Sorted, so that places compare as their endpoints do.
    symbols: Vec<OwnedSymbol>,
    /// From the table's number for a symbol to its index in `symbols`.
    numbers: Vec<u32>,
    /// They are added up a function at a time, while the disk is busy with those before.
    tables: Vec<Table>,
    pub(super) functions: Vec<Function>,
}

/// Where to find the entries that are listed under one name.
#[derive(Clone, Default)]
pub(super) struct Function {
    /// The symbols whose small records it has, by the table's numbers.
    sources: Vec<usize>,
    others: Vec<Entry>,
    /// How many entries that makes, before they are added up.
    pub(super) size: usize,
}

impl Listing {
    pub(super) fn new(symbols: Vec<OwnedSymbol>, tables: Vec<Table>, limit: &mut Limit) -> Self {
        // Each symbol has the number that the table knows it by.
        let mut symbols = Vec::from_iter(symbols.into_iter().zip(0..));
        symbols.sort_unstable_by(|(a, _), (b, _)| (&a.name, a.high).cmp(&(&b.name, b.high)));
        // Each name has a group for its code, and a later one for its memory accesses.
        let (mut groups, mut group_count) = (vec![0; symbols.len()], 0);
        for of_memory in [false, true] {
            let chosen = symbols.iter().filter(|(it, _)| is_memory(&[it.kind]) == of_memory);
            let mut name = None;
            for (symbol, old) in chosen {
                group_count += usize::from(name.replace(&symbol.name) != Some(&symbol.name));
                groups[*old] = group_count - 1;
            }
        }
        symbols.sort_by_key(|(symbol, _)| symbol.kind);
        let mut numbers = vec![0; symbols.len()];
        symbols.iter().zip(0..).for_each(|((_, old), new)| numbers[*old] = new);
        let symbols = Vec::from_iter(symbols.into_iter().map(|(symbol, _)| symbol));

        let kind = |symbol: usize| symbols[numbers[symbol] as usize].kind;
        let mut functions = vec![Function::default(); group_count];
        let (unknown, known): (Vec<_>, Vec<_>) =
            (0..symbols.len()).partition(|&symbol| kind(symbol) == NO_SYMBOL);
        for source in known {
            functions[groups[source]].sources.push(source);
            functions[groups[source]].size +=
                tables.iter().map(|it| it.small_count(source)).sum::<usize>();
        }
        let strays = tables.iter().flat_map(|table| {
            unknown.iter().flat_map(|&source| table.small(source)).chain(table.large())
        });
        for entry in strays {
            // An entry is listed under its source, or under its target if only that is known.
            let is_known = |place: Place| place != Place::NONE && kind(place.symbol()) != NO_SYMBOL;
            let is_incoming = !is_known(entry.from) && is_known(entry.to);
            let owner = if is_incoming { entry.to } else { entry.from };
            let function = &mut functions[groups[owner.symbol()]];
            function.others.push(entry);
            function.size += 1;
        }
        functions.retain(|function| function.size > 0);

        let listing = Self { symbols, numbers, tables, functions };
        listing.apply(limit);
        listing
    }

    fn apply(&self, limit: &mut Limit) {
        if !self.tables.iter().any(|table| table.exceeds(MAX_COUNT / MAX_TABLES as u64)) {
            return;
        }
        for function in &self.functions {
            for entry in self.entries(function) {
                let Key { from, to } = self.key(entry);
                let to = to.filter(|to| from.kind == NO_SYMBOL && to.kind != NO_SYMBOL);
                limit.apply(entry.hits.count, to.unwrap_or(from).name);
                limit.apply(entry.hits.mispredicted, to.unwrap_or(from).name);
            }
        }
    }

    /// A function's own records by offset and target, and then its entries from unknown code.
    pub(super) fn entries(&self, function: &Function) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(function.size);
        for table in &self.tables {
            for &source in &function.sources {
                entries.extend(table.small(source).map(|entry| entry.renumbered(&self.numbers)));
            }
        }
        entries.extend(function.others.iter().map(|entry| entry.renumbered(&self.numbers)));
        if function.sources.len() == 1 && function.others.is_empty() {
            // With one source, the same order needs no symbol.
            entries.sort_unstable_by_key(|it| u128::from(it.from.0) << 64 | u128::from(it.to.0));
        } else {
            entries.sort_unstable_by_key(|entry| {
                let from = entry.from.endpoint(&self.symbols);
                (!from.is_in_function(), from.offset, entry.to, entry.from)
            });
        }
        entries.dedup_by(|entry, kept| {
            let is_same = (entry.from, entry.to) == (kept.from, kept.to);
            if is_same {
                kept.hits.add(entry.hits);
            }
            is_same
        });
        entries
    }

    /// Spells out one of [`Self::entries`].
    #[inline]
    pub(super) fn key(&self, Entry { from, to, .. }: Entry) -> Key<'_> {
        let to = (to != Place::NONE).then(|| to.endpoint(&self.symbols));
        Key { from: from.endpoint(&self.symbols), to }
    }
}
