//! The calls, inlined or not, that an address stands for.

use addr2line::LookupResult;
use gimli::UnitOffset;

use super::entries::{Entries, Reader, Unit};
use super::split::SplitUnits;
use crate::{Address, Error};

/// A place in one function's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    /// The mangled name, or the plain one where there is no other.
    pub function: Option<Vec<u8>>,
    /// The line on which the function starts; 0 if it is not known.
    pub first_line: u32,
    /// The last part of the source file's path.
    pub file_name: String,
    /// The line; 0 if it is not known.
    pub line: u32,
    /// The column; 0 if it is not known.
    pub column: u32,
}

/// Each call of `dwarf` gives the same sections.
pub(super) fn find<'a>(
    dwarf: impl Fn() -> gimli::Dwarf<Reader<'a>>,
    addresses: &[Address],
) -> Result<Vec<Vec<SourceFrame>>, Error> {
    let mut split = SplitUnits::default();
    // A context borrows the split units, so another one finds out which are needed.
    let scout = addr2line::Context::from_dwarf(dwarf()).map_err(Error::dwarf)?;
    for address in addresses {
        if let LookupResult::Load { load, .. } = scout.find_dwarf_and_unit(address.0) {
            split.add(&load)?;
        }
    }
    drop(scout);

    let context = addr2line::Context::from_dwarf(dwarf()).map_err(Error::dwarf)?;
    let entries = Entries::parse(dwarf()).map_err(Error::dwarf)?;
    let mut all = Vec::with_capacity(addresses.len());
    for &Address(address) in addresses {
        let unit = split.finish(context.find_dwarf_and_unit(address));
        let mut found = split.finish(context.find_frames(address)).map_err(Error::dwarf)?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next().map_err(Error::dwarf)? {
            let Some((unit, entry)) = unit.zip(frame.dw_die_offset) else { break };
            frames.push(describe(&entries, unit, entry, frame.location).map_err(Error::dwarf)?);
        }
        all.push(frames);
    }
    Ok(all)
}

fn describe<'a>(
    entries: &'a Entries<'a>,
    unit: Unit<'a>,
    entry: UnitOffset,
    location: Option<addr2line::Location>,
) -> gimli::Result<SourceFrame> {
    let function = entries.function_name(unit, entry)?;
    let first_line = entries.attribute(unit, entry, &[gimli::DW_AT_decl_line])?;
    let (path, line, column) = location.map(|at| (at.file, at.line, at.column)).unwrap_or_default();
    Ok(SourceFrame {
        function: function.map(Vec::from),
        first_line: first_line.and_then(|(_, line)| line.udata_value()).unwrap_or(0) as u32,
        file_name: path.and_then(|path| path.rsplit('/').next()).unwrap_or_default().to_owned(),
        line: line.unwrap_or(0),
        column: column.unwrap_or(0),
    })
}
