//! The loops that every byte of a large merge passes through.
//!
//! Most are plain code that the compiler vectorises once for each listed
//! instruction set, and the best that the processor has is chosen at run time.

use multiversion::multiversion;
use pgokit_base::prefetch::prefetch;

/// Whether `a` and `b`, of equal length, agree in the bits set in `mask`, which repeats.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
pub(crate) fn equal_under_mask(a: &[u8], b: &[u8], mask: &[u8]) -> bool {
    for (a, b) in a.chunks(mask.len()).zip(b.chunks(mask.len())) {
        let mut differing = 0;
        for ((a, b), mask) in a.iter().zip(b).zip(mask) {
            differing |= (a ^ b) & mask;
        }
        if differing != 0 {
            return false;
        }
    }
    true
}

/// The same for little-endian 64-bit words, of which those that `addresses` marks with ones are
/// `shift` higher in `b` unless they are zero. Both masks have one length, and repeat.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn equal_but_shifted(
    a: &[u8],
    b: &[u8],
    mask: &[u64],
    addresses: &[u64],
    shift: u64,
) -> bool {
    let (a, b) = (a.as_chunks().0, b.as_chunks().0);
    for (a, b) in a.chunks(mask.len()).zip(b.chunks(mask.len())) {
        let mut differing = 0;
        for (((&a, &b), mask), address) in a.iter().zip(b).zip(mask).zip(addresses) {
            let (a, b) = (u64::from_le_bytes(a), u64::from_le_bytes(b));
            differing |= (a.wrapping_add(if a == 0 { 0 } else { shift & address }) ^ b) & mask;
        }
        if differing != 0 {
            return false;
        }
    }
    true
}

/// Whether the first `length` bytes of `a` and `b` are equal. Both must have as many.
///
/// A loop over a name would mispredict its end. This compares a window that holds most names whole,
/// and disregards what follows them. It is as fast as the instruction set of its caller.
#[inline(always)]
pub(crate) fn start_alike(a: &[u8], b: &[u8], length: usize) -> bool {
    const WINDOW: usize = 160;
    static MASKS: [[u8; WINDOW]; 2] = [[0xff; WINDOW], [0; WINDOW]];
    let (Some(ours), Some(theirs), ..=WINDOW) =
        (a.first_chunk::<WINDOW>(), b.first_chunk::<WINDOW>(), length)
    else {
        return a[..length] == b[..length];
    };
    let mask = &MASKS.as_flattened()[WINDOW - length..][..WINDOW];
    differing(ours, theirs, mask) == 0
}

/// The bits of `mask` in which any 64-bit word of `a` differs from that of `b`.
#[inline(always)]
fn differing(a: &[u8], b: &[u8], mask: &[u8]) -> u64 {
    let mut bits = 0;
    for ((a, b), mask) in a.as_chunks().0.iter().zip(b.as_chunks().0).zip(mask.as_chunks().0) {
        bits |= (u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b)) & u64::from_le_bytes(*mask);
    }
    bits
}

/// The bytes that [`alike_under_mask`] compares at once.
pub(crate) const BLOCK: usize = 64;

/// How many bytes at the start of `a` and `b` agree in the bits set in `mask`.
#[inline(always)]
pub(crate) fn alike_under_mask(a: &[u8], b: &[u8], mask: &[u8]) -> usize {
    let blocks = |bytes| <[u8]>::as_chunks::<BLOCK>(bytes).0.iter();
    let mut at = 0;
    for ((a, b), mask) in blocks(a).zip(blocks(b)).zip(blocks(mask)) {
        for block in [a, b, mask] {
            prefetch(block.as_ptr().wrapping_add(16 * BLOCK));
        }
        if differing(a, b, mask) != 0 {
            // Halving has no branch to mispredict. This keeps it out of the loop's own code.
            let (a, b, mask) = std::hint::black_box((a, b, mask));
            let part = |at: usize, size| differing(&a[at..][..size], &b[at..], &mask[at..]);
            let mut same = 0;
            for half in [32, 16, 8] {
                same += half * usize::from(part(same, half) == 0);
            }
            return at + same + part(same, 8).trailing_zeros() as usize / 8;
        }
        at += BLOCK;
    }
    let rest = a[at..].iter().zip(&b[at..]).zip(&mask[at..]);
    at + rest.take_while(|&((a, b), mask)| (a ^ b) & mask == 0).count()
}

/// The bitwise OR of 64-bit words, in their own byte order.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn or_words(words: &[[u8; 8]]) -> [u8; 8] {
    let mut all = 0;
    for &word in words {
        all |= u64::from_ne_bytes(word);
    }
    all.to_ne_bytes()
}

/// Adds counters to `sums`, saturating.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2", "x86_64+sse4.2"))]
pub(crate) fn add_counters<I: Iterator<Item = u64>>(sums: &mut [u64], counters: I) {
    for (sum, counter) in sums.iter_mut().zip(counters) {
        *sum = sum.saturating_add(counter);
    }
}

/// Adds `weight` to the sum of each single-byte counter that says its block ran.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "x86_64+sse4.2"))]
pub(crate) fn add_covered(sums: &mut [u64], counters: &[u8], weight: u64) {
    for (sum, &counter) in sums.iter_mut().zip(counters) {
        *sum = sum.saturating_add(if counter == 0 { weight } else { 0 });
    }
}

/// The positions of `byte` in `text`.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn positions(text: &[u8], byte: u8) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(byte, text)
}

/// The positions of `byte` in `text`.
///
/// Searching for each in turn mispredicts where it ends. This first marks them all in a stretch of
/// the text, and then has no branch that depends on the distance between them.
#[cfg(target_arch = "x86_64")]
pub(crate) fn positions(text: &[u8], byte: u8) -> impl Iterator<Item = usize> {
    const BITS: usize = u64::BITS as usize;
    text.chunks(BITS * BITS).enumerate().flat_map(move |(index, stretch)| {
        // A bit for each byte that matches, and one for each block that has any.
        let (mut masks, mut marked) = ([0; BITS], 0u64);
        let (blocks, rest) = stretch.as_chunks();
        let mut last = [!byte; BITS];
        last[..rest.len()].copy_from_slice(rest);
        for (at, (mask, block)) in masks.iter_mut().zip(blocks.iter().chain([&last])).enumerate() {
            *mask = matches(block, byte);
            marked |= u64::from(*mask != 0) << at;
        }
        std::iter::from_fn(move || {
            let at = marked.trailing_zeros() as usize;
            let mask = masks.get_mut(at)?;
            let position = (index * BITS + at) * BITS + mask.trailing_zeros() as usize;
            *mask &= *mask - 1;
            marked ^= u64::from(*mask == 0) << at;
            Some(position)
        })
    })
}

/// A bit for each byte of `block` that is `byte`.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "the compiler does not find these instructions by itself")]
#[inline(always)]
fn matches(block: &[u8; 64], byte: u8) -> u64 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
    let mut mask = 0;
    for (index, part) in block.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 processor has SSE2, and `part` has the 16 bytes that are loaded.
        let bits = unsafe {
            let part = _mm_loadu_si128(part.as_ptr().cast());
            _mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_set1_epi8(byte.cast_signed())))
        };
        mask |= u64::from(bits.cast_unsigned()) << (16 * index);
    }
    mask
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_differing_bit_is_found_anywhere_outside_the_mask() {
        let mask = [0xff, 0xff, 0, 0xff].repeat(50);
        let a = vec![0x55; 1001];
        for at in 0..a.len() {
            let mut b = a.clone();
            b[at] ^= 1 << (at % 8);
            assert_eq!(equal_under_mask(&a, &b, &mask), at % 4 == 2, "byte {at}");
            let alike = alike_under_mask(&a, &b, &mask.repeat(6));
            assert_eq!(alike, if at % 4 == 2 { a.len() } else { at });
        }
    }

    #[test]
    fn only_a_difference_within_the_length_counts() {
        for (size, at) in [(300, 0), (300, 31), (300, 159), (300, 160), (300, 299), (100, 50)] {
            let (a, mut b) = (vec![7; size], vec![7; size]);
            b[at] = 6;
            assert!((0..=size).all(|length| start_alike(&a, &b, length) == (length <= at)));
        }
    }

    #[test]
    fn every_position_is_found_at_any_spacing_and_length() {
        for length in (0..130).chain([4095, 4096, 4097, 8192, 9000]) {
            for spacing in [1, 2, 63, 64, 65, 200, 4096] {
                let text = Vec::from_iter((1..=length).map(|at| u8::from(at % spacing == 0)));
                assert!(positions(&text, 1).eq((spacing - 1..length).step_by(spacing)));
            }
        }
    }

    #[test]
    fn sums_saturate_in_every_lane() {
        for at in 0..67 {
            let mut sums = vec![1; 67];
            sums[at] = u64::MAX - 1;
            add_counters(&mut sums, [5; 67].iter().copied());
            assert!((0..67).all(|i| sums[i] == if i == at { u64::MAX } else { 6 }));
        }
    }
}
