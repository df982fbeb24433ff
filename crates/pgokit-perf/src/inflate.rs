//! Replacing compressed records by the records within them.
//!
//! All compressed records of a file form one zstd stream, which is cut without
//! regard to the records in it and whose last frame is never closed. Plain
//! records come in between, even in the middle of an inner record:
//!
//! ```text
//! file:    [compressed: A B C...] [round] [compressed: ...C D]
//! result:  A B round C D
//! ```

use std::io::{self, BufRead, BufReader, Read};

use pgokit_base::bytes::{ByteOrder, Cursor};
use zstd::stream::raw::{DParameter, Decoder, Operation};

use crate::chunks::{Reader, fill, skip};
use crate::format::{HEADER_SIZE, RecordHeader, kind};

/// A frame may ask for a window of 128 MiB, as perf's highest level does.
const MAX_WINDOW_LOG: u32 = 27;

/// More than the largest record, so that there is always room to finish one.
const OUTPUT_SIZE: usize = 192 << 10;

/// Fails with `UnexpectedEof` after the last whole record of a truncated
/// stream, and with `InvalidData` if the stream is corrupt.
pub(crate) struct Inflater<'a> {
    source: BufReader<Reader<'a>>,
    order: ByteOrder,
    decoder: Decoder<'static>,
    /// Whether the decoder may hold output that it had no room for.
    draining: bool,
    /// The latest outer record. What is left of it starts at `taken`.
    outer: Vec<u8>,
    taken: usize,
    outer_is_plain: bool,
    /// Handed out up to `served`, whole records up to `whole`, then part of one up to `filled`.
    output: Vec<u8>,
    served: usize,
    whole: usize,
    filled: usize,
}

impl<'a> Inflater<'a> {
    pub(crate) fn new(source: Reader<'a>, order: ByteOrder) -> io::Result<Self> {
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG))?;
        Ok(Self {
            source: BufReader::with_capacity(1 << 16, source),
            order,
            decoder,
            draining: false,
            outer: Vec::new(),
            taken: 0,
            outer_is_plain: false,
            output: vec![0; OUTPUT_SIZE],
            served: 0,
            whole: 0,
            filled: 0,
        })
    }

    fn decompress(&mut self) -> io::Result<()> {
        self.output.copy_within(self.whole..self.filled, 0);
        self.filled -= self.whole;
        (self.served, self.whole) = (0, 0);
        let status = self
            .decoder
            .run_on_buffers(&self.outer[self.taken..], &mut self.output[self.filled..])
            .map_err(|error| invalid(&format!("cannot decompress what follows: {error}")))?;
        self.taken += status.bytes_read;
        self.filled += status.bytes_written;
        self.draining = self.filled == OUTPUT_SIZE;
        while let Some(header) =
            RecordHeader::parse(&self.output[self.whole..self.filled], self.order)
            && let end = self.whole + header.size.max(HEADER_SIZE)
            && end <= self.filled
        {
            self.whole = end;
        }
        Ok(())
    }

    fn read_outer(&mut self) -> io::Result<()> {
        let mut bytes = [0; HEADER_SIZE];
        let (count, failure) = fill(&mut self.source, &mut bytes);
        failure.map_or(Ok(()), Err)?;
        let header = RecordHeader::parse(&bytes[..count], self.order).ok_or_else(cut)?;
        self.outer.resize(header.size.max(HEADER_SIZE), 0);
        self.outer[..HEADER_SIZE].copy_from_slice(&bytes);
        self.source.read_exact(&mut self.outer[HEADER_SIZE..])?;

        let mut body = Cursor::new(&self.outer[HEADER_SIZE..], self.order);
        let too_short = |_| invalid("a record that follows is shorter than its content");
        self.outer_is_plain = false;
        match header.kind {
            kind::COMPRESSED => self.taken = HEADER_SIZE,
            kind::COMPRESSED2 => {
                let size = body.u64().and_then(|size| body.take(size)).map_err(too_short)?.len();
                self.taken = HEADER_SIZE + 8;
                self.outer.truncate(self.taken + size);
            }
            kind::AUXTRACE | kind::TRACING_DATA => {
                self.taken = self.outer.len();
                if !skip(&mut self.source, header.payload(body).map_err(too_short)?)? {
                    return Err(cut());
                }
            }
            _ => (self.taken, self.outer_is_plain) = (0, true),
        }
        Ok(())
    }
}

impl Read for Inflater<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let outer_left = self.taken < self.outer.len();
            if self.served < self.whole {
                let count = (&self.output[self.served..self.whole]).read(buffer)?;
                self.served += count;
                return Ok(count);
            } else if outer_left && self.outer_is_plain {
                let count = (&self.outer[self.taken..]).read(buffer)?;
                self.taken += count;
                return Ok(count);
            } else if outer_left || self.draining {
                self.decompress()?;
            } else if !self.source.fill_buf()?.is_empty() {
                self.read_outer()?;
            } else if self.whole < self.filled {
                return Err(cut());
            } else {
                return Ok(0);
            }
        }
    }
}

fn cut() -> io::Error {
    io::ErrorKind::UnexpectedEof.into()
}

fn invalid(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem)
}
