//! A linked ELF file in memory, to be edited. As for BOLT, it must be 64-bit and little-endian.
//!
//! ```text
//! header, program headers │ loaded segments │ other sections │ section headers │ appended data
//! ```
//!
//! What is loaded keeps its offset unless it is moved. The rest is laid out anew on writing.

mod compression;
mod headers;
mod read;
mod sections;
mod symbols;
mod write;

use std::io;
use std::ops::Range;

use object::elf::{
    EM_AARCH64, EM_X86_64, Machine, ProgramFlags, ProgramType, SHF_ALLOC, SHT_CREL, SHT_NOBITS,
    SHT_REL, SHT_RELA, SHT_SYMTAB, SectionFlags, SectionType,
};
use pgokit_base::bytes::ShortRead;
use pgokit_base::diagnostic::Diagnostic;

pub(crate) use self::symbols::Symbol;

const HEADER_SIZE: u64 = 64;
const SEGMENT_SIZE: u64 = 56;
const SECTION_SIZE: u64 = 64;

const BUILD_ID: &str = ".note.gnu.build-id";
const SECTION_NAMES: &str = ".shstrtab";

/// Why a file cannot be read or changed. The caller adds the path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a 64-bit, little-endian ELF program or shared library")]
    Foreign,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("there is no room after its ELF header for the program header of BOLT's code")]
    NoRoom,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io(error) => return error.hint(),
            Self::Foreign => "BOLT rewrites only Linux programs for x86-64 and AArch64",
            Self::Damaged(_) => "build it again",
            Self::NoRoom => "link it with the linker's default script, and with --build-id=sha1",
        };
        Some(hint.into())
    }
}

impl Error {
    pub(crate) fn damaged(what: impl ToString) -> Self {
        Self::Damaged(what.to_string())
    }
}

impl From<ShortRead> for Error {
    fn from(_: ShortRead) -> Self {
        Self::damaged("a table is cut short")
    }
}

/// A program or a shared library, or the debug file of one.
#[derive(Clone)]
pub struct Elf {
    header: [u8; HEADER_SIZE as usize],
    /// Where the program headers are in the file.
    segments_at: u64,
    segments: Vec<Segment>,
    /// The first is the null section.
    pub(crate) sections: Vec<Section>,
    /// What follows all that the headers describe.
    pub appended: Vec<u8>,
}

#[derive(Clone)]
struct Segment {
    kind: ProgramType,
    flags: ProgramFlags,
    offset: u64,
    address: u64,
    physical_address: u64,
    file_size: u64,
    memory_size: u64,
    alignment: u64,
    /// Only a loaded segment has any.
    bytes: Vec<u8>,
}

#[derive(Clone, Default)]
pub(crate) struct Section {
    pub(crate) name: Vec<u8>,
    pub(crate) kind: SectionType,
    flags: SectionFlags,
    address: u64,
    /// With `size`, only of a loaded section.
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    alignment: u64,
    entry_size: u64,
    /// A loaded section has none of its own: they are its segment's.
    pub(crate) bytes: Vec<u8>,
}

impl Segment {
    fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.memory_size
    }

    fn set_size(&mut self, size: u64) {
        self.bytes.resize(size as usize, 0);
        (self.file_size, self.memory_size) = (size, size.max(self.memory_size));
    }
}

impl Section {
    pub(crate) fn is_loaded(&self) -> bool {
        self.flags.contains(SHF_ALLOC)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.size == 0
    }

    /// Whether it is one that `--emit-relocs` keeps.
    pub(crate) fn is_link_relocations(&self) -> bool {
        !self.is_loaded() && matches!(self.kind, SHT_RELA | SHT_REL | SHT_CREL)
    }

    pub(crate) fn is_debug(&self) -> bool {
        let names: [&[u8]; 3] = [b".debug_", b".zdebug_", b".gdb_index"];
        !self.is_loaded() && names.iter().any(|name| self.name.starts_with(name))
    }

    pub(crate) fn is_symbols(&self) -> bool {
        self.kind == SHT_SYMTAB || !self.is_loaded() && self.name == b".strtab"
    }
}

impl Elf {
    /// Whether it has a section of this name.
    pub fn has(&self, name: &str) -> bool {
        self.index_of(name).is_some()
    }

    /// Whether it has a symbol table, apart from the dynamic one.
    pub fn has_symbols(&self) -> bool {
        self.sections.iter().any(|section| section.kind == SHT_SYMTAB)
    }

    /// Whether it has DWARF, compressed or not.
    pub fn has_debug_info(&self) -> bool {
        self.sections.iter().any(Section::is_debug)
    }

    /// Whether it was linked with `--emit-relocs`.
    pub fn has_link_relocations(&self) -> bool {
        self.sections.iter().any(Section::is_link_relocations)
    }

    /// Whether its code is for x86-64 or AArch64.
    pub fn has_known_architecture(&self) -> bool {
        matches!(Machine(self.half_word(18)), EM_X86_64 | EM_AARCH64)
    }

    /// Whether it only describes a program, as what `objcopy --only-keep-debug` writes does.
    pub fn is_debug_file(&self) -> bool {
        self.index_of(".text").is_some_and(|index| self.sections[index].kind == SHT_NOBITS)
    }

    /// The content of the first section of this name.
    pub fn content(&self, name: &str) -> Option<&[u8]> {
        self.content_at(self.index_of(name)?)
    }

    /// Its GNU build id.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.content(BUILD_ID)?.get(16..)
    }

    pub(crate) fn build_id_mut(&mut self) -> Option<&mut [u8]> {
        self.content_mut(BUILD_ID)?.get_mut(16..)
    }

    pub(crate) fn content_mut(&mut self, name: &str) -> Option<&mut [u8]> {
        self.content_at_mut(self.index_of(name)?)
    }

    /// The bytes of a section that is not loaded, and so may change its size.
    pub(crate) fn growable(&mut self, name: &str) -> Option<&mut Vec<u8>> {
        let index = self.index_of(name)?;
        Some(&mut self.sections[index]).filter(|it| !it.is_loaded()).map(|it| &mut it.bytes)
    }

    /// The bytes of each loaded section.
    pub(crate) fn loaded_sections(&self) -> impl Iterator<Item = &[u8]> {
        let loaded = (0..self.sections.len()).filter(|&index| self.sections[index].is_loaded());
        loaded.filter_map(|index| self.content_at(index))
    }

    fn half_word(&self, offset: usize) -> u16 {
        u16::from_le_bytes([self.header[offset], self.header[offset + 1]])
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|section| section.name == name.as_bytes())
    }

    fn content_at(&self, index: usize) -> Option<&[u8]> {
        let section = self.sections.get(index)?;
        if !section.is_loaded() {
            return Some(&section.bytes);
        }
        let (segment, range) = self.locate(section)?;
        Some(&self.segments[segment].bytes[range])
    }

    fn content_at_mut(&mut self, index: usize) -> Option<&mut [u8]> {
        if !self.sections.get(index)?.is_loaded() {
            return Some(&mut self.sections[index].bytes);
        }
        let (segment, range) = self.locate(&self.sections[index])?;
        Some(&mut self.segments[segment].bytes[range])
    }

    /// The segment that holds a loaded section's bytes, and where they are in it.
    fn locate(&self, section: &Section) -> Option<(usize, Range<usize>)> {
        self.segments.iter().enumerate().find_map(|(index, segment)| {
            let start = section.address.checked_sub(segment.address)?;
            let end = start + section.size;
            let is_inside = section.kind != SHT_NOBITS && end <= segment.bytes.len() as u64;
            is_inside.then_some((index, start as usize..end as usize))
        })
    }
}

/// The text at an offset in a table of strings.
pub(crate) fn string_at(table: &[u8], offset: u64) -> &[u8] {
    let rest = table.get(offset as usize..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

/// Adds a text to a table of strings, and returns its offset.
pub(crate) fn add_string(table: &mut Vec<u8>, text: &[u8]) -> u32 {
    let offset = table.len() as u32;
    table.extend(text.iter().chain(&[0]));
    offset
}
