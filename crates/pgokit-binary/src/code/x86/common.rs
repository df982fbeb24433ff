//! The instructions that make up nearly all compiled code, decoded from one table.
//!
//! A graph needs only an instruction's length and where it leads. A full decoder takes several
//! times as long to find those, mostly in mispredicted branches. This gives way to it for any
//! encoding that it does not list, and a test compares the two on all that it does.

use crate::code::Flow;
use crate::code::instruction::Kind;

/// What is known of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Common {
    pub(super) length: usize,
    pub(super) kind: Kind,
    /// Where a direct transfer goes.
    pub(super) target: Option<u64>,
    /// The address that an operand computes from the program counter.
    pub(super) operand: Option<u64>,
}

/// What follows an opcode.
#[derive(Clone, Copy)]
struct Form {
    kind: Kind,
    has_modrm: bool,
    is_memory_only: bool,
    /// Whether the immediate is the distance to a target.
    is_relative: bool,
    /// The immediate's size: plain, after the prefix 66, with REX.W, and with both.
    immediate: [u8; 4],
}

const NONE: [u8; 4] = [0; 4];
const BYTE: [u8; 4] = [1; 4];
const UP_TO_32_BITS: [u8; 4] = [4, 2, 4, 4];
const UP_TO_64_BITS: [u8; 4] = [4, 2, 8, 8];

/// An opcode that follows the byte 0F has this added.
const ESCAPED: usize = 0x100;

/// By opcode, and by the `reg` field of the byte after it.
static FORMS: [[Option<Form>; 8]; 2 * ESCAPED] = {
    let (mut forms, mut index) = ([[None; 8]; 2 * ESCAPED], 0);
    while index < 8 * forms.len() {
        forms[index / 8][index % 8] = form(index / 8, index % 8);
        index += 1;
    }
    forms
};

const fn form(opcode: usize, reg: usize) -> Option<Form> {
    const fn bare(immediate: [u8; 4]) -> Form {
        let (has_modrm, is_memory_only, is_relative) = (false, false, false);
        Form { kind: Kind::Plain, has_modrm, is_memory_only, is_relative, immediate }
    }
    const fn modrm(immediate: [u8; 4]) -> Form {
        Form { has_modrm: true, ..bare(immediate) }
    }
    const fn branch(flow: Flow, immediate: [u8; 4]) -> Form {
        Form { kind: Kind::Transfer(flow), is_relative: true, ..bare(immediate) }
    }
    Some(match (opcode, reg) {
        // The eight arithmetic operations, each in six forms.
        (..0x40, _) if opcode % 8 < 4 => modrm(NONE),
        (..0x40, _) if opcode % 8 == 4 => bare(BYTE),
        (..0x40, _) if opcode % 8 == 5 => bare(UP_TO_32_BITS),
        (0x50..=0x57 | 0x90 | 0x98 | 0x99 | 0xcc, _) => bare(NONE),
        (0x6a | 0xa8 | 0xb0..=0xb7, _) => bare(BYTE),
        (0x68 | 0xa9, _) => bare(UP_TO_32_BITS),
        (0xb8..=0xbf, _) => bare(UP_TO_64_BITS),
        (0x63 | 0x84 | 0x85 | 0x88..=0x8b | 0xd0..=0xd3, _)
        | (0xf6 | 0xf7, 2..)
        | (0xfe | 0xff, 0 | 1)
        | (0xff, 6) => modrm(NONE),
        (0x6b | 0x80 | 0x83 | 0xc0 | 0xc1, _) | (0xc6 | 0xf6, 0) => modrm(BYTE),
        (0x69 | 0x81, _) | (0xc7 | 0xf7, 0) => modrm(UP_TO_32_BITS),
        (0x8d, _) => Form { is_memory_only: true, ..modrm(NONE) },
        // Moves and XOR of vectors, no-ops, conditional moves and sets, and widening moves.
        (0x110 | 0x111 | 0x11f | 0x128 | 0x129 | 0x140..=0x14f | 0x157 | 0x190..=0x19f, _)
        | (0x1a3 | 0x1af | 0x1b6 | 0x1b7 | 0x1be | 0x1bf, _) => modrm(NONE),
        (0x1ba, 4..) => modrm(BYTE),

        (0x58..=0x5f | 0xc9, _) => Form { kind: Kind::Epilogue, ..bare(NONE) },
        (0x70..=0x7f, _) => branch(Flow::ConditionalJump, BYTE),
        (0x180..=0x18f, _) => branch(Flow::ConditionalJump, [4; 4]),
        (0xeb, _) => branch(Flow::Jump, BYTE),
        (0xe9, _) => branch(Flow::Jump, [4; 4]),
        (0xe8, _) => branch(Flow::Call, [4; 4]),
        (0xc3, _) => Form { kind: Kind::Transfer(Flow::Return), ..bare(NONE) },
        (0xff, 2) => Form { kind: Kind::Transfer(Flow::Call), ..modrm(NONE) },
        (0xff, 4) => Form { kind: Kind::Transfer(Flow::Jump), ..modrm(NONE) },
        _ => return None,
    })
}

/// Decodes the instruction at the start of `code`, if it is a common one and not near the end.
#[inline(always)]
pub(super) fn decode(code: &[u8], address: u64) -> Option<Common> {
    let bytes: &[u8; 16] = code.first_chunk()?;
    let is_narrow = bytes[0] == 0x66;
    let mut at = usize::from(is_narrow);
    let is_wide = bytes[at] & 0xf8 == 0x48;
    at += usize::from(bytes[at] & 0xf0 == 0x40);
    let is_escaped = bytes[at] == 0x0f;
    at += usize::from(is_escaped);
    let (opcode, modrm, sib) = (bytes[at], bytes[at + 1], bytes[at + 2]);
    let opcode = usize::from(is_escaped) * ESCAPED + usize::from(opcode);
    let form = FORMS[opcode][usize::from(modrm >> 3 & 7)].as_ref()?;

    let (mode, base) = (modrm >> 6, modrm & 7);
    if form.is_memory_only & (mode == 3) {
        return None;
    }
    let has_sib = (mode != 3) & (base == 4);
    let is_from_counter = (mode == 0) & (base == 5);
    let has_no_base = is_from_counter | (mode == 0) & has_sib & (sib & 7 == 5);
    let displacement = [0, 1, 4, 0][usize::from(mode)] + 4 * usize::from(has_no_base);
    let addressing = usize::from(form.has_modrm) * (1 + usize::from(has_sib) + displacement);
    let immediate = form.immediate[usize::from(is_narrow) + 2 * usize::from(is_wide)];
    let length = at + 1 + addressing + usize::from(immediate);

    let end = address.wrapping_add(length as u64);
    let field = |at: usize| i32::from_le_bytes([0, 1, 2, 3].map(|byte| bytes[at + byte]));
    let distance =
        std::hint::select_unpredictable(immediate == 1, modrm as i8 as i32, field(at + 1));
    let target = form.is_relative.then_some(end.wrapping_add(distance as u64));
    let operand =
        (form.has_modrm & is_from_counter).then(|| end.wrapping_add(field(at + 2) as u64));
    Some(Common { length, kind: form.kind, target, operand })
}

#[cfg(test)]
mod tests {
    use super::super::{decoder, summarise};
    use super::*;

    #[test]
    fn every_listed_encoding_decodes_as_in_the_full_decoder() {
        const ADDRESS: u64 = 0x1000;
        let mut compared = 0;
        for prefixes in [&[][..], &[0x66], &[0x41], &[0x48], &[0x66, 0x47], &[0x66, 0x4f]] {
            for (opcode, modrm) in (0..2 * ESCAPED).flat_map(|it| (0..=255).map(move |m| (it, m))) {
                // Only an index byte's base bears on the length.
                for sib in if modrm & 7 == 4 { &[0x25, 0xe4][..] } else { &[0x95] } {
                    let escape = if opcode < ESCAPED { &[][..] } else { &[0x0f] };
                    let rest = [opcode as u8, modrm, *sib, 0x12, 0xf3, 0x84];
                    let code = [prefixes, escape, &rest, &[0xa5; 10]].concat();
                    let Some(ours) = decode(&code, ADDRESS) else { continue };
                    let full = decoder(&code, ADDRESS).decode();
                    let summary = summarise(&full, 0);
                    let expected = Common {
                        length: full.len(),
                        kind: summary.kind,
                        target: summary.target,
                        operand: full
                            .is_ip_rel_memory_operand()
                            .then(|| full.ip_rel_memory_address()),
                    };
                    assert!(!full.is_invalid() && ours == expected, "{code:02x?}");
                    compared += 1;
                }
            }
        }
        assert!(compared > 300_000, "{compared}");
    }
}
