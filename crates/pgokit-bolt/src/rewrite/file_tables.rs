//! Keeps the numbers of source files in DWARF 5 line tables.
//!
//! BOLT builds each table of files anew, and keeps the numbers by which lines and entries refer to
//! it. That works only if file 0 has the unit's name and no other file repeats one. GCC lists its
//! source as both 0 and 1, so that every later file would move down by one.
//!
//! So file 0 is given the unit's name, and each repeat an ending, which is cut off afterwards.

use foldhash::HashSet;
use gimli::DwForm;
use pgokit_base::bytes::{ByteOrder, Cursor};

use super::units;
use crate::elf::{Elf, Error, add_string, string_at};

const LINES: &str = ".debug_line";
const NAMES: &str = ".debug_line_str";
const ENDING: &[u8] = b"\x01pgokit";

/// The offsets in `.debug_line` of a file's fields.
#[derive(Default)]
struct Fields {
    name: Option<usize>,
    /// Only if it is a single byte.
    folder: Option<usize>,
}

pub(super) fn protect(file: &mut Elf) -> Result<(), Error> {
    let Some(mut names) = file.content(NAMES).map(<[u8]>::to_vec) else { return Ok(()) };
    let mut units = units::read(file)?;
    // Type units share the table of their compilation unit, and have no name.
    units.retain(|unit| unit.name.is_some() || unit.split.is_some());
    let lines = file.content_mut(LINES).unwrap_or_default();
    for unit in units {
        let Some(files) = unit.line_table.and_then(|offset| files(lines, offset)) else { continue };
        let Some(source) = unit.name.or_else(|| unit.split?.source_name()) else { continue };
        let mut seen = HashSet::from_iter([source.clone()]);
        for (number, fields) in files.into_iter().enumerate() {
            let field = fields.name.and_then(|at| lines[at..].first_chunk_mut::<4>());
            let Some(field) = field else { continue };
            let name = string_at(&names, u32::from_le_bytes(*field).into()).to_vec();
            if number == 0 && name != source {
                *field = add_string(&mut names, &source).to_le_bytes();
                // The unit's name is relative to folder 0.
                fields.folder.into_iter().for_each(|at| lines[at] = 0);
            } else if number > 0 && !seen.insert(name.clone()) {
                let unique = [&name, ENDING, number.to_string().as_bytes()].concat();
                *field = add_string(&mut names, &unique).to_le_bytes();
            }
        }
    }
    file.growable(NAMES).into_iter().for_each(|bytes| bytes.clone_from(&names));
    Ok(())
}

pub(super) fn restore(file: &mut Elf) {
    let names = file.content_mut(NAMES).unwrap_or_default();
    for start in Vec::from_iter(memchr::memmem::find_iter(names, ENDING)) {
        names[start..].iter_mut().take_while(|byte| **byte != 0).for_each(|byte| *byte = 0);
    }
}

/// The files of the table at `offset`, if it is of version 5 and can be read.
fn files(lines: &[u8], offset: u64) -> Option<Vec<Fields>> {
    let mut cursor = Cursor::new(lines, ByteOrder::Little);
    cursor.take(offset.checked_add(4)?).ok()?;
    if cursor.u16().ok()? != 5 {
        return None;
    }
    // The sizes, and the parameters of the line program.
    let opcode_base = *cursor.take(12).ok()?.last()?;
    cursor.take(opcode_base.checked_sub(1)?.into()).ok()?;
    let _folders = entries(&mut cursor)?;
    entries(&mut cursor)
}

/// Reads the format of a list, and the list.
fn entries(cursor: &mut Cursor) -> Option<Vec<Fields>> {
    let columns = 0..cursor.take(1).ok()?[0];
    let format = columns.map(|_| Some((cursor.uleb128().ok()?, cursor.uleb128().ok()?)));
    let format: Vec<_> = format.collect::<Option<_>>()?;
    let count = cursor.uleb128().ok().filter(|_| !format.is_empty())?;
    let entry = |_| {
        let mut fields = Fields::default();
        for &(content, form) in &format {
            let (start, form) = (cursor.offset(), DwForm(form.try_into().ok()?));
            let size = match form {
                gimli::DW_FORM_data1 => 1,
                gimli::DW_FORM_data2 => 2,
                gimli::DW_FORM_data4 | gimli::DW_FORM_strp | gimli::DW_FORM_line_strp => 4,
                gimli::DW_FORM_data8 => 8,
                gimli::DW_FORM_data16 => 16,
                gimli::DW_FORM_udata => cursor.rest().iter().position(|byte| byte & 0x80 == 0)? + 1,
                gimli::DW_FORM_string => memchr::memchr(0, cursor.rest())? + 1,
                _ => return None,
            };
            cursor.take(size as u64).ok()?;
            match gimli::DwLnct(content.try_into().ok()?) {
                gimli::DW_LNCT_path if form == gimli::DW_FORM_line_strp => {
                    fields.name = Some(start as usize);
                }
                gimli::DW_LNCT_directory_index if size == 1 => fields.folder = Some(start as usize),
                _ => {}
            }
        }
        Some(fields)
    };
    (0..count).map(entry).collect()
}
