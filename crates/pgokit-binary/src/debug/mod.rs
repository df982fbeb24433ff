//! A binary's DWARF. [`Binary::debug_info`](crate::Binary::debug_info) reads it whole, and
//! [`functions`] reads only what describes some functions.

pub(crate) mod entries;
mod frames;
pub mod functions;
mod lines;
mod split;

use std::borrow::Cow;

use gimli::{DwarfSections, RunTimeEndian, SectionId};
use object::Object;

use self::entries::{Entries, Reader};
pub use self::frames::SourceFrame;
pub use self::lines::LineTable;
use crate::{Address, Error, sections};

/// The debug sections, decompressed. Threads can share them.
pub struct DebugInfo<'a> {
    sections: DwarfSections<Cow<'a, [u8]>>,
    endian: RunTimeEndian,
}

impl<'a> DebugInfo<'a> {
    /// `keep` decides whether a section is borrowed from the file or copied.
    pub(crate) fn load<'f>(
        binary: &object::File<'f>,
        keep: fn(Cow<'f, [u8]>) -> Cow<'a, [u8]>,
    ) -> Result<Self, Error> {
        let sections = DwarfSections::load(|id| {
            // These are large, and say only where variables are.
            let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
            let section = binary.section_by_name(id.name()).filter(|_| is_needed);
            section.map_or(Ok(Cow::default()), |section| sections::contents(&section).map(keep))
        })?;
        let endian =
            if binary.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        Ok(Self { sections, endian })
    }

    /// Whether there are compilation units, which name functions, and not just line tables.
    pub fn has_units(&self) -> bool {
        !matches!(self.dwarf().units().next(), Ok(None))
    }

    /// Indexes the compilation units by address.
    pub fn lines(&self) -> Result<LineTable<'_>, Error> {
        LineTable::new(self.dwarf())
    }

    /// The frames of each address, innermost first; none outside the functions that are described.
    /// Each call indexes the compilation units anew, so ask for many addresses at once.
    pub fn frames(&self, addresses: &[Address]) -> Result<Vec<Vec<SourceFrame>>, Error> {
        frames::find(|| self.dwarf(), addresses)
    }

    pub(crate) fn entries(&self) -> Result<Entries<'_>, Error> {
        Entries::parse(self.dwarf()).map_err(Error::dwarf)
    }

    fn dwarf(&self) -> gimli::Dwarf<Reader<'_>> {
        self.sections.borrow(|bytes| Reader::new(bytes, self.endian))
    }
}
