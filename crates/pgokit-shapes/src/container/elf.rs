//! Adds a section to a finished ELF file.
//!
//! The section, the names of sections and the table of sections are written after all else, and the
//! file's header is changed last. Nothing moves, and a failure on the way leaves the file valid.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use super::SECTION;

/// Where the fields are that this needs, for one class of file.
struct Layout {
    header_size: usize,
    table_offset: Range<usize>,
    section_count: Range<usize>,
    names_index: Range<usize>,
    entry_size: usize,
    // The rest are in a section's entry.
    offset: Range<usize>,
    size: Range<usize>,
    link: Range<usize>,
    alignment: Range<usize>,
}

const NAME: Range<usize> = 0..4;
const TYPE: Range<usize> = 4..8;
const PROGBITS: u64 = 1;
/// From here on, the header cannot hold an index or a count, and the first entry does.
const RESERVED: u64 = 0xff00;

const ELF32: Layout = Layout {
    header_size: 52,
    table_offset: 32..36,
    section_count: 48..50,
    names_index: 50..52,
    entry_size: 40,
    offset: 16..20,
    size: 20..24,
    link: 24..28,
    alignment: 32..36,
};

const ELF64: Layout = Layout {
    header_size: 64,
    table_offset: 40..48,
    section_count: 60..62,
    names_index: 62..64,
    entry_size: 64,
    offset: 24..32,
    size: 32..40,
    link: 40..44,
    alignment: 48..56,
};

/// Reads and writes fields of any width.
struct Fields {
    is_big_endian: bool,
}

impl Fields {
    fn get(&self, bytes: &[u8], field: &Range<usize>) -> u64 {
        let (bytes, add) = (bytes[field.clone()].iter(), |sum, &byte| sum << 8 | u64::from(byte));
        if self.is_big_endian { bytes.fold(0, add) } else { bytes.rev().fold(0, add) }
    }

    fn set(&self, bytes: &mut [u8], field: &Range<usize>, value: u64) {
        let bytes = &mut bytes[field.clone()];
        bytes.copy_from_slice(&value.to_le_bytes()[..field.len()]);
        if self.is_big_endian {
            bytes.reverse();
        }
    }
}

fn invalid() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it has no valid table of sections")
}

fn read_at(file: &mut (impl Read + Seek), offset: u64, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(size).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size { Ok(bytes) } else { Err(invalid()) }
}

/// A file's header and its sections.
struct Table {
    layout: &'static Layout,
    fields: Fields,
    header: Vec<u8>,
    entries: Vec<Vec<u8>>,
    names_index: usize,
    names: Vec<u8>,
}

impl Table {
    fn read(file: &mut (impl Read + Seek)) -> io::Result<Self> {
        let identity = read_at(file, 0, 6)?;
        let layout = if identity[4] == 1 { &ELF32 } else { &ELF64 };
        let fields = Fields { is_big_endian: identity[5] == 2 };
        let header = read_at(file, 0, layout.header_size as u64)?;
        let offset = fields.get(&header, &layout.table_offset);
        let first = read_at(file, offset, layout.entry_size as u64)?;
        let count = match fields.get(&header, &layout.section_count) {
            0 if offset == 0 => return Err(invalid()),
            0 => fields.get(&first, &layout.size),
            count => count,
        };
        let names_index = match fields.get(&header, &layout.names_index) {
            0 => return Err(invalid()),
            RESERVED.. => fields.get(&first, &layout.link),
            index => index,
        } as usize;
        let entries = read_at(file, offset, count.saturating_mul(layout.entry_size as u64))?;
        let entries = entries.chunks(layout.entry_size).map(<[u8]>::to_vec).collect();
        let mut table = Self { layout, fields, header, entries, names_index, names: Vec::new() };
        table.names = table.content(file, names_index)?;
        Ok(table)
    }

    fn content(&self, file: &mut (impl Read + Seek), index: usize) -> io::Result<Vec<u8>> {
        let entry = self.entries.get(index).ok_or_else(invalid)?;
        let get = |field| self.fields.get(entry, field);
        read_at(file, get(&self.layout.offset), get(&self.layout.size))
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.entries.iter().position(|entry| {
            let rest = self.names.get(self.fields.get(entry, &NAME) as usize..);
            rest.and_then(|it| it.strip_prefix(name.as_bytes())?.first()) == Some(&0)
        })
    }
}

/// Gives a section of an ELF file a name that is no longer than its old one, if it has the section.
pub fn rename_section(
    file: &mut (impl Read + Write + Seek),
    old: &str,
    new: &str,
) -> io::Result<()> {
    assert!(new.len() <= old.len(), "a longer name");
    let table = Table::read(file)?;
    let Some(index) = table.find(old) else { return Ok(()) };
    let Table { layout, fields, entries, names_index, .. } = &table;
    let names = fields.get(&entries[*names_index], &layout.offset);
    file.seek(SeekFrom::Start(names + fields.get(&entries[index], &NAME)))?;
    file.write_all(&[new.as_bytes(), b"\0"].concat())
}

/// Puts `data` after what the section has, if there is one already.
pub(super) fn add_to_section(file: &mut (impl Read + Write + Seek), data: &[u8]) -> io::Result<()> {
    let table = Table::read(file)?;
    let existing = table.find(SECTION);
    let old = existing.map(|index| table.content(file, index)).transpose()?.unwrap_or_default();
    let Table { layout, fields, mut header, mut entries, names_index, names } = table;
    let end = file.seek(SeekFrom::End(0))?;

    let mut tail = Vec::new();
    let mut place = |entry: &mut [u8], parts: [&[u8]; 2]| {
        let start = tail.len();
        parts.iter().for_each(|part| tail.extend_from_slice(part));
        fields.set(entry, &layout.offset, end + start as u64);
        fields.set(entry, &layout.size, (tail.len() - start) as u64);
    };
    if let Some(index) = existing {
        place(&mut entries[index], [&old, data]);
    } else {
        let mut entry = vec![0; layout.entry_size];
        fields.set(&mut entry, &NAME, names.len() as u64);
        fields.set(&mut entry, &TYPE, PROGBITS);
        fields.set(&mut entry, &layout.alignment, 1);
        place(&mut entry, [&[], data]);
        place(&mut entries[names_index], [&names, &[SECTION.as_bytes(), b"\0"].concat()]);
        entries.push(entry);
    }

    let (count, table_offset) =
        (entries.len() as u64, (end + tail.len() as u64).next_multiple_of(8));
    let (in_header, in_entry) = if count < RESERVED { (count, 0) } else { (0, count) };
    fields.set(&mut header, &layout.section_count, in_header);
    fields.set(&mut entries[0], &layout.size, in_entry);
    fields.set(&mut header, &layout.table_offset, table_offset);
    if fields.get(&header, &layout.table_offset) != table_offset {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    tail.resize((table_offset - end) as usize, 0);
    tail.extend(entries.concat());
    file.seek(SeekFrom::Start(end))?;
    file.write_all(&tail)?;
    file.rewind()?;
    file.write_all(&header)
}
