//! AArch64 code as steps.

use std::collections::HashSet;

use super::steps::{Flow, Machine, Place, Step, Value};

const FRAME_POINTER: u8 = 29;
/// The stack pointer in an address or a sum, and zero elsewhere.
const SP_OR_ZERO: u8 = 31;

pub(super) const MACHINE: Machine =
    Machine { reaches, decode, arguments: [Place::Register(1), Place::Register(2)] };

fn words(code: &[u8], address: u64) -> impl Iterator<Item = (u32, u64)> {
    let words = code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
    words.zip((0..).map(move |nth: u64| address.wrapping_add(4 * nth)))
}

fn reaches(code: &[u8], address: u64, targets: &HashSet<u64>) -> bool {
    words(code, address).any(|(word, address)| {
        matches!(flow(word, address), Flow::Call(to) | Flow::Jump(to) if targets.contains(&to))
    })
}

fn decode(code: &[u8], address: u64) -> Vec<Step> {
    let step = |(word, address)| Step {
        address,
        flow: flow(word, address),
        sets: assignment(word, address),
        clobbers: clobbers(word),
    };
    words(code, address).map(step).collect()
}

fn field(word: u32, low: u32, bits: u32) -> u64 {
    u64::from((word >> low) & ((1 << bits) - 1))
}

fn signed_field(word: u32, low: u32, bits: u32) -> u64 {
    i64::from((word << (32 - low - bits)).cast_signed() >> (32 - bits)).cast_unsigned()
}

fn flow(word: u32, address: u64) -> Flow {
    let target = |low, bits| address.wrapping_add(signed_field(word, low, bits) << 2);
    match word {
        _ if word & 0xfc00_0000 == 0x9400_0000 => Flow::Call(target(0, 26)),
        _ if word & 0xfc00_0000 == 0x1400_0000 => Flow::Jump(target(0, 26)),
        // b.cond; cbz and cbnz; tbz and tbnz
        _ if word & 0xff00_0000 == 0x5400_0000 => Flow::Branch(target(5, 19)),
        _ if word & 0x7e00_0000 == 0x3400_0000 => Flow::Branch(target(5, 19)),
        _ if word & 0x7e00_0000 == 0x3600_0000 => Flow::Branch(target(5, 14)),
        _ if word & 0xffff_fc1f == 0xd61f_0000 => Flow::IndirectJump,
        // ret, with or without authentication; brk
        _ if word & 0xffff_f000 == 0xd65f_0000 || word & 0xffe0_001f == 0xd420_0000 => Flow::Stop,
        _ => Flow::Next,
    }
}

fn assignment(word: u32, address: u64) -> Option<(Place, Value)> {
    let [d, n, m] = [0, 5, 16].map(|low| field(word, low, 5) as u8);
    let copy = |register| match register {
        SP_OR_ZERO => Value::Constant(0),
        _ => Value::In(Place::Register(register), 0),
    };
    let relative = (signed_field(word, 5, 19) << 2) | field(word, 29, 2);
    let value = match word {
        // adr, adrp
        _ if word & 0x9f00_0000 == 0x1000_0000 => Value::Constant(address.wrapping_add(relative)),
        _ if word & 0x9f00_0000 == 0x9000_0000 => {
            Value::Constant((address & !0xfff).wrapping_add(relative << 12))
        }
        // add of an immediate
        _ if word & 0x7f80_0000 == 0x1100_0000 => {
            Value::In(Place::Register(n), field(word, 10, 12) << (12 * field(word, 22, 1)))
        }
        // movz; mov of a register
        _ if word & 0x7f80_0000 == 0x5280_0000 => {
            Value::Constant(field(word, 5, 16) << (16 * field(word, 21, 2)))
        }
        _ if word & 0x7fe0_ffe0 == 0x2a00_03e0 => copy(m),
        _ => {
            let offset = match word {
                _ if n != SP_OR_ZERO && n != FRAME_POINTER => return None,
                // ldr and str; ldur and stur
                _ if word & 0xbf80_0000 == 0xb900_0000 => field(word, 10, 12) << field(word, 30, 2),
                _ if word & 0xbfa0_0c00 == 0xb800_0000 => signed_field(word, 12, 9),
                _ => return None,
            };
            if field(word, 22, 1) == 0 {
                return Some((Place::Stack(n, offset), copy(d)));
            }
            Value::In(Place::Stack(n, offset), 0)
        }
    };
    Some((Place::Register(d), value))
}

fn clobbers(word: u32) -> u32 {
    let register = |low| 1 << field(word, low, 5);
    let is_call = word & 0xfc00_0000 == 0x9400_0000 || word & 0xffff_fc1f == 0xd63f_0000;
    match field(word, 25, 4) {
        _ if is_call => 1,
        // Arithmetic. A comparison writes the zero register, which is not the stack pointer.
        0b1000 | 0b1001 | 0b0101 | 0b1101 => register(0) & !(1 << SP_OR_ZERO),
        // Loads of a pair of general registers, and of one.
        0b0100 if field(word, 22, 1) == 1 => register(0) | register(10),
        0b1100 if field(word, 22, 2) != 0 => register(0),
        _ => 0,
    }
}
