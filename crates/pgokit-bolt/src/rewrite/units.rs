//! The few facts about each DWARF unit that BOLT's faults turn on.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use gimli::{AttributeValue, Dwarf, EndianSlice, LittleEndian, SectionId};
use pgokit_base::text::os_string;

use crate::elf::{Elf, Error, add_string};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

pub(super) struct Unit {
    pub(super) name: Option<Vec<u8>>,
    /// Its offset in `.debug_line`.
    pub(super) line_table: Option<u64>,
    pub(super) split: Option<Split>,
}

/// The `.dwo` file that holds most of a unit.
pub(super) struct Split {
    pub(super) id: u64,
    pub(super) path: PathBuf,
    /// As the unit spells it.
    name: Vec<u8>,
    /// The section and the offset of the word that locates that name in `.debug_str`.
    reference: Option<(&'static str, usize)>,
}

fn dwarf(
    file: &Elf,
    name: fn(SectionId) -> Option<&'static str>,
) -> gimli::Result<Dwarf<Reader<'_>>> {
    let content = |id| name(id).and_then(|name| file.content(name)).unwrap_or_default();
    Dwarf::load(|id| Ok(Reader::new(content(id), LittleEndian)))
}

pub(super) fn has_64_bit(file: &Elf) -> bool {
    [".debug_info", ".debug_types", ".debug_line"].into_iter().any(|name| {
        let mut rest = file.content(name).unwrap_or_default();
        while let Some((&length, after)) = rest.split_first_chunk() {
            match u32::from_le_bytes(length) {
                u32::MAX => return true,
                length => rest = after.get(length as usize..).unwrap_or_default(),
            }
        }
        false
    })
}

pub(super) fn read(file: &Elf) -> Result<Vec<Unit>, Error> {
    let all = || {
        let dwarf = dwarf(file, |id| Some(id.name()))?;
        let (mut headers, mut units) = (dwarf.units(), Vec::new());
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            units.push(Unit {
                name: unit.name.map(|name| name.to_vec()),
                line_table: unit.line_program.as_ref().map(|it| it.header().offset().0 as u64),
                split: split(&dwarf, &unit)?,
            });
        }
        Ok(units)
    };
    all().map_err(|cause: gimli::Error| Error::damaged(format_args!("in its DWARF, {cause}")))
}

fn split(dwarf: &Dwarf<Reader>, unit: &gimli::Unit<Reader>) -> gimli::Result<Option<Split>> {
    let Some(id) = unit.dwo_id else { return Ok(None) };
    let mut entries = unit.entries_raw(None)?;
    let Some(abbreviation) = entries.read_abbreviation()? else { return Ok(None) };
    for &specification in abbreviation.attributes() {
        let offset = unit.header.offset().0 + entries.next_offset().0;
        let attribute = entries.read_attribute(specification)?;
        if !matches!(attribute.name(), gimli::DW_AT_dwo_name | gimli::DW_AT_GNU_dwo_name) {
            continue;
        }
        let name = dwarf.attr_string(unit, attribute.value())?.to_vec();
        let reference = match attribute.value() {
            AttributeValue::DebugStrRef(_) => Some((".debug_info", offset)),
            AttributeValue::DebugStrOffsetsIndex(index) => {
                Some((".debug_str_offsets", unit.str_offsets_base.0 + 4 * index.0))
            }
            _ => None,
        };
        let folder = os_string(unit.comp_dir.map_or(&[][..], |it| it.slice()));
        let path = Path::new(&folder).join(os_string(&name));
        return Ok(Some(Split { id: id.0, path, name, reference }));
    }
    Ok(None)
}

impl Split {
    /// The name of the unit's source, which only the `.dwo` file has.
    pub(super) fn source_name(&self) -> Option<Vec<u8>> {
        let mut file = Elf::open_object(&self.path).ok()?;
        file.decompress().ok()?;
        let mut dwarf = dwarf(&file, SectionId::dwo_name).ok()?;
        dwarf.file_type = gimli::DwarfFileType::Dwo;
        let mut headers = dwarf.units();
        let mut units = std::iter::from_fn(|| dwarf.unit(headers.next().ok()??).ok());
        Some(units.find(|unit| unit.dwo_id.is_some())?.name?.to_vec())
    }
}

pub(super) fn rename(file: &mut Elf, names: &[(u64, Vec<u8>)]) -> Result<(), Error> {
    let names: HashMap<_, _> = names.iter().map(|(id, name)| (*id, name)).collect();
    for split in read(file)?.into_iter().filter_map(|unit| unit.split) {
        let Some(file_name) = names.get(&split.id) else { continue };
        let folder = memchr::memrchr(b'/', &split.name).map_or(0, |slash| slash + 1);
        let name = [&split.name[..folder], file_name].concat();
        let mut replace = || {
            let (section, at) = split.reference?;
            let offset = add_string(file.growable(".debug_str")?, &name);
            *file.content_mut(section)?.get_mut(at..)?.first_chunk_mut()? = offset.to_le_bytes();
            Some(())
        };
        replace().ok_or_else(|| Error::damaged("the name of a .dwo file is not in .debug_str"))?;
    }
    Ok(())
}
