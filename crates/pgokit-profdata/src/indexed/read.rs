//! Reading indexed profiles.

use pgokit_base::bytes::{ByteOrder, Cursor, padding};
use pgokit_base::text::printable;

use super::format::{IndexedVersion, MEMPROF, READ_VERSIONS};
use crate::error::ReadError;
use crate::hash::{NameHash, hash_all};
use crate::model::{CfgHash, Format, Metadata, Omission, Profile, Record, Trace, Traces, extend};
use crate::names::Names;
use crate::{binary_ids, values};

/// The fewest bytes that a name and its record can take.
const SMALLEST_ENTRY: u64 = 40;

pub(crate) fn read(bytes: &[u8]) -> Result<Profile, ReadError> {
    let mut file = Cursor::new(bytes, ByteOrder::Little);
    file.take(8)?;
    let version_word = file.u64()?;
    let version = IndexedVersion(version_word as u32);
    if !READ_VERSIONS.contains(&version.0) {
        let (version, supported) = (version.0, READ_VERSIONS);
        return Err(ReadError::UnsupportedVersion { format: "indexed", version, supported });
    }
    let mut field = |present: bool| if present { file.u64() } else { Ok(0) };
    let _max_function_count = field(true)?;
    let hash_type = field(true)?;
    let table_offset = field(true)?;
    let _memprof_offset = field(version.has_memprof())?;
    let binary_ids_offset = field(version >= IndexedVersion::BINARY_IDS)?;
    let traces_offset = field(version >= IndexedVersion::TRACES)?;
    let vtable_names_offset = field(version >= IndexedVersion::VTABLES)?;
    if hash_type != 0 {
        return Err(ReadError::corrupt(24, format!("unknown hash type {hash_type}")));
    }

    let mut profile = Profile::new(Metadata::new(Format::Indexed(version.0), version_word));
    let metadata = &mut profile.metadata;
    if version.has_memprof() && version_word & MEMPROF != 0 {
        metadata.omissions.insert(Omission::MemProf);
    }
    if version.has_summary() {
        file.enter("summary");
        for _ in 0..=u8::from(metadata.kind.context_sensitive) {
            let (fields, cutoffs) = (file.u64()?, file.u64()?);
            file.take(fields.saturating_mul(8))?;
            file.take(cutoffs.saturating_mul(24))?;
        }
    }

    let at = |part, offset| {
        let mut cursor = Cursor::new(bytes, ByteOrder::Little);
        cursor.enter(part);
        cursor.take(offset).map(|_| cursor)
    };
    let sized = |part, offset| {
        let mut cursor = at(part, offset)?;
        let size = cursor.u64()?;
        let section = cursor.section(part, size)?;
        cursor.take(padding(size)).map(|_| section)
    };
    let mut table = at("hash table", table_offset)?;
    let (buckets, entries) = (table.u64()?, table.u64()?);
    table.take(buckets.saturating_mul(8))?;
    if version >= IndexedVersion::BINARY_IDS {
        metadata.binary_ids = binary_ids::decode(sized(binary_ids::PART, binary_ids_offset)?)?;
    }
    if version >= IndexedVersion::VTABLES {
        let section = sized("vtable names", vtable_names_offset)?;
        profile.layout.vtable_names = Names::decode(section)?.to_vecs();
    }
    if version >= IndexedVersion::TRACES && metadata.kind.temporal {
        metadata.traces = read_traces(at("temporal traces", traces_offset)?)?;
    }

    let Some(size) = table_offset.checked_sub(file.offset()) else {
        return Err(ReadError::corrupt(32, "the hash table overlaps the header"));
    };
    read_entries(file.section("function data", size)?, entries, version, &mut profile)?;
    Ok(profile)
}

fn read_traces(mut section: Cursor) -> Result<Traces, ReadError> {
    let (count, seen) = (section.u64()?, section.u64()?);
    let mut kept = Vec::new();
    for _ in 0..count {
        let (weight, length) = (section.u64()?, section.u64()?);
        kept.push(Trace { weight, functions: section.u64s(length)?.map(NameHash).collect() });
    }
    Ok(Traces { kept, seen })
}

fn read_entries(
    mut data: Cursor,
    entries: u64,
    version: IndexedVersion,
    profile: &mut Profile,
) -> Result<(), ReadError> {
    let likely = entries.min(data.rest().len() as u64 / SMALLEST_ENTRY) as usize;
    profile.layout.records.reserve(likely);
    let mut keys = Vec::with_capacity(likely);
    let mut left_in_bucket = 0;
    for _ in 0..entries {
        let offset = data.offset();
        if left_in_bucket == 0 {
            left_in_bucket = data.u16()?;
        }
        let (name_hash, name_size, size) = (NameHash(data.u64()?), data.u64()?, data.u64()?);
        let name = data.take(name_size)?;
        let mut records = data.section("function's data", size)?;
        if left_in_bucket == 0 || records.is_empty() {
            return Err(ReadError::corrupt(offset, "an entry of the hash table is empty"));
        }
        left_in_bucket -= 1;
        keys.push((offset, name_hash, name));
        let name = profile.layout.add_name(name);
        while !records.is_empty() {
            read_record(&mut records, name.clone(), name_hash, version, profile)?;
        }
    }
    if left_in_bucket != 0 || data.rest().len() >= 8 {
        let problem = format!("there are more names than the {entries} declared");
        return Err(ReadError::corrupt(data.offset(), problem));
    }

    let hashes = hash_all(keys.iter().map(|&(_, _, name)| name));
    match keys.iter().zip(hashes).find(|((_, stored, _), actual)| stored != actual) {
        None => Ok(()),
        Some((&(offset, _, name), _)) => {
            let problem = format!("the name {} does not match its hash", printable(name));
            Err(ReadError::corrupt(offset, problem))
        }
    }
}

#[inline]
fn read_record(
    data: &mut Cursor,
    name: std::ops::Range<usize>,
    name_hash: NameHash,
    version: IndexedVersion,
    profile: &mut Profile,
) -> Result<(), ReadError> {
    let counts = &mut profile.counts;
    let offset = data.offset();
    let cfg_hash = CfgHash(data.u64()?);
    let count =
        if version.has_counter_count() { data.u64()? } else { data.rest().len() as u64 / 8 };
    if count == 0 {
        return Err(ReadError::corrupt(offset, "a function has no counters"));
    }
    let counters = extend(&mut counts.counters, data.u64s(count)?);

    let mut bitmap = 0..0;
    if version.has_packed_bitmaps() {
        bitmap = extend(&mut counts.bitmaps, packed_bytes(data)?.iter().copied());
        if !packed_bytes(data)?.is_empty() {
            profile.metadata.omissions.insert(Omission::Uniformity);
        }
    } else if version >= IndexedVersion::BITMAPS {
        let size = data.u64()?;
        bitmap = extend(&mut counts.bitmaps, data.u64s(size)?.map(|word| word as u8));
    }

    let first_site = counts.sites.len();
    let site_counts = match version.has_values() {
        true => values::decode(data, &mut counts.sites, |_, value| value)?,
        false => [0; 3],
    };
    let record = Record { name, name_hash, cfg_hash, counters, bitmap, first_site, site_counts };
    profile.layout.records.push(record);
    Ok(())
}

fn packed_bytes<'a>(data: &mut Cursor<'a>) -> Result<&'a [u8], ReadError> {
    let size = data.u64()?;
    let bytes = data.take(size)?;
    data.take(padding(size))?;
    Ok(bytes)
}
