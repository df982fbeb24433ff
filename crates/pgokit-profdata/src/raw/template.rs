//! Recognising another run of a binary without parsing it.
//!
//! Two runs write the same names, and the same records except for addresses.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use pgokit_base::bytes::ByteOrder;

use super::addresses::{Shifted, holds_names};
use super::format::RawFormat;
use super::segment::Segment;
use crate::model::ValueKind;
use crate::vector;

/// How many bytes from each end of a section go into a fingerprint.
const SAMPLE: usize = 16;

/// How many records a mask covers.
const MASKED_RECORDS: usize = 64;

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
    /// Only for a program whose call targets would otherwise be looked for in every run's records.
    functions: Option<Functions>,
}

/// The addresses of a segment's functions. Another run of the binary has them all shifted alike.
struct Functions {
    /// The name hash at each address.
    names: HashMap<u64, u64>,
    /// Where the first address that is not null lies in the records.
    first: usize,
    /// For a few records in a row, ones in the words that are compared, and in the addresses.
    mask: Vec<u64>,
    addresses: Vec<u64>,
}

impl Functions {
    /// `mask` is that of the template, for one record.
    fn of(segment: &Segment, mask: &[u8]) -> Option<Self> {
        let (format, fields) = (segment.format, segment.format.record_fields());
        let records = segment.records.rest().chunks_exact(fields.size);
        let calls = |record| format.site_counts(record, &fields)[ValueKind::CallTarget as usize];
        if (format.order, format.pointer_size) != (ByteOrder::Little, 8)
            || holds_names(segment)
            || records.clone().all(|record| calls(record) == 0)
        {
            return None;
        }
        let address = |record| format.pointer_at(record, fields.function_pointer);
        let first = records.clone().position(|record| address(record) != 0)?;
        let mut names = HashMap::with_capacity_and_hasher(records.len(), Default::default());
        // Of several functions at one address, the first gives the name.
        let named = records.rev().map(|record| (address(record), format.u64_at(record, 0)));
        names.extend(named.filter(|&(address, name_hash)| address != 0 && name_hash != 0));

        let mut mask = Vec::from_iter(mask.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)));
        let mut addresses = vec![0; mask.len()];
        let word = fields.function_pointer / size_of::<u64>();
        (mask[word], addresses[word]) = (u64::MAX, u64::MAX);
        Some(Self {
            names,
            first: first * fields.size + fields.function_pointer,
            mask: mask.repeat(MASKED_RECORDS),
            addresses: addresses.repeat(MASKED_RECORDS),
        })
    }
}

/// A segment that has the layout of a [`Template`].
pub(crate) struct Match<'a> {
    /// Its functions, if they lie as the template's do.
    pub(crate) functions: Option<Shifted<'a>>,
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
            functions: Functions::of(segment, &mask),
            mask: mask.repeat(MASKED_RECORDS),
        }
    }

    /// A match, if `segment` is certain to have the same layout.
    pub(crate) fn matches(&self, segment: &Segment) -> Option<Match<'_>> {
        let is_alike = self.shape == Shape::of(segment)
            && self.names == segment.names.rest()
            && self.vtable_names == segment.vtable_names.rest()
            && (segment.format.has_relative_pointers() || self.same_counter_offsets(segment));
        is_alike.then_some(())?;
        let functions = self.shifted(segment);
        (functions.is_some()
            || vector::equal_under_mask(&self.records, segment.records.rest(), &self.mask))
        .then_some(Match { functions })
    }

    /// The functions of a segment of this shape, if its records are the template's but for a shift.
    fn shifted(&self, segment: &Segment) -> Option<Shifted<'_>> {
        let Functions { names, first, mask, addresses } = self.functions.as_ref()?;
        let (ours, theirs) = (&self.records, segment.records.rest());
        let address = |records| segment.format.u64_at(records, *first);
        let shift = address(theirs).wrapping_sub(address(ours));
        vector::equal_but_shifted(ours, theirs, mask, addresses, shift)
            .then_some(Shifted { names, shift })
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
