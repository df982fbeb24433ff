//! Just enough of raw profile version 10 to take a file apart by function and put it together.
//!
//! This is separate from pgokit's reader, so that a mistake there cannot shape the inputs that
//! check it. It handles 64-bit little-endian files with one profile and no bitmaps or vtables.
//!
//! ```text
//! header | binary ids | data records | counters | names, padded to 8 | value data
//! ```

use std::collections::HashMap;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use md5::{Digest, Md5};

/// Offsets of the header's 64-bit fields.
mod header {
    pub(super) const MAGIC: usize = 0;
    pub(super) const VERSION: usize = 8;
    pub(super) const BINARY_IDS_SIZE: usize = 16;
    pub(super) const NUM_DATA: usize = 24;
    pub(super) const PADDING_BEFORE_COUNTERS: usize = 32;
    pub(super) const NUM_COUNTERS: usize = 40;
    pub(super) const PADDING_AFTER_COUNTERS: usize = 48;
    pub(super) const NUM_BITMAP_BYTES: usize = 56;
    pub(super) const PADDING_AFTER_BITMAPS: usize = 64;
    pub(super) const NAMES_SIZE: usize = 72;
    pub(super) const COUNTERS_DELTA: usize = 80;
    pub(super) const NUM_VTABLES: usize = 104;
    pub(super) const VTABLE_NAMES_SIZE: usize = 112;
    pub(super) const SIZE: usize = 128;
}

/// Offsets of a data record's fields.
mod data {
    pub(super) const NAME_HASH: usize = 0;
    /// The distance from this record to its counters in the running program.
    pub(super) const COUNTER_POINTER: usize = 16;
    pub(super) const NUM_COUNTERS: usize = 48;
    pub(super) const NUM_VALUE_SITES: std::ops::Range<usize> = 52..58;
    pub(super) const SIZE: usize = 64;
}

const MAGIC: u64 = 0xff6c_7072_6f66_7281;
const IR_LEVEL: u64 = 1 << 56;
const NAME_SEPARATOR: u8 = 1;

pub(super) struct Profile<'a> {
    header: &'a [u8],
    binary_ids: Vec<u8>,
    pub(super) functions: Vec<Function<'a>>,
}

/// A name and its records. Coverage lists unused functions, which have none.
pub(super) struct Function<'a> {
    name: Vec<u8>,
    records: Vec<Record<'a>>,
}

struct Record<'a> {
    data: &'a [u8],
    counters: &'a [u8],
    values: &'a [u8],
}

impl<'a> Profile<'a> {
    pub(super) fn parse(mut rest: &'a [u8]) -> Result<Self> {
        let head = take(&mut rest, header::SIZE as u64)?;
        let field = |offset| u64_at(head, offset);
        ensure!(
            field(header::MAGIC) == MAGIC && field(header::VERSION) & !IR_LEVEL == 10,
            "not a plain 64-bit little-endian raw profile of version 10"
        );
        let unsupported = [
            header::PADDING_BEFORE_COUNTERS,
            header::PADDING_AFTER_COUNTERS,
            header::NUM_BITMAP_BYTES,
            header::PADDING_AFTER_BITMAPS,
            header::NUM_VTABLES,
            header::VTABLE_NAMES_SIZE,
        ];
        ensure!(unsupported.map(field) == [0; 6], "has padding, bitmaps or vtables");

        let binary_ids = take(&mut rest, field(header::BINARY_IDS_SIZE))?.to_vec();
        let records = take(&mut rest, field(header::NUM_DATA).saturating_mul(data::SIZE as u64))?;
        let all_counters = take(&mut rest, field(header::NUM_COUNTERS).saturating_mul(8))?;
        let names = take(&mut rest, field(header::NAMES_SIZE))?;
        take(&mut rest, field(header::NAMES_SIZE).wrapping_neg() % 8)?;

        let mut functions = Vec::new();
        let mut by_hash = HashMap::new();
        for name in read_names(names)? {
            by_hash.entry(u64_at(&Md5::digest(&name), 0)).or_insert_with(|| {
                functions.push(Function { name, records: Vec::new() });
                functions.len() - 1
            });
        }

        for (index, record) in records.chunks_exact(data::SIZE).enumerate() {
            let offset = u64_at(record, data::COUNTER_POINTER)
                .wrapping_add((index * data::SIZE) as u64)
                .wrapping_sub(field(header::COUNTERS_DELTA));
            let mut counters = all_counters;
            take(&mut counters, offset)?;
            let counters = take(&mut counters, 8 * u32_at(record, data::NUM_COUNTERS))?;

            // A record has value data, which starts with its size, only if it has value sites.
            let has_sites = record[data::NUM_VALUE_SITES].iter().any(|&byte| byte != 0);
            let size = if has_sites { u32_at(rest.get(..4).context("truncated")?, 0) } else { 0 };
            let values = take(&mut rest, size)?;

            let owner = by_hash.get(&u64_at(record, data::NAME_HASH)).context("nameless record")?;
            functions[*owner].records.push(Record { data: record, counters, values });
        }
        ensure!(rest.is_empty(), "holds more than one profile");
        Ok(Self { header: head, binary_ids, functions })
    }

    /// The bytes of the first build id, which follow its length.
    pub(super) fn build_id_mut(&mut self) -> Option<&mut [u8]> {
        let (length, rest) = self.binary_ids.split_first_chunk_mut()?;
        rest.get_mut(..usize::try_from(u64::from_le_bytes(*length)).ok()?)
    }

    /// Lays the functions out in their present order. Each `names_per_chunk` of them get a
    /// compressed chunk of names, as each object file does.
    pub(super) fn write(&self, names_per_chunk: usize) -> Result<Vec<u8>> {
        let delta = u64_at(self.header, header::COUNTERS_DELTA);
        let (mut records, mut counters, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for record in self.functions.iter().flat_map(|function| &function.records) {
            let start = records.len();
            let pointer = delta.wrapping_add(counters.len() as u64).wrapping_sub(start as u64);
            records.extend_from_slice(record.data);
            set_u64(&mut records, start + data::COUNTER_POINTER, pointer);
            counters.extend_from_slice(record.counters);
            values.extend_from_slice(record.values);
        }
        let mut names = Vec::new();
        for chunk in self.functions.chunks(names_per_chunk) {
            write_names(&mut names, chunk)?;
        }

        let mut head = self.header.to_vec();
        set_u64(&mut head, header::NUM_DATA, (records.len() / data::SIZE) as u64);
        set_u64(&mut head, header::NUM_COUNTERS, (counters.len() / 8) as u64);
        set_u64(&mut head, header::NAMES_SIZE, names.len() as u64);
        names.resize(names.len().next_multiple_of(8), 0);
        Ok([head, self.binary_ids.clone(), records, counters, names, values].concat())
    }
}

/// A chunk is its plain size, its compressed size (0 if it is stored plain), and its names.
fn read_names(mut rest: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut names = Vec::new();
    while !rest.is_empty() {
        let plain_size = read_leb128(&mut rest)?;
        let mut plain = Vec::new();
        match read_leb128(&mut rest)? {
            0 => plain.extend_from_slice(take(&mut rest, plain_size)?),
            size => _ = ZlibDecoder::new(take(&mut rest, size)?).read_to_end(&mut plain)?,
        }
        names.extend(plain.split(|&byte| byte == NAME_SEPARATOR).map(<[u8]>::to_vec));
    }
    Ok(names)
}

fn write_names(out: &mut Vec<u8>, functions: &[Function]) -> Result<()> {
    let names: Vec<_> = functions.iter().map(|function| function.name.as_slice()).collect();
    let plain = names.join(&NAME_SEPARATOR);
    // LLVM compresses names at the highest level.
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&plain)?;
    let compressed = encoder.finish()?;
    write_leb128(out, plain.len());
    write_leb128(out, compressed.len());
    out.extend_from_slice(&compressed);
    Ok(())
}

fn read_leb128(rest: &mut &[u8]) -> Result<u64> {
    let last = rest.iter().position(|byte| byte & 0x80 == 0).context("truncated")?;
    let bytes = take(rest, last as u64 + 1)?;
    Ok(bytes.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn write_leb128(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn take<'a>(rest: &mut &'a [u8], size: u64) -> Result<&'a [u8]> {
    rest.split_off(..usize::try_from(size)?).context("truncated")
}

fn u64_at(bytes: &[u8], offset: usize) -> u64 {
    u32_at(bytes, offset) | u32_at(bytes, offset + 4) << 32
}

fn u32_at(bytes: &[u8], offset: usize) -> u64 {
    u32::from_le_bytes([bytes[offset], bytes[offset + 1], bytes[offset + 2], bytes[offset + 3]])
        .into()
}

fn set_u64(bytes: &mut [u8], offset: usize, value: u64) {
    bytes[offset..offset + 8].copy_from_slice(&value.to_le_bytes());
}
