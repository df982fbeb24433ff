//! Reading an indexed profile most of whose records are wanted only for their numbers.
//!
//! Nothing here explains a failure. The caller then uses [`IndexedFile::read`].

use std::ops::Range;

use pgokit_base::prefetch::prefetch;

use super::format::IndexedVersion;
use super::read::IndexedFile;
use crate::hash::{NameHash, hash_all};
use crate::model::{CfgHash, Counts, Layout, Profile, Record, extend};
use crate::prefetch_map::BATCH;

/// How many bytes ahead of an entry the file is fetched into the processor's cache.
const LOOK_AHEAD: usize = 2048;

/// Takes records out of a file while it is read, a batch at a time. It must check that the name of
/// each has the record's hash. `text` is what the ranges of names are in.
pub(crate) trait Sift {
    /// Removes any of the entries that have [`Entry::only_counters`].
    fn sift_entries(&mut self, entries: &mut Vec<Entry>, text: &[u8]);

    /// Removes any of `records[from..]`, which are those of the entries that stayed.
    fn sift_records(
        &mut self,
        records: &mut Vec<Record>,
        from: usize,
        counts: &Counts,
        text: &[u8],
    );
}

/// A name of the hash table, whose records are not decoded yet.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub(crate) name_hash: NameHash,
    /// That of its first record.
    pub(crate) cfg_hash: CfgHash,
    pub(crate) name: Range<usize>,
    /// Where its records end. They follow the name.
    end: usize,
    /// The counters, if there is one record and it has no bitmap and no sites. Otherwise empty.
    pub(crate) only_counters: &'a [[u8; 8]],
}

impl<'a> Entry<'a> {
    /// `empty_words` is how many words of zeros stand for no bitmap.
    #[inline(always)]
    fn at(text: &'a [u8], start: usize, empty_words: usize) -> Option<Self> {
        /// Value data that has nothing but its own size.
        const NO_SITES: [u8; 8] = 8u64.to_le_bytes();
        let (header, rest) = text.get(start..)?.split_first_chunk::<24>()?;
        let field = |index: usize| u64::from_le_bytes(header.as_chunks().0[index]);
        let name_size = usize::try_from(field(1)).ok()?;
        let data = rest.get(name_size..)?.get(..usize::try_from(field(2)).ok()?)?;
        let ([cfg_hash, count, words @ .., last], []) = data.as_chunks() else { return None };
        let (counters, bitmap) = words.split_at(words.len().checked_sub(empty_words)?);
        let has_only_counters = u64::from_le_bytes(*count) == counters.len() as u64
            && [bitmap.first(), bitmap.last()].iter().flatten().all(|word| **word == [0; 8])
            && *last == NO_SITES;
        let name = start + header.len()..start + header.len() + name_size;
        Some(Self {
            name_hash: NameHash(field(0)),
            cfg_hash: CfgHash(u64::from_le_bytes(*cfg_hash)),
            end: name.end + data.len(),
            name,
            only_counters: if has_only_counters { counters } else { &[] },
        })
    }
}

impl IndexedFile<'_> {
    /// What [`Self::read`] gives, less the records that `sieve` takes. Their sites stay.
    pub(crate) fn read_sifting(&self, sieve: &mut impl Sift) -> Option<Profile> {
        if !self.version.has_values() {
            return None;
        }
        let empty_words = usize::from(self.version >= IndexedVersion::BITMAPS)
            + usize::from(self.version.has_packed_bitmaps());
        let mut profile = Profile::new(self.metadata.clone());
        let Profile { metadata, layout, counts } = &mut profile;
        layout.vtable_names = self.vtable_names.clone();
        let (records, text) = (&mut layout.records, self.data.rest());

        let mut batch = Vec::with_capacity(BATCH);
        let (mut at, mut left, mut left_in_bucket) = (0, self.entries, 0);
        while left > 0 {
            for _ in 0..left.min(BATCH as u64) {
                for line in 0..4 {
                    prefetch(text.as_ptr().wrapping_add(at + LOOK_AHEAD + 64 * line));
                }
                // Where a bucket starts cannot be predicted, so this has no branch on it.
                let starts_bucket = left_in_bucket == 0;
                let size = u16::from_le_bytes(*text.get(at..)?.first_chunk()?);
                left_in_bucket =
                    std::hint::select_unpredictable(starts_bucket, size, left_in_bucket)
                        .checked_sub(1)?;
                let entry = Entry::at(text, at + 2 * usize::from(starts_bucket), empty_words)?;
                at = entry.end;
                batch.push(entry);
            }
            left -= batch.len() as u64;
            sieve.sift_entries(&mut batch, text);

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
        if left_in_bucket != 0 || text.len() - at >= 8 {
            return None;
        }
        copy_names(text, layout)?;
        Some(profile)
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
