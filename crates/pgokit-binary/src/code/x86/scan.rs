//! Guessing what x86-64 code refers to, without knowing where its instructions start.

use iced_x86::OpKind;

use crate::code::elf::u32_at;

/// How far a short jump reaches.
pub(crate) const SHORT_REACH: u64 = 128;
const BLOCK: usize = 64;

fn is_branch(before: u8, byte: u8) -> bool {
    (byte & 0xfe == 0xe8) | (before == 0x0f) & (byte & 0xf0 == 0x80)
}

/// `lea distance(%rip)`.
fn is_relative_operand(before: u8, byte: u8) -> bool {
    (before == 0x8d) & (byte & 0xc7 == 0x05)
}

/// `table(,%index,8)`.
fn is_array_operand(before: u8, byte: u8) -> bool {
    (before & 0xc7 == 0x04) & (byte & 0xc7 == 0xc5)
}

fn is_jump_to_register(before: u8, byte: u8) -> bool {
    (before == 0xff) & (byte & 0xf8 == 0xe0)
}

/// A bit for each of the bytes after the first that ends one of the patterns.
/// It has no branches, so that it compiles to vector instructions.
fn matches(bytes: &[u8; BLOCK + 1]) -> u64 {
    let flags: [u8; BLOCK] = std::array::from_fn(|index| {
        let (before, byte) = (bytes[index], bytes[index + 1]);
        u8::from(
            is_branch(before, byte)
                | is_relative_operand(before, byte)
                | is_array_operand(before, byte)
                | is_jump_to_register(before, byte),
        )
    });
    // The product gathers the low bits of eight bytes in its top byte.
    let pack =
        |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, flags| mask << 8 | pack(flags))
}

/// Passes `visit` each address that a 32-bit field may give, and whether it would be an
/// operand and not a branch's target. Returns whether the code may jump through a table.
pub(crate) fn mentions(code: &[u8], address: u64, mut visit: impl FnMut(u64, bool)) -> bool {
    let mut may_switch = false;
    for start in (0..code.len()).step_by(BLOCK) {
        let whole = start.checked_sub(1).and_then(|before| code[before..].first_chunk());
        let bytes = whole.copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK + 1];
            let part = &code[start.saturating_sub(1)..code.len().min(start + BLOCK)];
            padded[usize::from(start == 0)..][..part.len()].copy_from_slice(part);
            padded
        });
        let mut mask = matches(&bytes);
        while mask != 0 {
            let index = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            let (before, byte, field) = (bytes[index], bytes[index + 1], start + index + 1);
            let value = u32_at(code, field) as i32 as u64;
            if is_jump_to_register(before, byte) {
                may_switch = true;
            } else if is_array_operand(before, byte) {
                may_switch = true;
                visit(value, true);
            } else {
                let end = address.wrapping_add(field as u64 + 4);
                visit(end.wrapping_add(value), is_relative_operand(before, byte));
            }
        }
    }
    may_switch
}

/// The targets of branches in `code`, which may start in the middle of an instruction:
/// decoding falls into step within a few of them.
pub(crate) fn branch_targets(code: &[u8], address: u64) -> impl Iterator<Item = u64> {
    let (mut offset, mut decoder) = (0, super::decoder(code, address));
    std::iter::from_fn(move || {
        while let Some(rest @ [_, ..]) = code.get(offset..) {
            let at = address.wrapping_add(offset as u64);
            let (length, target) = match super::common::decode(rest, at) {
                Some(common) => (common.length, common.target),
                None => {
                    decoder.set_position(offset).ok()?;
                    decoder.set_ip(at);
                    let next = decoder.decode();
                    let is_branch = next.op0_kind() == OpKind::NearBranch64;
                    (decoder.position() - offset, is_branch.then(|| next.near_branch64()))
                }
            };
            offset += length;
            if target.is_some() {
                return target;
            }
        }
        None
    })
}
