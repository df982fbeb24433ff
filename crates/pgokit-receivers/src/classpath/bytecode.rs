//! Where a method's instructions start (The Java Virtual Machine Specification, chapter 6).

use crate::{Site, SiteKind, Source};

const AASTORE: u8 = 0x53;
const IINC: u8 = 0x84;
const TABLESWITCH: u8 = 0xaa;
const LOOKUPSWITCH: u8 = 0xab;
const INVOKEVIRTUAL: u8 = 0xb6;
const INVOKEINTERFACE: u8 = 0xb9;
const CHECKCAST: u8 = 0xc0;
const INSTANCEOF: u8 = 0xc1;
const WIDE: u8 = 0xc4;

/// The index and opcode of each instruction, unless one is unknown or runs past the end.
pub(super) fn instructions(code: &[u8]) -> Option<Vec<(u16, u8)>> {
    let (mut found, mut index) = (Vec::new(), 0);
    while let Some(&opcode) = code.get(index) {
        found.push((index.try_into().ok()?, opcode));
        index = index.checked_add(length(code, index, opcode)?)?;
    }
    (index == code.len()).then_some(found)
}

fn length(code: &[u8], index: usize, opcode: u8) -> Option<usize> {
    Some(match opcode {
        TABLESWITCH | LOOKUPSWITCH => return switch_length(code, index, opcode),
        WIDE if code.get(index + 1) == Some(&IINC) => 6,
        WIDE => 4,
        // bipush, ldc, loads and stores of a numbered local, ret, newarray
        0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => 2,
        // sipush, ldc_w, ldc2_w, iinc, short jumps
        0x11 | 0x13 | 0x14 | IINC | 0x99..=0xa8 | 0xc6 | 0xc7 => 3,
        // Field accesses, most calls, new, anewarray, type checks
        0xb2..=0xb8 | 0xbb | 0xbd | CHECKCAST | INSTANCEOF => 3,
        // multianewarray
        0xc5 => 4,
        // invokeinterface, invokedynamic, goto_w, jsr_w
        INVOKEINTERFACE | 0xba | 0xc8 | 0xc9 => 5,
        0xca.. => return None,
        _ => 1,
    })
}

fn switch_length(code: &[u8], index: usize, opcode: u8) -> Option<usize> {
    // The operands are 32-bit words, aligned from the start of the method. The default is first.
    let start = (index + 1).next_multiple_of(4);
    let word = |n: usize| {
        let bytes = code.get(start + 4 * n..)?.first_chunk()?;
        Some(i64::from(i32::from_be_bytes(*bytes)))
    };
    let (header, table) = match opcode {
        TABLESWITCH => (3, word(2)? - word(1)? + 1),
        _ => (2, 2 * word(1)?),
    };
    let words = usize::try_from(table).ok().filter(|&words| words < code.len())?;
    Some(start - index + 4 * (header + words))
}

/// Whether `site` can have been recorded at an instruction with this opcode.
pub(super) fn records(opcode: u8, site: &Site) -> bool {
    match (site.kind, opcode) {
        (SiteKind::Call, INVOKEVIRTUAL | INVOKEINTERFACE)
        | (SiteKind::Cast, CHECKCAST)
        | (SiteKind::InstanceOf, INSTANCEOF)
        | (SiteKind::ArrayStore, AASTORE) => true,
        // An `.iprof` file has only one section for type checks.
        (SiteKind::InstanceOf, CHECKCAST | AASTORE) => site.source == Source::NativeImage,
        _ => false,
    }
}
