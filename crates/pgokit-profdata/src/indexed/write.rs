//! Writing indexed profiles, front to back, so that the output may be a pipe.

use std::io::{self, Write};

use pgokit_base::bytes::{ByteOrder, put_padding};

use super::format::{IndexedVersion, MAGIC};
use super::placement;
use crate::model::{Function, Profile, Traces, ValueKind};
use crate::summary::{DEFAULT_CUTOFFS, Summary};
use crate::warning::Warning;
use crate::{binary_ids, names, values};

const ORDER: ByteOrder = ByteOrder::Little;
/// A name's hash, its size and the size of its data.
const ENTRY_HEADER_SIZE: usize = 24;

fn put_words(out: &mut Vec<u8>, words: impl IntoIterator<Item = u64>) {
    for word in words {
        ORDER.put_u64(out, word);
    }
}

/// Writes a profile that holds each pair of name and CFG hash once. Data that
/// `version` cannot hold is left out.
pub(crate) fn write(
    profile: &Profile,
    version: IndexedVersion,
    out: &mut dyn Write,
    warn: &mut dyn FnMut(Warning),
) -> io::Result<()> {
    let mut kind = profile.metadata.kind;
    kind.temporal &= version >= IndexedVersion::TRACES;

    let mut summaries = Vec::new();
    for pass in [false, true].into_iter().filter(|&second| !second || kind.context_sensitive) {
        let functions = profile.functions().filter(|f| f.cfg_hash().is_context_sensitive() == pass);
        let summary = Summary::of(functions);
        if summary.total_count == u64::MAX {
            warn(Warning::TotalOverflow);
        }
        put_summary(&mut summaries, &summary);
    }
    let optional_fields = [
        version.has_memprof(),
        version >= IndexedVersion::BINARY_IDS,
        version >= IndexedVersion::TRACES,
        version >= IndexedVersion::VTABLES,
    ];
    let field_count = optional_fields.iter().filter(|&&present| present).count();
    let table = Table::new(profile, version, 8 * (5 + field_count) + summaries.len())?;

    let mut tail = Vec::new();
    put_padding(&mut tail, table.end);
    let offset = |tail: &Vec<u8>| (table.end + tail.len()) as u64;
    let table_offset = offset(&tail);
    put_words(&mut tail, [table.offsets.len() as u64, table.entries.len() as u64]);
    put_words(&mut tail, table.offsets.iter().copied());
    let binary_ids_offset = offset(&tail);
    if version >= IndexedVersion::BINARY_IDS {
        put_sized(&mut tail, &binary_ids::encode(&profile.metadata.binary_ids));
    }
    let vtable_names_offset = offset(&tail);
    if version >= IndexedVersion::VTABLES {
        let names = placement::string_set(profile.layout.vtable_names.iter().map(Vec::as_slice));
        put_sized(&mut tail, &names::encode(&names));
    }
    let traces_offset = if kind.temporal { offset(&tail) } else { 0 };
    if kind.temporal {
        put_traces(&mut tail, &profile.metadata.traces);
    }

    let mut header = MAGIC.to_vec();
    put_words(&mut header, [u64::from(version.0) | kind.flags(), 0, 0, table_offset]);
    let offsets = [0, binary_ids_offset, traces_offset, vtable_names_offset];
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

fn put_record(out: &mut Vec<u8>, function: Function, version: IndexedVersion) {
    put_words(out, [function.cfg_hash().0, function.counters().len() as u64]);
    put_words(out, function.counters().iter().copied());
    if version.has_packed_bitmaps() {
        put_sized(out, function.bitmap());
        put_sized(out, &[]);
    } else if version >= IndexedVersion::BITMAPS {
        ORDER.put_u64(out, function.bitmap().len() as u64);
        put_words(out, function.bitmap().iter().map(|&byte| byte.into()));
    }
    // Older compilers call a profile with a kind that they do not know corrupt.
    let held = |kind: &ValueKind| *kind != ValueKind::VTable || version >= IndexedVersion::VTABLES;
    let kinds = function.value_kinds().filter(held).map(|kind| (kind, function.sites(kind)));
    values::encode(out, ORDER, kinds);
}

/// One name of the hash table.
struct Entry<'a> {
    function: Function<'a>,
    /// Its records, in `Table::records`.
    data: std::ops::Range<usize>,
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
    fn new(profile: &'a Profile, version: IndexedVersion, start: usize) -> io::Result<Self> {
        let mut sorted: Vec<_> = profile.functions().map(|f| (f.name(), f)).collect();
        sorted.sort_by(|(a, _), (b, _)| a.cmp(b));
        let names: Vec<_> =
            sorted.chunk_by(|(_, a), (_, b)| a.record.name == b.record.name).collect();
        let hashes: Vec<_> = names.iter().map(|variants| variants[0].1.name_hash()).collect();
        let buckets = placement::buckets(&hashes);

        let mut table = Self {
            entries: Vec::with_capacity(names.len()),
            records: Vec::new(),
            offsets: vec![0; buckets.count],
            end: start,
        };
        for chain in buckets.entries.chunk_by(|a, b| a.0 == b.0) {
            let size = u16::try_from(chain.len())
                .map_err(|_| io::Error::other("too many names share one hash bucket"))?;
            let mut opens_bucket = Some(size);
            table.offsets[chain[0].0] = table.end as u64;
            table.end += size_of::<u16>();
            for &(_, index) in chain {
                let (name, function) = names[index][0];
                let start = table.records.len();
                if let [_] = names[index] {
                    put_record(&mut table.records, function, version);
                } else {
                    for (_, variant) in placement::variants(names[index], |(_, f)| f.cfg_hash()) {
                        put_record(&mut table.records, variant, version);
                    }
                }
                let data = start..table.records.len();
                table.end += ENTRY_HEADER_SIZE + name.len() + data.len();
                table.entries.push(Entry { function, data, opens_bucket: opens_bucket.take() });
            }
        }
        Ok(table)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut bytes = Vec::new();
        for Entry { function, data, opens_bucket } in &self.entries {
            bytes.clear();
            if let Some(size) = *opens_bucket {
                ORDER.put_u16(&mut bytes, size);
            }
            let name = function.name();
            put_words(&mut bytes, [function.name_hash().0, name.len() as u64, data.len() as u64]);
            bytes.extend_from_slice(name);
            bytes.extend_from_slice(&self.records[data.clone()]);
            out.write_all(&bytes)?;
        }
        Ok(())
    }
}
