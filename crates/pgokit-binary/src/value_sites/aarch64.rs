//! AArch64 code as steps.

use std::collections::HashSet;

use super::steps::{Flow, Machine, Step, Storage, Value};
use crate::aarch64::{Control, adr, adrp, control, field, signed_field, words};

const FRAME_POINTER: u8 = 29;
/// The stack pointer in an address or a sum, and zero elsewhere.
const SP_OR_ZERO: u8 = 31;

pub(super) const MACHINE: Machine =
    Machine { reaches, decode, arguments: [Storage::Register(1), Storage::Register(2)] };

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

fn flow(word: u32, address: u64) -> Flow {
    match control(word, address) {
        Control::Next | Control::Call(None) => Flow::Next,
        Control::Call(Some(target)) => Flow::Call(target),
        Control::Jump(target) => target.map_or(Flow::IndirectJump, Flow::Jump),
        Control::ConditionalJump(target) => Flow::Branch(target),
        Control::Return | Control::Trap => Flow::Stop,
    }
}

fn assignment(word: u32, address: u64) -> Option<(Storage, Value)> {
    let [d, n, m] = [0, 5, 16].map(|low| field(word, low, 5) as u8);
    let copy = |register| match register {
        SP_OR_ZERO => Value::Constant(0),
        _ => Value::In(Storage::Register(register), 0),
    };
    if let Some(computed) = adr(word, address).or_else(|| adrp(word, address)) {
        return Some((Storage::Register(d), Value::Constant(computed)));
    }
    let value = match word {
        // add of an immediate
        _ if word & 0x7f80_0000 == 0x1100_0000 => {
            Value::In(Storage::Register(n), field(word, 10, 12) << (12 * field(word, 22, 1)))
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
                return Some((Storage::Stack(n, offset), copy(d)));
            }
            Value::In(Storage::Stack(n, offset), 0)
        }
    };
    Some((Storage::Register(d), value))
}

fn clobbers(word: u32) -> u32 {
    let register = |low| 1 << field(word, low, 5);
    let is_call = matches!(control(word, 0), Control::Call(_));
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
