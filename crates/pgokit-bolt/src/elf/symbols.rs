//! The symbol tables.

use foldhash::HashMap;
use object::elf::{
    SHN_ABS, SHN_LORESERVE, SHT_DYNSYM, SHT_SYMTAB, STB_LOCAL, STT_SECTION, SymbolInfo,
};

use super::{Elf, add_string, string_at};

const SIZE: usize = 24;

type Entry = [u8; SIZE];

#[derive(Clone, Copy)]
pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) is_section: bool,
    pub(crate) is_local: bool,
    section: Option<usize>,
}

impl<'a> Symbol<'a> {
    fn of(entry: &Entry, names: &'a [u8]) -> Self {
        let name = u32::from_le_bytes([entry[0], entry[1], entry[2], entry[3]]);
        Self {
            name: string_at(names, name.into()),
            is_section: SymbolInfo(entry[4]).st_type() == STT_SECTION,
            is_local: SymbolInfo(entry[4]).st_bind() == STB_LOCAL,
            section: section_of(entry),
        }
    }

    /// The index of the section that defines it.
    pub(crate) fn section(self) -> Option<usize> {
        self.section
    }
}

fn section_of(entry: &Entry) -> Option<usize> {
    let index = u16::from_le_bytes([entry[6], entry[7]]);
    (1..SHN_LORESERVE).contains(&index).then_some(index.into())
}

/// Gives each symbol's section its new index. A symbol whose section is gone becomes absolute.
pub(super) fn renumber(table: &mut [u8], new_indexes: &[Option<u32>]) {
    for entry in table.as_chunks_mut::<SIZE>().0 {
        if let Some(new) = section_of(entry).and_then(|old| new_indexes.get(old)) {
            entry[6..8].copy_from_slice(&new.map_or(SHN_ABS.0, |new| new as u16).to_le_bytes());
        }
    }
}

impl Elf {
    /// The indexes of `.symtab` and of its names.
    fn symbol_table(&self) -> Option<(usize, usize)> {
        let table = self.sections.iter().position(|section| section.kind == SHT_SYMTAB)?;
        let names = self.sections[table].link as usize;
        (names < self.sections.len()).then_some((table, names))
    }

    /// Those of `.symtab`, without the null symbol.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.symbol_table().into_iter().flat_map(move |(table, names)| {
            let entries = self.sections[table].bytes.as_chunks().0.iter().skip(1);
            entries.map(move |entry| Symbol::of(entry, &self.sections[names].bytes))
        })
    }

    /// The names in `.symtab`.
    pub fn symbol_names(&self) -> impl Iterator<Item = &[u8]> {
        self.symbols().map(|symbol| symbol.name)
    }

    /// Changes the symbols' indexes, so the link's relocations must be gone.
    pub(crate) fn retain_symbols(&mut self, keeps: impl Fn(Symbol) -> bool) {
        let Some((table, old_names)) = self.symbol_table() else { return };
        let (mut entries, mut names, mut locals) = (vec![0; SIZE], vec![0], 1);
        let mut offsets = HashMap::from_iter([(&[][..], 0)]);
        let old_entries = self.sections[table].bytes.as_chunks::<SIZE>().0.iter().skip(1);
        for (entry, symbol) in old_entries.zip(self.symbols()).filter(|it| keeps(it.1)) {
            let name = offsets.entry(symbol.name);
            entries
                .extend(name.or_insert_with(|| add_string(&mut names, symbol.name)).to_le_bytes());
            entries.extend(&entry[4..]);
            locals += u32::from(symbol.is_local);
        }
        (self.sections[table].bytes, self.sections[table].info) = (entries, locals);
        self.sections[old_names].bytes = names;
    }

    /// Applies `change` to each table of symbols.
    pub(super) fn for_symbol_tables(&mut self, change: impl Fn(&mut [u8])) {
        for index in 0..self.sections.len() {
            if matches!(self.sections[index].kind, SHT_SYMTAB | SHT_DYNSYM) {
                change(self.content_at_mut(index).unwrap_or_default());
            }
        }
    }

    /// Moves the symbols of each section by the distance at its index.
    pub(super) fn shift_symbols(&mut self, distances: &[u64]) {
        self.for_symbol_tables(|table| {
            for entry in table.as_chunks_mut::<SIZE>().0 {
                let distance = section_of(entry).and_then(|index| distances.get(index));
                let value = &mut entry.as_chunks_mut::<8>().0[1];
                let moved = u64::from_le_bytes(*value).wrapping_add(*distance.unwrap_or(&0));
                *value = moved.to_le_bytes();
            }
        });
    }
}
