//! Resolving the run-time addresses in value data to name hashes.
//!
//! Addresses change from run to run, so each segment resolves through its own
//! records. An address in code that was not instrumented resolves to 0.

use foldhash::HashMap;
use pgokit_base::bytes::ByteOrder;

use super::segment::Segment;
use crate::model::{SiteCounts, Sites, ValueKind};

/// The functions of a segment, by way of an earlier run of its binary.
pub(crate) struct Shifted<'a> {
    /// The name hash at each address of that run.
    pub(super) names: &'a HashMap<u64, u64>,
    /// How much higher the segment's addresses are.
    pub(super) shift: u64,
}

/// Replaces each address in `sites`, which hold the value data of `blocks`.
pub(super) fn resolve(
    segment: &Segment,
    functions: Option<Shifted>,
    blocks: &[SiteCounts],
    sites: &mut Sites,
) {
    if holds_names(segment) {
        return;
    }
    if let Some(Shifted { names, shift }) = functions {
        for_each_value(blocks, sites, ValueKind::CallTarget, |value| {
            let name_hash = names.get(&value.wrapping_sub(shift)).filter(|_| *value != 0);
            *value = name_hash.copied().unwrap_or(0);
        });
    } else {
        let mut targets = HashMap::default();
        for_each_value(blocks, sites, ValueKind::CallTarget, |address| {
            targets.insert(*address, 0);
        });
        if !targets.is_empty() {
            name_functions(segment, &mut targets);
            for_each_value(blocks, sites, ValueKind::CallTarget, |value| *value = targets[value]);
        }
    }

    let vtables = vtables(segment);
    for_each_value(blocks, sites, ValueKind::VTable, |value| {
        // An object points into the middle of its vtable.
        let before = vtables[..vtables.partition_point(|v| v.start <= *value)].last();
        *value = before.filter(|v| *value - v.start < v.size.into()).map_or(0, |v| v.name_hash);
    });
}

/// pgokit's runtime writes the hash of a name in place of each address, in records and in values.
/// A value may then name a function of another library, which has no record here.
pub(super) fn holds_names(segment: &Segment) -> bool {
    let (format, records) = (segment.format, segment.records.rest());
    !records.is_empty()
        && format.pointer_at(records, format.record_fields().function_pointer)
            == format.u64_at(records, 0)
}

fn for_each_value(
    blocks: &[SiteCounts],
    sites: &mut Sites,
    kind: ValueKind,
    mut visit: impl FnMut(&mut u64),
) {
    let mut first = 0;
    for (count, of_kind) in blocks.iter().flat_map(|block| block.iter().zip(ValueKind::ALL)) {
        let range = first..first + *count as usize;
        first = range.end;
        if of_kind == kind {
            sites.values_mut(range).iter_mut().for_each(|entry| visit(&mut entry.value));
        }
    }
}

/// Finds the name hash of each address in `targets`.
///
/// A run calls few of its many functions indirectly, so this scans the records
/// once, with a coarse filter in front of the lookup.
fn name_functions(segment: &Segment, targets: &mut HashMap<u64, u64>) {
    const FILTER_BITS: u32 = 14;
    // The filter sees a pointer's low four bytes as they are stored, which keeps
    // byte order and width out of the loop.
    let cell = |low: [u8; 4]| {
        (u32::from_ne_bytes(low).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS)) as usize
    };
    let format = segment.format;
    let fields = format.record_fields();
    let mut filter = [false; 1 << FILTER_BITS];
    for &address in targets.keys().filter(|&&address| address != 0) {
        filter[cell(format.order.u32((address as u32).to_ne_bytes()).to_ne_bytes())] = true;
    }
    let low = fields.function_pointer
        + if format.order == ByteOrder::Big { format.pointer_size - 4 } else { 0 };

    for record in segment.records.rest().chunks_exact(fields.size) {
        if record[low..].first_chunk().is_some_and(|&low| filter[cell(low)])
            && let address @ 1.. = format.pointer_at(record, fields.function_pointer)
            && let Some(name_hash @ 0) = targets.get_mut(&address)
        {
            *name_hash = format.u64_at(record, 0);
        }
    }
}

struct VTable {
    start: u64,
    size: u32,
    name_hash: u64,
}

/// The segment's vtables, by address.
fn vtables(segment: &Segment) -> Vec<VTable> {
    let format = segment.format;
    let records = segment.vtables.chunks_exact(format.vtable_record_size());
    let mut vtables: Vec<_> = records
        .map(|record| VTable {
            start: format.pointer_at(record, 8),
            size: format.u32_at(record, 8 + format.pointer_size),
            name_hash: format.u64_at(record, 0),
        })
        .filter(|vtable| vtable.start != 0)
        .collect();
    vtables.sort_by_key(|vtable| vtable.start);
    vtables
}
