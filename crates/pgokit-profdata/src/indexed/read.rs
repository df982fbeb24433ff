//! Reading indexed profiles.

use pgokit_base::bytes::{ByteOrder, Cursor, padding};
use pgokit_base::text::printable;
use pgokit_shapes::Stored;

use super::format::{IndexedVersion, MEMPROF, READ_VERSIONS};
use super::memprof;
use crate::error::ReadError;
use crate::hash::{NameHash, hash_all};
use crate::lifts::Lifts;
use crate::model::{
    CfgHash, Counts, Format, Metadata, Omission, Profile, Record, Trace, Traces, extend,
};
use crate::names::Names;
use crate::{binary_ids, values};

/// The fewest bytes that a name and its record can take.
const SMALLEST_ENTRY: u64 = 40;

/// An indexed profile, read except for its functions.
pub(crate) struct IndexedFile<'a> {
    pub(crate) metadata: Metadata,
    pub(super) version: IndexedVersion,
    pub(super) vtable_names: Vec<Vec<u8>>,
    /// The size of the hash table, and the number of its names.
    pub(super) slots: u64,
    pub(super) entries: u64,
    pub(super) data: Cursor<'a>,
}

pub(crate) fn open(bytes: &[u8]) -> Result<IndexedFile<'_>, ReadError> {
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
    let memprof_offset = field(version.has_memprof())?;
    let binary_ids_offset = field(version >= IndexedVersion::BINARY_IDS)?;
    let traces_offset = field(version >= IndexedVersion::TRACES)?;
    let vtable_names_offset = field(version >= IndexedVersion::VTABLES)?;
    if hash_type != 0 {
        return Err(ReadError::corrupt(24, format!("unknown hash type {hash_type}")));
    }

    let mut metadata = Metadata::new(Format::Indexed(version.0), version_word);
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
    let mut table = at("hash table", table_offset)?;
    let (slots, entries) = (table.u64()?, table.u64()?);
    table.take(slots.saturating_mul(8))?;
    // Where the last of LLVM's parts ends.
    let mut end = table.offset();
    let mut sized = |part, offset| {
        let mut cursor = at(part, offset)?;
        let size = cursor.u64()?;
        let section = cursor.section(part, size)?;
        cursor.take(padding(size))?;
        end = end.max(cursor.offset());
        Ok::<_, ReadError>(section)
    };
    if version.has_memprof() && version_word & MEMPROF != 0 {
        metadata.memprof = Some(memprof::read(at("MemProf data", memprof_offset)?)?.into());
    }
    if version >= IndexedVersion::BINARY_IDS {
        metadata.binary_ids = binary_ids::decode(sized(binary_ids::PART, binary_ids_offset)?)?;
    }
    let mut vtable_names = Vec::new();
    if version >= IndexedVersion::VTABLES {
        vtable_names = Names::decode(sized("vtable names", vtable_names_offset)?)?.to_vecs();
    }
    if version >= IndexedVersion::TRACES && metadata.kind.temporal {
        let mut section = at("temporal traces", traces_offset)?;
        metadata.traces = read_traces(&mut section)?;
        end = end.max(section.offset());
    }
    let mut tail = at("shapes", end)?;
    metadata.lifts = Lifts::read(&mut tail)?;
    metadata.shapes = read_shapes(tail)?;

    let Some(size) = table_offset.checked_sub(file.offset()) else {
        return Err(ReadError::corrupt(32, "the hash table overlaps the header"));
    };
    let data = file.section("function data", size)?;
    Ok(IndexedFile { metadata, version, vtable_names, slots, entries, data })
}

/// Other bytes at the end are ignored, as LLVM ignores them.
fn read_shapes(tail: Cursor) -> Result<Stored, ReadError> {
    let (offset, bytes) = (tail.offset(), tail.rest());
    if !bytes.iter().zip(pgokit_shapes::MAGIC).all(|(&found, expected)| found == expected) {
        return Ok(Stored::default());
    }
    Stored::parse(bytes).map_err(|error| match error {
        pgokit_shapes::Error::Truncated { expected, actual } => ReadError::Truncated {
            part: "shapes",
            expected: offset.saturating_add(expected),
            actual: offset + actual,
        },
        error => ReadError::corrupt(offset, error.to_string()),
    })
}

fn read_traces(section: &mut Cursor) -> Result<Traces, ReadError> {
    let (count, seen) = (section.u64()?, section.u64()?);
    let mut kept = Vec::new();
    for _ in 0..count {
        let (weight, length) = (section.u64()?, section.u64()?);
        kept.push(Trace { weight, functions: section.u64s(length)?.map(NameHash).collect() });
    }
    Ok(Traces { kept, seen })
}

/// A name of the hash table, and the bytes of its records.
struct Entry<'a> {
    offset: u64,
    name_hash: NameHash,
    name: &'a [u8],
    records: Cursor<'a>,
}

impl<'a> IndexedFile<'a> {
    /// Reads the functions.
    pub(crate) fn read(&self) -> Result<Profile, ReadError> {
        let likely = self.entries.min(self.size() as u64 / SMALLEST_ENTRY) as usize;
        let mut profile = Profile::new(self.metadata.clone());
        let Profile { metadata, layout, counts } = &mut profile;
        layout.vtable_names = self.vtable_names.clone();
        layout.records.reserve(likely);
        layout.names.reserve(self.size());
        let mut keys = Vec::with_capacity(likely);
        self.for_each_entry(|Entry { offset, name_hash, name, mut records }| {
            keys.push((offset, name_hash, name));
            let name = layout.add_name(name);
            while !records.is_empty() {
                let record = self.read_record(&mut records, metadata, counts)?;
                layout.records.push(Record { name: name.clone(), name_hash, ..record });
            }
            Ok(())
        })?;

        let hashes = hash_all(keys.iter().map(|&(_, _, name)| name));
        match keys.iter().zip(hashes).find(|((_, stored, _), actual)| stored != actual) {
            None => Ok(profile),
            Some((&(offset, _, name), _)) => {
                let problem = format!("the name {} does not match its hash", printable(name));
                Err(ReadError::corrupt(offset, problem))
            }
        }
    }

    /// The size of the functions' part of the file.
    pub(crate) fn size(&self) -> usize {
        self.data.rest().len()
    }

    #[inline]
    fn for_each_entry(
        &self,
        mut visit: impl FnMut(Entry<'a>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let mut data = self.data.clone();
        let mut left_in_bucket = 0;
        for _ in 0..self.entries {
            let offset = data.offset();
            if left_in_bucket == 0 {
                left_in_bucket = data.u16()?;
            }
            let (name_hash, name_size, size) = (NameHash(data.u64()?), data.u64()?, data.u64()?);
            let (name, records) = (data.take(name_size)?, data.section("function's data", size)?);
            if left_in_bucket == 0 || records.is_empty() {
                return Err(ReadError::corrupt(offset, "an entry of the hash table is empty"));
            }
            left_in_bucket -= 1;
            visit(Entry { offset, name_hash, name, records })?;
        }
        if left_in_bucket != 0 || data.rest().len() >= 8 {
            let problem = format!("there are more names than the {} declared", self.entries);
            return Err(ReadError::corrupt(data.offset(), problem));
        }
        Ok(())
    }

    /// Reads one record's numbers into `counts`. The record has no name yet.
    #[inline(always)]
    pub(super) fn read_record(
        &self,
        data: &mut Cursor,
        metadata: &mut Metadata,
        counts: &mut Counts,
    ) -> Result<Record, ReadError> {
        let (version, offset) = (self.version, data.offset());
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
                metadata.omissions.insert(Omission::Uniformity);
            }
        } else if version >= IndexedVersion::BITMAPS {
            let size = data.u64()?;
            bitmap = extend(&mut counts.bitmaps, data.u64s(size)?.map(|word| word as u8));
        }

        let first_site = counts.sites.len();
        let site_counts = match version.has_values() {
            true => values::decode(data, &mut counts.sites)?,
            false => [0; 3],
        };
        Ok(Record {
            name: 0..0,
            name_hash: NameHash(0),
            cfg_hash,
            counters,
            bitmap,
            first_site,
            site_counts,
        })
    }
}

fn packed_bytes<'a>(data: &mut Cursor<'a>) -> Result<&'a [u8], ReadError> {
    let size = data.u64()?;
    let bytes = data.take(size)?;
    data.take(padding(size))?;
    Ok(bytes)
}
