//! Reading an indexed profile most of whose records are wanted only for their numbers.
//!
//! Nothing here explains a failure. The caller then uses [`IndexedFile::read`].

use std::ops::Range;

use multiversion::multiversion;
use pgokit_base::prefetch::prefetch;

use super::format::IndexedVersion;
use super::pattern::{Member, Pattern};
use super::read::IndexedFile;
use crate::hash::{NameHash, hash_all};
use crate::model::{CfgHash, Counts, Layout, Profile, Record, extend};

/// So many entries and their places stay in the processor's first cache together.
const BATCH: usize = 32;

/// How many bytes ahead of an entry the file is fetched into the processor's cache.
const LOOK_AHEAD: usize = 2048;

/// Takes records out of a file while it is read, a batch at a time. It must check that the name of
/// each has the record's hash. `text` is what the ranges of names are in.
pub(crate) trait Sift {
    /// Says that a function will soon be looked up.
    fn expect(&self, name_hash: NameHash);

    /// Looks functions up, and keeps the answers in [`Entry::found`].
    fn find(&self, entries: &mut [Entry]);

    /// The indexes of the sums to which an entry adds, now and later, if it has one record with
    /// nothing but `count` counters.
    fn sums(&self, entry: &Entry, text: &[u8], count: usize) -> Option<Range<u32>>;

    /// Says whether it takes a record that has those `sums`. Its counters are the first of `stored`.
    fn take(&mut self, sums: Range<u32>, stored: &[[u8; 8]]) -> bool;

    /// The same for the counters of several records, each with the index of its sum.
    fn take_all(&mut self, records: u64, sums: &[u32], counters: impl Iterator<Item = u64>)
    -> bool;

    /// Removes any of `records[from..]`, which are those of the entries that stayed.
    fn sift_records(
        &mut self,
        records: &mut Vec<Record>,
        from: usize,
        counts: &Counts,
        text: &[u8],
    );
}

/// What became of the entries of a file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Coverage {
    pub(crate) in_stretches: u64,
    pub(crate) taken_singly: u64,
    pub(crate) left: u64,
}

/// A name of the hash table, whose records are not decoded yet.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) name_hash: NameHash,
    /// That of its first record.
    pub(crate) cfg_hash: CfgHash,
    pub(crate) name: Range<usize>,
    /// Where its records end. They follow the name.
    end: usize,
    pub(crate) found: u32,
}

/// A record has its CFG hash and the number of its counters before those.
const WORDS_BEFORE_COUNTERS: usize = 2;

/// A reader of the entries, which knows no more of their records than how to skip them.
struct Walk<'a> {
    text: &'a [u8],
    /// How many words of zeros stand for no bitmap.
    empty_words: usize,
    at: usize,
    left: u64,
    left_in_bucket: u16,
}

impl<'a> Walk<'a> {
    #[inline(always)]
    fn next(&mut self, sieve: &impl Sift) -> Option<Entry> {
        for line in 0..4 {
            prefetch(self.text.as_ptr().wrapping_add(self.at + LOOK_AHEAD + 64 * line));
        }
        // Where a bucket starts cannot be predicted, so this has no branch on it.
        let starts_bucket = self.left_in_bucket == 0;
        let size = u16::from_le_bytes(*self.text.get(self.at..)?.first_chunk()?);
        self.left_in_bucket =
            std::hint::select_unpredictable(starts_bucket, size, self.left_in_bucket)
                .checked_sub(1)?;
        self.left = self.left.checked_sub(1)?;
        let start = self.at + size_of::<u16>() * usize::from(starts_bucket);

        let (header, rest) = self.text.get(start..)?.split_first_chunk::<24>()?;
        let field = |index: usize| u64::from_le_bytes(header.as_chunks().0[index]);
        let name_size = usize::try_from(field(1)).ok()?;
        let data = rest.get(name_size..)?.get(..usize::try_from(field(2)).ok()?)?;
        let name = start + header.len()..start + header.len() + name_size;
        let name_hash = NameHash(field(0));
        let cfg_hash = CfgHash(u64::from_le_bytes(*data.first_chunk()?));
        self.at = name.end + data.len();
        sieve.expect(name_hash);
        Some(Entry { name_hash, cfg_hash, name, end: self.at, found: 0 })
    }

    /// If `entry` has one record with nothing but counters, and `sieve` has sums for those: the
    /// sums, and the words from the first counter on.
    #[inline(always)]
    fn place(&self, entry: &Entry, sieve: &impl Sift) -> Option<(Range<u32>, &'a [[u8; 8]])> {
        /// Value data that has nothing but its own size.
        const NO_SITES: [u8; 8] = 8u64.to_le_bytes();
        let (words, _) = self.text.get(entry.name.end..)?.as_chunks();
        let size = entry.end - entry.name.end;
        let [_, declared, rest @ .., last] = words.get(..size / 8)? else { return None };
        let (counters, bitmap) = rest.split_at(rest.len().checked_sub(self.empty_words)?);
        let has_only_counters = size.is_multiple_of(8)
            && !counters.is_empty()
            && u64::from_le_bytes(*declared) == counters.len() as u64
            && [bitmap.first(), bitmap.last()].iter().flatten().all(|word| **word == [0; 8])
            && *last == NO_SITES;
        has_only_counters.then_some(())?;
        Some((sieve.sums(entry, self.text, counters.len())?, &words[WORDS_BEFORE_COUNTERS..]))
    }
}

/// Reads on, and leaves in `batch` the next few entries that `sieve` does not take.
#[multiversion(targets("x86_64+avx2"))]
fn next_batch<S: Sift>(
    walk: &mut Walk,
    pattern: &mut Option<&Pattern>,
    sieve: &mut S,
    batch: &mut Vec<Entry>,
    coverage: &mut Coverage,
) -> Option<()> {
    while walk.left > 0 && batch.len() < BATCH {
        if let Some(known) = *pattern
            && walk.left_in_bucket == 0
            && let Some(stretch) = known.stretch(&walk.text[walk.at..])
        {
            if sieve.take_all(stretch.entries, stretch.sums, stretch.counters()) {
                walk.left = walk.left.checked_sub(stretch.entries)?;
                walk.at += stretch.text.len();
                coverage.in_stretches += stretch.entries;
                continue;
            }
            // Trying again from each of its buckets would take quadratic time.
            *pattern = None;
        }
        batch.push(walk.next(sieve)?);
    }

    let (entries, mut kept) = (&mut batch[..], 0);
    sieve.find(entries);
    for index in 0..entries.len() {
        if let Some((sums, stored)) = walk.place(&entries[index], sieve)
            && sieve.take(sums, stored)
        {
            continue;
        }
        entries.swap(kept, index);
        kept += 1;
    }
    coverage.taken_singly += (entries.len() - kept) as u64;
    coverage.left += kept as u64;
    batch.truncate(kept);
    Some(())
}

impl<'a> IndexedFile<'a> {
    fn walk(&self) -> Option<Walk<'a>> {
        let empty_words = usize::from(self.version >= IndexedVersion::BITMAPS)
            + usize::from(self.version.has_packed_bitmaps());
        let (text, left) = (self.data.rest(), self.entries);
        self.version.has_values().then_some(Walk {
            text,
            empty_words,
            at: 0,
            left,
            left_in_bucket: 0,
        })
    }

    /// What [`Self::read`] gives, less the records that `sieve` takes. Their sites stay.
    /// A `pattern` must have been made with the same sums as `sieve` has.
    pub(crate) fn read_sifting(
        &self,
        sieve: &mut impl Sift,
        pattern: Option<&Pattern>,
    ) -> Option<(Profile, Coverage)> {
        let mut walk = self.walk()?;
        let mut pattern = pattern.filter(|pattern| pattern.suits(self.version, self.slots));
        let mut profile = Profile::new(self.metadata.clone());
        let Profile { metadata, layout, counts } = &mut profile;
        layout.vtable_names = self.vtable_names.clone();
        let (records, text) = (&mut layout.records, walk.text);

        let (mut batch, mut coverage) = (Vec::with_capacity(BATCH), Coverage::default());
        while walk.left > 0 {
            next_batch(&mut walk, &mut pattern, sieve, &mut batch, &mut coverage)?;
            let from = records.len();
            for Entry { name_hash, name, end, .. } in batch.drain(..) {
                let mut data = self.data.clone();
                data.take(name.end as u64).ok()?;
                let mut data = data.section("function's data", (end - name.end) as u64).ok()?;
                while !data.is_empty() {
                    let record = self.read_record(&mut data, metadata, counts).ok()?;
                    records.push(Record { name: name.clone(), name_hash, ..record });
                }
            }
            sieve.sift_records(records, from, counts, text);
            counts.counters.truncate(records.last().map_or(0, |last| last.counters.end));
        }
        if walk.left_in_bucket != 0 || text.len() - walk.at >= 8 {
            return None;
        }
        copy_names(text, layout)?;
        Some((profile, coverage))
    }

    /// The buckets for all of whose entries `sieve` has sums.
    pub(crate) fn pattern(&self, sieve: &impl Sift) -> Option<Pattern> {
        let mut walk = self.walk()?;
        let mut pattern = Pattern::new(self.version, self.slots, self.size())?;
        let (mut members, mut bucket, mut is_whole) = (Vec::new(), 0, true);
        while walk.left > 0 {
            let mut entry = walk.next(sieve)?;
            sieve.find(std::slice::from_mut(&mut entry));
            let (name_hash, start) = (entry.name_hash, entry.name.end + 8 * WORDS_BEFORE_COUNTERS);
            match walk.place(&entry, sieve) {
                Some((sums, _)) => members.push(Member { name_hash, start, sums }),
                None => is_whole = false,
            }
            if walk.left_in_bucket == 0 {
                if is_whole {
                    pattern.push(walk.text, bucket..walk.at, &members);
                }
                members.clear();
                (bucket, is_whole) = (walk.at, true);
            }
        }
        Some(pattern)
    }
}

/// Checks the names of the records, which are still in `text`, and copies them into `layout`.
fn copy_names(text: &[u8], layout: &mut Layout) -> Option<()> {
    let same_name = |a: &Record, b: &Record| a.name == b.name;
    let firsts = Vec::from_iter(layout.records.chunk_by(same_name).map(|records| &records[0]));
    let hashes = hash_all(firsts.iter().map(|record| &text[record.name.clone()]));
    if !firsts.iter().map(|record| record.name_hash).eq(hashes) {
        return None;
    }
    layout.names.reserve_exact(firsts.iter().map(|record| record.name.len()).sum());
    for records in layout.records.chunk_by_mut(same_name) {
        let name = extend(&mut layout.names, text[records[0].name.clone()].iter().copied());
        records.iter_mut().for_each(|record| record.name = name.clone());
    }
    Some(())
}
