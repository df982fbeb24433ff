//! The stubs of the procedure linkage table, named for the symbols that they reach.

use std::collections::HashMap;

use super::elf::{Elf, Section, string_at};
use super::instruction::Jump;
use super::rela::{self, Relocation};
use super::symbols::{SYMBOL_SIZE, Symbol};
use super::{Architecture, aarch64, x86};
use crate::Error;

pub(super) struct Stub {
    pub(super) address: u64,
    pub(super) name: Vec<u8>,
}

pub(super) fn is_plt(elf: &Elf, section: &Section) -> bool {
    match elf.name(section) {
        b".plt" | b".plt.got" => true,
        b".plt.sec" => elf.architecture == Architecture::X86_64,
        b".iplt" => elf.architecture == Architecture::AArch64,
        _ => false,
    }
}

/// The stubs, then a stand-in for the start of each PLT section, which may repeat a stub's
/// address. `name_at` gives the name of the function at an address.
pub(super) fn stubs(
    elf: &Elf,
    name_at: impl Fn(u64) -> Option<Vec<u8>>,
) -> Result<Vec<Stub>, Error> {
    let mut jumps = Vec::new();
    let mut headers = Vec::new();
    for section in elf.sections.iter().filter(|section| is_plt(elf, section) && section.size != 0) {
        let (name, code) = (elf.name(section), elf.contents(section)?);
        jumps.extend(match elf.architecture {
            Architecture::X86_64 => {
                x86::plt_jumps(&code, section.address, if name == b".plt" { 16 } else { 8 })
            }
            Architecture::AArch64 => aarch64::plt_jumps(&code, section.address),
        });
        headers.push(Stub { address: section.address, name: [b"__BOLT_PSEUDO_", name].concat() });
    }

    let slots = slot_relocations(elf, &jumps)?;
    let mut stubs = Vec::new();
    for jump in jumps {
        let Some(&(relocation, table)) = slots.get(&jump.slot) else { continue };
        let name = match relocation.symbol {
            // An indirect function's slot has no symbol, and is named for its resolver.
            0 if relocation.is_indirect(elf) => name_at(relocation.addend),
            0 => None,
            index => {
                let (symbol, name) = dynamic_symbol(elf, table, index)?;
                let defined = Some(symbol.address).filter(|_| symbol.section != 0);
                defined.and_then(&name_at).or(Some(name))
            }
        };
        stubs.extend(
            name.map(|name| Stub { address: jump.stub, name: [&name[..], b"@PLT"].concat() }),
        );
    }
    stubs.extend(headers);
    Ok(stubs)
}

/// The dynamic relocation of each slot, with the index of the symbol table that it uses.
fn slot_relocations(elf: &Elf, jumps: &[Jump]) -> Result<HashMap<u64, (Relocation, u32)>, Error> {
    let mut found = HashMap::new();
    let slots = || jumps.iter().map(|jump| jump.slot);
    let (Some(first), Some(last)) = (slots().min(), slots().max()) else { return Ok(found) };
    for section in rela::dynamic_sections(elf) {
        rela::for_each(elf, section, |relocation| {
            if (first..=last).contains(&relocation.address) {
                found.insert(relocation.address, (relocation, section.link));
            }
        })?;
    }
    Ok(found)
}

/// Reads one symbol and its name: a large library defines far more than its PLT uses.
fn dynamic_symbol(elf: &Elf, table: u32, index: u32) -> Result<(Symbol, Vec<u8>), Error> {
    let table = elf.section(table as usize)?;
    let size = SYMBOL_SIZE as u64;
    let symbol = Symbol::parse(&elf.read_within(table, u64::from(index) * size, size)?);
    let strings = elf.section(table.link as usize)?;
    let mut length = 256;
    loop {
        let bytes = elf.read_within(strings, symbol.name.into(), length)?;
        let name = string_at(&bytes, 0);
        if (name.len() as u64) < length {
            return Ok((symbol, name.to_vec()));
        }
        length *= 8;
    }
}
