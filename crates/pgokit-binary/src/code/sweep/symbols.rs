//! The symbols that lie in code.

use crate::code::elf::{Elf, SHT_SYMTAB, string_at};
use crate::code::symbols::{SYMBOL_SIZE, Symbol, SymbolKind};
use crate::{Address, Error};

/// A function or a label.
#[derive(Clone, Copy, Debug)]
pub struct CodeSymbol {
    /// Where it is.
    pub address: Address,
    /// The size of a function; 0 for anything else.
    pub size: u32,
    /// Its place in the symbol table.
    pub index: u32,
    name: u32,
}

/// A binary's symbol table.
#[derive(Default)]
pub struct Symbols {
    strings: Vec<u8>,
    code: Vec<CodeSymbol>,
    /// The name and the address of each other symbol that is defined.
    others: Vec<(u32, Address)>,
}

impl Symbols {
    pub(super) fn read(elf: &Elf) -> Result<Self, Error> {
        let Some(table) = elf.sections.iter().find(|section| section.kind == SHT_SYMTAB) else {
            return Ok(Self::default());
        };
        let strings = elf.contents(elf.section(table.link as usize)?)?;
        let sections = elf.sections.iter();
        let is_code: Vec<_> = sections
            .map(|it| it.is_code() && it.has_contents() && elf.name(it) != b".plt")
            .collect();
        let (mut code, mut others, mut index) = (Vec::new(), Vec::new(), 0u32);
        elf.for_each_record::<SYMBOL_SIZE>(table, |record| {
            let Symbol { address, size, name, section, kind, .. } = Symbol::parse(record);
            let home = usize::from(elf.section_of_symbol(section));
            if is_code.get(home) == Some(&true) && elf.sections[home].contains(address) {
                let size = u32::try_from(size).ok().filter(|_| kind == SymbolKind::Function);
                let (address, size) = (Address(address), size.unwrap_or(0));
                code.push(CodeSymbol { address, size, index, name });
            } else if section != 0 && kind != SymbolKind::File {
                others.push((name, Address(address)));
            }
            index = index.wrapping_add(1);
        })?;
        code.sort_unstable_by_key(|symbol| (symbol.address, symbol.index));
        Ok(Self { strings, code, others })
    }

    /// Those in code, by ascending address.
    pub fn all(&self) -> &[CodeSymbol] {
        &self.code
    }

    /// Those at an address in code.
    pub fn at(&self, address: Address) -> &[CodeSymbol] {
        let rest = &self.code[self.code.partition_point(|symbol| symbol.address < address)..];
        &rest[..rest.partition_point(|symbol| symbol.address == address)]
    }

    /// A symbol's name.
    pub fn name(&self, symbol: &CodeSymbol) -> &[u8] {
        string_at(&self.strings, symbol.name)
    }

    /// The address of a symbol of any kind. This searches the whole table.
    pub fn address_of(&self, name: &str) -> Option<Address> {
        let wanted = [name.as_bytes(), b"\0"].concat();
        let code = self.code.iter().map(|symbol| (symbol.name, symbol.address));
        let is_wanted =
            |at: u32| self.strings.get(at as usize..).is_some_and(|it| it.starts_with(&wanted));
        let found = self.others.iter().copied().chain(code).find(|&(name, _)| is_wanted(name));
        found.map(|(_, address)| address)
    }
}
