//! The on-disk layout of indexed profiles, version by version.
//!
//! ```text
//! header | summary | context-sensitive summary | buckets' entries | bucket table
//!        | MemProf | binary ids | vtable names | temporal traces | lifts | shapes
//! ```
//!
//! A bucket is a 16-bit count, and for each name: its hash, the sizes of the name
//! and its data, the name, and one record for each CFG hash. All is little-endian.
//! Lifts and shapes are pgokit's own. No offset leads to them, so LLVM never looks at them.

use std::ops::RangeInclusive;

pub(crate) const MAGIC: [u8; 8] = *b"\xfflprofi\x81";

pub(super) const READ_VERSIONS: RangeInclusive<u32> = 1..=14;

/// The flag in the version word of a profile with a MemProf section.
pub(super) const MEMPROF: u64 = 1 << 62;

/// A version of the indexed format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexedVersion(pub(crate) u32);

impl IndexedVersion {
    /// The versions that can be written.
    pub const WRITABLE: RangeInclusive<u32> = 7..=14;

    pub(super) const BINARY_IDS: Self = Self(9);
    pub(super) const TRACES: Self = Self(10);
    pub(super) const BITMAPS: Self = Self(11);
    pub(super) const VTABLES: Self = Self(12);
    /// Every compiler that reads this version reads MemProf versions 2 and 3.
    pub(crate) const MEMPROF_3: Self = Self(12);
    /// Every compiler that reads this version reads MemProf version 4.
    pub(crate) const MEMPROF_4: Self = Self(13);
    /// From here on, a compiler clears the top four bits of front-end hashes.
    pub(crate) const MASKED_HASHES: Self = Self(13);

    /// The version of that number, if it can be written.
    pub fn new(number: u32) -> Option<Self> {
        Self::WRITABLE.contains(&number).then_some(Self(number))
    }

    /// The version's number.
    pub fn number(self) -> u32 {
        self.0
    }

    /// The oldest version that compilers which write this raw version use.
    pub(super) fn oldest_for_raw(raw_version: u32) -> Self {
        Self(match raw_version {
            ..=8 => 7,
            9 => 11,
            10 => 12,
            _ => 14,
        })
    }

    /// Version 1 has one record for a name, which takes all of its data.
    pub(super) fn has_counter_count(self) -> bool {
        self.0 >= 2
    }

    pub(super) fn has_values(self) -> bool {
        self.0 >= 3
    }

    pub(super) fn has_summary(self) -> bool {
        self.0 >= 4
    }

    pub(crate) fn has_memprof(self) -> bool {
        self.0 >= 8
    }

    /// Bitmaps take a word for each byte until version 14 packs them, and adds
    /// GPU uniformity bits in the same form.
    pub(super) fn has_packed_bitmaps(self) -> bool {
        self.0 >= 14
    }
}
