//! The calls, inlined or not, that an address stands for.

use std::borrow::Cow;

use addr2line::LookupResult;
use gimli::{DwarfSections, RunTimeEndian, SectionId, UnitOffset};
use object::Object;

use crate::dwarf::{DebugInfo, Reader, Unit};
use crate::lines::LineSections;
use crate::split::SplitUnits;
use crate::{Address, Error, sections};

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

/// The debug information of a little-endian ELF file. Threads can share it.
pub struct Symbolizer {
    build_id: Vec<u8>,
    sections: DwarfSections<Cow<'static, [u8]>>,
}

impl Symbolizer {
    /// Copies what it needs from a binary or its separate debug file.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        if !file.starts_with(b"\x7fELF") {
            return Err(Error::NotElf);
        }
        let binary = sections::open(file)?;
        if !binary.is_little_endian() {
            return Err(Error::UnsupportedArchitecture("big-endian".to_owned()));
        }
        if binary.section_by_name(SectionId::DebugInfo.name()).is_none() {
            return Err(Error::MissingSection {
                section: ".debug_info",
                advice: "name the unstripped binary, built with `-gmlt -fdebug-info-for-profiling`",
            });
        }
        let build_id = sections::build_id(&binary)?.ok_or(Error::MissingSection {
            section: ".note.gnu.build-id",
            advice: "link with `-Wl,--build-id`, and profile that binary",
        })?;
        let sections = DwarfSections::load(|id| {
            LineSections::load(&binary, id).map(|bytes| Cow::Owned(bytes.into_owned()))
        })?;
        Ok(Self { build_id, sections })
    }

    /// The identifier that the linker gave the binary.
    pub fn build_id(&self) -> &[u8] {
        &self.build_id
    }

    /// The frames of each address, innermost first; none outside the functions that are described.
    /// Each call indexes the compilation units anew, so ask for many addresses at once.
    pub fn frames(&self, addresses: &[Address]) -> Result<Vec<Vec<SourceFrame>>, Error> {
        let mut split = SplitUnits::default();
        // A context borrows the split units, so another one finds out which are needed.
        let scout = self.context()?;
        for address in addresses {
            if let LookupResult::Load { load, .. } = scout.find_dwarf_and_unit(address.0) {
                split.add(&load)?;
            }
        }
        drop(scout);

        let context = self.context()?;
        let entries = DebugInfo::parse(&self.sections, false).map_err(Error::dwarf)?;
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

    fn context(&self) -> Result<addr2line::Context<Reader<'_>>, Error> {
        let dwarf = self.sections.borrow(|bytes| Reader::new(bytes, RunTimeEndian::Little));
        addr2line::Context::from_dwarf(dwarf).map_err(Error::dwarf)
    }
}

fn describe<'a>(
    entries: &'a DebugInfo<'a>,
    unit: Unit<'a>,
    entry: UnitOffset,
    location: Option<addr2line::Location>,
) -> gimli::Result<SourceFrame> {
    let mangled = [gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_linkage_name];
    let function = match entries.string(unit, entry, &mangled)? {
        None => entries.string(unit, entry, &[gimli::DW_AT_name])?,
        name => name,
    };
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
