//! Cutting the stream of records into chunks that hold whole records.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use pgokit_base::bytes::{ByteOrder, Cursor};

use crate::Error;
use crate::ahead::{Ahead, Extent, Fetch};
use crate::format::{HEADER_SIZE, RecordHeader, kind};
use crate::inflate::Inflater;

/// Small enough to stay in a core's own cache between being read and being counted.
pub(crate) const CHUNK_SIZE: usize = 256 << 10;

/// Room for the start of a record that the previous chunk cut.
const HEADROOM: usize = 1 << 16;

/// The kernel's copy is fastest between addresses that are equally aligned.
const PAGE: usize = 4096;

pub(crate) type Reader<'a> = Box<dyn Read + Send + 'a>;

/// Where a chunk's new bytes go in `storage`, which is allocated if it is empty.
pub(crate) fn room(storage: &mut Vec<u8>) -> Range<usize> {
    if storage.is_empty() {
        *storage = vec![0; HEADROOM + PAGE + CHUNK_SIZE];
    }
    let start = HEADROOM + storage.as_ptr().addr().wrapping_neg() % PAGE;
    start..start + CHUNK_SIZE
}

/// How many bytes the chunk that starts at `offset` has, unless the input ends first.
pub(crate) fn size_from(offset: u64) -> usize {
    CHUNK_SIZE - (offset % CHUNK_SIZE as u64) as usize
}

enum Source<'a> {
    File(Extent),
    Stream(Reader<'a>),
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(extent) => extent.read(buffer),
            Self::Stream(reader) => reader.read(buffer),
        }
    }
}

/// One file's worth of records.
pub(crate) struct Part<'a> {
    reader: Source<'a>,
    /// Of the first byte that has not been handed out.
    offset: u64,
    compressed: bool,
}

impl<'a> Part<'a> {
    pub(crate) fn of_stream(reader: impl Read + Send + 'a, offset: u64) -> Self {
        Self { reader: Source::Stream(Box::new(reader)), offset, compressed: false }
    }

    pub(crate) fn of_file(file: Arc<File>, range: Range<u64>) -> Self {
        Self {
            offset: range.start,
            reader: Source::File(Extent { file, range }),
            compressed: false,
        }
    }
}

/// A record within a chunk.
pub(crate) struct Record<'a> {
    pub(crate) header: RecordHeader,
    pub(crate) body: &'a [u8],
    /// Where the body starts in the chunk's storage.
    pub(crate) index: usize,
    /// Where the record starts in its file.
    pub(crate) offset: u64,
}

/// The records of all parts, decompressed.
pub(crate) struct Chunks<'a> {
    parts: Box<dyn Iterator<Item = io::Result<Part<'a>>> + Send + 'a>,
    part: Option<Part<'a>>,
    order: ByteOrder,
    carried: Vec<u8>,
    ahead: Ahead,
    /// How far the last part was read.
    pub(crate) end: u64,
    /// Where the first part that ends within a record stops being usable.
    pub(crate) cut: Option<u64>,
    /// Whether a record of no size ends the part, as the zeros left by a crash do.
    pub(crate) unfinished: bool,
}

impl<'a> Chunks<'a> {
    pub(crate) fn new(
        parts: impl Iterator<Item = io::Result<Part<'a>>> + Send + 'a,
        order: ByteOrder,
    ) -> Self {
        let (parts, carried, ahead) = (Box::new(parts), Vec::new(), Ahead::default());
        Self { parts, part: None, order, carried, ahead, end: 0, cut: None, unfinished: false }
    }

    /// Takes what a thread has fetched, and gives it a chunk to fetch if it should do that
    /// before calling [`Self::next`]. At most `lead` chunks are fetched and unused.
    pub(crate) fn plan(
        &mut self,
        fetched: Option<Fetch>,
        storage: &mut Vec<u8>,
        lead: usize,
    ) -> Option<Fetch> {
        let Some(Part { reader: Source::File(rest), .. }) = &self.part else { return None };
        self.ahead.plan(rest, fetched, storage, lead)
    }

    /// Reads a chunk into `storage` and visits its records. Returns false if none was left.
    #[inline]
    pub(crate) fn next(
        &mut self,
        storage: &mut Vec<u8>,
        mut visit: impl FnMut(Record) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let Some(part) = self.part.take().map(Ok).or_else(|| self.parts.next()) else {
            return Ok(false);
        };
        let mut part = part?;
        let fetched = match &mut part.reader {
            Source::File(rest) => self.ahead.take(rest, storage),
            Source::Stream(_) => None,
        };
        let aligned = room(storage).start;
        let mut at = aligned - self.carried.len();
        storage[at..aligned].copy_from_slice(&self.carried);
        let wanted = size_from(part.offset.wrapping_add(self.carried.len() as u64));
        self.carried.clear();
        let (count, failure) = match fetched {
            Some(count) => (count, None),
            None => fill(&mut part.reader, &mut storage[aligned..aligned + wanted]),
        };
        let bytes = &storage[..aligned + count];
        let mut ended = count < wanted;
        let mut cut = match failure {
            Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => true,
            Some(error) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(Error::corrupt(part.offset, error.to_string()));
            }
            Some(error) => return Err(error.into()),
            None => false,
        };

        while let Some(header) = RecordHeader::parse(&bytes[at..], self.order) {
            let offset = part.offset;
            if header.size < HEADER_SIZE {
                if !self.unfinished {
                    let problem = format!("a record of {} bytes", header.size);
                    return Err(Error::corrupt(offset, problem));
                }
                ended = true;
                break;
            }
            let index = at + HEADER_SIZE;
            let Some(body) = bytes.get(index..at + header.size) else { break };
            if matches!(header.kind, kind::COMPRESSED | kind::COMPRESSED2) {
                if part.compressed {
                    return Err(Error::corrupt(offset, "a compressed record within another"));
                }
                let rest = io::Cursor::new(bytes[at..].to_vec());
                let rest: Reader =
                    if ended { Box::new(rest) } else { Box::new(rest.chain(part.reader)) };
                let reader = Source::Stream(Box::new(Inflater::new(rest, self.order)?));
                self.part = Some(Part { reader, offset, compressed: true });
                return Ok(true);
            }
            visit(Record { header, body, index, offset })?;
            at += header.size;
            part.offset += header.size as u64;

            if matches!(header.kind, kind::AUXTRACE | kind::TRACING_DATA) {
                let payload = header.payload(Cursor::new(body, self.order));
                let payload = payload.map_err(|short| Error::short(offset, "record", short))?;
                let here = payload.min((bytes.len() - at) as u64);
                at += here as usize;
                if payload > here && (ended || !skip(&mut part.reader, payload - here)?) {
                    (ended, cut) = (true, true);
                    break;
                }
                part.offset += payload;
            }
        }

        self.end = part.offset;
        if !ended {
            self.carried.extend_from_slice(&bytes[at..]);
            self.part = Some(part);
        } else if cut || at < bytes.len() {
            self.cut.get_or_insert(part.offset);
        }
        Ok(true)
    }
}

/// Reads until `buffer` is full or the reader ends or fails, and says how much was read.
pub(crate) fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> (usize, Option<io::Error>) {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Some(error)),
        }
    }
    (filled, None)
}

/// Discards `count` bytes, and says whether there were as many.
pub(crate) fn skip(reader: &mut impl Read, count: u64) -> io::Result<bool> {
    Ok(io::copy(&mut reader.take(count), &mut io::sink())? == count)
}
