//! Turning a raw profile's records and names into a [`Layout`].

use std::ops::Range;

use foldhash::HashMap;
use pgokit_base::bytes::Cursor;
use pgokit_base::text::printable;

use super::format::{RawFormat, RecordFields};
use super::segment::Segment;
use crate::error::ReadError;
use crate::hash::{NameHash, hash_all};
use crate::model::{CfgHash, Layout, Record, SiteCounts};
use crate::name_cache::Section;
use crate::names::Names;
use crate::prefetch_map::BATCH;

/// The bytes of the timestamp that precedes each function's counters in a temporal profile.
pub(super) const TIMESTAMP_SIZE: usize = 8;

/// Records may share counters, and continuous mode declares sites that take no
/// room. A merge allocates for each, so their number is tied to the file's size.
const MAX_DECLARED_PER_BYTE: u64 = 4;
const ALWAYS_ALLOWED: u64 = 1 << 18;

/// A function's record, with its pointers turned into offsets in their sections.
#[derive(Clone, Debug)]
pub(super) struct Descriptor {
    /// Where the record is, for error messages.
    pub(super) offset: u64,
    pub(super) name_hash: NameHash,
    pub(super) cfg_hash: CfgHash,
    pub(super) counter_offset: u64,
    pub(super) counter_count: u32,
    pub(super) bitmap_offset: u64,
    pub(super) bitmap_size: u32,
    pub(super) site_counts: SiteCounts,
}

/// What the pointers in a section of records are measured from.
#[derive(Clone, Copy)]
pub(super) struct Origins {
    pub(super) counters: u64,
    pub(super) bitmaps: u64,
    /// Each pointer is also relative to its own record.
    pub(super) relative: bool,
}

pub(super) fn descriptors<'a>(
    records: &Cursor<'a>,
    format: RawFormat,
    origins: Origins,
) -> impl ExactSizeIterator<Item = Descriptor> + Clone + use<'a> {
    let (fields, start) = (format.record_fields(), records.offset());
    records.rest().chunks_exact(fields.size).enumerate().map(
        #[inline(always)]
        move |(index, record)| {
            let position = (index * fields.size) as u64;
            // With a constant format, each field is one load.
            match format == RawFormat::USUAL {
                true => {
                    let (format, fields) = (RawFormat::USUAL, RawFormat::USUAL.record_fields());
                    descriptor(&record[..fields.size], start, position, format, &fields, origins)
                }
                false => descriptor(record, start, position, format, &fields, origins),
            }
        },
    )
}

/// Decodes the record at `position` in a section that has the file offset `start`.
#[inline(always)]
fn descriptor(
    record: &[u8],
    start: u64,
    position: u64,
    format: RawFormat,
    fields: &RecordFields,
    origins: Origins,
) -> Descriptor {
    let pointer = |field: usize| format.pointer_at(record, field);
    let own = if origins.relative { position } else { 0 };
    let locate =
        |pointer: u64, origin: u64| format.wrap(pointer.wrapping_sub(origin).wrapping_add(own));
    Descriptor {
        offset: start + position,
        name_hash: NameHash(format.u64_at(record, 0)),
        cfg_hash: CfgHash(format.u64_at(record, 8)),
        counter_offset: locate(pointer(fields.counter_pointer), origins.counters),
        counter_count: format.u32_at(record, fields.counter_count),
        bitmap_offset: fields.bitmap_pointer.map_or(0, |at| locate(pointer(at), origins.bitmaps)),
        bitmap_size: fields.bitmap_size.map_or(0, |at| format.u32_at(record, at)),
        site_counts: format.site_counts(record, fields),
    }
}

fn own_descriptors<'a>(
    segment: &Segment<'a>,
) -> impl ExactSizeIterator<Item = Descriptor> + Clone + use<'a> {
    let origins = Origins {
        counters: segment.counters_delta,
        bitmaps: segment.bitmaps_delta,
        relative: segment.format.has_relative_pointers(),
    };
    descriptors(&segment.records, segment.format, origins)
}

/// What [`RawLayout::counters`] gives for the layout of the segment's own records.
pub(crate) fn own_counters<'a>(segment: &Segment<'a>) -> &'a [u8] {
    segment.counters.get(skew(segment, own_descriptors(segment)) as usize..).unwrap_or_default()
}

fn skew(segment: &Segment, mut descriptors: impl Iterator<Item = Descriptor>) -> u64 {
    descriptors.next().map_or(0, |first| first.counter_offset % segment.counter_size() as u64)
}

/// The layout of a raw profile. Its counter and bitmap ranges index the file's sections.
#[derive(Debug)]
pub(crate) struct RawLayout {
    pub(crate) layout: Layout,
    /// The site counts of the records that have value data, in order.
    pub(super) value_blocks: Vec<SiteCounts>,
    /// In a temporal profile, each function's timestamp offset and its name as the file has it.
    pub(super) timestamps: Vec<(usize, NameHash)>,
    /// The bytes before the first whole counter. On Windows the section is written
    /// from just after a one-byte marker, so there are seven.
    skew: usize,
}

impl RawLayout {
    /// The segment's counters, as the ranges of the records index them.
    pub(crate) fn counters<'a>(&self, segment: &Segment<'a>) -> &'a [u8] {
        &segment.counters[self.skew..]
    }

    /// Reads the layout from the segment's own records and names.
    pub(super) fn decode(segment: &Segment) -> Result<Self, ReadError> {
        let names = Names::decode(segment.names.clone())?;
        let mut raw = Self::build(segment, names, own_descriptors(segment))?;
        raw.layout.vtable_names = Names::decode(segment.vtable_names.clone())?.to_vecs();
        Ok(raw)
    }

    /// The same with names that are decoded already. A record has the number of its name in place of a
    /// range, until [`Section::copy_into`] gives the layout its text.
    ///
    /// `sift` is shown the records a batch at a time, with the index at which the batch starts, and
    /// may remove some of that batch.
    pub(crate) fn decode_with(
        segment: &Segment,
        names: &Section,
        sift: impl FnMut(&mut Vec<Record>, usize),
    ) -> Result<Self, ReadError> {
        let mut numbers = names.finder();
        let find = |hash| numbers(hash).map(|number| number..number);
        let text = |name: Range<usize>| names.name(name.start).unwrap_or_default();
        let mut raw = Self::place(segment, own_descriptors(segment), find, text, sift)?;
        raw.layout.vtable_names = Names::decode(segment.vtable_names.clone())?.to_vecs();
        Ok(raw)
    }

    /// Gives each record its name, and checks it against the segment's sections.
    pub(super) fn build(
        segment: &Segment,
        names: Names,
        descriptors: impl ExactSizeIterator<Item = Descriptor> + Clone,
    ) -> Result<Self, ReadError> {
        let by_hash: HashMap<NameHash, usize> =
            hash_all(names.iter()).into_iter().zip(0..).collect();
        let find = |hash| by_hash.get(&hash).map(|&index| names.ranges[index].clone());
        let mut raw =
            Self::place(segment, descriptors, find, |range| &names.text[range], |_, _| {})?;
        raw.layout.names = names.text;
        Ok(raw)
    }

    fn place<'a>(
        segment: &Segment,
        mut descriptors: impl ExactSizeIterator<Item = Descriptor> + Clone,
        mut find_name: impl FnMut(NameHash) -> Option<Range<usize>>,
        name_text: impl Fn(Range<usize>) -> &'a [u8],
        mut sift: impl FnMut(&mut Vec<Record>, usize),
    ) -> Result<Self, ReadError> {
        let unit = segment.counter_size();
        let skew = skew(segment, descriptors.clone());
        let available = segment.counters.len().saturating_sub(skew as usize) / unit;
        let timestamp = if segment.kind.temporal { TIMESTAMP_SIZE / unit } else { 0 };
        let stored = segment.records.rest().len() + segment.counters.len() + segment.bitmaps.len();
        let limit = ALWAYS_ALLOWED.max(stored as u64 * MAX_DECLARED_PER_BYTE);

        let mut records = Vec::with_capacity(descriptors.len());
        let (mut value_blocks, mut timestamps) = (Vec::new(), Vec::new());
        let (mut sites, mut declared, mut sifted) = (0, 0, 0);
        // Unlike a `for` loop, this inlines the decoding of each descriptor.
        descriptors.try_for_each(|descriptor| {
            let Descriptor { offset, name_hash, cfg_hash, site_counts, .. } = descriptor;
            let Some(name) = find_name(name_hash) else {
                let problem = format!("no name has the record's hash {:#018x}", name_hash.0);
                return Err(ReadError::corrupt(offset, problem));
            };
            let misplaced = |what: &str| {
                let name = printable(name_text(name.clone()));
                ReadError::corrupt(
                    offset,
                    format!("the {what} of {name} lie outside their section"),
                )
            };
            let counters = Some(descriptor.counter_offset)
                .filter(|offset| offset & (unit as u64 - 1) == skew)
                .and_then(|at| {
                    within(at >> unit.trailing_zeros(), descriptor.counter_count, available)
                })
                .map(|range| range.start + timestamp..range.end)
                .filter(|range| !range.is_empty())
                .ok_or_else(|| misplaced("counters"))?;
            let bitmap = match descriptor.bitmap_size {
                0 => 0..0,
                size => within(descriptor.bitmap_offset, size, segment.bitmaps.len())
                    .ok_or_else(|| misplaced("bitmap bytes"))?,
            };
            let own_sites = site_counts.iter().sum::<u32>() as usize;
            declared += (counters.len() + bitmap.len() + own_sites) as u64;
            if declared > limit {
                return Err(ReadError::Limit {
                    offset,
                    what: "the counters and value sites",
                    limit,
                });
            }
            if own_sites != 0 {
                value_blocks.push(site_counts);
            }
            if segment.kind.temporal {
                timestamps.push((counters.start * unit - TIMESTAMP_SIZE, name_hash));
            }
            let first_site = sites;
            records.push(Record {
                name,
                name_hash,
                cfg_hash,
                counters,
                bitmap,
                first_site,
                site_counts,
            });
            sites += own_sites;
            if records.len() == sifted + BATCH {
                sift(&mut records, sifted);
                sifted = records.len();
            }
            Ok(())
        })?;
        sift(&mut records, sifted);
        let layout = Layout { records, ..Layout::default() };
        Ok(Self { layout, value_blocks, timestamps, skew: skew as usize })
    }
}

fn within(start: u64, count: u32, section_len: usize) -> Option<Range<usize>> {
    let end = start.checked_add(count.into()).filter(|&end| end <= section_len as u64)?;
    Some(start as usize..end as usize)
}
