//! The `.gcda` format: a header, and then records that each have a tag and a length.
//!
//! ```text
//! "gcda" version stamp checksum   summary   (function counters…)…   0
//! ```

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::kind::Kind;

use crate::{CounterKind, Counters, Error, Function, Site, Summary, Unit, Values, Version};

const MAGIC: u32 = u32::from_be_bytes(*b"gcda");
pub(crate) const FUNCTION: u32 = 0x0100_0000;
const SUMMARY: u32 = 0xa100_0000;
/// The tag of the first kind of counter, and the step to each next one.
const COUNTERS: (u32, u32) = (0x01a1_0000, 0x2_0000);

const OLDEST: u32 = 11;

/// A negative length stands for that many zeros, so a small file can describe any number of
/// counters. This is the most that one may.
pub(crate) const MOST_ZEROS: u64 = 1 << 27;

/// What a `.gcda` and a `.gcno` both start with.
pub(crate) struct Header {
    pub(crate) version: Version,
    stamp: u32,
    checksum: u32,
}

impl Header {
    pub(crate) fn read(cursor: &mut Cursor, magic: u32) -> Result<Self, Error> {
        let found = cursor.u32()?;
        if found == magic.swap_bytes() {
            cursor.set_order(ByteOrder::Big);
        } else if found != magic {
            return Err(Error::Corrupt { offset: 0, what: "the magic number is wrong" });
        }
        let version = Version(cursor.u32()?);
        if version.major() < OLDEST {
            return Err(Error::TooOld(version));
        }
        let stamp = cursor.u32()?;
        let checksum = if version.counts_bytes() { cursor.u32()? } else { 0 };
        Ok(Self { version, stamp, checksum })
    }

    pub(crate) fn bytes_in(&self, length: u32) -> u64 {
        u64::from(length) * if self.version.counts_bytes() { 1 } else { 4 }
    }
}

/// Reads a whole file.
pub fn parse(bytes: &[u8]) -> Result<Unit, Error> {
    match Kind::of(bytes) {
        Kind::GcovCounts => {}
        // A stamp of zero, or too few bytes, hide the kind.
        _ if bytes.starts_with(b"adcg") && bytes.get(12..16) != Some(b"\0\0\0\xaa") => {}
        other => return Err(other.instead_of("a profile of GCC's").into()),
    }
    parse_within(bytes, &mut { MOST_ZEROS })
}

pub(crate) fn parse_within(bytes: &[u8], zeros_left: &mut u64) -> Result<Unit, Error> {
    let mut cursor = Cursor::new(bytes, ByteOrder::Little);
    let header = Header::read(&mut cursor, MAGIC)?;
    let Header { version, stamp, checksum } = header;
    let order = cursor.order();
    let mut unit = Unit { order, version, stamp, checksum, summary: None, functions: Vec::new() };
    loop {
        let offset = cursor.offset();
        let corrupt = |what| Error::Corrupt { offset, what };
        let tag = cursor.u32()?;
        if tag == 0 {
            cursor.skip_zeros();
            return cursor.is_empty().then_some(unit).ok_or(corrupt("data follows the end"));
        }
        let length = cursor.u32()?;
        if tag == SUMMARY || tag == FUNCTION {
            let mut record = cursor.section("a record", header.bytes_in(length))?;
            if tag == SUMMARY {
                unit.summary = Some(Summary { runs: record.u32()?, sum_max: record.u32()? });
            } else {
                unit.functions.push((length > 0).then(|| function(&mut record)).transpose()?);
            }
            continue;
        }
        let kind = counter_kind(tag).ok_or(corrupt("a record has an unknown tag"))?;
        let Some(Some(function)) = unit.functions.last_mut() else {
            return Err(corrupt("counters belong to no function"));
        };
        if function.counters.last().is_some_and(|last| last.kind as u32 >= kind as u32) {
            return Err(corrupt("a function's counters are out of order"));
        }
        let size = header.bytes_in(length.cast_signed().unsigned_abs());
        if !size.is_multiple_of(if kind.has_sites() { 16 } else { 8 }) {
            return Err(corrupt("a record holds part of a counter"));
        }
        let values = if length.cast_signed() < 0 {
            let cost = size / if kind.has_sites() { 4 } else { 8 };
            *zeros_left =
                zeros_left.checked_sub(cost).ok_or(corrupt("it has too many counters"))?;
            match kind.has_sites() {
                true => Values::Sites(vec![Site::default(); size as usize / 16]),
                false => Values::Plain(vec![0; size as usize / 8]),
            }
        } else {
            values(&mut cursor.section("counters", size)?, kind)?
        };
        function.counters.push(Counters { kind, values });
    }
}

fn function(record: &mut Cursor) -> Result<Function, Error> {
    let (ident, line_checksum, cfg_checksum) = (record.u32()?, record.u32()?, record.u32()?);
    Ok(Function { ident, line_checksum, cfg_checksum, counters: Vec::new() })
}

fn counter_kind(tag: u32) -> Option<CounterKind> {
    let distance = tag.checked_sub(COUNTERS.0).filter(|it| it.is_multiple_of(COUNTERS.1))?;
    CounterKind::ALL.get((distance / COUNTERS.1) as usize).copied()
}

/// The low half comes first in either byte order.
fn counter(record: &mut Cursor) -> Result<i64, Error> {
    Ok((u64::from(record.u32()?) | u64::from(record.u32()?) << 32).cast_signed())
}

fn values(record: &mut Cursor, kind: CounterKind) -> Result<Values, Error> {
    if !kind.has_sites() {
        let counters = (0..record.rest().len() / 8).map(|_| counter(record));
        return counters.collect::<Result<_, _>>().map(Values::Plain);
    }
    let mut sites = Vec::new();
    while !record.is_empty() {
        let mut site = Site { total: counter(record)?, values: Vec::new() };
        for _ in 0..counter(record)?.cast_unsigned() {
            site.values.push((counter(record)?, counter(record)?));
        }
        sites.push(site);
    }
    Ok(Values::Sites(sites))
}

/// The file as GCC's runtime would write it.
pub fn write(unit: &Unit) -> Vec<u8> {
    let mut out = Vec::new();
    let mut put = |words: &[u32]| words.iter().for_each(|&it| unit.order.put_u32(&mut out, it));
    let word = if unit.version.counts_bytes() { 4 } else { 1 };
    put(&[MAGIC, unit.version.0, unit.stamp]);
    if unit.version.counts_bytes() {
        put(&[unit.checksum]);
    }
    if let Some(Summary { runs, sum_max }) = unit.summary {
        put(&[SUMMARY, 2 * word, runs, sum_max]);
    }
    for function in &unit.functions {
        let Some(function) = function else {
            put(&[FUNCTION, 0]);
            continue;
        };
        put(&[FUNCTION, 3 * word, function.ident, function.line_checksum, function.cfg_checksum]);
        for Counters { kind, values } in &function.counters {
            let flat = match values {
                Values::Plain(counters) => counters.clone(),
                Values::Sites(sites) => sites.iter().flat_map(flattened).collect(),
            };
            let (tag, length) = (COUNTERS.0 + COUNTERS.1 * *kind as u32, 2 * flat.len() as u32);
            if !kind.has_sites() && flat.iter().all(|&count| count == 0) {
                put(&[tag, (length * word).wrapping_neg()]);
            } else {
                put(&[tag, length * word]);
                flat.iter().for_each(|&count| put(&[count as u32, (count >> 32) as u32]));
            }
        }
    }
    put(&[0]);
    out
}

fn flattened(site: &Site) -> impl Iterator<Item = i64> {
    let pairs = site.values.iter().flat_map(|&(value, count)| [value, count]);
    [site.total, site.values.len() as i64].into_iter().chain(pairs)
}
