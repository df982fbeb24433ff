//! Writes the file, with no more padding than alignment needs.

use std::io::{self, Read, Write};

use object::elf::SHT_NOBITS;

use super::{Elf, SECTION_NAMES, Section, Segment, add_string};

impl Elf {
    /// Writes the whole file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut names = vec![0];
        let name_offsets: Vec<_> = (self.sections.iter())
            .map(|it| if it.name.is_empty() { 0 } else { add_string(&mut names, &it.name) })
            .collect();
        let names_index = self.index_of(SECTION_NAMES);
        let segment_table: Vec<_> = self.segments.iter().flat_map(segment_entry).collect();

        let mut parts: Vec<_> = self.segments.iter().map(|it| (it.offset, &*it.bytes)).collect();
        parts.retain(|(_, bytes)| !bytes.is_empty());
        let ends = parts.iter().map(|(offset, bytes)| offset + bytes.len() as u64);
        let mut end = ends.fold(self.segments_at + segment_table.len() as u64, u64::max);
        let mut section_table = Vec::new();
        for (index, (section, name)) in self.sections.iter().zip(name_offsets).enumerate() {
            let (offset, size) = if index == 0 || section.is_loaded() {
                (section.offset, section.size)
            } else if section.kind == SHT_NOBITS {
                (end, section.size)
            } else {
                let bytes = if Some(index) == names_index { &names } else { &section.bytes };
                let offset = end.next_multiple_of(section.alignment.max(1));
                end = offset + bytes.len() as u64;
                parts.push((offset, bytes));
                (offset, bytes.len() as u64)
            };
            section_table.extend(section_entry(section, name, offset, size));
        }
        let sections_at = end.next_multiple_of(8);
        parts.push((sections_at, &section_table));

        let mut header = self.header;
        header[32..40].copy_from_slice(&self.segments_at.to_le_bytes());
        header[40..48].copy_from_slice(&sections_at.to_le_bytes());
        let counts = [self.segments.len(), self.sections.len(), names_index.unwrap_or(0)];
        for (offset, count) in [56, 60, 62].into_iter().zip(counts) {
            header[offset..offset + 2].copy_from_slice(&(count as u16).to_le_bytes());
        }
        // A segment holds the headers as they were read.
        let headers = [(0, &header[..]), (self.segments_at, &segment_table)];
        let parts = headers.into_iter().fold(parts, |parts, header| overlaid(&parts, header));
        write_parts(parts, out)?;
        out.write_all(&self.appended)
    }
}

/// An offset in the file, and the bytes there.
type Part<'a> = (u64, &'a [u8]);

/// Adds `new`, and cuts what it covers out of the others.
fn overlaid<'a>(parts: &[Part<'a>], new: Part<'a>) -> Vec<Part<'a>> {
    let around = |&(offset, bytes): &Part<'a>| {
        let inside = |at: u64| at.saturating_sub(offset).min(bytes.len() as u64) as usize;
        let (start, end) = (inside(new.0), inside(new.0 + new.1.len() as u64));
        [(offset, &bytes[..start]), (offset + end as u64, &bytes[end..])]
    };
    parts.iter().flat_map(around).chain([new]).filter(|part| !part.1.is_empty()).collect()
}

fn write_parts(mut parts: Vec<Part>, out: &mut dyn Write) -> io::Result<()> {
    parts.sort_by_key(|part| part.0);
    let mut end: u64 = 0;
    for (offset, bytes) in parts {
        io::copy(&mut io::repeat(0).take(offset.saturating_sub(end)), out)?;
        out.write_all(bytes.get(end.saturating_sub(offset) as usize..).unwrap_or_default())?;
        end = end.max(offset + bytes.len() as u64);
    }
    Ok(())
}

fn segment_entry(segment: &Segment) -> Vec<u8> {
    let &Segment { offset, address, physical_address, file_size, memory_size, .. } = segment;
    let kind = pair(segment.kind.0, segment.flags.0);
    let words =
        [kind, offset, address, physical_address, file_size, memory_size, segment.alignment];
    words.map(u64::to_le_bytes).concat()
}

fn section_entry(section: &Section, name: u32, offset: u64, size: u64) -> Vec<u8> {
    let &Section { kind, flags, address, link, info, alignment, entry_size, .. } = section;
    let (kind, link) = (pair(name, kind.0), pair(link, info));
    [kind, flags.0, address, offset, size, link, alignment, entry_size]
        .map(u64::to_le_bytes)
        .concat()
}

fn pair(first: u32, second: u32) -> u64 {
    u64::from(second) << 32 | u64::from(first)
}
