//! The source lines of addresses in a little-endian binary.

use std::borrow::Cow;

use gimli::{DwarfSections, RunTimeEndian, SectionId};
use object::Object;

use crate::dwarf::Reader;
use crate::{Address, Error, sections};

/// The debug sections that a [`LineTable`] reads.
pub struct LineSections<'a>(DwarfSections<Cow<'a, [u8]>>);

/// Parses each compilation unit when it is first asked about.
pub struct LineTable<'a>(addr2line::Context<Reader<'a>>);

impl<'a> LineSections<'a> {
    /// `None` if the file has no line table.
    pub fn parse(file: &'a [u8]) -> Result<Option<Self>, Error> {
        let binary = sections::open(file)?;
        let has_lines = binary.section_by_name(SectionId::DebugLine.name()).is_some();
        has_lines.then(|| Self::of(&binary)).transpose()
    }

    pub(crate) fn of(binary: &object::File<'a>) -> Result<Self, Error> {
        DwarfSections::load(|id| Self::load(binary, id)).map(Self)
    }

    /// One section, or nothing for one that is absent or of no use here.
    pub(crate) fn load(binary: &object::File<'a>, id: SectionId) -> Result<Cow<'a, [u8]>, Error> {
        // These are large, and say only where variables are.
        let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
        let section = binary.section_by_name(id.name()).filter(|_| is_needed);
        section.map_or(Ok(Cow::default()), |section| sections::contents(&section))
    }

    /// Indexes the compilation units by address.
    pub fn table(&self) -> Result<LineTable<'_>, Error> {
        let dwarf = self.0.borrow(|bytes| Reader::new(bytes, RunTimeEndian::Little));
        addr2line::Context::from_dwarf(dwarf).map(LineTable).map_err(Error::dwarf)
    }
}

impl LineTable<'_> {
    /// A file and a line. Inlined code has the line that it was written on, not that of its caller.
    pub fn at(&self, address: Address) -> Result<Option<(&str, u32)>, Error> {
        let found = self.0.find_location(address.0).map_err(Error::dwarf)?;
        Ok(found.and_then(file_and_line))
    }

    /// The name of the compilation unit that holds an address, which is its main source file.
    pub fn unit_at(&self, address: Address) -> Option<&[u8]> {
        Some(self.0.find_dwarf_and_unit(address.0).skip_all_loads()?.name?.slice())
    }

    /// The first line in `size` bytes of code. Instructions that the compiler made up have none.
    pub fn first_in(&self, start: Address, size: u64) -> Result<Option<(&str, u32)>, Error> {
        let end = start.0.saturating_add(size);
        let mut rows = self.0.find_location_range(start.0, end).map_err(Error::dwarf)?;
        Ok(rows.find_map(|(_, _, location)| file_and_line(location)))
    }
}

fn file_and_line(location: addr2line::Location<'_>) -> Option<(&str, u32)> {
    Some((location.file?, location.line.filter(|&line| line != 0)?))
}
