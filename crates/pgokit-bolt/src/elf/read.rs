//! Reads what the headers describe, and so skips the padding, of which BOLT may write gigabytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use object::elf::{
    ET_DYN, ET_EXEC, ET_REL, FileType, PT_LOAD, ProgramFlags, ProgramType, SHT_NOBITS,
    SectionFlags, SectionType,
};
use pgokit_base::bytes::{ByteOrder, Cursor};

use super::{Elf, Error, HEADER_SIZE, SECTION_SIZE, SEGMENT_SIZE, Section, Segment, string_at};

/// No address, offset or size reaches this, so that sums of a few cannot overflow.
const LIMIT: u64 = 1 << 56;
const LARGEST_ALIGNMENT: u64 = 1 << 30;

struct Source<R> {
    file: R,
    size: u64,
    /// The end of the last thing read.
    end: u64,
    /// How much more may be read. Parts that overlap could otherwise fill the memory.
    budget: u64,
}

impl<R: Read + Seek> Source<R> {
    fn bytes(&mut self, offset: u64, size: u64) -> Result<Vec<u8>, Error> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let end = offset.checked_add(size).filter(|&end| end <= self.size);
        let end = end.ok_or_else(|| {
            Error::damaged(format_args!("{size} bytes at offset {offset} lie beyond its end"))
        })?;
        self.budget =
            self.budget.checked_sub(size).ok_or_else(|| Error::damaged("its parts overlap"))?;
        self.end = self.end.max(end);
        let mut bytes = vec![0; size as usize];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

fn number(cursor: &mut Cursor) -> Result<u64, Error> {
    let value = Some(cursor.u64()?).filter(|&value| value < LIMIT);
    value.ok_or_else(|| Error::damaged("an address or a size is too large"))
}

pub(super) fn alignment(cursor: &mut Cursor) -> Result<u64, Error> {
    let value = Some(cursor.u64()?).filter(|&value| value <= LARGEST_ALIGNMENT);
    value.ok_or_else(|| Error::damaged("an alignment is too large"))
}

impl Elf {
    /// Reads the file at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::read(File::open(path)?)
    }

    /// Reads a whole file.
    pub fn read(file: impl Read + Seek) -> Result<Self, Error> {
        Self::read_any_of(file, &[ET_EXEC, ET_DYN])
    }

    /// Reads a `.dwo` file, which is not linked.
    pub(crate) fn open_object(path: &Path) -> Result<Self, Error> {
        Self::read_any_of(File::open(path)?, &[ET_REL])
    }

    fn read_any_of(mut file: impl Read + Seek, kinds: &[FileType]) -> Result<Self, Error> {
        let size = file.seek(SeekFrom::End(0))?;
        if size < HEADER_SIZE {
            return Err(Error::Foreign);
        }
        let mut source = Source { file, size, end: 0, budget: size.saturating_mul(4) };
        let header = source.bytes(0, HEADER_SIZE)?;
        let mut fields = Cursor::new(&header, ByteOrder::Little);
        if !fields.take(16)?.starts_with(b"\x7fELF\x02\x01")
            || !kinds.contains(&FileType(fields.u16()?))
        {
            return Err(Error::Foreign);
        }
        fields.take(14)?;
        let (segments_at, sections_at) = (number(&mut fields)?, number(&mut fields)?);
        fields.take(8)?;
        let (segment_count, _, section_count) = (fields.u16()?, fields.u16()?, fields.u16()?);
        let names_index = usize::from(fields.u16()?);

        let table = source.bytes(segments_at, SEGMENT_SIZE * u64::from(segment_count))?;
        let segments = table.chunks(SEGMENT_SIZE as usize).map(|it| segment(it, &mut source));
        let segments = segments.collect::<Result<_, _>>()?;
        let table = source.bytes(sections_at, SECTION_SIZE * u64::from(section_count))?;
        let sections = table.chunks(SECTION_SIZE as usize).map(|it| section(it, &mut source));
        let (names, mut sections): (Vec<_>, Vec<_>) = sections.collect::<Result<_, _>>()?;
        let table = sections.get(names_index).map(|it| it.bytes.clone()).unwrap_or_default();
        for (section, name) in sections.iter_mut().zip(names) {
            section.name = string_at(&table, name.into()).to_vec();
        }
        let appended = source.bytes(source.end, size - source.end)?;
        let header = header.try_into().map_err(|_| Error::Foreign)?;
        Ok(Self { header, segments_at, segments, sections, appended })
    }
}

fn segment(entry: &[u8], source: &mut Source<impl Read + Seek>) -> Result<Segment, Error> {
    let fields = &mut Cursor::new(entry, ByteOrder::Little);
    let mut segment = Segment {
        kind: ProgramType(fields.u32()?),
        flags: ProgramFlags(fields.u32()?),
        offset: number(fields)?,
        address: number(fields)?,
        physical_address: number(fields)?,
        file_size: number(fields)?,
        memory_size: number(fields)?,
        alignment: alignment(fields)?,
        bytes: Vec::new(),
    };
    if segment.kind == PT_LOAD {
        // llvm-objcopy leaves the sizes in a debug file larger than what it keeps.
        let size = segment.file_size.min(source.size.saturating_sub(segment.offset));
        segment.bytes = source.bytes(segment.offset, size)?;
    }
    Ok(segment)
}

/// Returns the offset of its name too.
fn section(entry: &[u8], source: &mut Source<impl Read + Seek>) -> Result<(u32, Section), Error> {
    let fields = &mut Cursor::new(entry, ByteOrder::Little);
    let name = fields.u32()?;
    let mut section = Section {
        kind: SectionType(fields.u32()?),
        flags: SectionFlags(fields.u64()?),
        address: number(fields)?,
        offset: number(fields)?,
        size: number(fields)?,
        link: fields.u32()?,
        info: fields.u32()?,
        alignment: alignment(fields)?,
        entry_size: fields.u64()?,
        ..Section::default()
    };
    if !section.is_loaded() && section.kind != SHT_NOBITS {
        section.bytes = source.bytes(section.offset, section.size)?;
    }
    Ok((name, section))
}
