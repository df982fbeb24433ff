//! The numbers that compilers pack into a discriminator.

use pgokit_binary::code::sweep::Symbols;
use pgokit_sampleprof::{GccVersion, Location};

use crate::gcc;

/// How a binary's discriminators are to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Discriminators {
    /// A base, a duplication factor and a copy's id, lowest first.
    Packed,
    /// Each pass that copies code has bits of its own, and all of them tell blocks apart.
    FlowSensitive,
    /// GCC's, which up to release 15 are plain numbers.
    Gcc,
    /// Those of later releases, which also [describe copies](crate::gcc).
    GccWithCopies,
}

impl Discriminators {
    pub(super) fn of(symbols: &Symbols) -> Self {
        match symbols.address_of("__llvm_fs_discriminator__") {
            Some(_) => Self::FlowSensitive,
            None => Self::Packed,
        }
    }

    pub(super) fn of_gcc(version: GccVersion) -> Self {
        if version < GccVersion::V3 { Self::Gcc } else { Self::GccWithCopies }
    }

    /// The bits by which GCC looks up a place, if the profile is for GCC. Copies are added up.
    pub(crate) fn gcc_mask(self) -> Option<u32> {
        match self {
            Self::Gcc => Some(u16::MAX.into()),
            Self::GccWithCopies => Some(gcc::BLOCK_BITS),
            Self::Packed | Self::FlowSensitive => None,
        }
    }

    /// A place as the profile has it: with only that part of the discriminator that names a block.
    pub(crate) fn base(self, at: Location) -> Location {
        let discriminator = match (self, at.discriminator) {
            (Self::FlowSensitive | Self::Gcc, whole) => whole,
            (Self::GccWithCopies, whole) => gcc::block_and_copy(whole),
            (_, probe) if is_probe(probe) && probe & HAS_BASE != 0 => probe >> 16 & 7,
            (_, probe) if is_probe(probe) => probe_index(probe).into(),
            (_, packed) => first_number(packed),
        };
        Location { discriminator, ..at }
    }

    /// How many times the source runs each time that the code does, after unrolling or vectorising.
    pub(crate) fn factor(self, at: Location) -> u64 {
        let packed = at.discriminator;
        let width = if packed & 1 != 0 { 1 } else { 7 << (packed >> 6 & 1) };
        match self {
            Self::Packed => first_number(packed >> width).max(1).into(),
            Self::FlowSensitive | Self::Gcc => 1,
            Self::GccWithCopies => gcc::factor(packed),
        }
    }
}

/// A number is one set bit for zero. Otherwise it takes 7 bits, or 14 if its bit 6 is set.
fn first_number(packed: u32) -> u32 {
    match packed {
        _ if packed & 1 != 0 => 0,
        _ if packed & 0x40 != 0 => packed >> 2 & 0xfe0 | packed >> 1 & 0x1f,
        _ => packed >> 1 & 0x1f,
    }
}

/// Whether a call's probe shares its discriminator with a base.
const HAS_BASE: u32 = 1 << 28;

fn is_probe(discriminator: u32) -> bool {
    discriminator & 7 == 7 && discriminator > 7
}

/// The number of the pseudo-probe that a call's discriminator stands for.
pub(crate) fn probe_index(discriminator: u32) -> u16 {
    (discriminator >> 3 & if discriminator & HAS_BASE != 0 { 0x1fff } else { 0xffff }) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_and_factor_are_unpacked() {
        // The last has base 40 in 14 bits, and then factor 2.
        for (discriminator, base, factor) in
            [(0, 0, 1), (2, 1, 1), (17, 0, 4), (0x406, 3, 4), (0x100d0, 40, 2)]
        {
            let at = Location { offset: 1, discriminator };
            let read = |it: Discriminators| (it.base(at).discriminator, it.factor(at));
            assert_eq!(read(Discriminators::Packed), (base, factor));
            assert_eq!(read(Discriminators::FlowSensitive), (discriminator, 1));
        }
    }
}
