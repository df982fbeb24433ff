//! A text input in pieces of whole lines, each small enough to stay in the processor's cache.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use pgokit_base::input::{Stream, check_limit};
use pgokit_base::kind::Kind;

const PIECE_SIZE: usize = 128 << 10;
/// Far beyond any symbol's name. It stops a file with no line ends from filling the memory.
const MAX_LINE: usize = 16 << 20;
/// Reads land on a cache line, for the reason given in [`pgokit_base::input`].
const ALIGNMENT: usize = 64;

pub(super) struct Source<'a> {
    reader: Stream,
    storage: &'a mut Vec<u8>,
    /// What has been read and not consumed.
    pending: Range<usize>,
    at_end: bool,
    lines_consumed: u64,
}

impl<'a> Source<'a> {
    pub(super) fn new(reader: Stream, storage: &'a mut Vec<u8>) -> Self {
        Self { reader, storage, pending: 0..0, at_end: false, lines_consumed: 0 }
    }

    /// The kind that its first bytes show.
    pub(super) fn kind(&self) -> Kind {
        self.reader.kind()
    }

    /// The bytes that come next, as far as they have been read.
    fn pending(&self) -> &[u8] {
        &self.storage[self.pending.clone()]
    }

    pub(super) fn lines_consumed(&self) -> u64 {
        self.lines_consumed
    }

    /// The next whole lines, without consuming them. Empty at the end of the input.
    pub(super) fn peek(&mut self) -> io::Result<&[u8]> {
        while !self.at_end {
            // A CR at the very end may be half of a CRLF.
            let settled = self.pending().strip_suffix(b"\r").unwrap_or(self.pending());
            if let Some(last) = memchr::memrchr2(b'\n', b'\r', settled) {
                return Ok(&self.pending()[..=last]);
            }
            if self.pending.len() > MAX_LINE {
                let (line, limit) = (self.lines_consumed + 1, MAX_LINE >> 20);
                let message = format!("line {line} is longer than {limit} MiB");
                return Err(io::Error::new(ErrorKind::InvalidData, message));
            }
            self.read_more()?;
        }
        Ok(self.pending())
    }

    /// Passes over `bytes` of what [`Self::peek`] gave, which make up `lines` lines.
    pub(super) fn consume(&mut self, bytes: usize, lines: usize) {
        self.pending.start += bytes;
        self.lines_consumed += lines as u64;
    }

    /// Consumes all that is left.
    pub(super) fn rest(&mut self) -> io::Result<Vec<u8>> {
        let mut rest = Vec::new();
        loop {
            rest.extend_from_slice(self.pending());
            self.pending = 0..0;
            if self.at_end {
                return Ok(rest);
            }
            check_limit(self.reader.size().unwrap_or(rest.len() as u64))?;
            self.read_more()?;
        }
    }

    /// Appends one piece to the pending bytes, or as much as there is.
    fn read_more(&mut self) -> io::Result<()> {
        let kept = self.pending.len();
        let room = kept + ALIGNMENT + PIECE_SIZE;
        if self.storage.len() < room {
            self.storage.resize(room, 0);
        }
        let start = (self.storage.as_ptr().addr() + kept).wrapping_neg() % ALIGNMENT;
        self.storage.copy_within(self.pending.clone(), start);
        self.pending = start..start + kept;
        let goal = self.pending.end + PIECE_SIZE;
        while !self.at_end && self.pending.end < goal {
            match self.reader.read(&mut self.storage[self.pending.end..goal]) {
                Ok(count) => {
                    self.at_end = count == 0;
                    self.pending.end += count;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use pgokit_base::text::line_ranges;

    use super::*;

    #[test]
    fn a_line_end_that_straddles_two_pieces_counts_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for length in PIECE_SIZE - 6..PIECE_SIZE + 2 {
            std::fs::write(&file, format!("a\r\n{}\r\nb\rc", "x".repeat(length))).unwrap();
            let mut storage = Vec::new();
            let mut source = Source::new(Stream::open(file.path()).unwrap(), &mut storage);
            let mut lengths = Vec::new();
            while let piece @ [_, ..] = source.peek().unwrap() {
                lengths.extend(line_ranges(piece).map(|line| line.len()));
                let bytes = piece.len();
                source.consume(bytes, 0);
            }
            assert_eq!(lengths, [1, length, 1, 1]);
        }
    }

    #[test]
    fn a_file_that_shrinks_while_it_is_read_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, vec![b'\n'; 2 * PIECE_SIZE]).unwrap();
        let mut storage = Vec::new();
        let mut source = Source::new(Stream::open(file.path()).unwrap(), &mut storage);
        file.as_file().set_len(0).unwrap();
        assert_eq!(source.rest().unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }
}
