//! Cutting the stream of records into chunks that hold whole records.

use std::io::{self, Read};

use pgokit_base::bytes::{ByteOrder, Cursor};

use crate::Error;
use crate::format::{HEADER_SIZE, RecordHeader, kind};
use crate::inflate::Inflater;

/// Small enough to stay in a core's own cache between being read and being counted.
pub(crate) const CHUNK_SIZE: usize = 256 << 10;

/// Room for the start of a record that the previous chunk cut.
const HEADROOM: usize = 1 << 16;

/// The kernel's copy is fastest between addresses that are equally aligned.
const PAGE: usize = 4096;

pub(crate) type Reader<'a> = Box<dyn Read + Send + 'a>;

/// One file's worth of records.
pub(crate) struct Part<'a> {
    reader: Reader<'a>,
    /// Of the first byte that has not been handed out.
    offset: u64,
    compressed: bool,
}

impl<'a> Part<'a> {
    pub(crate) fn new(reader: impl Read + Send + 'a, offset: u64) -> Self {
        Self { reader: Box::new(reader), offset, compressed: false }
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
        let (parts, carried) = (Box::new(parts), Vec::new());
        Self { parts, part: None, order, carried, end: 0, cut: None, unfinished: false }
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
        if storage.is_empty() {
            *storage = vec![0; HEADROOM + PAGE + CHUNK_SIZE];
        }
        let aligned = HEADROOM + storage.as_ptr().addr().wrapping_neg() % PAGE;
        let mut at = aligned - self.carried.len();
        storage[at..aligned].copy_from_slice(&self.carried);
        let wanted = CHUNK_SIZE - (part.offset as usize).wrapping_add(self.carried.len()) % PAGE;
        self.carried.clear();
        let (count, failure) = fill(&mut part.reader, &mut storage[aligned..aligned + wanted]);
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
                let reader = Box::new(Inflater::new(rest, self.order)?);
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
