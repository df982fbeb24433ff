//! Instructions of either architecture, reduced to what moves a constant about.

use std::collections::HashSet;

/// How to read one processor's code.
pub(super) struct Machine {
    /// Whether code at an address branches to one of some others. Faster than decoding it.
    pub(super) reaches: fn(&[u8], u64, &HashSet<u64>) -> bool,
    pub(super) decode: fn(&[u8], u64) -> Vec<Step>,
    /// Where a call's second and third arguments are.
    pub(super) arguments: [Storage; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    /// A general register, by a number below 32.
    Register(u8),
    /// A word at an offset from the stack pointer or the frame pointer.
    Stack(u8, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Constant(u64),
    /// What is in a place, plus a number.
    In(Storage, u64),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    /// A direct call. It is taken to change only the result's register: the compiler reads no
    /// register that a callee may have changed, and some calling conventions keep nearly all.
    Call(u64),
    Jump(u64),
    Branch(u64),
    IndirectJump,
    Stop,
}

pub(super) struct Step {
    pub(super) address: u64,
    pub(super) flow: Flow,
    /// The assignment that it makes, if that is understood.
    pub(super) sets: Option<(Storage, Value)>,
    /// Otherwise, a bit for each register that it writes.
    pub(super) clobbers: u32,
}

impl Step {
    /// What is `value` after this step, in terms of the state before it.
    pub(super) fn undo(&self, value: Value) -> Value {
        let Value::In(place, more) = value else { return value };
        let (Storage::Register(register) | Storage::Stack(register, _)) = place;
        match self.sets {
            Some((to, from)) if to == place => match from {
                Value::Constant(number) => Value::Constant(number.wrapping_add(more)),
                Value::In(source, offset) => Value::In(source, offset.wrapping_add(more)),
                Value::Unknown => Value::Unknown,
            },
            Some((to, _)) if to == Storage::Register(register) => Value::Unknown,
            None if self.clobbers & (1 << register) != 0 => Value::Unknown,
            _ => value,
        }
    }
}
