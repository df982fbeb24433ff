//! Decoding AArch64, as far as control flow needs it.

pub(super) mod opcodes;

use super::Flow;
use super::instruction::{Instruction, Jump, Kind, Listing};
use super::symbols::Marker;
use crate::aarch64::{Control, adr, adrp, control, signed_field, words};

pub(super) const NOP: u32 = 0xd503_201f;

/// Decodes a function of `size` bytes, leaving out the data among its code. `markers` are
/// those that lie in the function.
pub(super) fn decode(code: &[u8], address: u64, size: usize, markers: &[Marker]) -> Listing {
    let mut listing = Listing::default();
    let mut markers = markers.iter().peekable();
    let mut is_data = false;
    for (offset, bytes) in (0..size).step_by(4).zip(code.as_chunks().0) {
        let (word, here) = (u32::from_le_bytes(*bytes), address + offset as u64);
        while let Some(marker) = markers.next_if(|marker| marker.address <= here) {
            is_data = marker.is_data;
        }
        if is_data {
            continue;
        }
        listing.operands.extend(operand(word, here));
        listing.instructions.push(summarise(word, here, offset as u32));
    }
    listing
}

/// The address that `adr` computes, or that a literal load reads.
fn operand(word: u32, address: u64) -> Option<u64> {
    let literal = || address.wrapping_add(signed_field(word, 5, 19) << 2);
    adr(word, address).or_else(|| (word & 0x3b00_0000 == 0x1800_0000).then(literal))
}

/// The targets and operands that `code` has if all of it is instructions.
pub(super) fn mentions(code: &[u8], address: u64) -> impl Iterator<Item = u64> {
    words(code, address)
        .filter_map(|(word, here)| summarise(word, here, 0).target.or_else(|| operand(word, here)))
}

pub(super) fn decode_one(code: &[u8], address: u64) -> Option<Instruction> {
    Some(summarise(u32::from_le_bytes(*code.first_chunk()?), address, 0))
}

fn summarise(word: u32, address: u64, offset: u32) -> Instruction {
    let (kind, target) = match control(word, address) {
        Control::Call(target) => (Kind::Transfer(Flow::Call), target),
        Control::Jump(target) => (Kind::Transfer(Flow::Jump), target),
        Control::ConditionalJump(target) => (Kind::Transfer(Flow::ConditionalJump), Some(target)),
        Control::Return => (Kind::Transfer(Flow::Return), None),
        Control::Trap => (Kind::Trap, None),
        Control::Next if is_epilogue(word) => (Kind::Epilogue, None),
        Control::Next => (Kind::Plain, None),
    };
    Instruction { offset, opcode: word, kind, target }
}

/// A load from the stack into the frame or link register.
fn is_epilogue(word: u32) -> bool {
    let is_pair = word & 0xfe40_03e0 == 0xa840_03e0;
    let is_single = word & 0xfec0_03e0 == 0xf840_03e0;
    let restores = |register: u32| matches!(register & 31, 29 | 30);
    (is_pair || is_single) && restores(word) || is_pair && restores(word >> 10)
}

/// The jump of each PLT entry. An entry runs to its `br`, and nops may follow.
pub(super) fn plt_jumps(code: &[u8], address: u64) -> Vec<Jump> {
    let mut jumps = Vec::new();
    let (mut start, mut page, mut slot) = (None, None, None);
    for (word, here) in words(code, address) {
        if word == NOP && start.is_none() {
            continue;
        }
        let stub = *start.get_or_insert(here);
        if let computed @ Some(_) = adrp(word, here) {
            page = computed;
        } else if word & 0xffc0_0000 == 0xf940_0000 {
            slot = page.map(|page: u64| page.wrapping_add(u64::from(word >> 10 & 0xfff) * 8));
        } else if summarise(word, here, 0).is_indirect_jump() {
            jumps.extend(slot.map(|slot| Jump { stub, slot }));
            (start, page, slot) = (None, None, None);
        }
    }
    jumps
}
