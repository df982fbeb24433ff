//! What relocations tell about addresses inside functions, and about jump tables.

use super::Architecture;
use super::elf::{Elf, SHT_RELA, SHT_RELR, Section};
use super::image::Image;
use super::rela::{Meaning, dynamic_sections, for_each};
use crate::Error;

/// Every list is sorted.
#[derive(Default)]
pub(super) struct Relocations {
    /// Addresses inside functions that the loader or another function's code is given.
    pub(super) entries: Vec<u64>,
    /// Addresses inside functions that their own code is given.
    pub(super) labels: Vec<u64>,
    /// Addresses inside functions that data holds, each with the address of that data.
    pub(super) from_data: Vec<(u64, u64)>,
    /// Where data holds the address of code.
    pub(super) pointers: Vec<u64>,
    /// Where data holds a distance to code.
    pub(super) distances: Vec<u64>,
}

impl Relocations {
    pub(super) fn read(image: &Image) -> Result<Self, Error> {
        let elf = &image.elf;
        let mut found = Self::default();
        // Where the loader writes an address. On x86-64 BOLT skips the static relocation there.
        let mut rebased = Vec::new();
        for section in dynamic_sections(elf) {
            for_each(elf, section, |relocation| {
                if matches!(relocation.meaning(elf), Meaning::Rebase)
                    && is_inner(image, relocation.addend)
                {
                    found.entries.push(relocation.addend);
                    rebased.push(relocation.address);
                }
            })?;
        }
        // BOLT takes no entry points from packed relocations.
        for section in &elf.sections {
            if section.kind == SHT_RELR && elf.has_relocations {
                for_each_packed(elf, section, |address| rebased.push(address))?;
            }
        }
        if elf.architecture == Architecture::AArch64 {
            rebased.clear();
        }
        rebased.sort_unstable();

        for section in elf.sections.iter().filter(|section| section.kind == SHT_RELA) {
            if elf.has_relocations && !section.is_loaded() {
                found.add_static(image, section, &rebased)?;
            }
        }
        found.entries.sort_unstable();
        found.labels.sort_unstable();
        found.from_data.sort_unstable();
        found.pointers.sort_unstable();
        found.distances.sort_unstable();
        Ok(found)
    }

    fn add_static(&mut self, image: &Image, table: &Section, rebased: &[u64]) -> Result<(), Error> {
        let Image { elf, symbols, functions, .. } = image;
        let section = elf.section(table.info as usize)?;
        let is_skipped = matches!(
            elf.name(section),
            b".eh_frame" | b".gcc_except_table" | b".plt" | b".got.plt"
        );
        if is_skipped || !section.is_loaded() {
            return Ok(());
        }
        for_each(elf, table, |relocation| {
            let Some(symbol) = symbols.table.get(relocation.symbol as usize) else { return };
            if !elf.sections.get(usize::from(symbol.section)).is_some_and(Section::is_code) {
                return;
            }
            let (address, target) =
                (relocation.address, symbol.address.wrapping_add(relocation.addend));
            match relocation.meaning(elf) {
                Meaning::Distance if !section.is_code() => self.distances.push(address),
                Meaning::Address if section.is_code() => {
                    if !is_inner(image, target) {
                    } else if functions.around(address) == functions.around(target) {
                        self.labels.push(target);
                    } else {
                        self.entries.push(target);
                    }
                }
                Meaning::Address if rebased.binary_search(&address).is_err() => {
                    self.pointers.push(address);
                    if is_inner(image, target) {
                        self.from_data.push((target, address));
                    }
                }
                _ => {}
            }
        })
    }
}

/// Whether an address lies in a function, past its start.
pub(super) fn is_inner(image: &Image, address: u64) -> bool {
    let functions = &image.functions;
    functions.containing(address).is_some_and(|id| functions[id].address != address)
}

/// Passes each address in a RELR table to `visit`.
fn for_each_packed(elf: &Elf, section: &Section, mut visit: impl FnMut(u64)) -> Result<(), Error> {
    let mut next = 0;
    elf.for_each_record(section, |record| {
        // An even word is an address. An odd one is a bitmap of the 63 slots that follow.
        let word = u64::from_le_bytes(*record);
        let (start, bitmap, slots) =
            if word & 1 == 0 { (word, 1, 1) } else { (next, word >> 1, 63) };
        for slot in (0..slots).filter(|slot| bitmap >> slot & 1 != 0) {
            visit(start.wrapping_add(slot * 8));
        }
        next = start.wrapping_add(slots * 8);
    })
}
