//! The symbol table, in the order that BOLT visits it, and the names that BOLT makes of it.
//!
//! The dynamic symbol table names PLT stubs only, even in a stripped file.

use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};

use super::Architecture;
use super::elf::{Elf, SHT_SYMTAB, string_at, u16_at, u32_at, u64_at};
use crate::Error;

pub(super) const SYMBOL_SIZE: usize = 24;
const SHN_LORESERVE: u16 = 0xff00;
const SHN_ABS: u16 = 0xfff1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SymbolKind {
    Untyped,
    Function,
    Section,
    File,
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) name: u32,
    pub(super) section: u16,
    pub(super) kind: SymbolKind,
    pub(super) is_global: bool,
}

impl Symbol {
    pub(super) fn parse(record: &[u8]) -> Self {
        let info = u16_at(record, 4) as u8;
        Self {
            address: u64_at(record, 8),
            size: u64_at(record, 16),
            name: u32_at(record, 0),
            section: u16_at(record, 6),
            kind: match info & 0xf {
                0 => SymbolKind::Untyped,
                2 => SymbolKind::Function,
                3 => SymbolKind::Section,
                4 => SymbolKind::File,
                _ => SymbolKind::Other,
            },
            is_global: info >> 4 != 0,
        }
    }

    fn is_in_memory(&self, elf: &Elf) -> bool {
        if self.kind == SymbolKind::File || self.address == 0 || self.section >= SHN_LORESERVE {
            return self.section == SHN_ABS && self.address != 0;
        }
        elf.sections.get(usize::from(self.section)).is_some_and(|section| {
            section.is_loaded()
                && self.address >= section.address
                && self.address.saturating_add(self.size) <= section.end()
        })
    }
}

/// Where AArch64 code turns into data (`$d`) or back (`$x`).
#[derive(Clone, Copy)]
pub(super) struct Marker {
    pub(super) address: u64,
    pub(super) is_data: bool,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub(super) table: Vec<Symbol>,
    strings: Vec<u8>,
    /// The symbols that name something in memory. By address, then functions first and
    /// sections last, then as in the table.
    pub(super) order: Vec<u32>,
    /// By address.
    pub(super) markers: Vec<Marker>,
    files: Vec<u32>,
    /// For each local symbol, its rank among those of its name, and of its name and file.
    ranks: OnceLock<Vec<[u32; 2]>>,
}

impl Symbols {
    pub(super) fn read(elf: &Elf) -> Result<Self, Error> {
        let Some(section) = elf.sections.iter().find(|section| section.kind == SHT_SYMTAB) else {
            return Ok(Self::default());
        };
        let strings = elf.contents(elf.section(section.link as usize)?)?;
        let mut symbols = Self { strings, ..Self::default() };
        elf.for_each_record::<SYMBOL_SIZE>(section, |record| symbols.add(elf, record))?;

        let table = &symbols.table;
        symbols.order.sort_by_cached_key(|&index| {
            let Symbol { address, kind, .. } = table[index as usize];
            (address, kind != SymbolKind::Function, kind == SymbolKind::Section)
        });
        symbols.markers.sort_by_key(|marker| marker.address);
        symbols.markers.dedup_by_key(|marker| marker.address);
        Ok(symbols)
    }

    fn add(&mut self, elf: &Elf, record: &[u8]) {
        let mut symbol = Symbol::parse(record);
        symbol.section = elf.section_of_symbol(symbol.section);
        let index = self.table.len() as u32;
        if symbol.kind == SymbolKind::Section
            && let Some(section) = elf.sections.get(usize::from(symbol.section))
            && section.is_code()
        {
            symbol.name = self.strings.len() as u32;
            self.strings.extend(elf.name(section).iter().take(256).chain(&[0]));
        }
        self.table.push(symbol);
        let name = self.strings.get(symbol.name as usize..).unwrap_or_default();
        if symbol.kind == SymbolKind::File {
            // LTO's temporary object says nothing about where a function came from.
            if !name.starts_with(b"ld-temp.o\0") {
                self.files.push(index);
            }
        } else if symbol.is_in_memory(elf) {
            match name {
                [b'$', kind @ (b'd' | b'x'), 0 | b'.', ..]
                    if elf.architecture == Architecture::AArch64
                        && symbol.kind == SymbolKind::Untyped
                        && symbol.size == 0 =>
                {
                    self.markers.push(Marker { address: symbol.address, is_data: *kind == b'd' });
                }
                _ if name.starts_with(b"__hot_start\0") || name.starts_with(b"__hot_end\0") => {}
                _ => self.order.push(index),
            }
        }
    }

    pub(super) fn get(&self, index: u32) -> &Symbol {
        &self.table[index as usize]
    }

    pub(super) fn name(&self, index: u32) -> &[u8] {
        string_at(&self.strings, self.get(index).name)
    }

    /// The symbols at exactly this address.
    pub(super) fn at(&self, address: u64) -> impl Iterator<Item = u32> {
        let first = self.order.partition_point(|&index| self.get(index).address < address);
        self.order[first..].iter().copied().take_while(move |&i| self.get(i).address == address)
    }

    /// The file symbol that a local symbol follows.
    pub(super) fn file_of(&self, index: u32) -> Option<u32> {
        let after = self.files.partition_point(|&file| file < index);
        Some(self.files[after.checked_sub(1)?])
    }

    fn file_name(&self, index: u32) -> Option<&[u8]> {
        let symbol = self.get(index);
        if symbol.is_global || symbol.kind != SymbolKind::Function {
            return None;
        }
        Some(self.name(self.file_of(index)?)).filter(|name| !name.is_empty())
    }

    /// `name` for a global symbol, and `name/N` for a local one.
    pub(super) fn unique_name(&self, index: u32) -> Vec<u8> {
        if self.name(index).is_empty() {
            return format!("ANONYMOUS.{}", self.ranks()[index as usize][0] - 1).into_bytes();
        }
        let mut name = self.public_name(index);
        if !self.get(index).is_global {
            name.extend(format!("/{}", self.ranks()[index as usize][0]).bytes());
        }
        name
    }

    /// `name/file/N`, for the first local function at this address whose file is known.
    pub(super) fn name_with_file(&self, address: u64) -> Option<Vec<u8>> {
        let (index, file) = self.at(address).find_map(|i| Some((i, self.file_name(i)?)))?;
        let rank = self.ranks()[index as usize][1].to_string();
        Some([&self.public_name(index), file, rank.as_bytes()].join(&b'/'))
    }

    /// BOLT renames what LLVM's assembler would take for a temporary label.
    fn public_name(&self, index: u32) -> Vec<u8> {
        let name = self.name(index);
        if name.starts_with(b".L") { [b"PG", name].concat() } else { name.to_vec() }
    }

    fn ranks(&self) -> &[[u32; 2]] {
        self.ranks.get_or_init(|| {
            let mut ranks = vec![[0; 2]; self.table.len()];
            let mut counts = HashMap::<(&[u8], &[u8]), u32>::with_capacity(self.order.len());
            for &index in &self.order {
                let name = self.name(index);
                if self.get(index).is_global && !name.is_empty() {
                    continue;
                }
                let files = [Some(&b""[..]), self.file_name(index)];
                for (rank, file) in
                    ranks[index as usize].iter_mut().zip(files.into_iter().flatten())
                {
                    let count = counts.entry((name, file)).or_default();
                    *count += 1;
                    *rank = *count;
                }
            }
            ranks
        })
    }
}
