//! A record in 16 bytes, which nearly every one fits once its source's symbol is left out.

use pgokit_perf::Hits;

use super::Entry;
use super::symbols::Place;

pub(super) const OFFSET_BITS: u32 = 20;
/// The top bit of each half of [`Packed::hits`]. Small counts leave it clear, so that no addition
/// carries.
pub(super) const OVERFLOW: u64 = 1 << 63 | 1 << 31;
/// In place of counts that are not small. Adding it to any that are shows an overflow.
const TOO_MANY: u64 = 1 << 31;

/// A bit that no key has.
pub(super) const UNFIT: u64 = 1 << 63;

#[derive(Clone, Copy, Default)]
pub(super) struct Packed {
    /// The target's symbol plus one, the target's offset and the source's offset. It is never 0.
    pub(super) key: u64,
    /// The mispredictions, above the count, or else [`TOO_MANY`].
    pub(super) hits: u64,
}

impl Packed {
    #[inline(always)]
    pub(super) fn new(Entry { from, to, hits }: Entry) -> Option<Self> {
        let Self { key, hits } = Self::without_target(from.low().into(), to.low().into(), hits);
        let key = key | Self::target(to.symbol());
        (key & UNFIT == 0).then_some(Self { key, hits })
    }

    /// All but the target's symbol. If an offset is too large, the key has [`UNFIT`].
    #[inline(always)]
    pub(super) fn without_target(from: u64, to: u64, hits: Hits) -> Self {
        let key =
            to << OFFSET_BITS | from | if (from | to) >> OFFSET_BITS == 0 { 0 } else { UNFIT };
        let is_small = (hits.count | hits.mispredicted) < TOO_MANY;
        Self { key, hits: if is_small { hits.mispredicted << 32 | hits.count } else { TOO_MANY } }
    }

    /// The part of a key that a target's symbol makes, or [`UNFIT`].
    #[inline(always)]
    pub(super) fn target(symbol: usize) -> u64 {
        (symbol as u64 + 1).min(UNFIT >> (2 * OFFSET_BITS)) << (2 * OFFSET_BITS)
    }

    /// The source and the target that a key stands for.
    #[inline]
    pub(super) fn places(key: u64, source: usize) -> (Place, Place) {
        let offset = |bits: u64| (bits % (1 << OFFSET_BITS)) as u32;
        let symbol = (key >> (2 * OFFSET_BITS)) as u32 - 1;
        (Place::new(source as u32, offset(key)), Place::new(symbol, offset(key >> OFFSET_BITS)))
    }

    #[inline(always)]
    pub(super) fn small_hits(hits: u64) -> Hits {
        Hits { count: hits % (1 << 32), mispredicted: hits >> 32 }
    }

    /// Its top bits are the best.
    #[inline(always)]
    pub(super) fn hash(key: u64, seed: u64) -> u32 {
        // With one product, some seeds would crowd neighbouring offsets into the same buckets.
        let product = key.wrapping_mul(seed);
        ((product >> 32) as u32 ^ product as u32).wrapping_mul(0x9e37_79b9)
    }
}
