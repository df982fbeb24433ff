//! Cutting a decoded function into blocks, and linking them.

use std::ops::Range;

use super::body::{self, Body};
use super::functions::Function;
use super::image::Image;
use super::indirect::Settlement;
use super::instruction::{Instruction, Opcodes};
use super::references::References;
use super::surroundings::Surroundings;
use super::tables::Table;
use super::{Architecture, Block, Cfg, Flow, FunctionId, GraphOptions, aarch64, lsda, x86};
use crate::Error;

/// Why a block must start at an instruction.
#[derive(Clone, Copy, Default)]
struct Label {
    is_start: bool,
    is_entry: bool,
    is_landing_pad: bool,
    /// The index of its block, once the function has been cut.
    block: u32,
}

struct Builder<'a> {
    image: &'a Image,
    references: &'a References,
    function: &'a Function,
    body: Body,
    /// For each byte, the index of the instruction that starts there, plus one.
    indexes: Vec<u32>,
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
    let opcodes = if options.hashed { Opcodes::Needed } else { Opcodes::Unused };
    let body = Body::decode(image, references, id, opcodes)?;
    if body.is_rejected || body.instructions.is_empty() {
        return Ok(None);
    }
    let mut surroundings = Surroundings::new(image, references, id, &body);
    let entries = surroundings.entries(options)?;
    let tables = body.tables.iter().map(|&table| Ok((table, surroundings.targets(table, id)?)));
    let tables = tables.collect::<Result<_, Error>>()?;

    let mut indexes = vec![0; body.code.len()];
    for (instruction, index) in body.instructions.iter().zip(1..) {
        indexes[instruction.offset as usize] = index;
    }
    let mut builder = Builder {
        indexes,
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
    Ok(Some(builder.finish(options)))
}

/// The part of a sorted list whose addresses lie in `function`.
fn within<'a, T>(list: &'a [T], function: &Function, address: impl Fn(&T) -> u64) -> &'a [T] {
    let rest = &list[list.partition_point(|item| address(item) < function.address)..];
    &rest[..rest.partition_point(|item| address(item) < function.end())]
}

impl Builder<'_> {
    /// Starts a block at an address, if an instruction starts there.
    fn label(&mut self, address: u64) -> Option<usize> {
        let offset = usize::try_from(address.checked_sub(self.function.address)?).ok()?;
        let index = self.indexes.get(offset)?.checked_sub(1)? as usize;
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
    fn cut(&mut self) -> Vec<Range<usize>> {
        let instructions = &self.body.instructions;
        // Each instruction is noted as the start of the next block, and stays so if it is one.
        // That needs no branch, which would often be mispredicted.
        let (mut starts, mut count) = (vec![0; instructions.len() + 1], 1);
        for (index, (pair, label)) in (1..).zip(instructions.windows(2).zip(&mut self.labels[1..]))
        {
            starts[count] = index;
            count += usize::from(label.is_start | !continues(&pair[0], &pair[1]));
            label.block = count as u32 - 1;
        }
        starts[count] = instructions.len() as u32;
        starts[..=count].windows(2).map(|pair| pair[0] as usize..pair[1] as usize).collect()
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
                successors: Default::default(),
            }
        };
        let mut blocks: Vec<_> = spans.iter().map(block).collect();

        self.branches.sort_unstable();
        for &(source, target) in &self.branches {
            blocks[self.labels[source].block as usize].successors.push(self.labels[target].block);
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

    fn finish(mut self, options: GraphOptions) -> Cfg {
        let spans = self.cut();
        let mut blocks = self.link(&spans);
        let has_unclaimed_pointers = self.has_unclaimed_pointers();
        let settlement = Settlement {
            address: self.function.address,
            spans: &spans,
            pointed_at: self.pointed_at.iter().map(|&index| self.labels[index].block).collect(),
            table_count: self.table_extents.len(),
            has_unclaimed_pointers,
            is_strict: options.strict,
        };
        let is_simple = settlement.settle(&mut self.body, &mut blocks);
        let transfers = body::transfers(&self.body.instructions, self.function);
        Cfg { blocks, transfers, hash: options.hashed.then(|| self.hash()).flatten(), is_simple }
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

/// Whether an instruction without a label stays in the block of the one before it.
///
/// The rule is meant for `jcc; jmp`, but also joins a dead jump to a trap or direct tail call.
fn continues(previous: &Instruction, next: &Instruction) -> bool {
    let takes_jump = || match previous.flow() {
        Some(Flow::TailCall) => previous.target.is_some(),
        flow => matches!(flow, None | Some(Flow::ConditionalJump)),
    };
    next.is_local_jump() && takes_jump() || !previous.ends_block()
}
