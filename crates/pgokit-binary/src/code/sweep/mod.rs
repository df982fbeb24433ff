//! Instructions as a disassembler finds them, from each symbol to the next.
//!
//! This is llvm-profgen's view of a binary. It knows no functions and no graphs: code starts at the
//! first symbol of a section, and `.plt` is not code. Only the stretches that are asked for are read.

mod decode;
mod symbols;

use std::ops::Range;

pub use self::decode::{Instruction, Kind};
pub use self::symbols::{CodeSymbol, Symbols};
use super::elf::{Elf, u16_at, u32_at, u64_at};
use crate::{Address, Binary, CodeSegment, Error};

/// An instruction that starts before a symbol may end after it.
const LONGEST_INSTRUCTION: u64 = 15;

/// The code of a linked ELF file for x86-64 or AArch64.
pub struct Sweep {
    elf: Elf,
    symbols: Symbols,
    first_loaded: Address,
}

impl Sweep {
    /// Reads the symbols. A stripped binary gets them from its debug file, if any.
    pub fn read(binary: &Binary) -> Result<Self, Error> {
        let mut elf = Elf::read(binary.source.clone())?;
        if elf.section_named(".symtab").is_none()
            && let Some(debug_file) = binary.symbol_file()?
        {
            elf.add_debug_file(debug_file.source.clone())?;
        }
        Ok(Self { symbols: Symbols::read(&elf)?, elf, first_loaded: first_loaded(binary)? })
    }

    /// The GNU build id.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.elf.build_id.as_deref()
    }

    /// The executable segments.
    pub fn code_segments(&self) -> &[CodeSegment] {
        &self.elf.code_segments
    }

    /// Where the first loadable segment starts. As in LLVM 22, one in the first page is passed over.
    pub fn first_loaded(&self) -> Address {
        self.first_loaded
    }

    /// The symbols of the code.
    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// The contents of the first section of this name, as they are in the file.
    pub fn section(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.elf.section_named(name).map(|section| self.elf.contents(section)).transpose()
    }

    /// Whether it has a section of this name.
    pub fn has_section(&self, name: &str) -> bool {
        self.elf.section_named(name).is_some()
    }

    /// The stretch from one symbol to the next that holds `address`, or else the first one after it.
    pub fn stretch_from(&self, address: Address) -> Option<Range<Address>> {
        let starts = self.symbols.all();
        let stretch = |start: Address| {
            let section_end = Address(self.elf.section_at(start.0)?.end());
            let next = starts.get(starts.partition_point(|symbol| symbol.address <= start));
            Some(start..next.map_or(section_end, |next| next.address.min(section_end)))
        };
        let after = starts.partition_point(|symbol| symbol.address <= address);
        let mut stretches =
            starts[after.saturating_sub(1)..].iter().filter_map(|symbol| stretch(symbol.address));
        stretches.find(|stretch| address < stretch.end)
    }

    /// The instructions that start in a stretch. Bytes that start none are passed over.
    pub fn decode(&self, stretch: &Range<Address>) -> Result<Vec<Instruction>, Error> {
        let size = stretch.end.0.saturating_sub(stretch.start.0);
        let code =
            self.elf.read_up_to(stretch.start.0, size.saturating_add(LONGEST_INSTRUCTION))?;
        let size = size.min(code.len() as u64) as usize;
        Ok(decode::all(self.elf.architecture, &code, stretch.start.0, size))
    }
}

fn first_loaded(binary: &Binary) -> Result<Address, Error> {
    const ENTRY_SIZE: usize = 56;
    let header = binary.source.read(0, 64, "the ELF header")?;
    let size = u64::from(u16_at(&header, 56)) * ENTRY_SIZE as u64;
    let table = binary.source.read(u64_at(&header, 32), size, "the segment table")?;
    let first =
        table.chunks(ENTRY_SIZE).find(|entry| u32_at(entry, 0) == 1 && u64_at(entry, 16) >= 4096);
    Ok(Address(first.map_or(0, |entry| u64_at(entry, 16))))
}
