//! Name hashes: the low half of a name's MD5 digest.
//!
//! Every name of every input must be hashed, and one MD5 is a chain of
//! dependent steps that no processor can speed up. So [`hash_all`] runs many
//! digests side by side, one in each lane of a vector.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use md5::{Digest, Md5};
use multiversion::multiversion;

use crate::prefetch_map::{BATCH, PrefetchMap};

/// How profiles refer to a function or a vtable. LLVM also calls it a GUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameHash(pub u64);

impl NameHash {
    /// Hashes one name.
    pub fn of(name: &[u8]) -> Self {
        Self(u128::from_le_bytes(Md5::digest(name).into()) as u64)
    }
}

/// Hashes the names of one input after another. Inputs from one code base share
/// most names, and a name's digest is quicker to look up than to compute.
#[derive(Default)]
pub(crate) struct NameHasher {
    /// Keyed by a quick hash of the name, which is as long as a [`NameHash`].
    known: PrefetchMap,
    keys: RandomState,
    inputs: usize,
}

impl NameHasher {
    /// Says that the names of another input follow.
    pub(crate) fn next_input(&mut self) {
        self.inputs += 1;
    }

    /// The hashes of `names`, and how many of them were looked up and not computed.
    pub(crate) fn hash_all<'a>(
        &mut self,
        names: impl ExactSizeIterator<Item = &'a [u8]>,
    ) -> (Vec<NameHash>, usize) {
        // Often there is no second input to parse.
        if self.inputs < 2 {
            return (hash_all(names), 0);
        }
        let (mut hashes, mut new) = (Vec::with_capacity(names.len()), Vec::new());
        let mut batch = Vec::with_capacity(BATCH);
        let mut names = names.peekable();
        while names.peek().is_some() {
            for name in names.by_ref().take(BATCH) {
                let key = self.keys.hash_one(name);
                self.known.prefetch(key);
                batch.push((key, name));
            }
            for (key, name) in batch.drain(..) {
                let found = self.known.get(key);
                if found.is_none() {
                    new.push((hashes.len(), key, name));
                }
                hashes.push(NameHash(found.unwrap_or_default()));
            }
        }
        let recalled = hashes.len() - new.len();
        if !new.is_empty() {
            for (&(index, key, _), hash) in new.iter().zip(hash_all(new.iter().map(|it| it.2))) {
                hashes[index] = hash;
                self.known.insert(key, hash.0);
            }
        }
        (hashes, recalled)
    }
}

const LANES: usize = 16;
const BLOCK: usize = 64;
type Lanes = [u32; LANES];

// The constants of RFC 1321.
const INITIAL: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
const ROTATIONS: [[u32; 4]; 4] =
    [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]];
const SINES: [u32; 64] = [
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
];

/// A name that is part of the way through a lane.
#[derive(Clone, Copy)]
struct Job<'a> {
    index: usize,
    name: &'a [u8],
    offset: usize,
}

impl Job<'_> {
    /// Whether the block at `offset` has room for the padding that ends the message.
    fn at_last_block(&self) -> bool {
        self.name.len() + 1 + 8 <= self.offset + BLOCK
    }

    #[inline(always)]
    fn fill(&self, block: &mut [u8; BLOCK]) {
        let rest = self.name.get(self.offset..);
        if let Some(whole) = rest.and_then(<[u8]>::first_chunk) {
            *block = *whole;
            return;
        }
        *block = [0; BLOCK];
        if let Some(rest) = rest {
            block[..rest.len()].copy_from_slice(rest);
            block[rest.len()] = 0x80;
        }
        if self.at_last_block() {
            block[BLOCK - 8..].copy_from_slice(&(self.name.len() as u64 * 8).to_le_bytes());
        }
    }
}

/// Hashes many names, several times faster than one by one.
pub(crate) fn hash_all<'a>(names: impl ExactSizeIterator<Item = &'a [u8]>) -> Vec<NameHash> {
    let mut hashes = vec![NameHash(0); names.len()];
    let mut waiting = names.enumerate().map(|(index, name)| Job { index, name, offset: 0 });
    let mut jobs: [Option<Job>; LANES] = std::array::from_fn(|_| waiting.next());
    let mut state = INITIAL.map(|word| [word; LANES]);
    let mut blocks = [[0; BLOCK]; LANES];

    while jobs.iter().any(Option::is_some) {
        for (block, job) in blocks.iter_mut().zip(&jobs) {
            if let Some(job) = job {
                job.fill(block);
            }
        }
        compress(&mut state, &blocks);
        for (lane, slot) in jobs.iter_mut().enumerate() {
            let Some(job) = slot else { continue };
            if !job.at_last_block() {
                job.offset += BLOCK;
                continue;
            }
            hashes[job.index] =
                NameHash(u64::from(state[0][lane]) | u64::from(state[1][lane]) << 32);
            for (word, initial) in state.iter_mut().zip(INITIAL) {
                word[lane] = initial;
            }
            *slot = waiting.next();
        }
    }
    hashes
}

/// MD5's compression function, on one block in each lane.
#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn compress(state: &mut [Lanes; 4], blocks: &[[u8; BLOCK]; LANES]) {
    let mut words = [[0; LANES]; 16];
    for (lane, block) in blocks.iter().enumerate() {
        for (word, bytes) in words.iter_mut().zip(block.as_chunks().0) {
            word[lane] = u32::from_le_bytes(*bytes);
        }
    }
    let mut mixed = *state;
    round::<0>(&mut mixed, &words);
    round::<1>(&mut mixed, &words);
    round::<2>(&mut mixed, &words);
    round::<3>(&mut mixed, &words);
    for (sum, part) in state.as_flattened_mut().iter_mut().zip(mixed.as_flattened()) {
        *sum = sum.wrapping_add(*part);
    }
}

#[inline(always)]
fn round<const ROUND: usize>([a, b, c, d]: &mut [Lanes; 4], words: &[Lanes; 16]) {
    for first in [0, 4, 8, 12] {
        step::<ROUND, 0>(a, [b, c, d], words, first);
        step::<ROUND, 1>(d, [a, b, c], words, first);
        step::<ROUND, 2>(c, [d, a, b], words, first);
        step::<ROUND, 3>(b, [c, d, a], words, first);
    }
}

#[inline(always)]
fn step<const ROUND: usize, const TURN: usize>(
    a: &mut Lanes,
    [b, c, d]: [&Lanes; 3],
    words: &[Lanes; 16],
    first: usize,
) {
    let step = first + TURN;
    let word = &words[[step, 5 * step + 1, 3 * step + 5, 7 * step][ROUND] % 16];
    for lane in 0..LANES {
        let (b, c, d) = (b[lane], c[lane], d[lane]);
        let mix = [d ^ (b & (c ^ d)), c ^ (d & (b ^ c)), b ^ c ^ d, c ^ (b | !d)][ROUND];
        let sum = a[lane].wrapping_add(word[lane]).wrapping_add(SINES[16 * ROUND + step]);
        a[lane] = sum.wrapping_add(mix).rotate_left(ROTATIONS[ROUND][TURN]).wrapping_add(b);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn main_has_the_hash_that_llvm_gives_it() {
        assert_eq!(NameHash::of(b"main"), NameHash(0xdb95_6436_e78d_d5fa));
    }

    #[test]
    fn lanes_agree_with_plain_md5_at_every_length() {
        let bytes: Vec<u8> = (0..600u32).map(|n| (n * 131 % 251) as u8).collect();
        let names: Vec<&[u8]> = (0..300).map(|n| &bytes[n..n + n * 7 % 300]).collect();
        let mut hasher = NameHasher::default();
        for count in [0, 1, LANES + 1, names.len()] {
            let plain: Vec<_> = names[..count].iter().map(|name| NameHash::of(name)).collect();
            assert_eq!(hash_all(names[..count].iter().copied()), plain);
            for _ in 0..2 {
                hasher.next_input();
                assert_eq!(hasher.hash_all(names[..count].iter().copied()).0, plain);
            }
        }
    }
}
