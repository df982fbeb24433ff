//! The source lines of addresses.

use super::entries::Reader;
use crate::{Address, Error};

/// Parses each compilation unit when it is first asked about.
pub struct LineTable<'a>(addr2line::Context<Reader<'a>>);

impl<'a> LineTable<'a> {
    pub(super) fn new(dwarf: gimli::Dwarf<Reader<'a>>) -> Result<Self, Error> {
        addr2line::Context::from_dwarf(dwarf).map(Self).map_err(Error::dwarf)
    }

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
