//! Writing the section.

use std::io;

use super::table::{KeySize, Output};
use super::tree::Tree;
use super::{MemProfVersion, data_access};
use crate::model::memprof::block::Field;
use crate::model::memprof::summary::Summary;
use crate::model::memprof::{MemProf, StackId};

struct Writer<'a> {
    profile: &'a MemProf,
    version: MemProfVersion,
    schema: &'static [Field],
    out: Output,
}

/// Encodes a section that will lie at the file offset `start`.
pub(crate) fn encode(
    profile: &MemProf,
    version: MemProfVersion,
    full_schema: bool,
    start: u64,
) -> io::Result<Vec<u8>> {
    let schema = if full_schema || profile.stored_in_full { Field::ALL } else { Field::HOT_COLD };
    let mut writer = Writer { profile, version, schema, out: Output { start, bytes: Vec::new() } };
    writer.out.word(version.0.into());
    let offsets =
        if version < MemProfVersion::STACK_TREE { writer.tables()? } else { writer.tree()? };
    for (index, offset) in (1..).zip(offsets) {
        writer.out.patch(start + 8 * index, offset);
    }
    Ok(writer.out.bytes)
}

impl Writer<'_> {
    fn reserve_offsets(&mut self, count: usize) {
        (0..count).for_each(|_| self.out.word(0));
    }

    fn schema(&mut self) {
        self.out.list(self.schema.iter().map(|field| field.tag()));
    }

    /// Writes version 2, and returns the offsets for its header.
    fn tables(&mut self) -> io::Result<Vec<u64>> {
        let MemProf { frames, stacks, order, .. } = self.profile;
        self.reserve_offsets(5);
        self.schema();
        let records_index = self.records(|out, stack| out.word(stack.0))?;

        let (frames_start, keys) = (self.out.offset(), frames.keys().map(|id| id.0));
        let frames_index = self.out.table(keys, *order, KeySize::Stated, |out, index| {
            out.bytes.extend(frames[index].bytes());
        })?;
        let (stacks_start, keys) = (self.out.offset(), stacks.keys().map(|id| id.0));
        let stacks_index = self.out.table(keys, *order, KeySize::Implied, |out, index| {
            stacks[index].iter().for_each(|frame| out.word(frame.0));
        })?;
        Ok(vec![records_index, frames_start, frames_index, stacks_start, stacks_index])
    }

    /// Writes version 3 or 4, and returns the offsets for its header.
    fn tree(&mut self) -> io::Result<Vec<u64>> {
        let (profile, is_newest) = (self.profile, self.version >= MemProfVersion::DATA_ACCESS);
        self.reserve_offsets(3 + usize::from(is_newest));
        if is_newest {
            let Summary(fields) =
                profile.stored_summary.unwrap_or_else(|| Summary::of(profile, |stack| stack));
            self.out.half_word(fields.len() as u32);
            fields.into_iter().for_each(|field| self.out.word(field));
        }
        self.schema();

        let tree = Tree::new(profile)?;
        self.out.bytes.extend(tree.frames.iter().flat_map(|id| profile.frames[id].bytes()));
        let mut offsets = vec![self.out.offset()];
        tree.words.iter().for_each(|&word| self.out.half_word(word));
        offsets.push(self.out.offset());
        offsets.push(self.records(|out, stack| out.half_word(tree.positions[&stack]))?);
        if is_newest && !profile.data.is_empty() {
            offsets.push(self.out.offset());
            data_access::write(&profile.data, &mut self.out)?;
        }
        Ok(offsets)
    }

    fn records(&mut self, put_stack: impl Fn(&mut Output, StackId)) -> io::Result<u64> {
        let MemProf { records, order, .. } = self.profile;
        self.out.table(records.keys().map(|hash| hash.0), *order, KeySize::Stated, |out, index| {
            let record = &records[index];
            out.word(record.allocations.len() as u64);
            for allocation in &record.allocations {
                put_stack(out, allocation.stack);
                allocation.block.encode(self.schema, &mut out.bytes);
            }
            out.word(record.calls.len() as u64);
            for call in &record.calls {
                put_stack(out, call.stack);
                if self.version >= MemProfVersion::DATA_ACCESS {
                    out.list(call.callees.iter().map(|callee| callee.0));
                }
            }
        })
    }
}
