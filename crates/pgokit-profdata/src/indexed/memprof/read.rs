//! Reading the section. Frames and stacks get new ids, since each LLVM release has its own hash.

use foldhash::HashMap;
use pgokit_base::bytes::Cursor;

use super::table::{self, KeySize};
use super::{MemProfVersion, READ_VERSIONS, data_access, tree};
use crate::error::ReadError;
use crate::hash::NameHash;
use crate::model::memprof::block::{Block, Field};
use crate::model::memprof::summary::Summary;
use crate::model::memprof::{Allocation, Call, Frame, FrameId, MemProf, Order, Record, StackId};

/// Version 0 has no number, and starts with an offset, which is at least this.
const SMALLEST_OFFSET: u64 = 24;

/// Stacks share frames, so a small tree can stand for very many.
const MAX_FRAMES_PER_BYTE: u64 = 16;
const FRAMES_ALWAYS_ALLOWED: u64 = 1 << 22;

/// Where a record's stacks are found.
enum Stacks<'a> {
    /// In the record, as keys of these frames.
    Inline(HashMap<u64, FrameId>),
    Table(HashMap<u64, StackId>),
    Tree {
        words: &'a [[u8; 4]],
        frames: Vec<FrameId>,
        known: HashMap<u32, StackId>,
        expanded: u64,
        limit: u64,
    },
}

/// Reads the section at `file`, a cursor over the whole file.
pub(crate) fn read(mut file: Cursor) -> Result<MemProf, ReadError> {
    let first = file.clone().u64()?;
    let version = if first >= SMALLEST_OFFSET { 0 } else { file.u64()? as u32 };
    if !READ_VERSIONS.contains(&version) {
        let (format, supported) = ("indexed MemProf", READ_VERSIONS);
        return Err(ReadError::UnsupportedVersion { format, version, supported });
    }
    let mut profile =
        MemProf { order: Order::Stored, stored_version: Some(version), ..MemProf::default() };
    match MemProfVersion(version) {
        version if version < MemProfVersion::STACK_TREE => {
            read_tables(file, version, &mut profile)?
        }
        version => read_tree(file, version, &mut profile)?,
    }
    Ok(profile)
}

fn read_tables(
    mut file: Cursor,
    version: MemProfVersion,
    profile: &mut MemProf,
) -> Result<(), ReadError> {
    let (records_index, frames_start, frames_index) = (file.u64()?, file.u64()?, file.u64()?);
    let has_stacks = version >= MemProfVersion::STACK_TABLE;
    let stack_table = if has_stacks { Some((file.u64()?, file.u64()?)) } else { None };
    let schema = read_schema(&mut file, profile)?;
    let records = table::read(&mut file, "MemProf records", records_index, KeySize::Stated)?;

    table::until(&mut file, "MemProf records", frames_start)?;
    let mut frames = HashMap::default();
    for (key, mut data) in table::read(&mut file, "MemProf frames", frames_index, KeySize::Stated)?
    {
        frames.insert(key, profile.add_frame(read_frame(&mut data)?));
    }
    let Some((start, index)) = stack_table else {
        return read_records(records, version, &schema, Stacks::Inline(frames), profile);
    };

    table::until(&mut file, "MemProf frames", start)?;
    let mut stacks = HashMap::default();
    for (key, mut data) in table::read(&mut file, "MemProf stacks", index, KeySize::Implied)? {
        let depth = data.rest().len().div_ceil(8) as u64;
        stacks.insert(key, profile.add_stack(read_frame_keys(&mut data, depth, &frames)?));
    }
    read_records(records, version, &schema, Stacks::Table(stacks), profile)
}

fn read_tree(
    mut file: Cursor,
    version: MemProfVersion,
    profile: &mut MemProf,
) -> Result<(), ReadError> {
    let limit = FRAMES_ALWAYS_ALLOWED.max(MAX_FRAMES_PER_BYTE * file.rest().len() as u64);
    let (tree_start, records_start, records_index) = (file.u64()?, file.u64()?, file.u64()?);
    let mut data_start = 0;
    if version >= MemProfVersion::DATA_ACCESS {
        data_start = file.u64()?;
        let count = file.u32()?;
        let mut fields = file.section("MemProf summary", 8 * u64::from(count))?;
        let mut summary = Summary(Default::default());
        for field in &mut summary.0 {
            *field = fields.u64()?;
        }
        profile.stored_summary = Some(summary);
    }
    let schema = read_schema(&mut file, profile)?;

    let (mut data, mut frames) =
        (table::until(&mut file, "MemProf frames", tree_start)?, Vec::new());
    while !data.is_empty() {
        frames.push(profile.add_frame(read_frame(&mut data)?));
    }
    let (words, _) = table::until(&mut file, "MemProf stacks", records_start)?.rest().as_chunks();
    let records = table::read(&mut file, "MemProf records", records_index, KeySize::Stated)?;
    if data_start != 0 {
        table::until(&mut file, "MemProf records", data_start)?;
        profile.data = data_access::read(file)?;
    }
    let stacks = Stacks::Tree { words, frames, known: HashMap::default(), expanded: 0, limit };
    read_records(records, version, &schema, stacks, profile)
}

fn read_schema(file: &mut Cursor, profile: &mut MemProf) -> Result<Vec<Field>, ReadError> {
    let mut schema = Vec::new();
    for _ in 0..file.u64()? {
        let (offset, tag) = (file.offset(), file.u64()?);
        let field = Field::from_tag(tag).filter(|field| !schema.contains(field));
        let problem = || format!("field {tag} of the MemProf schema is unknown or repeated");
        schema.push(field.ok_or_else(|| ReadError::corrupt(offset, problem()))?);
    }
    if schema.is_empty() {
        return Err(ReadError::corrupt(file.offset(), "the MemProf schema has no fields"));
    }
    profile.stored_in_full = schema.iter().any(|field| !Field::HOT_COLD.contains(field));
    Ok(schema)
}

fn read_frame(data: &mut Cursor) -> Result<Frame, ReadError> {
    let (function, line_offset, column) = (NameHash(data.u64()?), data.u32()?, data.u32()?);
    Ok(Frame { function, line_offset, column, inlined: data.u8()? != 0 })
}

fn read_frame_keys(
    data: &mut Cursor,
    depth: u64,
    frames: &HashMap<u64, FrameId>,
) -> Result<Vec<FrameId>, ReadError> {
    let offset = data.offset();
    let stack: Option<_> = data.u64s(depth)?.map(|key| frames.get(&key).copied()).collect();
    stack.ok_or_else(|| ReadError::corrupt(offset, "a call stack has a frame that is not stored"))
}

fn read_records(
    entries: Vec<(u64, Cursor)>,
    version: MemProfVersion,
    schema: &[Field],
    mut stacks: Stacks,
    profile: &mut MemProf,
) -> Result<(), ReadError> {
    for (key, mut data) in entries {
        let (offset, mut record) = (data.offset(), Record::default());
        for _ in 0..data.u64()? {
            let stack = stacks.read(&mut data, profile)?;
            record.allocations.push(Allocation { stack, block: Block::decode(&mut data, schema)? });
        }
        for _ in 0..data.u64()? {
            let stack = stacks.read(&mut data, profile)?;
            let count = if version >= MemProfVersion::DATA_ACCESS { data.u64()? } else { 0 };
            record.calls.push(Call { stack, callees: data.u64s(count)?.map(NameHash).collect() });
        }
        if !data.is_empty() || profile.records.insert(NameHash(key), record).is_some() {
            return Err(ReadError::corrupt(offset, "a MemProf record is too long or repeated"));
        }
    }
    Ok(())
}

impl Stacks<'_> {
    fn read(&mut self, data: &mut Cursor, profile: &mut MemProf) -> Result<StackId, ReadError> {
        let offset = data.offset();
        let missing = || ReadError::corrupt(offset, "a call stack is damaged or not stored");
        match self {
            Self::Inline(frames) => {
                let depth = data.u64()?;
                Ok(profile.add_stack(read_frame_keys(data, depth, frames)?))
            }
            Self::Table(stacks) => stacks.get(&data.u64()?).copied().ok_or_else(missing),
            Self::Tree { words, frames, known, expanded, limit } => {
                let position = data.u32()?;
                if let Some(&id) = known.get(&position) {
                    return Ok(id);
                }
                let stack = tree::stack_at(words, position, frames).ok_or_else(missing)?;
                *expanded += stack.len() as u64;
                if expanded > limit {
                    let (what, limit) = ("the frames of call stacks", *limit);
                    return Err(ReadError::Limit { offset, what, limit });
                }
                Ok(*known.entry(position).or_insert(profile.add_stack(stack)))
            }
        }
    }
}
