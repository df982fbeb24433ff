//! The headers of a 64-bit little-endian ELF file, and positioned reads of the rest.
//!
//! The `object` crate wants the whole file in memory, or keeps each piece that it has read, for one
//! thread. Here several threads read just the sampled functions of a program that may have
//! gigabytes, and tables pass through a small buffer. Only [`Program`](super::Program) uses this.

use std::collections::HashMap;
use std::sync::Arc;

use super::Architecture;
use crate::file::Source;
use crate::{Address, CodeSegment, Error};

pub(super) const SHT_SYMTAB: u32 = 2;
pub(super) const SHT_RELA: u32 = 4;
pub(super) const SHT_RELR: u32 = 19;
const SHT_NOTE: u32 = 7;
const SHT_NOBITS: u32 = 8;
const SHF_WRITE: u64 = 1;
const SHF_ALLOC: u64 = 2;
const SHF_EXECINSTR: u64 = 4;
const SHF_TLS: u64 = 0x400;
const SHN_XINDEX: u16 = 0xffff;
const PT_LOAD: u32 = 1;
const PF_X: u32 = 1;
const NT_GNU_BUILD_ID: u32 = 3;

const ET_EXEC: u16 = 2;
const FILE_HEADER_SIZE: u64 = 64;
const SECTION_HEADER_SIZE: usize = 64;
const PROGRAM_HEADER_SIZE: usize = 56;
const RECORDS_PER_READ: u64 = 4096;

/// The bytes at `offset` of a record; zeros if it is too short to hold them.
fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    record.get(offset..).and_then(|rest| rest.first_chunk().copied()).unwrap_or([0; N])
}

pub(super) fn u16_at(record: &[u8], offset: usize) -> u16 {
    u16::from_le_bytes(field(record, offset))
}

pub(super) fn u32_at(record: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(field(record, offset))
}

pub(super) fn u64_at(record: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(field(record, offset))
}

/// The string at `offset` of a string table.
pub(super) fn string_at(table: &[u8], offset: u32) -> &[u8] {
    let rest = table.get(offset as usize..).unwrap_or_default();
    std::ffi::CStr::from_bytes_until_nul(rest).map_or(rest, |string| string.to_bytes())
}

/// A section whose addresses do not wrap, and whose contents lie within the file.
pub(super) struct Section {
    name: u32,
    pub(super) kind: u32,
    flags: u64,
    pub(super) address: u64,
    offset: u64,
    pub(super) size: u64,
    pub(super) link: u32,
    pub(super) info: u32,
    is_in_debug_file: bool,
}

impl Section {
    fn parse(header: &[u8]) -> Self {
        Self {
            name: u32_at(header, 0),
            kind: u32_at(header, 4),
            flags: u64_at(header, 8),
            address: u64_at(header, 16),
            offset: u64_at(header, 24),
            size: u64_at(header, 32),
            link: u32_at(header, 40),
            info: u32_at(header, 44),
            is_in_debug_file: false,
        }
    }

    pub(super) fn end(&self) -> u64 {
        self.address + self.size
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        (self.address..self.end()).contains(&address)
    }

    pub(super) fn is_loaded(&self) -> bool {
        self.flags & SHF_ALLOC != 0
    }

    pub(super) fn is_code(&self) -> bool {
        self.flags & SHF_EXECINSTR != 0
    }

    pub(super) fn is_writable(&self) -> bool {
        self.flags & SHF_WRITE != 0
    }

    pub(super) fn has_contents(&self) -> bool {
        self.kind != SHT_NOBITS && self.kind != 0
    }

    /// `.tbss` has an address, but the sections after it use the same ones.
    fn takes_addresses(&self) -> bool {
        self.is_loaded() && self.size != 0 && (self.has_contents() || self.flags & SHF_TLS == 0)
    }
}

pub(super) struct Elf {
    source: Arc<Source>,
    /// The debug file, and the index here of each of its sections.
    debug_file: Option<(Arc<Source>, Vec<usize>)>,
    pub(super) architecture: Architecture,
    pub(super) sections: Vec<Section>,
    section_names: Vec<u8>,
    /// Indexes of the sections that take up addresses, by ascending address.
    by_address: Vec<usize>,
    pub(super) code_segments: Vec<CodeSegment>,
    pub(super) build_id: Option<Vec<u8>>,
    /// Whether the linker kept the relocations of the code (`--emit-relocs`).
    pub(super) has_relocations: bool,
    /// Whether it is not position-independent, so that code may hold addresses as plain numbers.
    pub(super) has_fixed_address: bool,
}

impl Elf {
    pub(super) fn read(source: Arc<Source>) -> Result<Self, Error> {
        if source.length() < 4 || source.read(0, 4, "the magic number")? != b"\x7fELF" {
            return Err(Error::NotElf);
        }
        let header = source.read(0, FILE_HEADER_SIZE, "the ELF header")?;
        let architecture = architecture(&header)?;
        let sections = read_sections(&source, &header)?;
        if !sections.iter().any(|section| section.is_code() && section.has_contents()) {
            return Err(Error::NoCode);
        }
        let section_names = read_section_names(&source, &header, &sections)?;
        let mut by_address: Vec<_> =
            (0..sections.len()).filter(|&index| sections[index].takes_addresses()).collect();
        by_address.sort_by_key(|&index| sections[index].address);

        let mut elf = Self {
            code_segments: read_code_segments(&source, &header)?,
            source,
            architecture,
            sections,
            section_names,
            debug_file: None,
            by_address,
            build_id: None,
            has_relocations: false,
            has_fixed_address: u16_at(&header, 16) == ET_EXEC,
        };
        elf.has_relocations = elf.section_named(".rela.text").is_some();
        for section in elf.sections.iter().filter(|section| section.kind == SHT_NOTE) {
            if elf.build_id.is_none() && section.is_loaded() {
                elf.build_id = find_build_id(&elf.contents(section)?);
            }
        }
        Ok(elf)
    }

    /// Undoes stripping: adds the sections of a debug file that are not loaded and are missing here.
    pub(super) fn add_debug_file(&mut self, source: Arc<Source>) -> Result<(), Error> {
        let header = source.read(0, FILE_HEADER_SIZE, "the ELF header")?;
        let sections = read_sections(&source, &header)?;
        let names = read_section_names(&source, &header, &sections)?;
        let own = self
            .sections
            .iter()
            .zip(0..)
            .map(|(it, index)| ((self.name(it).to_vec(), it.address), index));
        let own: HashMap<_, usize> = own.collect();
        let (first_added, mut indexes) = (self.sections.len(), Vec::new());
        for section in sections {
            let name = string_at(&names, section.name);
            indexes.push(match own.get(&(name.to_vec(), section.address)) {
                Some(&index) => index,
                None if section.is_loaded() || !section.has_contents() => 0,
                None => {
                    let name = section.name.saturating_add(self.section_names.len() as u32);
                    self.sections.push(Section { name, is_in_debug_file: true, ..section });
                    self.sections.len() - 1
                }
            });
        }
        self.section_names.extend(names);
        for section in &mut self.sections[first_added..] {
            let here = |index: u32| indexes.get(index as usize).map_or(0, |&index| index as u32);
            (section.link, section.info) = (here(section.link), here(section.info));
        }
        self.debug_file = Some((source, indexes));
        self.has_relocations = self.section_named(".rela.text").is_some();
        Ok(())
    }

    /// The index here of the section that an entry of the symbol table names.
    pub(super) fn section_of_symbol(&self, index: u16) -> u16 {
        let here =
            self.debug_file.as_ref().and_then(|(_, indexes)| indexes.get(usize::from(index)));
        here.map_or(index, |&here| here as u16)
    }

    pub(super) fn section(&self, index: usize) -> Result<&Section, Error> {
        self.sections.get(index).ok_or_else(|| {
            Error::Corrupt(format!("a link to section {index}, of {}", self.sections.len()))
        })
    }

    pub(super) fn name(&self, section: &Section) -> &[u8] {
        string_at(&self.section_names, section.name)
    }

    pub(super) fn section_named(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| self.name(section) == name.as_bytes())
    }

    pub(super) fn section_at(&self, address: u64) -> Option<&Section> {
        let after = self.by_address.partition_point(|&i| self.sections[i].address <= address);
        let section = &self.sections[self.by_address[after.checked_sub(1)?]];
        section.contains(address).then_some(section)
    }

    pub(super) fn contents(&self, section: &Section) -> Result<Vec<u8>, Error> {
        self.read_within(section, 0, section.size)
    }

    /// At most `size` bytes from `start` bytes into a section.
    pub(super) fn read_within(
        &self,
        section: &Section,
        start: u64,
        size: u64,
    ) -> Result<Vec<u8>, Error> {
        if !section.has_contents() || start >= section.size {
            return Ok(Vec::new());
        }
        let debug_file = self.debug_file.as_ref().filter(|_| section.is_in_debug_file);
        let source = debug_file.map_or(&self.source, |(source, _)| source);
        source.read(section.offset + start, size.min(section.size - start), "a section")
    }

    /// At most `size` bytes at an address: fewer where its section ends, none if it has none.
    pub(super) fn read_up_to(&self, address: u64, size: u64) -> Result<Vec<u8>, Error> {
        match self.section_at(address) {
            Some(section) => self.read_within(section, address - section.address, size),
            None => Ok(Vec::new()),
        }
    }

    /// Passes each record of a table to `visit`, holding only a few in memory.
    pub(super) fn for_each_record<const SIZE: usize>(
        &self,
        section: &Section,
        mut visit: impl FnMut(&[u8; SIZE]),
    ) -> Result<(), Error> {
        let step = RECORDS_PER_READ * SIZE as u64;
        let size = if section.has_contents() { section.size } else { 0 };
        for start in (0..size).step_by(step as usize) {
            self.read_within(section, start, step)?.as_chunks().0.iter().for_each(&mut visit);
        }
        Ok(())
    }
}

fn architecture(header: &[u8]) -> Result<Architecture, Error> {
    let unsupported = |what: &str| Err(Error::UnsupportedArchitecture(what.to_owned()));
    match (header[4], header[5], u16_at(header, 16), u16_at(header, 18)) {
        (1, ..) => unsupported("32-bit"),
        (_, 2, ..) => unsupported("big-endian"),
        (_, _, 1, _) => Err(Error::NotLinked),
        (.., 62) => Ok(Architecture::X86_64),
        (.., 183) => Ok(Architecture::AArch64),
        (.., machine) => unsupported(&format!("for ELF machine {machine}")),
    }
}

fn read_sections(source: &Source, header: &[u8]) -> Result<Vec<Section>, Error> {
    const WHAT: &str = "the section table";
    let offset = u64_at(header, 40);
    let count = match u16_at(header, 60) {
        _ if offset == 0 => 0,
        // A count that does not fit the header is the size of the null section.
        0 => Section::parse(&source.read(offset, SECTION_HEADER_SIZE as u64, WHAT)?).size,
        count => u64::from(count),
    };
    let table = source.read(offset, count.saturating_mul(SECTION_HEADER_SIZE as u64), WHAT)?;
    let sections: Vec<_> = table.chunks(SECTION_HEADER_SIZE).map(Section::parse).collect();
    for (index, section) in sections.iter().enumerate() {
        if section.address.checked_add(section.size).is_none() {
            return Err(Error::Corrupt(format!("section {index} runs past the last address")));
        }
        if section.has_contents() {
            source.check(section.offset, section.size, &format!("section {index}"))?;
        }
    }
    Ok(sections)
}

fn read_section_names(
    source: &Source,
    header: &[u8],
    sections: &[Section],
) -> Result<Vec<u8>, Error> {
    let index = match u16_at(header, 62) {
        SHN_XINDEX => sections.first().map_or(0, |null| null.link as usize),
        index => usize::from(index),
    };
    let missing = || Error::Corrupt(format!("a link to section {index}, of {}", sections.len()));
    let table = sections.get(index).ok_or_else(missing)?;
    source.read(table.offset, if table.has_contents() { table.size } else { 0 }, "a section")
}

fn read_code_segments(source: &Source, header: &[u8]) -> Result<Vec<CodeSegment>, Error> {
    let size = u64::from(u16_at(header, 56)) * PROGRAM_HEADER_SIZE as u64;
    let table = source.read(u64_at(header, 32), size, "the segment table")?;
    let segments = table
        .chunks(PROGRAM_HEADER_SIZE)
        .filter(|entry| u32_at(entry, 0) == PT_LOAD && u32_at(entry, 4) & PF_X != 0)
        .map(|entry| CodeSegment {
            address: Address(u64_at(entry, 16)),
            file_offset: u64_at(entry, 8),
            size: u64_at(entry, 32),
        });
    Ok(segments.collect())
}

fn find_build_id(mut notes: &[u8]) -> Option<Vec<u8>> {
    loop {
        let (header, rest) = notes.split_at_checked(12)?;
        let (name_size, size) = (u32_at(header, 0) as usize, u32_at(header, 4) as usize);
        let (name, rest) = rest.split_at_checked(name_size.checked_next_multiple_of(4)?)?;
        if name == b"GNU\0" && u32_at(header, 8) == NT_GNU_BUILD_ID {
            return rest.get(..size).map(<[u8]>::to_vec);
        }
        notes = rest.get(size.checked_next_multiple_of(4)?..)?;
    }
}
