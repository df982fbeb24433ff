//! What is measured of one allocation context: LLVM's `MemInfoBlock`.

use std::ops::{Index, IndexMut};

use pgokit_base::bytes::{Cursor, ShortRead};

/// How a field of a later dump joins that of an earlier one.
#[derive(Clone, Copy)]
enum Rule {
    Sum,
    Least,
    Most,
    Earlier,
    Later,
}

macro_rules! fields {
    ($($name:ident $size:literal $rule:ident,)*) => {
        /// A field of a block. A schema numbers them from 1, in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Field { $($name,)* }

        /// Each field's name, size in bytes and rule.
        const TABLE: &[(&str, usize, Rule)] = &[$((stringify!($name), $size, Rule::$rule),)*];

        impl Field {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

fields! {
    AllocCount 4 Sum,
    TotalAccessCount 8 Sum,
    MinAccessCount 8 Least,
    MaxAccessCount 8 Most,
    TotalSize 8 Sum,
    MinSize 4 Least,
    MaxSize 4 Most,
    AllocTimestamp 4 Later,
    DeallocTimestamp 4 Later,
    TotalLifetime 8 Sum,
    MinLifetime 4 Least,
    MaxLifetime 4 Most,
    AllocCpuId 4 Later,
    DeallocCpuId 4 Later,
    NumMigratedCpu 4 Earlier,
    NumLifetimeOverlaps 4 Earlier,
    NumSameAllocCpu 4 Earlier,
    NumSameDeallocCpu 4 Earlier,
    DataTypeId 8 Earlier,
    TotalAccessDensity 8 Sum,
    MinAccessDensity 4 Least,
    MaxAccessDensity 4 Most,
    TotalLifetimeAccessDensity 8 Sum,
    MinLifetimeAccessDensity 4 Least,
    MaxLifetimeAccessDensity 4 Most,
    AccessHistogramSize 4 Most,
    AccessHistogram 8 Earlier,
}

impl Field {
    /// The fields by which a compiler tells cold from not cold.
    pub(crate) const HOT_COLD: &[Self] =
        &[Self::AllocCount, Self::TotalSize, Self::TotalLifetime, Self::TotalLifetimeAccessDensity];

    pub(crate) fn from_tag(tag: u64) -> Option<Self> {
        Self::ALL.get(usize::try_from(tag.checked_sub(1)?).ok()?).copied()
    }

    pub(crate) fn tag(self) -> u64 {
        self as u64 + 1
    }

    pub(crate) fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    fn size(self) -> usize {
        TABLE[self as usize].1
    }

    pub(crate) fn largest(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }
}

/// The measurements of one context. Each is at most its field's [`Field::largest`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Block {
    values: [u64; TABLE.len()],
    /// A bit for each field that the source gave. The others are 0.
    given: u32,
}

impl Index<Field> for Block {
    type Output = u64;

    fn index(&self, field: Field) -> &u64 {
        &self.values[field as usize]
    }
}

impl IndexMut<Field> for Block {
    fn index_mut(&mut self, field: Field) -> &mut u64 {
        self.given |= 1 << field as u32;
        &mut self.values[field as usize]
    }
}

impl Block {
    pub(crate) fn decode(data: &mut Cursor, schema: &[Field]) -> Result<Self, ShortRead> {
        let mut block = Self::default();
        for &field in schema {
            block[field] = if field.size() == 4 { data.u32()?.into() } else { data.u64()? };
        }
        Ok(block)
    }

    pub(crate) fn encode(&self, schema: &[Field], out: &mut Vec<u8>) {
        for &field in schema {
            out.extend_from_slice(&self[field].to_le_bytes()[..field.size()]);
        }
    }

    pub(crate) fn given(&self) -> impl Iterator<Item = Field> {
        Field::ALL.iter().copied().filter(|&field| self.given & (1 << field as u32) != 0)
    }

    /// Adds what a later dump of the same process says of the same context. Sums saturate.
    pub(crate) fn absorb(&mut self, later: &Self) {
        use Field::*;
        for (tally, happened) in [
            (NumLifetimeOverlaps, later[AllocTimestamp] < self[DeallocTimestamp]),
            (NumSameAllocCpu, later[AllocCpuId] == self[AllocCpuId]),
            (NumSameDeallocCpu, later[DeallocCpuId] == self[DeallocCpuId]),
        ] {
            self[tally] = (self[tally] + u64::from(happened)).min(tally.largest());
        }
        for &field in Field::ALL {
            let (earlier, later) = (self[field], later[field]);
            self[field] = match TABLE[field as usize].2 {
                Rule::Sum => earlier.saturating_add(later).min(field.largest()),
                Rule::Least => earlier.min(later),
                Rule::Most => earlier.max(later),
                Rule::Earlier => earlier,
                Rule::Later => later,
            };
        }
    }
}
