//! Where an indirect jump gets its target, judged by the instructions before it.
//!
//! The search goes backwards through the listing and pays no heed to control flow.

use iced_x86::{Code, InstructionInfoFactory, OpAccess, OpKind, Register};

use crate::code::instruction::Instruction;

/// The address that a jump's target is read from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    /// `jmp *slot`.
    Slot(u64),
    /// `jmp *table(,%index,8)`, perhaps by way of a register.
    Pointers(u64),
    /// `lea table(%rip), %a; movslq (%a,%index,4), %b; add %a, %b; jmp *%b`.
    Distances(u64),
    /// The same with a constant index: `movslq entry(%rip), %b; lea table(%rip), %a`.
    Distance { table: u64, entry: u64 },
}

/// Bounds the work on code that is made of nothing but indirect jumps.
const MAX_SEARCH: usize = 1 << 14;

struct Search<'a> {
    code: &'a [u8],
    address: u64,
    earlier: &'a [Instruction],
    info: InstructionInfoFactory,
}

impl Search<'_> {
    fn previous(&mut self) -> Option<iced_x86::Instruction> {
        let (last, earlier) = self.earlier.split_last()?;
        self.earlier = earlier;
        let code = self.code.get(last.offset as usize..)?;
        Some(super::decoder(code, self.address + u64::from(last.offset)).decode())
    }

    /// The closest earlier instruction that writes to any part of one of `registers`.
    fn definition(&mut self, registers: &[Register]) -> Option<iced_x86::Instruction> {
        loop {
            let instruction = self.previous()?;
            let writes = self.info.info(&instruction).used_registers().iter().any(|used| {
                !matches!(used.access(), OpAccess::Read | OpAccess::CondRead)
                    && registers.contains(&used.register().full_register())
            });
            if writes && instruction.code() != Code::Syscall {
                return Some(instruction);
            }
        }
    }

    /// Explains the sum of two registers as a table's address plus one of its entries.
    fn sum(&mut self, registers: [Register; 2]) -> Option<Origin> {
        let last = self.definition(&registers)?;
        let other = match registers {
            [written, other] | [other, written] if written == last.op0_register() => other,
            _ => return None,
        };
        let first = self.definition(&[other]).filter(|first| first.op0_register() == other)?;
        if !first.is_ip_rel_memory_operand() {
            return None;
        }
        match (first.code(), last.code()) {
            (Code::Lea_r64_m, Code::Movsxd_r64_rm32)
                if last.memory_base() == other
                    && last.memory_index_scale() == 4
                    && last.memory_displacement64() == 0 =>
            {
                Some(Origin::Distances(first.ip_rel_memory_address()))
            }
            (Code::Movsxd_r64_rm32, Code::Lea_r64_m) if last.is_ip_rel_memory_operand() => {
                let (table, entry) = (last.ip_rel_memory_address(), first.ip_rel_memory_address());
                Some(Origin::Distance { table, entry })
            }
            _ => None,
        }
    }
}

/// Explains the jump that ends `instructions`, which are decoded from `code` at `address`.
pub(crate) fn origin(code: &[u8], address: u64, instructions: &[Instruction]) -> Option<Origin> {
    let earlier = &instructions[instructions.len().saturating_sub(MAX_SEARCH)..];
    let mut search = Search { code, address, earlier, info: InstructionInfoFactory::new() };
    let jump = search.previous()?;
    if jump.op0_kind() == OpKind::Memory {
        if jump.memory_index() == Register::None {
            return fixed_part(&jump).map(Origin::Slot);
        }
        return pointers(&jump);
    }
    let register = jump.op0_register();
    let definition = search.definition(&[register])?;
    match (definition.code(), definition.op1_kind()) {
        (Code::Mov_r64_rm64 | Code::Mov_r32_rm32 | Code::Mov_r16_rm16, OpKind::Memory) => {
            pointers(&definition)
        }
        (Code::Add_rm64_r64, OpKind::Register) if definition.op1_register() != register => {
            search.sum([register, definition.op1_register()])
        }
        _ => None,
    }
}

fn pointers(load: &iced_x86::Instruction) -> Option<Origin> {
    fixed_part(load).filter(|_| load.memory_index_scale() == 8).map(Origin::Pointers)
}

/// The address of a memory operand but for its index, if that needs no register's value.
fn fixed_part(load: &iced_x86::Instruction) -> Option<u64> {
    let is_fixed = matches!(load.memory_base(), Register::None | Register::RIP)
        && load.segment_prefix() == Register::None;
    is_fixed.then(|| load.memory_displacement64())
}
