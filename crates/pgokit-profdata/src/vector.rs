//! The loops that every byte of a large merge passes through.
//!
//! Each is plain code that the compiler vectorises once for each listed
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
    fn sums_saturate_in_every_lane() {
        for at in 0..67 {
            let mut sums = vec![1; 67];
            sums[at] = u64::MAX - 1;
            add_counters(&mut sums, [5; 67].iter().copied());
            assert!((0..67).all(|i| sums[i] == if i == at { u64::MAX } else { 6 }));
        }
    }
}
