//! Recognising another run of a binary without parsing it.
//!
//! Two runs write the same names, and the same records except for addresses.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::format::RawFormat;
use super::segment::Segment;
use crate::vector;

/// How many bytes from each end of a section go into a fingerprint.
const SAMPLE: usize = 16;

/// Everything of a fixed size that a layout depends on.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    format: RawFormat,
    version_word: u64,
    sizes: [usize; 5],
    /// Only where pointers are relative; see [`Template::same_counter_offsets`].
    counters_delta: Option<u64>,
    /// Only where there are bitmaps: otherwise it holds an address.
    bitmaps_delta: Option<u64>,
    binary_ids: Vec<Vec<u8>>,
}

impl Shape {
    fn of(segment: &Segment) -> Self {
        let Segment { records, counters, bitmaps, names, vtable_names, .. } = segment;
        Self {
            format: segment.format,
            version_word: segment.version_word,
            sizes: [records.rest(), counters, bitmaps, names.rest(), vtable_names.rest()]
                .map(<[u8]>::len),
            counters_delta: segment
                .format
                .has_relative_pointers()
                .then_some(segment.counters_delta),
            bitmaps_delta: (!bitmaps.is_empty()).then_some(segment.bitmaps_delta),
            binary_ids: segment.binary_ids.clone(),
        }
    }
}

/// A quick hash that runs of one binary share, and other binaries seldom do.
pub(crate) fn fingerprint(segment: &Segment) -> u64 {
    let (records, names) = (segment.records.rest(), segment.names.rest());
    let first_hashes = &records[..records.len().min(SAMPLE)];
    let checksum = &names[names.len().saturating_sub(SAMPLE)..];
    FixedState::default().hash_one((Shape::of(segment), first_hashes, checksum))
}

/// The bytes from which one segment's layout was decoded.
pub(crate) struct Template {
    shape: Shape,
    counters_delta: u64,
    records: Vec<u8>,
    names: Vec<u8>,
    vtable_names: Vec<u8>,
    /// For a few records in a row, ones in the bits that must not differ.
    mask: Vec<u8>,
}

impl Template {
    pub(crate) fn new(segment: &Segment) -> Self {
        let format = segment.format;
        let fields = format.record_fields();
        let mut mask = vec![0xff; fields.size];
        let absolute = (!format.has_relative_pointers()).then_some(fields.counter_pointer);
        for address in [fields.function_pointer, fields.values_pointer].into_iter().chain(absolute)
        {
            mask[address..address + format.pointer_size].fill(0);
        }
        Self {
            shape: Shape::of(segment),
            counters_delta: segment.counters_delta,
            records: segment.records.rest().to_vec(),
            names: segment.names.rest().to_vec(),
            vtable_names: segment.vtable_names.rest().to_vec(),
            mask: mask.repeat(64),
        }
    }

    /// Whether `segment` is certain to have the same layout.
    pub(crate) fn matches(&self, segment: &Segment) -> bool {
        self.shape == Shape::of(segment)
            && self.names == segment.names.rest()
            && self.vtable_names == segment.vtable_names.rest()
            && vector::equal_under_mask(&self.records, segment.records.rest(), &self.mask)
            && (segment.format.has_relative_pointers() || self.same_counter_offsets(segment))
    }

    /// Absolute counter pointers move with the load address, and must all move alike.
    fn same_counter_offsets(&self, segment: &Segment) -> bool {
        let format = segment.format;
        let fields = format.record_fields();
        let offset = |record: &[u8], origin: u64| {
            format.wrap(format.pointer_at(record, fields.counter_pointer).wrapping_sub(origin))
        };
        let ours = self.records.chunks_exact(fields.size);
        let theirs = segment.records.rest().chunks_exact(fields.size);
        ours.zip(theirs)
            .all(|(a, b)| offset(a, self.counters_delta) == offset(b, segment.counters_delta))
    }
}
