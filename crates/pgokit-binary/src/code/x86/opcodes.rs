//! LLVM's names for x86-64 opcodes, of which BOLT's function hash is made.
//!
//! `cargo xtask x86-opcodes` writes `opcodes.txt`. Line N describes the decoder's opcode N:
//! a stem, then an ending for each variant. `-` is a variant that LLVM does not decode,
//! and `.` is an empty stem or ending.

use std::sync::{LazyLock, OnceLock};

use iced_x86::Code;

use super::variant::{VARIANTS, variant};
use crate::code::Flow;
use crate::code::instruction::Instruction;

const LOCK: u32 = u32::MAX;
const ACQUIRE: u32 = u32::MAX - 1;
const RELEASE: u32 = u32::MAX - 2;
pub(crate) const NOP: u32 = Code::Nopd as u32 * VARIANTS as u32;
pub(crate) const JUMP: u32 = Code::Jmp_rel32_64 as u32 * VARIANTS as u32;
const JUMP_TO_REGISTER: u32 = Code::Jmp_rm64 as u32 * VARIANTS as u32;
const JUMP_THROUGH_MEMORY: u32 = JUMP_TO_REGISTER + 1;

/// A stem and an ending.
type Name = [&'static str; 2];

/// An opcode's line, and its names once they are needed.
type Line = (&'static str, OnceLock<Vec<Option<Name>>>);

static TABLE: LazyLock<Vec<Line>> = LazyLock::new(|| {
    include_str!("opcodes.txt").lines().map(|line| (line, OnceLock::new())).collect()
});

pub(super) fn key(decoded: &iced_x86::Instruction) -> u32 {
    (decoded.code() as usize * VARIANTS + variant(decoded)) as u32
}

/// The key of the prefix that starts `code`, if LLVM makes it an instruction of its own.
pub(crate) fn lone_prefix(code: &[u8]) -> Option<u32> {
    match code {
        [0xf0, ..] => Some(LOCK),
        [0xf2, 0xf0 | 0x86 | 0x87 | 0x90..=0x97, ..] => Some(ACQUIRE),
        [0xf3, 0xf0 | 0x86..=0x89 | 0x91..=0x97 | 0xc6 | 0xc7, ..] => Some(RELEASE),
        _ => None,
    }
}

/// Appends the name that the instruction has once BOLT has normalised its jumps.
pub(crate) fn push_name(instruction: &Instruction, text: &mut Vec<u8>) -> Option<()> {
    let [stem, ending] = match (instruction.flow(), instruction.opcode) {
        (_, LOCK) => ["LOCK_PREFIX", ""],
        (_, ACQUIRE) => ["XACQUIRE_PREFIX", ""],
        (_, RELEASE) => ["XRELEASE_PREFIX", ""],
        (Some(Flow::TailCall), JUMP_TO_REGISTER) => ["JMP32r", ""],
        (Some(Flow::TailCall), JUMP_THROUGH_MEMORY) => ["JMP32m", ""],
        (Some(Flow::TailCall), _) if instruction.target.is_some() => ["JMP_4", ""],
        (_, key) => match look_up(key as usize)? {
            ["JCC_4", _] => ["JCC_1", ""],
            name => name,
        },
    };
    text.extend_from_slice(stem.as_bytes());
    text.extend_from_slice(ending.as_bytes());
    Some(())
}

fn look_up(key: usize) -> Option<Name> {
    let (line, names) = TABLE.get(key / VARIANTS)?;
    *names.get_or_init(|| parse(line)).get(key % VARIANTS)?
}

fn parse(line: &'static str) -> Vec<Option<Name>> {
    let mut words = line.split(' ').map(|word| if word == "." { "" } else { word });
    let stem = words.next().unwrap_or_default();
    words.map(|ending| (ending != "-").then_some([stem, ending])).collect()
}
