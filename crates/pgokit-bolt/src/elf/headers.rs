//! Brings the program headers back from BOLT's new segment to the start of the file.
//!
//! BOLT needs one more of them, and so writes the table anew before its code. GNU `strip` and
//! `objcopy` cannot keep it there, and the program crashes after either. Older kernels find it only
//! if its offset equals its address, which costs a hole as large as `.bss`.
//!
//! Room is made at the start by moving things that only headers and `.dynamic` point to:
//!
//! ```text
//! from BOLT:  header  (old table) .interp notes .dynsym │ code, data │ hole │ table  new code
//! here:       header  table               notes .dynsym │ code, data │ new code  .interp
//! ```

use std::ops::Range;

use object::elf::{
    DT_GNU_HASH, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_VERDEF, DT_VERNEED, DT_VERSYM, DynamicTag,
    ET_EXEC, PF_R, PT_DYNAMIC, PT_GNU_EH_FRAME, PT_GNU_STACK, PT_INTERP, PT_LOAD, PT_NOTE, PT_NULL,
    PT_PHDR, ProgramType, SHT_DYNSYM, SHT_GNU_HASH, SHT_GNU_VERDEF, SHT_GNU_VERNEED,
    SHT_GNU_VERSYM, SHT_HASH, SHT_NOBITS, SHT_NOTE, SHT_STRTAB, SectionType,
};

use super::{BUILD_ID, Elf, Error, HEADER_SIZE, SEGMENT_SIZE, Segment};

/// The kinds of section that only the dynamic linker reads, with the tag that points to each:
/// names, the two hash tables, symbols, and the three tables of versions.
const DYNAMIC_TABLES: [(SectionType, DynamicTag); 7] = [
    (SHT_STRTAB, DT_STRTAB),
    (SHT_HASH, DT_HASH),
    (SHT_GNU_HASH, DT_GNU_HASH),
    (SHT_DYNSYM, DT_SYMTAB),
    (SHT_GNU_VERDEF, DT_VERDEF),
    (SHT_GNU_VERNEED, DT_VERNEED),
    (SHT_GNU_VERSYM, DT_VERSYM),
];
const PAGE: u64 = 4096;

/// A section that can move, or all the notes of one segment.
#[derive(Clone)]
struct Piece {
    addresses: Range<u64>,
    alignment: u64,
    /// Those of lower rank leave the first page first. Core dumps look for the build id there.
    rank: (bool, bool, u64),
}

/// A piece's addresses, and its new start.
type Move = (Range<u64>, u64);

impl Segment {
    fn is_needed(&self) -> bool {
        self.kind != PT_NULL && (self.kind != PT_LOAD || self.memory_size > 0)
    }
}

impl Piece {
    fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

impl Elf {
    /// Undoes the padding and the moved table in what BOLT has made of `input`.
    pub(crate) fn tidy_segments(&mut self, input: &Self) -> Result<(), Error> {
        // `-use-gnu-stack` takes this header for the new segment, which makes the stack executable.
        if !self.has_segment(PT_GNU_STACK) {
            self.segments.extend(input.segments.iter().find(|it| it.kind == PT_GNU_STACK).cloned());
        }
        self.announce_frames();
        // A program with a fixed address and no dynamic linker has no use for this one.
        if self.half_word(16) == ET_EXEC.0 && !self.has_segment(PT_INTERP) {
            self.segments.retain(|segment| segment.kind != PT_PHDR);
        }
        let old_end = input.loads().map(|index| input.segments[index].addresses().end).max();
        let is_new = |&index: &usize| Some(self.segments[index].address) >= old_end;
        let (new, old): (Vec<_>, Vec<_>) = self.loads().partition(is_new);
        let mut new: Vec<_> = new.into_iter().filter(|&index| self.trim_start(index)).collect();
        new.sort_by_key(|&index| self.segments[index].address);

        let first = old.iter().copied().find(|&index| self.segments[index].offset == 0);
        self.drop_notes_for_room(first.ok_or(Error::NoRoom)?);
        self.make_room(first.ok_or(Error::NoRoom)?, new.last().copied())?;
        let file_end = |it: &Self, index: usize| {
            it.segments[index].offset + it.segments[index].bytes.len() as u64
        };
        let mut end = old.into_iter().map(|index| file_end(self, index)).max().unwrap_or(0);
        for index in new {
            self.place_segment(index, end);
            end = file_end(self, index);
        }
        self.segments.retain(Segment::is_needed);
        let table_size = SEGMENT_SIZE * self.segments.len() as u64;
        for segment in self.segments.iter_mut().filter(|segment| segment.kind == PT_PHDR) {
            (segment.file_size, segment.memory_size) = (table_size, table_size);
        }
        Ok(())
    }

    /// A static program from GCC has no header for its unwind tables. It registers the old ones as
    /// it starts, so that an exception would not get through any function that BOLT has moved.
    pub fn announce_frames(&mut self) {
        let Some(index) = self.index_of(".eh_frame_hdr") else { return };
        if !self.has_segment(PT_GNU_EH_FRAME) {
            let super::Section { offset, address, size, .. } = self.sections[index];
            self.segments.push(Segment {
                kind: PT_GNU_EH_FRAME,
                flags: PF_R,
                offset,
                address,
                physical_address: address,
                file_size: size,
                memory_size: size,
                alignment: 4,
                bytes: Vec::new(),
            });
        }
    }

    fn has_segment(&self, kind: ProgramType) -> bool {
        self.segments.iter().any(|segment| segment.kind == kind)
    }

    fn loads(&self) -> impl Iterator<Item = usize> {
        (0..self.segments.len()).filter(|&index| self.segments[index].kind == PT_LOAD)
    }

    /// Cuts off what precedes a segment's first section, and returns whether anything is left.
    fn trim_start(&mut self, index: usize) -> bool {
        let segment = &mut self.segments[index];
        let starts = self.sections.iter().filter(|it| it.is_loaded()).map(|it| it.address);
        let start = starts.filter(|start| segment.addresses().contains(start)).min();
        let cut = start.map_or(segment.memory_size, |start| start - segment.address);
        segment.bytes.drain(..segment.bytes.len().min(cut as usize));
        segment.file_size = segment.bytes.len() as u64;
        segment.memory_size -= cut;
        segment.offset += cut;
        segment.address += cut;
        segment.physical_address += cut;
        start.is_some()
    }

    /// Gives a loaded segment the first offset from `least` on at which it can be mapped.
    pub(super) fn place_segment(&mut self, index: usize, least: u64) {
        let segment = &self.segments[index];
        let (addresses, alignment) = (segment.addresses(), segment.alignment.max(PAGE));
        let offset =
            least + (addresses.start % alignment + alignment - least % alignment) % alignment;
        let offset_of = |address: u64| {
            (addresses.start..=addresses.end)
                .contains(&address)
                .then(|| offset + address - addresses.start)
        };
        for section in self.sections.iter_mut().filter(|section| section.is_loaded()) {
            section.offset = offset_of(section.address).unwrap_or(section.offset);
        }
        for other in self.segments.iter_mut().filter(|it| it.kind != PT_LOAD && it.memory_size > 0)
        {
            other.offset = offset_of(other.address).unwrap_or(other.offset);
        }
        self.segments[index].offset = offset;
    }

    /// The pieces at the start of the first segment, and the address that they may reach.
    fn front(&self, first: usize) -> (Vec<Piece>, u64) {
        let addresses = self.segments[first].addresses();
        let is_inside = |it: &&super::Section| {
            it.is_loaded()
                && it.size > 0
                && it.kind != SHT_NOBITS
                && addresses.contains(&it.address)
        };
        let mut sections: Vec<_> = self.sections.iter().filter(is_inside).collect();
        sections.sort_by_key(|section| section.address);
        let mut pieces: Vec<Piece> = Vec::new();
        for section in sections {
            let is_note = section.kind == SHT_NOTE;
            let is_table = DYNAMIC_TABLES.iter().any(|&(kind, _)| kind == section.kind);
            if !is_note && !is_table && section.name != b".interp" {
                return (pieces, section.address);
            }
            if pieces.last().is_none_or(|last| last.addresses.end <= section.address) {
                let mut notes = self.segments.iter().filter(|it| is_note && it.kind == PT_NOTE);
                let notes = notes.find(|it| it.address == section.address);
                let size = notes.map_or(0, |it| it.memory_size).max(section.size);
                let addresses = section.address..section.address + size;
                pieces.push(Piece { addresses, alignment: 1, rank: (is_note, false, size) });
            }
            if let Some(piece) = pieces.last_mut() {
                piece.alignment = piece.alignment.max(section.alignment);
                piece.rank.1 |= section.name == BUILD_ID.as_bytes();
            }
        }
        // Nothing else is in the segment, so it can grow up to the next one.
        (pieces, self.ceiling(first))
    }

    fn table_end(&self, first: usize) -> u64 {
        let count = self.segments.iter().filter(|segment| segment.is_needed()).count();
        self.segments[first].address + HEADER_SIZE + SEGMENT_SIZE * count as u64
    }

    /// A static program has little that can move. Its notes can do without their headers, of which
    /// the first repeats `PT_GNU_PROPERTY`.
    fn drop_notes_for_room(&mut self, first: usize) {
        while self.table_end(first) > self.front(first).1 {
            let Some(note) = self.segments.iter_mut().find(|it| it.kind == PT_NOTE) else { return };
            note.kind = PT_NULL;
        }
    }

    /// The address up to which the first segment can grow.
    fn ceiling(&self, first: usize) -> u64 {
        let addresses = self.segments[first].addresses();
        let others =
            self.loads().filter(|&index| index != first).map(|index| &self.segments[index]);
        let starts = others.map(|it| (addresses.start + it.offset).min(it.address / PAGE * PAGE));
        starts.min().unwrap_or(addresses.end)
    }

    /// Puts the table after the ELF header. What no longer fits there goes to the end of the first
    /// segment, or else of `last`.
    fn make_room(&mut self, first: usize, last: Option<usize>) -> Result<(), Error> {
        let base = self.segments[first].address;
        let table_end = self.table_end(first);
        let (mut staying, limit) = self.front(first);
        let mut leaving = Vec::new();
        let (mut moves, end) = loop {
            let (moves, end) = packed(&staying, table_end);
            if end <= limit {
                break (moves, end);
            }
            let lowest = (0..staying.len()).min_by_key(|&index| staying[index].rank);
            leaving.push(staying.remove(lowest.ok_or(Error::NoRoom)?));
        };
        self.grow(first, end)?;
        if !leaving.is_empty() {
            let after = |index: usize| packed(&leaving, self.segments[index].addresses().end);
            // `objcopy --only-keep-debug` cannot keep notes at the end of the first segment.
            let has_notes = leaving.iter().any(|piece| piece.rank.0);
            let home = if !has_notes && after(first).1 <= self.ceiling(first) {
                Some(first)
            } else {
                last
            };
            let home = home.ok_or(Error::NoRoom)?;
            let (more, end) = after(home);
            self.grow(home, end)?;
            moves.extend(more);
        }
        self.carry_out(&moves, first)?;

        self.segments_at = HEADER_SIZE;
        for segment in self.segments.iter_mut().filter(|segment| segment.kind == PT_PHDR) {
            let address = base + HEADER_SIZE;
            (segment.offset, segment.address, segment.physical_address) =
                (HEADER_SIZE, address, address);
        }
        Ok(())
    }

    /// Makes a segment's bytes reach an address.
    fn grow(&mut self, index: usize, end: u64) -> Result<(), Error> {
        /// More than any tables need. Only a damaged file asks for it.
        const MOST: u64 = 1 << 28;
        let segment = &mut self.segments[index];
        match (end - segment.address).checked_sub(segment.bytes.len() as u64) {
            Some(MOST..) => return Err(Error::NoRoom),
            Some(_) => segment.set_size(end - segment.address),
            None => {}
        }
        Ok(())
    }

    /// Moves bytes out of or within the segment `first`, and corrects what points to them.
    fn carry_out(&mut self, moves: &[Move], first: usize) -> Result<(), Error> {
        let outside = || Error::damaged("a section reaches beyond its segment");
        let mut contents = Vec::new();
        for (from, _) in moves {
            let segment = &mut self.segments[first];
            let range =
                (from.start - segment.address) as usize..(from.end - segment.address) as usize;
            let bytes = segment.bytes.get_mut(range).ok_or_else(outside)?;
            contents.push(bytes.to_vec());
            bytes.fill(0);
        }
        let mut offsets = Vec::new();
        for (&(_, to), content) in moves.iter().zip(contents) {
            let mut loads = self.segments.iter_mut().filter(|segment| segment.kind == PT_LOAD);
            let segment = loads.find(|it| it.addresses().contains(&to)).ok_or_else(outside)?;
            let start = (to - segment.address) as usize;
            let bytes = segment.bytes.get_mut(start..start + content.len()).ok_or_else(outside)?;
            bytes.copy_from_slice(&content);
            offsets.push(segment.offset + start as u64);
        }
        // The new address and offset of what was at an address.
        let moved = |address: u64| {
            let found = moves.iter().zip(&offsets).find(|((from, _), _)| from.contains(&address));
            found.map(|((from, to), offset)| {
                (to + address - from.start, offset + address - from.start)
            })
        };

        let mut distances = vec![0; self.sections.len()];
        for (section, distance) in self.sections.iter_mut().zip(&mut distances) {
            if let Some((address, offset)) = moved(section.address).filter(|_| section.is_loaded())
            {
                *distance = address.wrapping_sub(section.address);
                (section.address, section.offset) = (address, offset);
            }
        }
        self.shift_symbols(&distances);
        for segment in self.segments.iter_mut().filter(|segment| segment.kind != PT_LOAD) {
            if let Some((address, offset)) = moved(segment.address) {
                (segment.address, segment.physical_address, segment.offset) =
                    (address, address, offset);
            }
        }
        if self.has_segment(PT_DYNAMIC) {
            let words = self.content_mut(".dynamic").unwrap_or_default().as_chunks_mut::<8>().0;
            for [tag, value] in words.as_chunks_mut::<2>().0 {
                let tag = DynamicTag(i64::from_le_bytes(*tag));
                let is_table = DYNAMIC_TABLES.iter().any(|it| it.1 == tag);
                if let Some((address, _)) = moved(u64::from_le_bytes(*value)).filter(|_| is_table) {
                    *value = address.to_le_bytes();
                }
            }
        }
        Ok(())
    }
}

/// Pushes pieces up until none begins before `start`, and returns where the last then ends.
fn packed(pieces: &[Piece], start: u64) -> (Vec<Move>, u64) {
    let (mut moves, mut end) = (Vec::new(), start);
    for piece in pieces {
        let to = end.next_multiple_of(piece.alignment).max(piece.addresses.start);
        moves.push((piece.addresses.clone(), to));
        end = to + piece.size();
    }
    (moves, end)
}
