//! A program's functions, and their address ranges.
//!
//! To a profile, all the code of one name is one function. That takes in its cold part, its clones,
//! and local functions of that name in other files. To find those without reading all the debug
//! information, only the symbols with the same stem are looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use pgokit_base::symbol::without_late_suffixes;
use pgokit_binary::Address;
use pgokit_binary::code::sweep::CodeSymbol;
use pgokit_binary::debug::functions::FunctionRef;
use pgokit_sampleprof::NameId;

use super::{Program, Result};
use crate::gcc;
use crate::names::{function_of_symbol, stem};

/// One address range of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Part {
    pub(crate) start: Address,
    pub(crate) end: Address,
    pub(crate) name: NameId,
    /// Whether lines can be counted from the function's first.
    pub(crate) has_first_line: bool,
    /// Its description. One that is known only by its symbol has none.
    pub(super) function: Option<FunctionRef>,
}

impl Part {
    pub(crate) fn range(&self) -> Range<Address> {
        self.start..self.end
    }
}

/// What has been found so far.
#[derive(Default)]
pub(super) struct Known {
    uses_symbols: bool,
    suffixes: BTreeMap<Address, Vec<u8>>,
    /// By their starts.
    parts: BTreeMap<Address, Part>,
    /// The result of [`Program::parts_of`], by the start of each part.
    wholes: HashMap<Address, Arc<[Part]>>,
    /// The hash of each function symbol's stem, with its address, in order.
    stems: Option<Vec<(u64, Address)>>,
}

impl Known {
    pub(super) fn new(uses_symbols: bool, suffixes: Option<&BTreeMap<Address, Vec<u8>>>) -> Self {
        Self { uses_symbols, suffixes: suffixes.cloned().unwrap_or_default(), ..Self::default() }
    }
}

fn stem_hash(name: &[u8]) -> u64 {
    FixedState::default().hash_one(stem(name))
}

impl Program {
    pub(crate) fn part_at(&mut self, address: Address) -> Result<Option<Part>> {
        let before = self.functions.parts.range(..=address).next_back();
        if let Some((_, &part)) = before.filter(|(_, part)| address < part.end) {
            return Ok(Some(part));
        }
        let function = self.dwarf.as_mut().map_or(Ok(None), |dwarf| dwarf.at(address))?;
        let parts = function.map_or(Ok(Vec::new()), |function| self.described_parts(function))?;
        let found = parts.into_iter().find(|part| part.range().contains(&address));
        let found = found.or_else(|| self.part_of_symbol(address));
        self.functions.parts.extend(found.map(|part| (part.start, part)));
        Ok(found)
    }

    fn described_parts(&mut self, function: FunctionRef) -> Result<Vec<Part>> {
        let outline = self.dwarf.as_mut().map(|dwarf| dwarf.outline(function)).transpose()?;
        let Some(outline) = outline.filter(|it| !it.name.is_empty()) else { return Ok(Vec::new()) };
        let start = outline.ranges.first().filter(|_| self.is_for_gcc()).map(|range| range.start);
        let mangled =
            start.and_then(|start| gcc::mangled_name(self.symbols(), start, &outline.name));
        let name = mangled.as_deref().unwrap_or(&outline.name);
        let name = match outline.ranges.iter().find_map(|it| self.functions.suffixes.get(&it.start))
        {
            Some(suffix) => self.names.id(&[name, suffix].concat()),
            None => self.names.id(name),
        };
        let (has_first_line, function) = (outline.has_first_line, Some(function));
        let part = |Range { start, end }| Part { start, end, name, has_first_line, function };
        Ok(outline.ranges.into_iter().map(part).collect())
    }

    fn part_of_symbol(&mut self, address: Address) -> Option<Part> {
        let symbol = self.symbol_around(address).filter(|_| self.functions.uses_symbols)?;
        let name = self.names.id(function_of_symbol(self.sweep.symbols().name(&symbol)));
        let end = Address(symbol.address.0.saturating_add(symbol.size.into()));
        Some(Part { start: symbol.address, end, name, has_first_line: false, function: None })
    }

    /// The first symbol of the function that holds an address.
    pub(crate) fn symbol_around(&self, address: Address) -> Option<CodeSymbol> {
        let all = self.symbols().all();
        let before = &all[..all.partition_point(|symbol| symbol.address <= address)];
        let start = before.iter().rfind(|symbol| symbol.size > 0)?.address;
        self.symbols().at(start).iter().find(|it| address.0 - start.0 < it.size.into()).copied()
    }

    /// All the parts of the function that has this one, by ascending address.
    pub(crate) fn parts_of(&mut self, part: Part) -> Result<Arc<[Part]>> {
        if let Some(known) = self.functions.wholes.get(&part.start) {
            return Ok(known.clone());
        }
        let mut parts = BTreeSet::from([part]);
        let mut functions = BTreeSet::from_iter(part.function);
        for address in self.namesakes(part) {
            if let Some(other) = self.part_at(address)?.filter(|other| other.name == part.name) {
                parts.insert(other);
                functions.extend(other.function);
            }
        }
        for function in functions {
            parts.extend(self.described_parts(function)?);
        }
        let parts: Arc<[Part]> = parts.into_iter().collect();
        self.functions.wholes.extend(parts.iter().map(|part| (part.start, parts.clone())));
        Ok(parts)
    }

    /// Where the symbols are that have the stem of a part's name, or of one of its symbols.
    fn namesakes(&mut self, part: Part) -> Vec<Address> {
        let symbols = self.sweep.symbols();
        let stems = self.functions.stems.get_or_insert_with(|| {
            let functions = symbols.all().iter().filter(|symbol| symbol.size > 0);
            let mut stems: Vec<_> =
                functions.map(|it| (stem_hash(symbols.name(it)), it.address)).collect();
            stems.sort_unstable();
            stems
        });
        let names = symbols.at(part.start).iter().map(|symbol| symbols.name(symbol));
        let hashes: BTreeSet<_> =
            names.chain([self.names.text(part.name)]).map(stem_hash).collect();
        let with_hash = |hash| {
            let rest = &stems[stems.partition_point(|it| it.0 < hash)..];
            rest.iter().take_while(move |it| it.0 == hash).map(|it| it.1)
        };
        hashes.into_iter().flat_map(with_hash).collect()
    }

    /// The parts of the functions that hold these addresses, in order and each once.
    pub(crate) fn parts_around(
        &mut self,
        addresses: impl IntoIterator<Item = Address>,
    ) -> Result<Vec<Part>> {
        let (mut addresses, mut parts) = (Vec::from_iter(addresses), BTreeSet::new());
        addresses.sort_unstable();
        addresses.dedup();
        for address in addresses {
            if let Some(part) = self.part_at(address)?.filter(|part| !parts.contains(part)) {
                parts.extend(self.parts_of(part)?.iter().chain([&part]));
            }
        }
        Ok(parts.into_iter().collect())
    }

    /// The parts of every function, in order. This reads all the debug information.
    pub(crate) fn all_parts(&mut self) -> Result<Vec<Part>> {
        let mut starts = self.dwarf.as_mut().map_or(Ok(Vec::new()), |dwarf| dwarf.all_starts())?;
        starts.extend(self.symbols().all().iter().filter(|it| it.size > 0).map(|it| it.address));
        starts.sort_unstable();
        let mut parts = Vec::new();
        for start in starts {
            parts.extend(self.part_at(start)?);
        }
        parts.dedup();
        Ok(parts)
    }

    /// The part that starts at an address, if that is where its function is entered.
    pub(crate) fn entry_at(&mut self, address: Address) -> Result<Option<Part>> {
        let Some(part) = self.part_at(address)?.filter(|part| part.start == address) else {
            return Ok(None);
        };
        let (symbols, name) = (self.symbols(), self.names.text(part.name));
        let own = symbols.at(address);
        if self.is_for_gcc() {
            return Ok(own.iter().any(|it| gcc::is_entry(symbols.name(it))).then_some(part));
        }
        let is_entry = own.iter().any(|it| without_late_suffixes(symbols.name(it)) == name)
            || !own.is_empty() && self.parts_of(part)?.len() == 1;
        Ok(is_entry.then_some(part))
    }

    /// The function that a branch to an address calls, if it does call one.
    pub(crate) fn callee_at(&mut self, address: Address) -> Result<Option<NameId>> {
        Ok(self.entry_at(address)?.map(|part| self.as_callee(part.name)))
    }

    /// A name without the suffixes that are added after a profile is applied.
    pub(crate) fn as_callee(&mut self, name: NameId) -> NameId {
        let name = without_late_suffixes(self.names.text(name)).to_vec();
        self.names.id(&name)
    }
}
