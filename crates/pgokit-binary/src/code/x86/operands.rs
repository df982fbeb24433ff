//! An instruction's operands, as BOLT hashes them.
//!
//! `operands.txt` has a letter for each of LLVM's operands: `r` a register, `m` memory, `i` a
//! number, `c` a condition, `p` a branch's target, and a digit the earlier operand that it repeats.
//! Line N of `registers.txt` is LLVM's register N.

use std::sync::LazyLock;

use iced_x86::{Mnemonic, OpKind, Register};

use crate::code::body::Body;
use crate::code::image::Image;
use crate::code::instruction::Instruction;
use crate::code::runs::Runs;
use crate::code::symbols::SymbolKind;

static LETTERS: Runs = Runs::new(include_str!("operands.txt"));

/// LLVM's number for each of the decoder's registers.
static REGISTERS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let number = |register: Register| {
        let mut name = format!("{register:?}");
        if (Register::R8L..=Register::R15L).contains(&register) {
            name = name.replace('L', "B");
        }
        let mut known = (1..).zip(include_str!("registers.txt").lines());
        known.find(|(_, known)| *known == name).map_or(0, |(number, _)| number)
    };
    Register::values().map(number).collect()
});

/// The function that the instructions are in.
pub(crate) struct Operands<'a> {
    pub(in crate::code) image: &'a Image,
    pub(in crate::code) body: &'a Body,
    pub(in crate::code) address: u64,
}

impl Operands<'_> {
    /// Appends them to `text`, in which the opcode's name begins at `name_at`.
    pub(in crate::code) fn push(
        &self,
        instruction: &Instruction,
        name_at: usize,
        text: &mut Vec<u8>,
    ) {
        let code = self.body.code.get(instruction.offset as usize..).unwrap_or_default();
        let decoded = super::decoder(code, self.address + u64::from(instruction.offset)).decode();
        let indexes = || 0..decoded.op_count();
        let registers = indexes().filter(|&index| decoded.op_kind(index) == OpKind::Register);
        let registers: Vec<_> = registers.map(|index| decoded.op_register(index)).collect();
        let mut next_register = registers.iter();
        let mut numbers = indexes().filter_map(|index| number(&decoded, index));
        for letter in LETTERS.get(&text[name_at..]).bytes() {
            match letter {
                b'r' => push_register(next_register.next(), text),
                b'0'..=b'9' => push_register(registers.get(usize::from(letter - b'0')), text),
                b'm' => self.push_memory(&decoded, text),
                b'i' => numbers.next().into_iter().for_each(|it| self.push_value(it, false, text)),
                // The decoder numbers the conditions as the processor does, but from 1.
                b'c' => push_number((decoded.condition_code() as u64).saturating_sub(1), text),
                _ => {}
            }
        }
    }

    fn push_memory(&self, decoded: &iced_x86::Instruction, text: &mut Vec<u8>) {
        push_register(Some(&decoded.memory_base()), text);
        push_number(decoded.memory_index_scale().into(), text);
        push_register(Some(&decoded.memory_index()), text);
        self.push_value(decoded.memory_displacement64(), decoded.is_ip_rel_memory_operand(), text);
        push_register(Some(&decoded.segment_prefix()), text);
    }

    /// BOLT turns an address into a symbol and a distance, and leaves out code and jump tables.
    fn push_value(&self, value: u64, is_relative: bool, text: &mut Vec<u8>) {
        let Image { elf, symbols, functions, .. } = self.image;
        if !(is_relative || elf.has_fixed_address && elf.section_at(value).is_some()) {
            return push_number(value, text);
        }
        if functions.containing(value).is_some()
            || self.body.tables.iter().any(|it| it.address == value)
        {
            return;
        }
        let below = symbols.order.partition_point(|&index| symbols.get(index).address <= value);
        let mut nearest = symbols.order[..below].iter().rev().map(|&index| symbols.get(index));
        match nearest.find(|symbol| symbol.kind != SymbolKind::Section) {
            Some(symbol) if (1..symbol.size).contains(&(value - symbol.address)) => {
                const ADD: u64 = 0;
                [symbol.address, ADD, value - symbol.address]
                    .into_iter()
                    .for_each(|it| push_number(it, text));
            }
            _ => push_number(value, text),
        }
    }
}

/// An immediate operand, extended as LLVM extends it.
fn number(decoded: &iced_x86::Instruction, index: u32) -> Option<u64> {
    use Mnemonic::{Adc, Add, And, Cmp, Mov, Or, Sbb, Sub, Test, Xor};
    let value = decoded.try_immediate(index).ok()?;
    let is_signed_byte = decoded.op_kind(index) == OpKind::Immediate8
        && matches!(decoded.mnemonic(), Adc | Add | And | Cmp | Mov | Or | Sbb | Sub | Test | Xor);
    Some(if is_signed_byte { value as i8 as u64 } else { value })
}

fn push_register(register: Option<&Register>, text: &mut Vec<u8>) {
    push_number(register.map_or(0, |&register| REGISTERS[register as usize]), text);
}

/// In as few bytes as it needs, lowest first.
fn push_number(value: u64, text: &mut Vec<u8>) {
    let size = value.checked_ilog2().unwrap_or(0) / 8 + 1;
    text.extend_from_slice(&value.to_le_bytes()[..size as usize]);
}
