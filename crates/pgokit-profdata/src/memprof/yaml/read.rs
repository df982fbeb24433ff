//! Reading YAML. A key that the format does not have is refused, not dropped.

use std::collections::BTreeMap;

use pgokit_base::symbol::canonical_data_symbol;
use pgokit_base::text::{self, printable};
use pgokit_base::yaml::reader_options;
use serde::{Deserialize, Deserializer};

use super::scalars::{FieldName, Function, Name, Number};
use crate::error::ReadError;
use crate::model::memprof::block::Block;
use crate::model::memprof::data_access::{Accesses, Datum, Location};
use crate::model::memprof::{Allocation, Call, Frame, MemProf, Record, StackId};

pub(in crate::memprof) fn read(bytes: &[u8]) -> Result<MemProf, ReadError> {
    // The listing of a raw profile holds too little to be read.
    if text::lines(bytes).take(2).any(|line| line.text == b"MemprofProfile:") {
        return Err(ReadError::MemProfListing);
    }
    let options = reader_options();
    let documents: Vec<Document> =
        serde_saphyr::from_slice_multiple_with_options(bytes, options)
            .map_err(|error| ReadError::Yaml(printable(error.to_string().as_bytes())))?;
    let mut profile = MemProf::default();
    for document in documents {
        document.heap_profile_records.into_iter().for_each(|record| record.add_to(&mut profile));
        document.data_access_profiles.add_to(&mut profile)?;
    }
    if profile.records.is_empty() && profile.data.is_empty() {
        return Err(ReadError::Yaml("it has no records".to_owned()));
    }
    Ok(profile)
}

/// A key without a value, as is left when its entries are deleted.
fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
struct Document {
    #[serde(deserialize_with = "or_empty")]
    heap_profile_records: Vec<RecordEntry>,
    #[serde(deserialize_with = "or_empty")]
    data_access_profiles: DataEntry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct RecordEntry {
    #[serde(rename = "GUID")]
    guid: Function,
    #[serde(default, deserialize_with = "or_empty")]
    alloc_sites: Vec<AllocationEntry>,
    #[serde(default, deserialize_with = "or_empty")]
    call_sites: Vec<CallEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct AllocationEntry {
    callstack: Vec<FrameEntry>,
    mem_info_block: BlockEntry,
}

#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<FieldName, Number<u64>>")]
struct BlockEntry(Block);

impl TryFrom<BTreeMap<FieldName, Number<u64>>> for BlockEntry {
    type Error = String;

    fn try_from(fields: BTreeMap<FieldName, Number<u64>>) -> Result<Self, String> {
        let mut block = Block::default();
        for (FieldName(field), Number(value)) in fields {
            if value > field.largest() {
                return Err(format!("{} is {value}, above {}", field.name(), field.largest()));
            }
            block[field] = value;
        }
        Ok(Self(block))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct CallEntry {
    frames: Vec<FrameEntry>,
    #[serde(default, deserialize_with = "or_empty")]
    callee_guids: Vec<Function>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct FrameEntry {
    function: Function,
    line_offset: Number<u32>,
    column: Number<u32>,
    is_inline_frame: bool,
}

fn add_stack(frames: &[FrameEntry], profile: &mut MemProf) -> StackId {
    let frames = frames.iter().map(|entry| {
        profile.add_frame(Frame {
            function: entry.function.0,
            line_offset: entry.line_offset.0,
            column: entry.column.0,
            inlined: entry.is_inline_frame,
        })
    });
    let frames = frames.collect();
    profile.add_stack(frames)
}

impl RecordEntry {
    fn add_to(self, profile: &mut MemProf) {
        let mut record = Record::default();
        for entry in self.alloc_sites {
            let stack = add_stack(&entry.callstack, profile);
            record.allocations.push(Allocation { stack, block: entry.mem_info_block.0 });
        }
        for entry in self.call_sites {
            let callees = entry.callee_guids.iter().map(|callee| callee.0).collect();
            record.calls.push(Call { stack: add_stack(&entry.frames, profile), callees });
        }
        match profile.records.get_mut(&self.guid.0) {
            Some(earlier) => earlier.absorb(record),
            None => drop(profile.records.insert(self.guid.0, record)),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
struct DataEntry {
    #[serde(deserialize_with = "or_empty")]
    sampled_records: Vec<SampleEntry>,
    #[serde(deserialize_with = "or_empty")]
    known_cold_symbols: Vec<Name>,
    #[serde(deserialize_with = "or_empty")]
    known_cold_str_hashes: Vec<Number<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct SampleEntry {
    #[serde(default)]
    symbol: Name,
    #[serde(default)]
    hash: Number<u64>,
    access_count: Number<u64>,
    #[serde(default, deserialize_with = "or_empty")]
    locations: Vec<LocationEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
struct LocationEntry {
    file_name: Name,
    line: Number<u32>,
}

impl DataEntry {
    fn add_to(self, profile: &mut MemProf) -> Result<(), ReadError> {
        for entry in self.sampled_records {
            let datum = match canonical_data_symbol(&entry.symbol.0) {
                [] => Datum::Literal(entry.hash.0),
                name => Datum::Symbol(name.to_vec()),
            };
            let location = |at: LocationEntry| Location { file: at.file_name.0, line: at.line.0 };
            let locations = entry.locations.into_iter().map(location).collect();
            profile.data.add(datum, Accesses { count: entry.access_count.0, locations });
        }
        for Name(name) in self.known_cold_symbols {
            if name.is_empty() {
                return Err(ReadError::Yaml("a symbol of KnownColdSymbols is empty".to_owned()));
            }
            profile.data.cold_symbols.insert(canonical_data_symbol(&name).to_vec());
        }
        profile.data.cold_literals.extend(self.known_cold_str_hashes.iter().map(|hash| hash.0));
        Ok(())
    }
}
