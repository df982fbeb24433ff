//! Raw MemProf profiles: what a program built with `-fmemory-profile` writes.
//!
//! A file holds one or more dumps of a process. All is little-endian.
//!
//! ```text
//! magic | version | size | three offsets | segments | blocks by stack | stacks of addresses
//! ```

mod binary;
mod listing;
mod symbolize;

use std::ops::RangeInclusive;

use pgokit_base::bytes::{ByteOrder, Cursor};

pub use self::binary::ProfiledBinary;
pub use self::symbolize::Symbolized;
use crate::error::ReadError;
use crate::indexed::dense_map;
use crate::model::memprof::Map;
use crate::model::memprof::block::{Block, Field};

pub(crate) const MAGIC: [u8; 8] = *b"\x81rforpm\xff";

/// clang 17 and 18 write version 3. Version 4, of clang 19, adds histograms, and version 5, of
/// clang 22, stores their counts as 16-bit floating-point numbers.
const VERSIONS: RangeInclusive<u32> = 3..=5;

const MAX_BUILD_ID_SIZE: u64 = 32;

/// The code of one loaded binary.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Segment {
    start: u64,
    end: u64,
    /// What the loader added to the binary's link-time addresses.
    bias: u64,
    build_id: Vec<u8>,
}

/// The runtime's number for a call stack.
type StackNumber = u64;

#[derive(Clone, Debug)]
struct Context {
    block: Block,
    /// Accesses to each word of the allocations.
    histogram: Vec<u64>,
}

/// A raw profile, with its dumps added up. Each context has a stack.
#[derive(Debug, Default)]
pub struct RawProfile {
    version: u32,
    segments: Vec<Segment>,
    contexts: Map<StackNumber, Context>,
    /// Run-time addresses, innermost first.
    stacks: Map<StackNumber, Vec<u64>>,
}

impl RawProfile {
    /// Reads and checks a whole file.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let (mut file, mut profile) = (Cursor::new(bytes, ByteOrder::Little), Self::default());
        loop {
            profile.add_dump(&mut file)?;
            if file.is_empty() {
                return Ok(profile);
            }
        }
    }

    fn add_dump(&mut self, file: &mut Cursor) -> Result<(), ReadError> {
        let (start, mut header) = (file.offset(), file.clone());
        if header.take(8)? != MAGIC {
            return Err(ReadError::corrupt(start, "what follows the profile is not another"));
        }
        let version = u32::try_from(header.u64()?).unwrap_or(u32::MAX);
        if !VERSIONS.contains(&version) {
            let (format, supported) = ("raw MemProf", VERSIONS);
            return Err(ReadError::UnsupportedVersion { format, version, supported });
        }
        let (size, offsets) = (header.u64()?, [header.u64()?, header.u64()?, header.u64()?]);
        let header_size = header.offset() - start;
        let mut dump = file.section("MemProf dump", size)?;
        if ![header_size, offsets[0], offsets[1], offsets[2], size].is_sorted() {
            return Err(ReadError::corrupt(start + 24, "the parts of the profile overlap"));
        }
        dump.take(offsets[0])?;
        let segments = read_segments(dump.section("segments", offsets[1] - offsets[0])?)?;
        let blocks = dump.section("allocation records", offsets[2] - offsets[1])?;
        let stacks = dump.section("call stacks", size - offsets[2])?;

        if start != 0 && segments != self.segments {
            return Err(ReadError::SeveralProcesses { offset: start });
        }
        (self.version, self.segments) = (version, segments);
        self.add_stacks(stacks)?;
        self.add_blocks(blocks)
    }

    fn add_stacks(&mut self, mut data: Cursor) -> Result<(), ReadError> {
        let mut new = Map::default();
        for _ in 0..data.u64()? {
            let (offset, number, depth) = (data.offset(), data.u64()?, data.u64()?);
            let addresses: Vec<_> = data.u64s(depth)?.collect();
            let known = self.stacks.get(&number).or(new.get(&number));
            if known.is_some_and(|known| *known != addresses) {
                return Err(ReadError::corrupt(offset, format!("two stacks have the id {number}")));
            }
            new.insert(number, addresses);
        }
        // LLVM adds a later dump's stacks in the order of a hash table.
        if !self.stacks.is_empty() {
            new = dense_map(new.keys().copied()).iter().map(|n| (*n, new[n].clone())).collect();
        }
        self.stacks.extend(new);
        Ok(())
    }

    fn add_blocks(&mut self, mut data: Cursor) -> Result<(), ReadError> {
        let fields =
            if self.version < 4 { Field::AccessHistogramSize as usize } else { Field::ALL.len() };
        for _ in 0..data.u64()? {
            let (offset, number) = (data.offset(), data.u64()?);
            if !self.stacks.contains_key(&number) {
                return Err(ReadError::corrupt(offset, format!("no stack has the id {number}")));
            }
            let mut block = Block::decode(&mut data, &Field::ALL[..fields])?;
            // This is a pointer into the process that wrote the file.
            block[Field::AccessHistogram] = 0;
            let histogram =
                read_histogram(&mut data, block[Field::AccessHistogramSize], self.version)?;
            let later = Context { block, histogram };
            match self.contexts.get_mut(&number) {
                Some(context) => context.absorb(&later),
                None => drop(self.contexts.insert(number, later)),
            }
        }
        Ok(())
    }
}

impl Context {
    fn absorb(&mut self, later: &Self) {
        self.block.absorb(&later.block);
        self.histogram.resize(self.histogram.len().max(later.histogram.len()), 0);
        for (sum, &count) in self.histogram.iter_mut().zip(&later.histogram) {
            *sum = sum.saturating_add(count);
        }
    }
}

fn read_segments(mut data: Cursor) -> Result<Vec<Segment>, ReadError> {
    let mut segments = Vec::new();
    for _ in 0..data.u64()? {
        let (start, end, bias) = (data.u64()?, data.u64()?, data.u64()?);
        let (offset, size) = (data.offset(), data.u64()?);
        if size > MAX_BUILD_ID_SIZE {
            return Err(ReadError::corrupt(offset, format!("a build id has {size} bytes")));
        }
        let build_id = data.take(MAX_BUILD_ID_SIZE)?[..size as usize].to_vec();
        segments.push(Segment { start, end, bias, build_id });
    }
    Ok(segments)
}

fn read_histogram(data: &mut Cursor, size: u64, version: u32) -> Result<Vec<u64>, ReadError> {
    if version < 5 {
        return Ok(data.u64s(size)?.collect());
    }
    // Four bits of exponent stand above twelve of mantissa.
    let expand = |count: u16| u64::from(count & 0xfff) << (count >> 12);
    let (counts, _) = data.take(2 * size)?.as_chunks();
    Ok(counts.iter().map(|&count| expand(u16::from_le_bytes(count))).collect())
}
