//! Debug sections that are read a page at a time, so that gigabytes of them take little memory.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex};

use gimli::{LittleEndian, ReaderOffsetId};
use object::{CompressionFormat, Object, ObjectSection, ReadCache, ReadRef};
use pgokit_base::ordered::lock;

use crate::file::Source;
use crate::{Error, sections};

const PAGE_SIZE: usize = 8 << 10;
/// How many pages of one section are kept.
const SLOTS: usize = 512;

/// Some bytes of a section, and where in it they start.
type Page = Arc<(usize, Vec<u8>)>;

struct Section {
    source: Arc<Source>,
    file_offset: u64,
    size: usize,
    /// Each page has one slot, which it shares with others.
    slots: Mutex<Vec<Option<Page>>>,
}

impl Section {
    fn page(&self, position: usize) -> gimli::Result<Page> {
        let (number, mut slots) = (position / PAGE_SIZE, lock(&self.slots));
        let (start, slot) = (number * PAGE_SIZE, &mut slots[number % SLOTS]);
        if let Some(page) = slot.as_ref().filter(|page| page.0 == start) {
            return Ok(page.clone());
        }
        let size = PAGE_SIZE.min(self.size - start) as u64;
        let bytes = self.source.read(self.file_offset + start as u64, size, "a debug section");
        Ok(slot.insert(Arc::new((start, bytes.map_err(|_| gimli::Error::Io)?))).clone())
    }
}

/// A part of a section.
#[derive(Clone)]
pub(super) struct Paged {
    section: Arc<Section>,
    position: usize,
    end: usize,
    /// The page that was last read from.
    page: Option<Page>,
}

impl Paged {
    fn new(source: Arc<Source>, file_offset: u64, size: usize) -> Self {
        let slots = Mutex::new(vec![None; size.div_ceil(PAGE_SIZE).min(SLOTS)]);
        let section = Arc::new(Section { source, file_offset, size, slots });
        Self { section, position: 0, end: size, page: None }
    }

    pub(super) fn from_bytes(bytes: Vec<u8>) -> Self {
        let size = bytes.len();
        Self::new(Arc::new(Source::Memory(bytes)), 0, size)
    }

    fn check(&self, size: usize) -> gimli::Result<()> {
        match size <= self.end - self.position {
            true => Ok(()),
            false => Err(gimli::Error::UnexpectedEof(gimli::Reader::offset_id(self))),
        }
    }

    /// What the last page holds from the position on, which may go past the end.
    #[inline]
    fn at_hand(&self) -> &[u8] {
        let Some((start, bytes)) = self.page.as_deref() else { return &[] };
        bytes.get(self.position.wrapping_sub(*start)..).unwrap_or_default()
    }

    /// Takes the bytes up to the end of a page. There must be some left.
    fn take_piece(&mut self, limit: usize) -> gimli::Result<&[u8]> {
        if self.at_hand().is_empty() {
            self.page = Some(self.section.page(self.position)?);
        }
        let (from, size) = (self.position, self.at_hand().len().min(limit));
        self.position += size;
        Ok(self.page.as_deref().map_or(&[], |(start, bytes)| &bytes[from - start..][..size]))
    }

    #[cold]
    fn read_pages(&mut self, mut buffer: &mut [u8]) -> gimli::Result<()> {
        while !buffer.is_empty() {
            let piece = self.take_piece(buffer.len())?;
            let (filled, rest) = buffer.split_at_mut(piece.len());
            filled.copy_from_slice(piece);
            buffer = rest;
        }
        Ok(())
    }
}

impl fmt::Debug for Paged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "bytes {}..{}", self.position, self.end)
    }
}

impl gimli::Reader for Paged {
    type Endian = LittleEndian;
    type Offset = usize;

    #[inline]
    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    #[inline]
    fn len(&self) -> usize {
        self.end - self.position
    }

    fn empty(&mut self) {
        self.position = self.end;
    }

    #[inline]
    fn truncate(&mut self, size: usize) -> gimli::Result<()> {
        self.check(size).map(|()| self.end = self.position + size)
    }

    #[inline]
    fn offset_from(&self, base: &Self) -> usize {
        self.position - base.position
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.position as u64)
    }

    fn lookup_offset_id(&self, _: ReaderOffsetId) -> Option<usize> {
        None
    }

    fn find(&self, byte: u8) -> gimli::Result<usize> {
        let mut rest = self.clone();
        loop {
            rest.check(1)?;
            let passed = rest.position - self.position;
            if let Some(at) = rest.take_piece(rest.len())?.iter().position(|&it| it == byte) {
                return Ok(passed + at);
            }
        }
    }

    #[inline]
    fn skip(&mut self, size: usize) -> gimli::Result<()> {
        self.check(size).map(|()| self.position += size)
    }

    #[inline]
    fn split(&mut self, size: usize) -> gimli::Result<Self> {
        let start = self.position;
        self.skip(size)?;
        Ok(Self { position: start, end: self.position, ..self.clone() })
    }

    fn to_slice(&self) -> gimli::Result<Cow<'_, [u8]>> {
        let mut bytes = vec![0; self.len()];
        self.clone().read_pages(&mut bytes).map(|()| bytes.into())
    }

    fn to_string(&self) -> gimli::Result<Cow<'_, str>> {
        let text = String::from_utf8(self.to_slice()?.into_owned());
        text.map(Cow::Owned).map_err(|_| gimli::Error::BadUtf8)
    }

    fn to_string_lossy(&self) -> gimli::Result<Cow<'_, str>> {
        Ok(String::from_utf8_lossy(&self.to_slice()?).into_owned().into())
    }

    /// BOLT has padded such numbers to more bytes than gimli's own reader takes.
    fn read_uleb128_u16(&mut self) -> gimli::Result<u16> {
        self.read_uleb128()?.try_into().map_err(|_| gimli::Error::BadUnsignedLeb128)
    }

    #[inline]
    fn read_slice(&mut self, buffer: &mut [u8]) -> gimli::Result<()> {
        self.check(buffer.len())?;
        let Some(bytes) = self.at_hand().get(..buffer.len()) else {
            return self.read_pages(buffer);
        };
        buffer.copy_from_slice(bytes);
        self.position += buffer.len();
        Ok(())
    }
}

/// The sections of these names, empty where a file has none. One that is compressed is read whole.
pub(super) fn sections(source: &Arc<Source>, names: &[&str]) -> Result<Vec<Paged>, Error> {
    match &**source {
        Source::File { file, .. } => find(&ReadCache::new(file), source, names),
        Source::Memory(bytes) => find(&bytes[..], source, names),
    }
}

fn find<'a>(
    data: impl ReadRef<'a>,
    source: &Arc<Source>,
    names: &[&str],
) -> Result<Vec<Paged>, Error> {
    let file = object::File::parse(data).map_err(Error::object)?;
    let section = |name: &&str| {
        // With DWARF 5's type units, a .dwo file has many sections of one name.
        let mut all: Vec<_> = file.sections().filter(|it| it.name() == Ok(name)).collect();
        if all.is_empty() {
            all.extend(file.section_by_name(name));
        }
        if let [only] = &all[..]
            && let stored = only.compressed_file_range().map_err(Error::object)?
            && stored.format == CompressionFormat::None
        {
            source.check(stored.offset, stored.compressed_size, name)?;
            return Ok(Paged::new(source.clone(), stored.offset, stored.compressed_size as usize));
        }
        let mut parts = all.iter().map(sections::contents);
        let mut bytes = parts.next().transpose()?.unwrap_or_default().into_owned();
        parts.try_for_each(|part| part.map(|part| bytes.extend_from_slice(&part)))?;
        Ok(Paged::from_bytes(bytes))
    };
    names.iter().map(section).collect()
}

#[cfg(test)]
mod tests {
    use gimli::Reader;

    use super::*;

    #[test]
    fn reads_cross_pages_and_outlive_their_slots() {
        let size = PAGE_SIZE * (SLOTS + 2);
        let mut bytes: Vec<u8> = (0..size).map(|at| (at % 251) as u8 + 1).collect();
        bytes[2 * PAGE_SIZE + 5] = 0;
        let whole = Paged::from_bytes(bytes.clone());
        for at in [0, PAGE_SIZE - 3, PAGE_SIZE * SLOTS + 1, 1, size - 8] {
            let mut reader = whole.clone();
            reader.skip(at).unwrap();
            assert_eq!(reader.read_u64().unwrap().to_le_bytes(), bytes[at..at + 8]);
        }
        let mut reader = whole.clone();
        let text = reader.read_null_terminated_slice().unwrap();
        assert!(*text.to_slice().unwrap() == bytes[..2 * PAGE_SIZE + 5]);
        assert!(text.find(0).is_err() && reader.find(0).is_err());
        assert!(reader.split(7).unwrap().read_u64().is_err());
    }
}
