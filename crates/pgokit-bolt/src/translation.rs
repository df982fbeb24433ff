//! BOLT's address translation (BAT): from a rewritten binary back to the original.
//!
//! `-enable-bat` leaves a note with a table for each function, and then one for
//! each cold part that was split off. A table lists the output offsets of blocks
//! and branches with their offsets in the original function. Numbers are LEB128
//! differences, and output addresses run on from one table to the next.

use std::collections::BTreeMap;

use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};
use pgokit_binary::Address;

/// The name of the note's section.
pub const SECTION: &str = ".note.bolt_bat";

/// The note cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{SECTION} is corrupt at byte {offset}, or in the format of an older BOLT")]
pub struct Error {
    offset: u64,
}

impl From<ShortRead> for Error {
    fn from(short: ShortRead) -> Self {
        Self { offset: short.offset }
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    output: u64,
    input: u64,
    is_branch: bool,
}

/// The table of one function, or of one cold part.
#[derive(Debug)]
pub(crate) struct Fragment {
    /// The output address of the function that it belongs to.
    pub(crate) function: Address,
    entries: Vec<Entry>,
}

/// What the note says of a function as it was before rewriting.
#[derive(Debug, Default)]
pub(crate) struct Original {
    pub(crate) hash: u64,
    pub(crate) block_count: u32,
    /// The index and hash of the block at each offset.
    pub(crate) blocks: BTreeMap<u64, (u32, u64)>,
    pub(crate) secondary_entries: Vec<u64>,
}

/// The tables of one binary.
#[derive(Debug, Default)]
pub struct Translation {
    pub(crate) fragments: BTreeMap<Address, Fragment>,
    pub(crate) originals: BTreeMap<Address, Original>,
}

impl Translation {
    /// Reads the note's section.
    pub fn parse(section: &[u8]) -> Result<Self, Error> {
        let mut note = Cursor::new(section, ByteOrder::Little);
        let (name_size, size, kind) = (note.u32()?, note.u32()?, note.u32()?);
        if kind != 1 || !note.take(u64::from(name_size).next_multiple_of(4))?.starts_with(b"BOLT") {
            return Err(Error { offset: 0 });
        }
        let mut parser = Parser {
            data: note.section("note", size.into())?,
            address: 0,
            tables: Self::default(),
        };
        let mut functions = Vec::new();
        for _ in 0..parser.data.uleb128()? {
            functions.push(parser.function()?);
        }
        let mut index = 0u64;
        for _ in 0..parser.data.uleb128()? {
            let start = parser.advance()?;
            index = index.wrapping_add(parser.data.uleb128()?);
            let function = *functions.get(index as usize).ok_or(parser.error())?;
            let skew = parser.data.uleb128()?;
            parser.fragment(start, function, skew)?;
        }
        if parser.data.is_empty() { Ok(parser.tables) } else { Err(parser.error()) }
    }
}

struct Parser<'a> {
    data: Cursor<'a>,
    address: u64,
    tables: Translation,
}

impl Parser<'_> {
    fn error(&self) -> Error {
        Error { offset: self.data.offset() }
    }

    fn advance(&mut self) -> Result<Address, Error> {
        self.address = self.address.wrapping_add(self.data.uleb128()?);
        Ok(Address(self.address))
    }

    fn function(&mut self) -> Result<Address, Error> {
        let start = self.advance()?;
        let hash = self.data.u64()?;
        let block_count = u32::try_from(self.data.uleb128()?).map_err(|_| self.error())?;
        let entry_count = self.data.uleb128()?;
        self.tables.originals.insert(start, Original { hash, block_count, ..Original::default() });
        self.fragment(start, start, 0)?;
        let mut offset = 0u64;
        for _ in 0..entry_count {
            offset = offset.wrapping_add(self.data.uleb128()?);
            self.tables.originals.entry(start).or_default().secondary_entries.push(offset);
        }
        Ok(start)
    }

    /// A table's first entries may omit their input offsets, which are then the
    /// output offsets plus `skew`. A bit for each says whether it is a branch.
    fn fragment(&mut self, start: Address, function: Address, skew: u64) -> Result<(), Error> {
        let (count, implied) = (self.data.uleb128()?, self.data.uleb128()?);
        let branch_bits = self.data.take(implied.div_ceil(8))?;
        let mut entries: Vec<Entry> = Vec::new();
        // The input offset, shifted left past the bit that marks a branch.
        let (mut tagged, mut block) = (0u64, 0u64);
        for index in 0..count {
            let output = self.advance()?.0.wrapping_sub(start.0);
            tagged = if index < implied {
                output.wrapping_add(skew) << 1
                    | u64::from(branch_bits[index as usize / 8] >> (index % 8) & 1)
            } else {
                tagged.wrapping_add_signed(self.data.sleb128()?)
            };
            let entry =
                Entry { output, input: u64::from(tagged as u32 >> 1), is_branch: tagged & 1 != 0 };
            if entries.last().is_some_and(|last| last.output > output) {
                return Err(self.error());
            }
            entries.push(entry);
            if !entry.is_branch {
                let hash = self.data.u64()?;
                block = block.wrapping_add(self.data.uleb128()?);
                // A block that BOLT made up has no hash.
                if hash != 0 {
                    let original = self.tables.originals.entry(function).or_default();
                    original.blocks.entry(entry.input).or_insert((block as u32, hash));
                }
            }
        }
        self.tables.fragments.insert(start, Fragment { function, entries });
        Ok(())
    }
}

impl Fragment {
    /// The entries at or before an output offset.
    fn up_to(&self, offset: u64) -> &[Entry] {
        &self.entries[..self.entries.partition_point(|entry| entry.output <= offset)]
    }

    /// The original offset of a branch. One that BOLT added maps to the start of its block.
    pub(crate) fn source(&self, offset: u64) -> u64 {
        self.up_to(offset).last().map_or(offset, |entry| entry.input)
    }

    /// The original offset of a branch's target or a sampled address.
    pub(crate) fn target(&self, offset: u64) -> u64 {
        self.up_to(offset)
            .last()
            .map_or(offset, |entry| entry.input.saturating_add(offset - entry.output))
    }

    /// The original offsets of each two blocks in a row that a run passes through.
    pub(crate) fn fall_throughs(&self, start: u64, end: u64) -> Vec<(u64, u64)> {
        let Some(first) = self.up_to(start).iter().rposition(|entry| !entry.is_branch) else {
            return Vec::new();
        };
        let passed = self.up_to(end).get(first..).unwrap_or_default();
        let blocks = passed.iter().filter(|entry| !entry.is_branch).map(|entry| entry.output);
        blocks
            .clone()
            .zip(blocks.skip(1))
            .map(|(from, to)| (self.source(from), self.target(to)))
            .collect()
    }
}
