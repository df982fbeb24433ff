//! The source lines of addresses.

use std::borrow::Cow;

use gimli::{DwarfSections, RunTimeEndian, SectionId};
use object::Object;

use crate::dwarf::Reader;
use crate::{Error, sections};

/// For each group of addresses, the file and line of the first that has one. Inlined code has the
/// line that it was written on, not that of its caller.
pub(super) fn of(
    binary: &object::File<'_>,
    groups: impl Iterator<Item = [u64; 2]>,
) -> Result<Vec<Option<(String, u32)>>, Error> {
    let sections = DwarfSections::load(|id| {
        // These are large, and say only where variables are.
        let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
        let section = binary.section_by_name(id.name()).filter(|_| is_needed);
        section.map_or(Ok(Cow::default()), |section| sections::contents(&section))
    })?;
    let dwarf = sections.borrow(|bytes| Reader::new(bytes, RunTimeEndian::Little));
    let context = addr2line::Context::from_dwarf(dwarf).map_err(Error::dwarf)?;
    let line = |address| {
        let found = context.find_location(address).map_err(Error::dwarf)?;
        Ok(found.and_then(|at| Some((at.file?.to_owned(), at.line.filter(|&line| line != 0)?))))
    };
    let first = |group: [u64; 2]| group.into_iter().find_map(|address| line(address).transpose());
    groups.map(|group| first(group).transpose()).collect()
}
