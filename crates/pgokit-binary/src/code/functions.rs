//! Finding the functions: from symbols, then PLT stubs, then frame descriptions.

use std::collections::HashMap;
use std::ops::Index;

use pgokit_base::symbol::parent_of_fragment;

use super::elf::{Elf, Section};
use super::frames::{self, Frame};
use super::symbols::{Symbol, SymbolKind, Symbols};
use super::{Architecture, FunctionId, plt, x86};
use crate::Error;

/// A shorter gap after a function is taken for alignment, unread.
const MIN_CHECKED_GAP: u64 = 16;
/// How much of a gap is read to tell padding from code.
const MAX_CHECKED_GAP: u64 = 256;

#[derive(Clone, Copy)]
pub(super) enum Name {
    /// An index in the symbol table.
    Symbol(u32),
    /// An index among the names of PLT stubs.
    Stub(u32),
    /// Only a frame description tells of the function.
    Frame,
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) address: u64,
    pub(super) size: u64,
    /// The distance to whatever follows the function.
    pub(super) max_size: u64,
    /// The address of its exception table, or 0.
    pub(super) lsda: u64,
    pub(super) name: Name,
    pub(super) is_pseudo: bool,
    /// Its extent is at odds with a symbol or a frame description.
    has_conflict: bool,
}

impl Function {
    fn new(address: u64, size: u64, name: Name) -> Self {
        Self { address, size, max_size: 0, lsda: 0, name, is_pseudo: false, has_conflict: false }
    }

    pub(super) fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        (self.address..self.end()).contains(&address)
    }

    pub(super) fn is_decodable(&self) -> bool {
        !self.is_pseudo && !self.has_conflict && (1..=u64::from(u32::MAX)).contains(&self.size)
    }

    /// Whether the gap after it holds code that no symbol or frame description tells of.
    fn precedes_unknown_code(&self, elf: &Elf) -> bool {
        let (start, gap) = (self.end(), self.max_size - self.size);
        gap >= MIN_CHECKED_GAP
            && elf
                .read_up_to(start, gap.min(MAX_CHECKED_GAP))
                .is_ok_and(|code| !x86::is_padding(&code, start, start.saturating_add(gap)))
    }

    /// Whether a symbol is a mere label, which neither starts a function nor ends this one.
    fn tolerates(&self, section: &Section, symbol: &Symbol) -> bool {
        section.contains(symbol.address)
            && (symbol.size == 0 && self.contains(symbol.address)
                || symbol.kind == SymbolKind::Untyped && !symbol.is_global)
    }
}

#[derive(Default)]
pub(super) struct Functions {
    /// By ascending address.
    list: Vec<Function>,
    /// The same addresses, packed for searching.
    starts: Vec<u64>,
    stub_names: Vec<Vec<u8>>,
    /// The addresses of symbols inside functions, each of which is an entry point.
    pub(super) inner_symbols: Vec<u64>,
}

impl Index<FunctionId> for Functions {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.list[id.0 as usize]
    }
}

impl Functions {
    pub(super) fn discover(elf: &Elf, symbols: &Symbols) -> Result<Self, Error> {
        let frames = frames::read(elf)?;
        let mut functions = Self::default();
        let boundaries = functions.add_symbols(elf, symbols, &frames);
        functions.add_stubs(elf, symbols)?;
        functions.add_frames(elf, &frames);
        functions.set_extents(elf, symbols, &boundaries);
        Ok(functions)
    }

    pub(super) fn ids(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (0..self.list.len() as u32).map(FunctionId)
    }

    pub(super) fn stub_name(&self, index: u32) -> &[u8] {
        &self.stub_names[index as usize]
    }

    fn last_from(&self, address: u64) -> Option<FunctionId> {
        let after = self.starts.partition_point(|&start| start <= address);
        Some(FunctionId(after.checked_sub(1)? as u32))
    }

    pub(super) fn starting_at(&self, address: u64) -> Option<FunctionId> {
        self.last_from(address).filter(|&id| self[id].address == address)
    }

    /// The function whose code holds `address`.
    pub(super) fn containing(&self, address: u64) -> Option<FunctionId> {
        self.last_from(address).filter(|&id| self[id].contains(address))
    }

    /// The function whose code or padding holds `address`.
    pub(super) fn around(&self, address: u64) -> Option<FunctionId> {
        self.last_from(address).filter(|&id| address - self[id].address < self[id].max_size)
    }

    /// Whether [`Self::around`] gives this function.
    pub(super) fn is_around(&self, id: FunctionId, address: u64) -> bool {
        address.checked_sub(self[id].address).is_some_and(|offset| offset < self[id].max_size)
            && self.starts.get(id.0 as usize + 1).is_none_or(|&next| address < next)
    }

    /// The functions with code from `start` up to `end`.
    pub(super) fn overlapping(&self, start: u64, end: u64) -> impl Iterator<Item = FunctionId> {
        let ids =
            (self.last_from(start).map_or(0, |id| id.0)..self.list.len() as u32).map(FunctionId);
        ids.take_while(move |&id| self[id].address < end).filter(move |&id| self[id].end() > start)
    }

    fn extend(&mut self, more: Vec<Function>) {
        if self.list.is_empty() {
            self.list = more;
        } else {
            self.list.extend(more);
        }
        self.list.sort_by_key(|function| function.address);
        self.list.dedup_by_key(|function| function.address);
        self.starts = self.list.iter().map(|function| function.address).collect();
    }

    /// Returns the symbols that may mark the end of a function, by address.
    fn add_symbols(&mut self, elf: &Elf, symbols: &Symbols, frames: &[Frame]) -> Vec<u32> {
        let mut found: Vec<Function> = Vec::new();
        let mut boundaries = Vec::new();
        for &index in &symbols.order {
            let symbol = symbols.get(index);
            boundaries.push(index);
            let Some(section) = elf.sections.get(usize::from(symbol.section)) else { continue };
            if !section.is_code()
                || !section.contains(symbol.address)
                || symbol.kind == SymbolKind::Section && plt::is_plt(elf, section)
                || symbol.kind != SymbolKind::Function
                    && symbols.name(index).starts_with(b"__bolt_reserved_")
            {
                continue;
            }
            if let Some(previous) = found.last() {
                let is_inside = previous.contains(symbol.address);
                let is_label =
                    section.contains(previous.address) && previous.tolerates(section, symbol);
                if symbol.kind != SymbolKind::Function
                    && (is_inside || previous.size == 0 && is_label)
                {
                    continue;
                }
                if is_inside && previous.address != symbol.address {
                    if !is_label {
                        self.inner_symbols.push(symbol.address);
                        boundaries.pop();
                    }
                    continue;
                }
            }

            let mut function = Function::new(symbol.address, symbol.size, Name::Symbol(index));
            let next = frames.partition_point(|frame| frame.address < symbol.address);
            match (frames[..next].last(), frames.get(next)) {
                (_, Some(frame)) if frame.address == symbol.address => {
                    function.size = function.size.max(frame.size);
                }
                (Some(frame), Some(_)) => {
                    function.has_conflict = symbol.address - frame.address < frame.size;
                }
                _ => {}
            }
            match found.last_mut() {
                Some(alias) if alias.address == symbol.address => {
                    alias.size = alias.size.max(function.size);
                }
                _ => found.push(function),
            }
        }
        self.extend(found);
        boundaries
    }

    fn add_stubs(&mut self, elf: &Elf, symbols: &Symbols) -> Result<(), Error> {
        let name_at = |address| match self[self.starting_at(address)?].name {
            Name::Symbol(index) => Some(symbols.unique_name(index)),
            _ => None,
        };
        let mut found = Vec::new();
        for stub in plt::stubs(elf, name_at)? {
            if let Some(id) = self.starting_at(stub.address) {
                self.list[id.0 as usize].is_pseudo = true;
            } else {
                let name = Name::Stub(self.stub_names.len() as u32);
                self.stub_names.push(stub.name);
                found.push(Function { is_pseudo: true, ..Function::new(stub.address, 0, name) });
            }
        }
        self.extend(found);
        Ok(())
    }

    fn add_frames(&mut self, elf: &Elf, frames: &[Frame]) {
        let mut found: Vec<Function> = Vec::new();
        for frame in frames {
            let before = self.last_from(frame.address);
            if let Some(id) = before.filter(|&id| self[id].address == frame.address) {
                self.list[id.0 as usize].lsda = frame.lsda;
                continue;
            }
            let previous = before.map(|id| &self[id]).into_iter().chain(found.last());
            let previous = previous.max_by_key(|function| function.address);
            if !previous.is_some_and(|function| function.contains(frame.address))
                && elf.section_at(frame.address).is_some()
            {
                let function = Function::new(frame.address, frame.size, Name::Frame);
                found.push(Function { lsda: frame.lsda, ..function });
            }
        }
        self.extend(found);
    }

    /// A function may reach as far as the next one, the next symbol that is no label, or
    /// the end of its section. One of unknown size does.
    fn set_extents(&mut self, elf: &Elf, symbols: &Symbols, boundaries: &[u32]) {
        let mut boundaries = boundaries.iter().map(|&index| (index, symbols.get(index))).peekable();
        for (index, function) in self.list.iter_mut().enumerate() {
            let Some(section) = elf.section_at(function.address) else {
                function.has_conflict = true;
                continue;
            };
            let mut limit = section.end().min(*self.starts.get(index + 1).unwrap_or(&u64::MAX));
            while boundaries.next_if(|(_, symbol)| symbol.address <= function.address).is_some() {}
            while let Some((label, symbol)) = boundaries.next_if(|(_, next)| next.address < limit) {
                if !function.tolerates(section, symbol) {
                    limit = symbol.address;
                } else if !symbols.name(label).starts_with(b".L") {
                    self.inner_symbols.push(symbol.address);
                }
            }
            let room = limit - function.address;
            function.has_conflict |= room < function.size || !section.is_code();
            function.max_size = room.max(function.size);
            if function.size == 0 && !function.has_conflict {
                function.size = room;
            }
            // With relocations, BOLT leaves such code to the function.
            if elf.architecture == Architecture::X86_64
                && !elf.has_relocations
                && function.is_decodable()
                && function.precedes_unknown_code(elf)
            {
                function.max_size = function.size;
            }
        }
    }

    /// Pairs each fragment (`name.cold`, `name.cold.1`, `name.warm`) with the function that
    /// it was split from.
    pub(super) fn fragments(&self, symbols: &Symbols) -> Vec<(FunctionId, FunctionId)> {
        let named = || {
            let all = symbols.order.iter().copied();
            all.filter(|&index| symbols.get(index).kind == SymbolKind::Function)
        };
        let fragments: Vec<_> = named()
            .filter_map(|index| Some((index, parent_of_fragment(symbols.name(index))?)))
            .collect();
        if fragments.is_empty() {
            return Vec::new();
        }
        let mut parents: HashMap<_, _> =
            fragments.iter().map(|&(_, name)| (name, Vec::new())).collect();
        for index in named() {
            if let Some(candidates) = parents.get_mut(symbols.name(index)) {
                candidates.push(index);
            }
        }
        let function = |index| self.starting_at(symbols.get(index).address);
        let pair = |&(fragment, name): &(u32, &[u8])| {
            // A local function of the same file comes first, then a global one.
            let parent = parents.get(name)?.iter().min_by_key(|&&parent| {
                let is_global = symbols.get(parent).is_global;
                let is_near = !is_global && symbols.file_of(parent) == symbols.file_of(fragment);
                (!is_near, !is_global)
            })?;
            Some((function(fragment)?, function(*parent)?))
        };
        fragments.iter().filter_map(pair).collect()
    }
}
