//! Decoding AArch64, as far as control flow needs it.

pub(super) mod opcodes;

use super::Flow;
use super::instruction::{Instruction, Kind, Listing};
use super::plt::Jump;
use super::symbols::Marker;

pub(super) const NOP: u32 = 0xd503_201f;

/// The signed field of `bits` bits that starts at bit `shift`.
fn signed(word: u32, shift: u32, bits: u32) -> u64 {
    i64::from((word << (32 - shift - bits)) as i32 >> (32 - bits)) as u64
}

/// The immediate of `adr` and `adrp`.
fn split_immediate(word: u32) -> u64 {
    signed(word, 5, 19) << 2 | u64::from(word >> 29 & 3)
}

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
    if word & 0x9f00_0000 == 0x1000_0000 {
        Some(address.wrapping_add(split_immediate(word)))
    } else {
        (word & 0x3b00_0000 == 0x1800_0000).then(|| address.wrapping_add(signed(word, 5, 19) << 2))
    }
}

/// The targets and operands that `code` has if all of it is instructions.
pub(super) fn mentions(code: &[u8], address: u64) -> impl Iterator<Item = u64> {
    code.as_chunks().0.iter().enumerate().filter_map(move |(index, bytes)| {
        let (word, here) = (u32::from_le_bytes(*bytes), address + index as u64 * 4);
        summarise(word, here, 0).target.or_else(|| operand(word, here))
    })
}

pub(super) fn decode_one(code: &[u8], address: u64) -> Option<Instruction> {
    Some(summarise(u32::from_le_bytes(*code.first_chunk()?), address, 0))
}

fn summarise(word: u32, address: u64, offset: u32) -> Instruction {
    let matches = |mask: u32, value: u32| word & mask == value;
    let direct = |flow, shift, bits| {
        (Kind::Transfer(flow), Some(address.wrapping_add(signed(word, shift, bits) << 2)))
    };
    let (kind, target) = if matches(0xfc00_0000, 0x1400_0000) {
        direct(Flow::Jump, 0, 26)
    } else if matches(0xfc00_0000, 0x9400_0000) {
        direct(Flow::Call, 0, 26)
    } else if matches(0xff00_0000, 0x5400_0000) || matches(0x7e00_0000, 0x3400_0000) {
        // b.cond; cbz and cbnz.
        direct(Flow::ConditionalJump, 5, 19)
    } else if matches(0x7e00_0000, 0x3600_0000) {
        // tbz and tbnz.
        direct(Flow::ConditionalJump, 5, 14)
    } else if matches(0xfe1f_0000, 0xd61f_0000) {
        // br, blr and ret, with or without pointer authentication.
        let flow = [Flow::Jump, Flow::Call].get(word as usize >> 21 & 7).copied();
        (Kind::Transfer(flow.unwrap_or(Flow::Return)), None)
    } else if matches(0xffe0_001f, 0xd420_0000) {
        // brk.
        (Kind::Trap, None)
    } else if is_epilogue(word) {
        (Kind::Epilogue, None)
    } else {
        (Kind::Plain, None)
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
    for (index, word) in code.as_chunks().0.iter().copied().map(u32::from_le_bytes).enumerate() {
        let here = address + index as u64 * 4;
        if word == NOP && start.is_none() {
            continue;
        }
        let stub = *start.get_or_insert(here);
        if word & 0x9f00_0000 == 0x9000_0000 {
            page = Some((here & !0xfff).wrapping_add(split_immediate(word) << 12));
        } else if word & 0xffc0_0000 == 0xf940_0000 {
            slot = page.map(|page: u64| page.wrapping_add(u64::from(word >> 10 & 0xfff) * 8));
        } else if summarise(word, here, 0).is_indirect_jump() {
            jumps.extend(slot.map(|slot| Jump { stub, slot }));
            (start, page, slot) = (None, None, None);
        }
    }
    jumps
}
