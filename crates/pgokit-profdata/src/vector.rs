//! The loops that every byte of a large merge passes through.
//!
//! Most are plain code that the compiler vectorises once for each listed
//! instruction set, and the best that the processor has is chosen at run time.

use multiversion::multiversion;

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
