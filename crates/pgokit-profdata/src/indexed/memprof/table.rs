//! The section's hash tables, whose keys are hashes already.
//!
//! ```text
//! chains | padding to 8 | bucket count | entry count | each bucket's offset
//! chain:  16-bit count, and for each entry: key | [8] | size | key | data
//! ```

use std::io;

use pgokit_base::bytes::{ByteOrder, Cursor, padding};

use crate::error::ReadError;
use crate::hash::NameHash;
use crate::indexed::placement::Buckets;
use crate::model::memprof::Order;

/// Whether each entry states the size of its key. Those of stacks do not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeySize {
    Stated,
    Implied,
}

/// Splits off what lies between here and a later offset.
pub(super) fn until<'a>(
    file: &mut Cursor<'a>,
    part: &'static str,
    end: u64,
) -> Result<Cursor<'a>, ReadError> {
    let overlap = || ReadError::corrupt(file.offset(), format!("the {part} end before they start"));
    let size = end.checked_sub(file.offset()).ok_or_else(overlap)?;
    Ok(file.section(part, size)?)
}

/// Reads a table whose chains start here, and whose index is at `index_offset`.
pub(super) fn read<'a>(
    file: &mut Cursor<'a>,
    part: &'static str,
    index_offset: u64,
    key_size: KeySize,
) -> Result<Vec<(u64, Cursor<'a>)>, ReadError> {
    let mut chains = until(file, part, index_offset)?;
    let (buckets, count) = (file.u64()?, file.u64()?);
    file.take(buckets.saturating_mul(8))?;

    let mut entries = Vec::new();
    while (entries.len() as u64) < count {
        for _ in 0..chains.u16()? {
            let (offset, hash) = (chains.offset(), chains.u64()?);
            let key_size = if key_size == KeySize::Stated { chains.u64()? } else { 8 };
            let (size, key) = (chains.u64()?, chains.u64()?);
            if key != hash || key_size != 8 {
                return Err(ReadError::corrupt(offset, format!("a key of the {part} is damaged")));
            }
            entries.push((key, chains.section(part, size)?));
        }
    }
    if entries.len() as u64 != count || chains.rest().len() >= 8 {
        let problem = format!("there are more {part} than the {count} declared");
        return Err(ReadError::corrupt(chains.offset(), problem));
    }
    Ok(entries)
}

/// A section as it is being written.
pub(super) struct Output {
    pub(super) start: u64,
    pub(super) bytes: Vec<u8>,
}

impl Output {
    pub(super) fn offset(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub(super) fn word(&mut self, word: u64) {
        ByteOrder::Little.put_u64(&mut self.bytes, word);
    }

    pub(super) fn half_word(&mut self, half: u32) {
        ByteOrder::Little.put_u32(&mut self.bytes, half);
    }

    /// Writes a count, and then the words.
    pub(super) fn list(&mut self, words: impl ExactSizeIterator<Item = u64>) {
        self.word(words.len() as u64);
        words.for_each(|word| self.word(word));
    }

    /// Replaces the word at a file offset.
    pub(super) fn patch(&mut self, offset: u64, word: u64) {
        self.bytes[(offset - self.start) as usize..][..8].copy_from_slice(&word.to_le_bytes());
    }

    /// Writes a table, and returns the offset of its index. `data` writes the entry of a key's index.
    pub(super) fn table(
        &mut self,
        keys: impl Iterator<Item = u64>,
        order: Order,
        key_size: KeySize,
        mut data: impl FnMut(&mut Self, usize),
    ) -> io::Result<u64> {
        let keys: Vec<_> = keys.map(NameHash).collect();
        let buckets = match order {
            Order::Inserted => Buckets::inserted(&keys),
            Order::Stored => Buckets::in_order(&keys),
        };
        let mut offsets = vec![0; buckets.count];
        for chain in buckets.entries.chunk_by(|a, b| a.0 == b.0) {
            offsets[chain[0].0] = self.offset();
            let length = u16::try_from(chain.len())
                .map_err(|_| io::Error::other("too many MemProf keys share one hash bucket"))?;
            ByteOrder::Little.put_u16(&mut self.bytes, length);
            for &(_, index) in chain {
                self.word(keys[index].0);
                if key_size == KeySize::Stated {
                    self.word(8);
                }
                let size_offset = self.offset();
                self.word(0);
                self.word(keys[index].0);
                data(self, index);
                self.patch(size_offset, self.offset() - size_offset - 16);
            }
        }
        self.bytes.resize(self.bytes.len() + padding(self.offset()) as usize, 0);
        let index_offset = self.offset();
        let head = [buckets.count as u64, keys.len() as u64];
        head.into_iter().chain(offsets).for_each(|word| self.word(word));
        Ok(index_offset)
    }
}
