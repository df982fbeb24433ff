//! The usual lines of a batch, as a column for each field.
//!
//! The parser only finds where each number ends. All numbers are then checked and converted
//! together, in loops that the compiler vectorises.

use multiversion::multiversion;
use pgokit_perf::Hits;

use super::Entry;
use super::symbols::Place;

/// Few enough for the columns to stay in the nearest caches.
pub(super) const MAX_ROWS: usize = 1024;

/// A word with 1 in each byte.
pub(super) const EACH: u64 = u64::from_le_bytes([1; 8]);

/// A number as it is spelled, and after [`Rows::convert`] its value.
///
/// The spelling ends with the byte after the digits, and zero bytes stand before it.
pub(super) type Field = [u8; 8];

pub(super) const ZERO: Field = [0, 0, 0, 0, 0, 0, b'0', b' '];

/// Takes up to seven bytes that may be digits, and the byte after them. Also gives how many that is.
#[inline(always)]
pub(super) fn field(text: &[u8]) -> Option<(Field, usize)> {
    let word = u64::from_le_bytes(*text.first_chunk()?);
    // The addition sets the top bit of a digit or a letter, and not that of white space.
    let ends = !word.wrapping_add(0x50 * EACH) & (0x80 * EACH);
    let top = std::num::NonZeroU64::new(ends)?.trailing_zeros();
    Some(((word << (63 - top)).to_le_bytes(), top as usize / 8 + 1))
}

/// The decimal number at the start, of any length, and what follows it. It fails near the text's end.
#[inline(always)]
pub(super) fn long_number(text: &[u8]) -> Option<(u64, &[u8])> {
    const POWERS: [u64; 9] =
        [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let (mut number, mut rest) = (0_u64, text);
    loop {
        let digits = u64::from_le_bytes(*rest.first_chunk()?) ^ (u64::from(b'0') * EACH);
        // The addition sets the top bit of any byte above 9.
        let ends = (digits | digits.wrapping_add(0x76 * EACH)) & (0x80 * EACH);
        let length = ends.trailing_zeros() / 8;
        let digits = digits.unbounded_shl(64 - 8 * length);
        let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let value = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        number = number.checked_mul(POWERS[length as usize])?.checked_add(value)?;
        rest = &rest[length as usize..];
        if length < 8 {
            return (rest.len() < text.len()).then_some((number, rest));
        }
    }
}

pub(super) struct Rows {
    pub(super) length: usize,
    /// The numbers of the source's symbol and the target's, in the batch's own list.
    pub(super) symbols: [[u32; 2]; MAX_ROWS],
    pub(super) from: [Field; MAX_ROWS],
    pub(super) to: [Field; MAX_ROWS],
    pub(super) mispredicted: [Field; MAX_ROWS],
    pub(super) count: [Field; MAX_ROWS],
}

impl Default for Rows {
    fn default() -> Self {
        let [from, to, mispredicted, count] = [[ZERO; MAX_ROWS]; 4];
        Self { length: 0, symbols: [[0; 2]; MAX_ROWS], from, to, mispredicted, count }
    }
}

impl Rows {
    /// Fails unless all offsets are in lower case, all counts are decimal, and a space follows
    /// each field but the last.
    pub(super) fn convert(&mut self) -> Option<()> {
        let Self { length, from, to, mispredicted, count, .. } = self;
        let is_valid = convert::<16, true>(&mut from[..*length])
            & convert::<16, true>(&mut to[..*length])
            & convert::<10, true>(&mut mispredicted[..*length])
            & convert::<10, false>(&mut count[..*length]);
        is_valid.then_some(())
    }

    /// One row, once it has been converted.
    #[inline(always)]
    pub(super) fn entry(&self, row: usize) -> Entry {
        let value = |column: &[Field; MAX_ROWS]| u64::from_le_bytes(column[row]);
        let [source, target] = self.symbols[row];
        Entry {
            from: Place::new(source, value(&self.from) as u32),
            to: Place::new(target, value(&self.to) as u32),
            hits: Hits { count: value(&self.count), mispredicted: value(&self.mispredicted) },
        }
    }
}

/// Returns whether all were numbers.
#[multiversion(targets("x86_64+avx2"))]
fn convert<const RADIX: u32, const SPACED: bool>(column: &mut [Field]) -> bool {
    let mut faults = 0;
    for field in &mut *column {
        let word = u64::from_le_bytes(*field);
        let is_empty = word << 8 == 0;
        faults |= u64::from(is_empty) | if SPACED { (word >> 56) ^ u64::from(b' ') } else { 0 };
        *field = (word << 8).to_le_bytes();
    }

    let mut highest = 0;
    for byte in column.as_flattened_mut() {
        // No byte is between 0 and the digit 0, since such a one ends a field.
        let digit = byte.saturating_sub(b'0');
        // The letters become 4 to 9, so that one limit serves for both.
        let letter = byte.wrapping_sub(b'a').saturating_add(4);
        (*byte, highest) = match RADIX {
            10 => (digit, highest.max(digit)),
            _ => (digit.min(byte.wrapping_sub(b'a' - 10)), highest.max(digit.min(letter))),
        };
    }

    for half in column.as_flattened_mut().as_chunks_mut().0 {
        let twos = (u32::from_le_bytes(*half).wrapping_mul(RADIX << 8 | 1) >> 8) & 0x00ff_00ff;
        *half = (twos.wrapping_mul((RADIX * RADIX) << 16 | 1) >> 16).to_le_bytes();
    }
    for field in column {
        let fours = u64::from_le_bytes(*field);
        *field = (u64::from(fours as u32) * u64::from(RADIX.pow(4)) + (fours >> 32)).to_le_bytes();
    }
    faults == 0 && highest <= 9
}
