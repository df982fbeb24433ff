//! The on-disk layout of raw profiles, version by version.
//!
//! ```text
//! header | binary ids | records | counters | bitmaps | uniform counters
//!        | names | vtable records | vtable names | value data
//! ```
//!
//! A file holds one such profile for the program and one for each instrumented
//! library. Integers are in the byte order of the machine that wrote them.

use std::ops::RangeInclusive;

use pgokit_base::bytes::ByteOrder;

use crate::model::SiteCounts;

pub(crate) const VERSIONS: RangeInclusive<u32> = 7..=11;

/// Each magic number, with the byte order and pointer size that it announces.
pub(crate) const MAGICS: [([u8; 8], ByteOrder, usize); 4] = [
    (*b"\x81rforpl\xff", ByteOrder::Little, 8),
    (*b"\x81Rforpl\xff", ByteOrder::Little, 4),
    (*b"\xfflprofr\x81", ByteOrder::Big, 8),
    (*b"\xfflprofR\x81", ByteOrder::Big, 4),
];

/// The flag in the version word of a profile whose records are in debug information.
pub(super) const DEBUG_INFO_CORRELATED: u64 = 1 << 59;

/// A raw format: one version, on one kind of machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RawFormat {
    pub(crate) version: u32,
    pub(crate) order: ByteOrder,
    pub(crate) pointer_size: usize,
}

/// Where the fields lie in a function's record. It starts with the 64-bit name
/// hash and CFG hash.
#[derive(Clone, Copy, Debug)]
pub(super) struct RecordFields {
    pub(super) counter_pointer: usize,
    pub(super) bitmap_pointer: Option<usize>,
    pub(super) function_pointer: usize,
    /// The runtime's own list of values, which means nothing in a file.
    pub(super) values_pointer: usize,
    pub(super) counter_count: usize,
    site_counts: usize,
    value_kinds: usize,
    pub(super) bitmap_size: Option<usize>,
    pub(super) size: usize,
}

impl RawFormat {
    /// What today's compilers write on today's machines.
    pub(super) const USUAL: Self = Self { version: 10, order: ByteOrder::Little, pointer_size: 8 };

    /// Version 8 made counter pointers relative to their record.
    pub(super) fn has_relative_pointers(self) -> bool {
        self.version >= 8
    }

    pub(super) fn has_bitmaps(self) -> bool {
        self.version >= 9
    }

    pub(super) fn has_vtables(self) -> bool {
        self.version >= 10
    }

    /// Version 11 added a second set of counters, and a wave size, for GPUs.
    pub(super) fn has_uniform_counters(self) -> bool {
        self.version >= 11
    }

    #[inline(always)]
    pub(super) fn record_fields(self) -> RecordFields {
        let mut end = 16usize;
        let mut field = |size: usize| {
            let start = end.next_multiple_of(size);
            end = start + size;
            start
        };
        let counter_pointer = field(self.pointer_size);
        if self.has_uniform_counters() {
            field(self.pointer_size);
        }
        let bitmap_pointer = self.has_bitmaps().then(|| field(self.pointer_size));
        let function_pointer = field(self.pointer_size);
        let values_pointer = field(self.pointer_size);
        let counter_count = field(4);
        let site_counts = field(2);
        let value_kinds = if self.has_vtables() { 3 } else { 2 };
        for _ in 1..value_kinds + usize::from(self.has_uniform_counters()) {
            field(2);
        }
        let bitmap_size = self.has_bitmaps().then(|| field(4));
        RecordFields {
            counter_pointer,
            bitmap_pointer,
            function_pointer,
            values_pointer,
            counter_count,
            site_counts,
            value_kinds,
            bitmap_size,
            size: end.next_multiple_of(8),
        }
    }

    /// A vtable's record is its name hash, its address and its 32-bit size.
    pub(super) fn vtable_record_size(self) -> usize {
        (8 + self.pointer_size + 4).next_multiple_of(8)
    }

    /// Cuts a sum or difference of addresses to the machine's width.
    #[inline]
    pub(super) fn wrap(self, address: u64) -> u64 {
        address & (u64::MAX >> (64 - 8 * self.pointer_size))
    }

    #[inline]
    pub(super) fn pointer_at(self, record: &[u8], offset: usize) -> u64 {
        match self.pointer_size {
            8 => self.u64_at(record, offset),
            _ => self.u32_at(record, offset).into(),
        }
    }

    #[inline]
    pub(super) fn u64_at(self, record: &[u8], offset: usize) -> u64 {
        self.order.u64(bytes_at(record, offset))
    }

    #[inline]
    pub(super) fn u32_at(self, record: &[u8], offset: usize) -> u32 {
        self.order.u32(bytes_at(record, offset))
    }

    #[inline]
    pub(super) fn site_counts(self, record: &[u8], fields: &RecordFields) -> SiteCounts {
        std::array::from_fn(|kind| match kind < fields.value_kinds {
            true => self.order.u16(bytes_at(record, fields.site_counts + 2 * kind)).into(),
            false => 0,
        })
    }
}

/// A field of a whole record, whose offset comes from the format and not from the file.
#[inline]
fn bytes_at<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    let mut bytes = [0; N];
    bytes.copy_from_slice(&record[offset..offset + N]);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_have_the_sizes_of_the_runtime_structures() {
        let size = |version, pointer_size| {
            RawFormat { version, order: ByteOrder::Little, pointer_size }.record_fields().size
        };
        assert_eq!(VERSIONS.map(|v| size(v, 8)).collect::<Vec<_>>(), [48, 48, 64, 64, 72]);
        assert_eq!(VERSIONS.map(|v| size(v, 4)).collect::<Vec<_>>(), [40, 40, 48, 48, 56]);
    }
}
