//! Name sections, as raw profiles, binaries and indexed vtable tables hold them.
//!
//! A section is a run of chunks, one for each object file, with any number of
//! zero bytes between them:
//!
//! ```text
//! size (LEB128) | compressed size (LEB128; 0 if not compressed) | names joined by 0x01
//! ```

use std::io;
use std::ops::Range;

use pgokit_base::bytes::{ByteOrder, Cursor, put_uleb128};

use crate::error::ReadError;
use crate::model::extend;
use crate::vector;
use crate::zlib::{Decompressor, deflate, expansion_limit, inflate};

pub(crate) const SEPARATOR: u8 = 1;

/// How many names a section of `stored` bytes may hold.
pub(crate) fn most_names(stored: u64) -> u64 {
    /// Real names are far longer; this keeps the table of their ranges small.
    const MAX_NAMES_PER_BYTE: u64 = 4;
    (stored * MAX_NAMES_PER_BYTE).max(1 << 16)
}

/// The names of a section.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) text: Vec<u8>,
    pub(crate) ranges: Vec<Range<usize>>,
}

impl Names {
    pub(crate) fn decode(section: Cursor) -> Result<Self, ReadError> {
        Self::default().decode_again(section)
    }

    /// The same, in the memory of these names.
    pub(crate) fn decode_again(self, mut section: Cursor) -> Result<Self, ReadError> {
        let stored = section.rest().len() as u64;
        let limit = expansion_limit(stored);
        let most_names = most_names(stored);
        let mut names = self;
        names.text.clear();
        names.ranges.clear();
        let mut inflater = None;

        section.skip_zeros();
        while !section.is_empty() {
            let offset = section.offset();
            let (size, compressed) = (section.uleb128()?, section.uleb128()?);
            if size > limit - names.text.len() as u64 {
                return Err(ReadError::Limit { offset, what: "the bytes of names", limit });
            }
            let chunk = if compressed == 0 {
                extend(&mut names.text, section.take(size)?.iter().copied())
            } else {
                let inflater = inflater.get_or_insert_with(Decompressor::new);
                inflate(inflater, section.take(compressed)?, size as usize, &mut names.text)
                    .ok_or_else(|| ReadError::corrupt(offset, "the names do not decompress"))?
            };
            let mut start = chunk.start;
            let mut push = |end: usize| {
                // One name beyond the limit is enough to show that it was passed.
                if end > start && names.ranges.len() as u64 <= most_names {
                    names.ranges.push(start..end);
                }
                start = end + 1;
            };
            let separators = vector::positions(&names.text[chunk.clone()], SEPARATOR);
            separators.for_each(|at| push(chunk.start + at));
            push(chunk.end);
            if names.ranges.len() as u64 > most_names {
                return Err(ReadError::Limit { offset, what: "the names", limit: most_names });
            }
            section.skip_zeros();
        }
        Ok(names)
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.ranges.iter().map(|range| &self.text[range.clone()])
    }

    pub(crate) fn to_vecs(&self) -> Vec<Vec<u8>> {
        self.iter().map(<[u8]>::to_vec).collect()
    }
}

/// Reads a name section that was taken from a binary.
pub fn parse_names(section: &[u8]) -> Result<Vec<Vec<u8>>, ReadError> {
    Names::decode(Cursor::new(section, ByteOrder::Little)).map(|names| names.to_vecs())
}

/// Encodes names as one compressed chunk; no names give no chunk.
pub(crate) fn encode(names: &[&[u8]]) -> io::Result<Vec<u8>> {
    let mut section = Vec::new();
    if !names.is_empty() {
        let text = names.join(&SEPARATOR);
        let compressed =
            deflate(&text).ok_or_else(|| io::Error::other("cannot compress the names"))?;
        put_uleb128(&mut section, text.len() as u64);
        put_uleb128(&mut section, compressed.len() as u64);
        section.extend(compressed);
    }
    Ok(section)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_may_be_padded_compressed_or_plain() {
        let long = vec![b'x'; 100_000];
        let section =
            [&[0, 0][..], &encode(&[b"a", &long]).unwrap(), &[0, 0, 0], b"\x03\x00c\x01d"].concat();
        assert_eq!(parse_names(&section).unwrap(), [b"a", &long[..], b"c", b"d"]);
    }

    #[test]
    fn a_wrong_declared_size_is_refused() {
        let stream = &encode(&[b"main"]).unwrap()[1..];
        for size in [3, 5, 1 << 20, 1 << 40, u64::MAX] {
            let mut section = Vec::new();
            put_uleb128(&mut section, size);
            section.extend(stream);
            let error = parse_names(&section).unwrap_err();
            assert_eq!(matches!(error, ReadError::Limit { .. }), size > 16 << 20, "{error}");
        }
    }
}
