//! One function decoded, with each jump classified as far as the function alone allows.

use super::elf::u64_at;
use super::functions::Function;
use super::image::Image;
use super::instruction::{Instruction, Kind, Listing, MAX_LENGTH, Opcodes};
use super::references::References;
use super::tables::{Layout, Table, TableReader};
use super::x86::patterns::{self, Origin};
use super::{Architecture, Flow, FunctionId, Transfer, aarch64, x86};
use crate::{Address, Error};

#[derive(Default)]
pub(super) struct Body {
    pub(super) code: Vec<u8>,
    pub(super) instructions: Vec<Instruction>,
    /// BOLT gives up on the function.
    pub(super) is_rejected: bool,
    /// Addresses inside the function that its own code computes.
    pub(super) escaped: Vec<u64>,
    /// Addresses outside the function that it calls, jumps to or computes.
    pub(super) outgoing: Vec<u64>,
    /// The tables that the function mentions, whether or not a jump was traced to them.
    pub(super) tables: Vec<Table>,
    /// The index of each jump through a table, and the table's address.
    pub(super) switches: Vec<(usize, u64)>,
}

impl Body {
    pub(super) fn decode(
        image: &Image,
        references: &References,
        id: FunctionId,
        opcodes: Opcodes,
    ) -> Result<Self, Error> {
        let function = &image.functions[id];
        // The last instruction may run on into the padding.
        let size = function.max_size.min(function.size + MAX_LENGTH);
        let code = image.elf.read_up_to(function.address, size)?;
        let Listing { instructions, operands, is_rejected } = list(image, function, &code, opcodes);
        let mut body = Self { code, instructions, is_rejected, ..Self::default() };
        let reader = TableReader { image, references, owner: id };
        let is_x86 = image.elf.architecture == Architecture::X86_64;

        for address in operands {
            if function.contains(address) {
                body.escaped.extend(Some(address).filter(|&address| address != function.address));
            } else if image.elf.section_at(address).is_some_and(|section| section.is_code()) {
                body.outgoing.push(address);
            } else if is_x86 && image.elf.has_relocations {
                let table = Table { address, layout: Layout::Distances };
                if reader.is_table(table)? {
                    body.tables.push(table);
                }
            }
        }
        for index in 0..body.instructions.len() {
            let instruction = body.instructions[index];
            if let Some(target) = instruction.target {
                body.classify_direct(image, function, index, target);
            } else if is_x86 && instruction.is_indirect_jump() {
                body.classify_indirect(&reader, index)?;
            }
        }
        body.tables.sort_unstable();
        body.tables.dedup_by_key(|table| table.address);
        Ok(body)
    }

    /// The index of the instruction that starts `offset` bytes into the function.
    pub(super) fn index_at(&self, offset: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |found| found.offset.into()).ok()
    }

    fn classify_direct(&mut self, image: &Image, function: &Function, index: usize, target: u64) {
        let instruction = &mut self.instructions[index];
        if function.contains(target) {
            return;
        }
        if target == function.end() && function.size < function.max_size {
            // Compilers aim branches that are never taken just past the end.
            let opcode = match image.elf.architecture {
                Architecture::X86_64 => x86::opcodes::NOP,
                Architecture::AArch64 => aarch64::NOP,
            };
            *instruction = Instruction { opcode, kind: Kind::Plain, target: None, ..*instruction };
        } else if let Some(flow) = instruction.flow() {
            instruction.kind = Kind::Transfer(flow.leaving());
            self.outgoing.push(target);
        }
    }

    fn classify_indirect(&mut self, reader: &TableReader<'_>, index: usize) -> Result<(), Error> {
        let Image { elf, functions, .. } = reader.image;
        let function = &functions[reader.owner];
        let Some(origin) =
            patterns::origin(&self.code, function.address, &self.instructions[..=index])
        else {
            return Ok(());
        };
        let (Origin::Slot(address)
        | Origin::Pointers(address)
        | Origin::Distances(address)
        | Origin::Distance { table: address, .. }) = origin;
        let jump = &mut self.instructions[index];
        let Some(section) = elf.section_at(address).filter(|section| section.has_contents()) else {
            jump.kind = Kind::Transfer(Flow::TailCall);
            return Ok(());
        };
        if let Origin::Slot(_) = origin {
            if section.is_writable() {
                return Ok(());
            }
            let target = u64_at(&elf.read_up_to(address, 8)?, 0);
            if function.contains(target) {
                *jump = Instruction { opcode: x86::opcodes::JUMP, target: Some(target), ..*jump };
                self.escaped.push(target);
            } else {
                jump.kind = Kind::Transfer(Flow::TailCall);
                self.outgoing.push(target);
            }
            return Ok(());
        }
        match (origin, reader.recognise(address)?) {
            (Origin::Pointers(_), None) => jump.kind = Kind::Transfer(Flow::TailCall),
            (Origin::Pointers(_), Some(layout @ Layout::Pointers))
            | (Origin::Distances(_) | Origin::Distance { .. }, Some(layout @ Layout::Distances)) => {
                jump.kind = Kind::Transfer(Flow::JumpTable);
                if let Origin::Distance { entry, .. } = origin {
                    self.tables.retain(|table| table.address != entry);
                }
                self.tables.push(Table { address, layout });
                self.switches.push((index, address));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The calls, jumps and returns among a function's instructions.
pub(super) fn transfers(instructions: &[Instruction], function: &Function) -> Vec<Transfer> {
    let mut transfers =
        Vec::with_capacity(instructions.iter().filter_map(Instruction::flow).count());
    for (index, instruction) in instructions.iter().enumerate() {
        let Some(flow) = instruction.flow() else { continue };
        let end = instructions.get(index + 1).map_or(function.size as u32, |next| next.offset);
        let (offset, target) = (instruction.offset, instruction.target.map(Address));
        transfers.push(Transfer { offset, end, flow, target });
    }
    transfers
}

pub(super) fn list(image: &Image, function: &Function, code: &[u8], opcodes: Opcodes) -> Listing {
    let size = code.len().min(function.size as usize);
    match image.elf.architecture {
        Architecture::X86_64 => x86::decode(code, function.address, size, opcodes),
        Architecture::AArch64 => {
            let markers = &image.symbols.markers;
            let first = markers.partition_point(|marker| marker.address < function.address);
            aarch64::decode(code, function.address, size, &markers[first..])
        }
    }
}
