//! The records of an ELF file's relocation sections.

use super::Architecture;
use super::elf::{Elf, SHT_RELA, Section, u32_at, u64_at};
use crate::Error;

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub(super) address: u64,
    kind: u32,
    pub(super) symbol: u32,
    pub(super) addend: u64,
}

pub(super) enum Meaning {
    /// Adds the load address to the addend.
    Rebase,
    /// Calls a resolver at load time.
    Indirect,
    /// Names its symbol's address plus the addend.
    Address,
    /// Holds a distance whose origin only the code knows.
    Distance,
    Other,
}

impl Relocation {
    pub(super) fn meaning(&self, elf: &Elf) -> Meaning {
        match (elf.architecture, self.kind) {
            (Architecture::X86_64, 8) | (Architecture::AArch64, 1027) => Meaning::Rebase,
            (Architecture::X86_64, 37) | (Architecture::AArch64, 1032) => Meaning::Indirect,
            // 64, 32 and 32S; then PC32, PLT32 and PC64.
            (Architecture::X86_64, 1 | 10 | 11) => Meaning::Address,
            (Architecture::X86_64, 2 | 4 | 24) => Meaning::Distance,
            // ABS and PREL of each size; ADR_PREL_LO21; ADD_ABS_LO12_NC.
            (Architecture::AArch64, 257..=262 | 274 | 277) => Meaning::Address,
            _ => Meaning::Other,
        }
    }

    pub(super) fn is_indirect(&self, elf: &Elf) -> bool {
        matches!(self.meaning(elf), Meaning::Indirect)
    }
}

/// A static program relocates its own indirect functions, and BOLT does not see that.
pub(super) fn dynamic_sections(elf: &Elf) -> impl Iterator<Item = &Section> {
    let is_dynamic = elf.section_named(".dynamic").is_some();
    elf.sections
        .iter()
        .filter(move |section| is_dynamic && section.kind == SHT_RELA && section.is_loaded())
}

pub(super) fn for_each(
    elf: &Elf,
    section: &Section,
    mut visit: impl FnMut(Relocation),
) -> Result<(), Error> {
    elf.for_each_record::<24>(section, |record| {
        visit(Relocation {
            address: u64_at(record, 0),
            kind: u32_at(record, 8),
            symbol: u32_at(record, 12),
            addend: u64_at(record, 16),
        });
    })
}
