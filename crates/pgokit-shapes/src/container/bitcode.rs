//! Shapes as a block at the end of a bitcode file.
//!
//! At its top level, bitcode is a row of blocks. Each starts with a word that holds its kind and
//! one that holds its length in words, and LLVM steps over the kinds that it does not know.

use std::io;

use object::ReadRef;

use crate::{Error, Stored};

pub(super) const MAGIC: &[u8] = b"BC\xc0\xde";

/// "Enter a block" in 2 bits, the kind 115 in 8, and a width of 2 for its codes in 4.
const START: [u8; 4] = (1u32 | 115 << 2 | 2 << 10).to_le_bytes();

pub(super) fn block(shapes: &[u8]) -> io::Result<Vec<u8>> {
    let words = u32::try_from(shapes.len().div_ceil(4)).map_err(io::Error::other)?;
    let mut block = [&START, &words.to_le_bytes(), shapes].concat();
    block.resize(block.len().next_multiple_of(4), 0);
    Ok(block)
}

pub(super) fn find<'a>(data: impl ReadRef<'a>) -> Result<Stored, Error> {
    let (mut stored, mut offset) = (Stored::default(), MAGIC.len() as u64);
    while let Ok(&[start, words]) = data.read_slice_at::<[u8; 4]>(offset, 2)
        && start[0] & 3 == START[0] & 3
    {
        let size = 4 * u64::from(u32::from_le_bytes(words));
        if start == START {
            let bytes = data.read_bytes_at(offset + 8, size);
            stored.merge(Stored::parse(
                bytes.map_err(|()| Error::Corrupt("their block is cut short"))?,
            )?);
        }
        offset += 8 + size;
    }
    Ok(stored)
}
