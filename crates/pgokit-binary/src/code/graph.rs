//! Cutting a decoded function into blocks, and linking them.

use std::ops::Range;

use super::body::Body;
use super::functions::Function;
use super::image::Image;
use super::indirect::Settlement;
use super::instruction::Instruction;
use super::references::References;
use super::surroundings::Surroundings;
use super::tables::Table;
use super::{
    Architecture, Block, Cfg, Flow, FunctionId, GraphOptions, Transfer, aarch64, lsda, x86,
};
use crate::{Address, Error};

/// Why a block must start at an instruction.
#[derive(Clone, Copy, Default)]
struct Label {
    is_start: bool,
    is_entry: bool,
    is_landing_pad: bool,
}

struct Builder<'a> {
    image: &'a Image,
    references: &'a References,
    function: &'a Function,
    body: Body,
    /// One for each instruction.
    labels: Vec<Label>,
    /// Taken branches, from one instruction's index to another's.
    branches: Vec<(usize, usize)>,
    /// The instructions that tables and other data point to.
    pointed_at: Vec<usize>,
    /// The addresses that the function's tables take up.
    table_extents: Vec<Range<u64>>,
}

pub(super) fn build(
    image: &Image,
    references: &References,
    id: FunctionId,
    options: GraphOptions,
) -> Result<Option<Cfg>, Error> {
    if !references.is_decoded(image, id) {
        return Ok(None);
    }
    let function = &image.functions[id];
    let body = Body::decode(image, references, id)?;
    if body.is_rejected || body.instructions.is_empty() {
        return Ok(None);
    }
    let mut surroundings = Surroundings::new(image, references, id, &body);
    let entries = surroundings.entries(options)?;
    let tables = body.tables.iter().map(|&table| Ok((table, surroundings.targets(table, id)?)));
    let tables = tables.collect::<Result<_, Error>>()?;

    let mut builder = Builder {
        image,
        references,
        function,
        labels: vec![Label::default(); body.instructions.len()],
        body,
        branches: Vec::new(),
        pointed_at: Vec::new(),
        table_extents: Vec::new(),
    };
    if builder.label_branches().and_then(|()| builder.label_entries(entries)).is_none() {
        return Ok(None);
    }
    builder.label_data_targets(tables);
    builder.label_landing_pads()?;
    Ok(Some(builder.finish(options.strict)))
}

/// The part of a sorted list whose addresses lie in `function`.
fn within<'a, T>(list: &'a [T], function: &Function, address: impl Fn(&T) -> u64) -> &'a [T] {
    let rest = &list[list.partition_point(|item| address(item) < function.address)..];
    &rest[..rest.partition_point(|item| address(item) < function.end())]
}

impl Builder<'_> {
    /// Starts a block at an address, if an instruction starts there.
    fn label(&mut self, address: u64) -> Option<usize> {
        let index = self.body.index_at(address.checked_sub(self.function.address)?)?;
        self.labels[index].is_start = true;
        Some(index)
    }

    /// Fails if a branch leads into the middle of an instruction.
    fn label_branches(&mut self) -> Option<()> {
        for source in 0..self.body.instructions.len() {
            let instruction = self.body.instructions[source];
            if let Some(target) = instruction.target.filter(|&to| self.function.contains(to)) {
                let target = self.label(target)?;
                if !instruction.is_call() {
                    self.branches.push((source, target));
                }
            }
        }
        Some(())
    }

    /// Fails if an entry lies in the middle of an instruction.
    fn label_entries(&mut self, mut entries: Vec<u64>) -> Option<()> {
        self.labels[0].is_start = true;
        entries.extend(within(&self.references.entries, self.function, |&entry| entry));
        entries.extend(&self.body.escaped);
        for entry in entries {
            match self.label(entry) {
                Some(index) => self.labels[index].is_entry = true,
                // AArch64 code takes the addresses of the constants that lie in it.
                None if self.image.elf.architecture == Architecture::AArch64 => {}
                None => return None,
            }
        }
        Some(())
    }

    fn label_data_targets(&mut self, tables: Vec<(Table, Vec<u64>)>) {
        let relocations = &self.references.relocations;
        for &address in within(&relocations.labels, self.function, |&label| label) {
            self.label(address);
        }
        for &(address, _) in within(&relocations.from_data, self.function, |pair| pair.0) {
            let index = self.label(address);
            self.pointed_at.extend(index);
        }
        for (table, targets) in tables {
            let size = targets.len() as u64 * table.layout.entry_size();
            self.table_extents.push(table.address..table.address + size);
            let mut targets: Vec<_> = targets.into_iter().filter_map(|to| self.label(to)).collect();
            targets.sort_unstable();
            targets.dedup();
            for &(jump, _) in self.body.switches.iter().filter(|switch| switch.1 == table.address) {
                self.branches.extend(targets.iter().map(|&target| (jump, target)));
            }
            self.pointed_at.extend(targets);
        }
        self.pointed_at.sort_unstable();
        self.pointed_at.dedup();
    }

    fn label_landing_pads(&mut self) -> Result<(), Error> {
        let Function { address, lsda, .. } = *self.function;
        if lsda == 0 {
            return Ok(());
        }
        let throws = |call: &&Instruction| matches!(call.flow(), Some(Flow::Call | Flow::TailCall));
        let calls: Vec<u64> =
            self.body.instructions.iter().filter(throws).map(|call| call.offset.into()).collect();
        for site in lsda::call_sites(&self.image.elf, lsda, address)? {
            // BOLT reads no further once a pad lies in another fragment.
            if !(address..=self.function.end()).contains(&site.landing_pad) {
                break;
            }
            let Some(pad) = self.label(site.landing_pad) else { continue };
            let first = calls.get(calls.partition_point(|&call| call < site.calls.start));
            self.labels[pad].is_landing_pad |= first.is_some_and(|call| site.calls.contains(call));
        }
        Ok(())
    }

    /// The instructions of each block, as indexes.
    fn cut(&self) -> Vec<Range<usize>> {
        let instructions = &self.body.instructions;
        let mut spans: Vec<Range<usize>> = Vec::new();
        for (index, (instruction, label)) in instructions.iter().zip(&self.labels).enumerate() {
            match spans.last_mut() {
                Some(span)
                    if !label.is_start && continues(&instructions[index - 1], instruction) =>
                {
                    span.end += 1;
                }
                _ => spans.push(index..index + 1),
            }
        }
        spans
    }

    fn link(&mut self, spans: &[Range<usize>]) -> Vec<Block> {
        let instructions = &self.body.instructions;
        let mut entries = 0..;
        let block = |span: &Range<usize>| {
            let (label, last) = (self.labels[span.start], instructions[span.end - 1]);
            let offset = instructions[span.start].offset;
            let end =
                instructions.get(span.end).map_or(self.function.size as u32, |next| next.offset);
            Block {
                offset,
                size: end - offset,
                instructions: span.len() as u32,
                last_instruction: last.offset,
                ends_in_call: last.is_call(),
                entry: if span.start == 0 || label.is_entry { entries.next() } else { None },
                is_landing_pad: label.is_landing_pad,
                successors: Vec::new(),
            }
        };
        let mut blocks: Vec<_> = spans.iter().map(block).collect();

        self.branches.sort_unstable();
        for &(source, target) in &self.branches {
            blocks[block_of(spans, source) as usize].successors.push(block_of(spans, target));
        }
        for (next, (block, span)) in (1..spans.len() as u32).zip(blocks.iter_mut().zip(spans)) {
            let last = instructions[span.end - 1];
            let is_conditional =
                matches!(last.flow(), Some(Flow::ConditionalJump | Flow::ConditionalTailCall));
            if is_conditional || !last.ends_block() {
                block.successors.push(next);
            }
        }
        blocks
    }

    /// Whether data other than the function's tables points into it.
    fn has_unclaimed_pointers(&self) -> bool {
        let pointers = within(&self.references.relocations.from_data, self.function, |pair| pair.0);
        pointers.iter().any(|(_, at)| !self.table_extents.iter().any(|table| table.contains(at)))
    }

    fn finish(mut self, is_strict: bool) -> Cfg {
        let spans = self.cut();
        let mut blocks = self.link(&spans);
        let has_unclaimed_pointers = self.has_unclaimed_pointers();
        let settlement = Settlement {
            address: self.function.address,
            spans: &spans,
            pointed_at: self.pointed_at.iter().map(|&index| block_of(&spans, index)).collect(),
            table_count: self.table_extents.len(),
            has_unclaimed_pointers,
            is_strict,
        };
        let is_simple = settlement.settle(&mut self.body, &mut blocks);
        let transfer = |instruction: &Instruction| {
            let (offset, target) = (instruction.offset, instruction.target.map(Address));
            Some(Transfer { offset, flow: instruction.flow()?, target })
        };
        let transfers = self.body.instructions.iter().filter_map(transfer).collect();
        Cfg { blocks, transfers, hash: self.hash(), is_simple }
    }

    fn hash(&self) -> Option<u64> {
        let mut text = Vec::with_capacity(self.body.instructions.len() * 10);
        for instruction in self.body.instructions.iter().filter(|next| !next.is_local_jump()) {
            match self.image.elf.architecture {
                Architecture::X86_64 => x86::opcodes::push_name(instruction, &mut text)?,
                Architecture::AArch64 => {
                    text.extend(aarch64::opcodes::name(instruction.opcode)?.bytes())
                }
            }
        }
        Some(xxhash_rust::xxh3::xxh3_64(&text))
    }
}

fn block_of(spans: &[Range<usize>], instruction: usize) -> u32 {
    spans.partition_point(|span| span.end <= instruction) as u32
}

/// Whether an instruction without a label stays in the block of the one before it.
///
/// The rule is meant for `jcc; jmp`, but also joins a dead jump to a trap or direct tail call.
fn continues(previous: &Instruction, next: &Instruction) -> bool {
    let takes_jump = match previous.flow() {
        Some(Flow::TailCall) => previous.target.is_some(),
        flow => matches!(flow, None | Some(Flow::ConditionalJump)),
    };
    !previous.ends_block() || takes_jump && next.is_local_jump()
}
