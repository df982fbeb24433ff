//! Resolving the run-time addresses in value data to name hashes.
//!
//! Addresses change from run to run, so each segment resolves through its own
//! records. An address in code that was not instrumented resolves to 0.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::segment::Segment;
use crate::model::ValueKind;

struct VTable {
    start: u64,
    size: u32,
    name_hash: u64,
}

/// The tables are built on first use: most coverage profiles never need them.
pub(super) struct Addresses<'a> {
    segment: &'a Segment<'a>,
    functions: OnceCell<HashMap<u64, u64>>,
    vtables: OnceCell<Vec<VTable>>,
}

impl<'a> Addresses<'a> {
    pub(super) fn new(segment: &'a Segment<'a>) -> Self {
        Self { segment, functions: OnceCell::new(), vtables: OnceCell::new() }
    }

    pub(super) fn resolve(&self, kind: ValueKind, value: u64) -> u64 {
        match kind {
            ValueKind::MemOpSize => value,
            ValueKind::CallTarget => {
                self.functions.get_or_init(|| self.functions()).get(&value).copied().unwrap_or(0)
            }
            // An object points into the middle of its vtable.
            ValueKind::VTable => {
                let vtables = self.vtables.get_or_init(|| self.vtables());
                let before = vtables[..vtables.partition_point(|v| v.start <= value)].last();
                before.filter(|v| value - v.start < v.size.into()).map_or(0, |v| v.name_hash)
            }
        }
    }

    fn functions(&self) -> HashMap<u64, u64> {
        let format = self.segment.format;
        let fields = format.record_fields();
        let mut functions = HashMap::default();
        for record in self.segment.records.rest().chunks_exact(fields.size) {
            let address = format.pointer_at(record, fields.function_pointer);
            if address != 0 {
                functions.entry(address).or_insert_with(|| format.u64_at(record, 0));
            }
        }
        functions
    }

    fn vtables(&self) -> Vec<VTable> {
        let format = self.segment.format;
        let records = self.segment.vtables.chunks_exact(format.vtable_record_size());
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
}
