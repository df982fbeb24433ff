//! Writing indexed profiles, front to back, so that the output may be a pipe.

use std::io::{self, Write};
use std::ops::Range;

use foldhash::HashSet;
use pgokit_base::bytes::{ByteOrder, put_padding};
use pgokit_base::ordered;
use pgokit_base::prefetch::prefetch;

use super::format::{IndexedVersion, MAGIC, MEMPROF};
use super::memprof::{self, MemProfVersion};
use super::placement::{self, Buckets};
use crate::hash::NameHash;
use crate::model::{CfgHash, Function, MAX_VALUES_PER_SITE, Profile, Traces, ValueKind};
use crate::prefetch_map::BATCH;
use crate::summary::{DEFAULT_CUTOFFS, Summary};
use crate::warning::Warning;
use crate::{binary_ids, names, values};

const ORDER: ByteOrder = ByteOrder::Little;
/// A name's hash, its size and the size of its data.
const ENTRY_HEADER_SIZE: usize = 24;
/// Fewer functions are encoded sooner than a thread starts.
const WORTH_A_THREAD: usize = 2000;

fn put_words(out: &mut Vec<u8>, words: impl IntoIterator<Item = u64>) {
    for word in words {
        ORDER.put_u64(out, word);
    }
}

/// Writes a merged profile: one that holds each pair of name and CFG hash once,
/// and each name once. Data that `version` cannot hold is left out, and so is MemProf
/// data unless `memprof` gives its version and whether to write the full schema.
pub(crate) fn write(
    profile: &Profile,
    version: IndexedVersion,
    memprof: Option<(MemProfVersion, bool)>,
    threads: usize,
    out: &mut dyn Write,
    warn: &mut dyn FnMut(Warning),
) -> io::Result<()> {
    let mut kind = profile.metadata.kind;
    kind.temporal &= version >= IndexedVersion::TRACES;

    let summarise = |is_second_pass| {
        let is_of_pass = |it: &Function| it.cfg_hash().is_context_sensitive() == is_second_pass;
        Summary::of(profile.functions().filter(is_of_pass))
    };
    let encode = || {
        let (mut summaries, mut overflows) = (Vec::new(), 0);
        for pass in [false, true].into_iter().filter(|&second| !second || kind.context_sensitive) {
            let summary = summarise(pass);
            overflows += usize::from(summary.total_count == u64::MAX);
            put_summary(&mut summaries, &summary);
        }
        (summaries, overflows, Records::encode(profile, version))
    };
    let threads = if profile.functions().len() < WORTH_A_THREAD { 1 } else { threads };
    let ((summaries, overflows, records), buckets) =
        ordered::both(threads, encode, || place(profile));
    (0..overflows).for_each(|_| warn(Warning::TotalOverflow));
    let optional_fields = [
        version.has_memprof(),
        version >= IndexedVersion::BINARY_IDS,
        version >= IndexedVersion::TRACES,
        version >= IndexedVersion::VTABLES,
    ];
    let field_count = optional_fields.iter().filter(|&&present| present).count();
    let start = 8 * (5 + field_count) + summaries.len();
    let table = Table::new(profile, buckets, records, start)?;

    let mut tail = Vec::new();
    put_padding(&mut tail, table.end);
    let offset = |tail: &Vec<u8>| (table.end + tail.len()) as u64;
    let table_offset = offset(&tail);
    put_words(&mut tail, [table.offsets.len() as u64, table.entries.len() as u64]);
    put_words(&mut tail, table.offsets.iter().copied());
    let (mut flags, mut memprof_offset) = (kind.flags(), 0);
    if let Some((data, (version, full_schema))) = profile.metadata.memprof.as_ref().zip(memprof) {
        (flags, memprof_offset) = (flags | MEMPROF, offset(&tail));
        tail.extend(memprof::encode(data, version, full_schema, memprof_offset)?);
    }
    let binary_ids_offset = offset(&tail);
    if version >= IndexedVersion::BINARY_IDS {
        put_sized(&mut tail, &binary_ids::encode(&profile.metadata.binary_ids));
    }
    let vtable_names_offset = offset(&tail);
    if version >= IndexedVersion::VTABLES {
        let names = placement::string_set(profile.layout.vtable_names.iter().map(Vec::as_slice));
        put_sized(&mut tail, &names::encode(&names)?);
    }
    let traces_offset = if kind.temporal { offset(&tail) } else { 0 };
    if kind.temporal {
        put_traces(&mut tail, &profile.metadata.traces);
    }

    let mut header = MAGIC.to_vec();
    put_words(&mut header, [u64::from(version.0) | flags, 0, 0, table_offset]);
    let offsets = [memprof_offset, binary_ids_offset, traces_offset, vtable_names_offset];
    put_words(&mut header, offsets.into_iter().take(field_count));
    out.write_all(&header)?;
    out.write_all(&summaries)?;
    table.write(out)?;
    out.write_all(&tail)
}

fn put_summary(out: &mut Vec<u8>, summary: &Summary) {
    let fields = [
        summary.functions,
        summary.blocks,
        summary.max_function_count,
        summary.max_count(),
        summary.max_internal_count,
        summary.total_count,
    ];
    put_words(out, [fields.len() as u64, DEFAULT_CUTOFFS.len() as u64]);
    put_words(out, fields);
    for percentile in summary.percentiles(&DEFAULT_CUTOFFS) {
        put_words(out, [percentile.cutoff.into(), percentile.min_count, percentile.blocks]);
    }
}

fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    ORDER.put_u64(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
    put_padding(out, bytes.len());
}

fn put_traces(out: &mut Vec<u8>, traces: &Traces) {
    put_words(out, [traces.kept.len() as u64, traces.seen]);
    for trace in &traces.kept {
        put_words(out, [trace.weight, trace.functions.len() as u64]);
        put_words(out, trace.functions.iter().map(|function| function.0));
    }
}

fn put_function(out: &mut Vec<u8>, function: Function, version: IndexedVersion) {
    // Older compilers call a profile with a kind that they do not know corrupt.
    let held = |kind: &ValueKind| *kind != ValueKind::VTable || version >= IndexedVersion::VTABLES;
    let kinds = function.value_kinds().filter(held).map(|kind| (kind, function.sites(kind)));
    let longest = kinds.clone().flat_map(|(_, sites)| sites).map(<[_]>::len).max().unwrap_or(0);
    put_counts(out, function.cfg_hash(), function.counters(), function.bitmap(), version);
    // A merge never adds values to a record with a pseudo count.
    if longest <= MAX_VALUES_PER_SITE || function.pseudo_count().is_some() {
        return values::encode(out, ORDER, kinds);
    }

    // The other values go into further records, which count nothing. A compiler uses a function's
    // first record, while a merge adds them all.
    let kinds = kinds.map(|(kind, sites)| (kind, Vec::from_iter(sites.map(values::in_records))));
    let kinds = Vec::from_iter(kinds);
    let (counters, bitmap) = (vec![0; function.counters().len()], vec![0; function.bitmap().len()]);
    for start in (0..longest).step_by(MAX_VALUES_PER_SITE) {
        if start > 0 {
            put_counts(out, function.cfg_hash(), &counters, &bitmap, version);
        }
        let kinds = kinds.iter().map(|(kind, sites)| {
            (*kind, sites.iter().map(move |site| site.get(start..).unwrap_or_default()))
        });
        values::encode(out, ORDER, kinds);
    }
}

/// Writes a record up to its value data.
#[inline]
fn put_counts(
    out: &mut Vec<u8>,
    cfg_hash: CfgHash,
    counters: &[u64],
    bitmap: &[u8],
    version: IndexedVersion,
) {
    put_words(out, [cfg_hash.0, counters.len() as u64]);
    put_words(out, counters.iter().copied());
    if version.has_packed_bitmaps() {
        put_sized(out, bitmap);
        put_sized(out, &[]);
    } else if version >= IndexedVersion::BITMAPS {
        ORDER.put_u64(out, bitmap.len() as u64);
        put_words(out, bitmap.iter().map(|&byte| byte.into()));
    }
}

/// The encoded records of a profile.
struct Records {
    bytes: Vec<u8>,
    /// For each function that is the first of its name, all the records of that name.
    ranges: Vec<Range<usize>>,
}

impl Records {
    fn encode(profile: &Profile, version: IndexedVersion) -> Self {
        // Encoding in the profile's own order reads its arrays front to back.
        let mut bytes =
            Vec::with_capacity(8 * (profile.counts.counters.len() + 5 * profile.functions().len()));
        let ranges = profile.functions().map(|function| {
            let start = bytes.len();
            put_function(&mut bytes, function, version);
            start..bytes.len()
        });
        let mut ranges = Vec::from_iter(ranges);

        let mut by_hash =
            Vec::from_iter(profile.functions().map(Function::name_hash).zip(0usize..));
        by_hash.sort_unstable();
        let cfg_hash = |(_, index): (_, usize)| profile.layout.records[index].cfg_hash;
        for variants in by_hash.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1) {
            let start = bytes.len();
            for (_, variant) in placement::variants(variants, cfg_hash) {
                bytes.extend_from_within(ranges[variant].clone());
            }
            ranges[variants[0].1] = start..bytes.len();
        }
        Self { bytes, ranges }
    }
}

/// Where each name goes. It is given by the index of its first function.
fn place(profile: &Profile) -> Buckets {
    let count = profile.functions().len();
    let mut seen = HashSet::with_capacity_and_hasher(count, Default::default());
    let (mut firsts, mut names, mut hashes) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for (index, function) in profile.functions().enumerate() {
        if seen.insert(function.name_hash()) {
            firsts.push(index);
            names.push(function.name());
            hashes.push(function.name_hash());
        }
    }
    drop(seen);
    let mut buckets = Buckets::sorted(&names, &hashes);
    buckets.entries.iter_mut().for_each(|(_, index)| *index = firsts[*index]);
    buckets
}

/// One name of the hash table.
struct Entry<'a> {
    name: &'a [u8],
    name_hash: NameHash,
    /// Its records, in `Table::records`.
    data: Range<usize>,
    /// The size of the bucket, if this entry is its first.
    opens_bucket: Option<u16>,
}

/// The hash table, laid out. Names are most of it, and are not copied.
struct Table<'a> {
    entries: Vec<Entry<'a>>,
    records: Vec<u8>,
    /// The file offset of each bucket; 0 for an empty one.
    offsets: Vec<u64>,
    end: usize,
}

impl<'a> Table<'a> {
    /// The entries of `buckets` are indexes of the profile's functions.
    fn new(
        profile: &'a Profile,
        buckets: Buckets,
        Records { bytes: records, ranges }: Records,
        start: usize,
    ) -> io::Result<Self> {
        // In a loop of their own, the cache misses overlap.
        let mut entries = Vec::from_iter(buckets.entries.iter().map(|&(_, index)| {
            let record = &profile.layout.records[index];
            let (name, name_hash) = (profile.layout.name(record), record.name_hash);
            Entry { name, name_hash, data: ranges[index].clone(), opens_bucket: None }
        }));
        let (mut offsets, mut end, mut first) = (vec![0; buckets.count], start, 0);
        for chain in buckets.entries.chunk_by(|a, b| a.0 == b.0) {
            let size = u16::try_from(chain.len())
                .map_err(|_| io::Error::other("too many names share one hash bucket"))?;
            entries[first].opens_bucket = Some(size);
            offsets[chain[0].0] = end as u64;
            end += size_of::<u16>();
            for Entry { name, data, .. } in &entries[first..][..chain.len()] {
                end += ENTRY_HEADER_SIZE + name.len() + data.len();
            }
            first += chain.len();
        }
        Ok(Self { entries, records, offsets, end })
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut bytes = Vec::new();
        for batch in self.entries.chunks(BATCH) {
            bytes.clear();
            // The order of the buckets has nothing to do with that in memory.
            for Entry { name, data, .. } in batch {
                name.chunks(64).for_each(|line| prefetch(line.as_ptr()));
                prefetch(self.records[data.clone()].as_ptr());
            }
            for Entry { name, name_hash, data, opens_bucket } in batch {
                if let Some(size) = *opens_bucket {
                    ORDER.put_u16(&mut bytes, size);
                }
                put_words(&mut bytes, [name_hash.0, name.len() as u64, data.len() as u64]);
                bytes.extend_from_slice(name);
                bytes.extend_from_slice(&self.records[data.clone()]);
            }
            out.write_all(&bytes)?;
        }
        Ok(())
    }
}
