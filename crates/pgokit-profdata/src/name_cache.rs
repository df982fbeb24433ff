//! Decoding the chunks of name sections once, however many inputs hold them.
//!
//! Programs that link the same object file have the same chunk, byte for byte. Inflating and
//! hashing the names is most of the work of reading a raw profile, and here it is shared between
//! inputs and between threads.
//!
//! Nothing here explains a failure. The caller then reads the section with [`Names::decode`].

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::ordered::lock;
use xxhash_rust::xxh3::xxh3_128;

use crate::hash::{NameHash, NameHasher, hash_all};
use crate::model::Layout;
use crate::names::{Names, most_names};
use crate::zlib::expansion_limit;

/// About what a chunk takes in memory besides its names.
const CHUNK_OVERHEAD: u64 = 256;
/// A generation of the cache holds this many bytes more than twice the largest section.
const SPARE_ROOM: u64 = 1 << 20;
/// How often a search in order may pass over all the names before a table is quicker.
const MAX_PASSES: usize = 8;

struct Chunk {
    hashes: Vec<NameHash>,
    /// Whether every hash was computed, and none looked up.
    is_computed: bool,
    /// Only a new function needs its name, so a chunk without new names drops them, and is inflated
    /// again if they are wanted after all.
    names: OnceLock<Option<Names>>,
}

/// A place for a chunk, which is `None` if it is corrupt.
#[derive(Default)]
struct Slot {
    /// Whether a thread has begun to decode it.
    taken: AtomicBool,
    chunk: OnceLock<Option<Arc<Chunk>>>,
}

/// A chunk as its section has it.
struct Stored<'a> {
    bytes: &'a [u8],
    /// The size of its names.
    size: u64,
    key: u128,
}

impl Stored<'_> {
    fn decode(&self, spare: Names) -> Option<Names> {
        spare.decode_again(Cursor::new(self.bytes, ByteOrder::Little)).ok()
    }
}

/// A chunk moves to `young` when it is used. Once that is full it replaces `old`, and so the chunks
/// that were not used meanwhile are dropped.
#[derive(Default)]
struct Generations {
    young: HashMap<u128, Arc<Slot>>,
    old: HashMap<u128, Arc<Slot>>,
    young_size: u64,
    largest_section: u64,
}

/// The chunks in recent use.
#[derive(Default)]
pub(crate) struct NameCache(Mutex<Generations>);

impl NameCache {
    /// The names of a section, if [`Names::decode`] is certain to give the same.
    pub(crate) fn decode<'a>(
        &self,
        section: &Cursor<'a>,
        hasher: &mut NameHasher,
    ) -> Option<Section<'a>> {
        let stored = split(section.clone())?;
        let slots = self.slots(&stored);
        hasher.next_input();
        let mut spare = Names::default();
        let mut decode = |stored: &Stored| {
            let names = stored.decode(std::mem::take(&mut spare))?;
            let (hashes, recalled) = hasher.hash_all(names.iter());
            let names = if recalled == hashes.len() {
                spare = names;
                OnceLock::new()
            } else {
                Some(names).into()
            };
            Some(Arc::new(Chunk { hashes, is_computed: recalled == 0, names }))
        };
        let mut room = most_names(section.rest().len() as u64);
        // The first pass skips what other threads are decoding, and the second waits for it.
        let mut chunks = vec![None; slots.len()];
        for waits in [false, true] {
            for ((stored, slot), found) in stored.iter().zip(&slots).zip(&mut chunks) {
                if found.is_none() && (waits || !slot.taken.swap(true, Ordering::Relaxed)) {
                    let chunk = slot.chunk.get_or_init(|| decode(stored)).clone()?;
                    room = room.checked_sub(chunk.hashes.len() as u64)?;
                    *found = Some(chunk);
                }
            }
        }
        let mut count = 0;
        let member = |(chunk, stored): (Arc<Chunk>, _)| {
            let first = count;
            count += chunk.hashes.len();
            Member { first, chunk, stored }
        };
        let members = chunks.into_iter().flatten().zip(stored).map(member).collect();
        Some(Section { members, count })
    }

    fn slots(&self, section: &[Stored]) -> Vec<Arc<Slot>> {
        let cost = |stored: &Stored| stored.size + CHUNK_OVERHEAD;
        let mut guard = lock(&self.0);
        let Generations { young, old, young_size, largest_section } = &mut *guard;
        let slot = |stored: &Stored| {
            let slot = young.entry(stored.key).or_insert_with(|| {
                *young_size += cost(stored);
                old.remove(&stored.key).unwrap_or_default()
            });
            Arc::clone(slot)
        };
        let slots = section.iter().map(slot).collect();
        *largest_section = (*largest_section).max(section.iter().map(cost).sum());
        if *young_size > 2 * *largest_section + SPARE_ROOM {
            *young_size = 0;
            let unused = std::mem::replace(old, std::mem::take(young));
            // Other threads need not wait while those are freed.
            drop(guard);
            drop(unused);
        }
        slots
    }
}

fn split(mut section: Cursor<'_>) -> Option<Vec<Stored<'_>>> {
    let mut room = expansion_limit(section.rest().len() as u64);
    let mut chunks = Vec::new();
    section.skip_zeros();
    while !section.is_empty() {
        let rest = section.rest();
        let (size, compressed) = (section.uleb128().ok()?, section.uleb128().ok()?);
        section.take(if compressed == 0 { size } else { compressed }).ok()?;
        room = room.checked_sub(size)?.checked_sub(CHUNK_OVERHEAD)?;
        let bytes = &rest[..rest.len() - section.rest().len()];
        chunks.push(Stored { bytes, size, key: xxh3_128(bytes) });
        section.skip_zeros();
    }
    Some(chunks)
}

/// A chunk of a [`Section`].
struct Member<'a> {
    /// The number of its first name.
    first: usize,
    chunk: Arc<Chunk>,
    stored: Stored<'a>,
}

/// The names of one section, numbered from 0.
pub(crate) struct Section<'a> {
    members: Vec<Member<'a>>,
    count: usize,
}

impl Section<'_> {
    /// A function that finds the number of a name by its hash.
    ///
    /// Compilers and linkers keep records in the order of their names, so it looks onward from the
    /// last name that it found. If that does not pay, it builds a table.
    pub(crate) fn finder(&self) -> impl FnMut(NameHash) -> Option<usize> {
        let mut hashes = Vec::with_capacity(self.count);
        self.members.iter().for_each(|member| hashes.extend_from_slice(&member.chunk.hashes));
        let (mut next, mut patience) = (0, MAX_PASSES * self.count);
        let mut table: Option<HashMap<NameHash, usize>> = None;
        #[inline(always)]
        move |wanted| {
            while patience > 0 {
                if let Some(skipped) = hashes[next..].iter().position(|&hash| hash == wanted) {
                    patience = patience.saturating_sub(skipped);
                    next += skipped;
                    return Some(next);
                }
                patience = patience.saturating_sub(hashes.len() - next);
                next = 0;
            }
            let table = table.get_or_insert_with(|| hashes.iter().copied().zip(0..).collect());
            table.get(&wanted).copied()
        }
    }

    /// The name of a number that [`Self::finder`] gave.
    pub(crate) fn name(&self, number: usize) -> Option<&[u8]> {
        let after = self.members.partition_point(|member| member.first <= number);
        let Member { first, chunk, stored } = &self.members[after - 1];
        let names = chunk.names.get_or_init(|| stored.decode(Names::default())).as_ref()?;
        Some(&names.text[names.ranges[number - first].clone()])
    }

    /// Copies the names of the records of `layout` into it, and replaces their numbers by ranges.
    pub(crate) fn copy_into(&self, layout: &mut Layout) -> Option<()> {
        // Many records may have one name, and then they share the copy.
        let mut order = Vec::from_iter(layout.records.iter().map(|it| it.name.start).zip(0usize..));
        order.sort();
        let groups = || order.chunk_by(|a, b| a.0 == b.0);
        let names = groups().map(|group| self.name(group[0].0)).collect::<Option<Vec<_>>>()?;
        // A name that is kept is certain to have its hash, even if two had one quick hash.
        if !self.members.iter().all(|member| member.chunk.is_computed) {
            let expected = groups().map(|group| layout.records[group[0].1].name_hash);
            expected.eq(hash_all(names.iter().copied())).then_some(())?;
        }
        layout.names.reserve_exact(names.iter().map(|name| name.len()).sum());
        for (group, name) in groups().zip(names) {
            let name = layout.add_name(name);
            group.iter().for_each(|&(_, index)| layout.records[index].name = name.clone());
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::names::encode;

    fn section(bytes: &[u8]) -> Cursor<'_> {
        Cursor::new(bytes, ByteOrder::Little)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn sections_that_share_chunks_read_as_they_do_alone(
            chunks in vec(vec(vec(0..4u8, 0..6), 1..9), 1..9),
            sections in vec((vec(any::<Index>(), 0..9), any::<Option<Index>>()), 1..9),
            searches in vec(any::<Index>(), 40),
        ) {
            let chunk = |names: &Vec<Vec<u8>>| {
                encode(&Vec::from_iter(names.iter().map(Vec::as_slice))).unwrap()
            };
            // A chunk without text would look like padding.
            let chunks = Vec::from_iter(chunks.iter().map(chunk).filter(|chunk| chunk[0] != 0));
            prop_assume!(!chunks.is_empty());
            let (cache, hasher) = (NameCache::default(), &mut NameHasher::default());
            for (chosen, damage) in sections {
                let chosen = Vec::from_iter(chosen.iter().map(|it| &it.get(&chunks)[..]));
                let mut bytes = chosen.join(&0);
                if let Some(at) = damage.filter(|_| !bytes.is_empty()) {
                    *at.get_mut(&mut bytes) ^= 4;
                }
                let cached = cache.decode(&section(&bytes), hasher);
                let plain = Names::decode(section(&bytes));
                prop_assert_eq!(cached.is_some(), plain.is_ok());
                let (Some(cached), Ok(plain)) = (cached, plain) else { continue };
                let (names, mut find) = (plain.to_vecs(), cached.finder());
                let at_random = searches.iter().filter(|_| !names.is_empty());
                for name in names.iter().chain(at_random.map(|it| it.get(&names))) {
                    prop_assert_eq!(cached.name(find(NameHash::of(name)).unwrap()).unwrap(), name);
                }
                prop_assert_eq!(find(NameHash::of(b"absent")), None);
            }
        }
    }

    #[test]
    fn a_chunk_stays_only_while_it_is_in_use() {
        let chunk = |byte: u8| [&b"\x80\x80\x04\x00"[..], &[byte; 1 << 16]].concat();
        let (cache, hasher) = (NameCache::default(), &mut NameHasher::default());
        let mut read = |own| {
            let bytes = [chunk(2), chunk(own)].concat();
            let members = cache.decode(&section(&bytes), hasher).unwrap().members;
            [0, 1].map(|index| Arc::downgrade(&members[index].chunk))
        };
        let [shared, own] = read(3);
        (4..50).for_each(|own| _ = read(own));
        assert_eq!((shared.strong_count(), own.strong_count()), (1, 0));
    }
}
