//! Finds the compiler's counter updates and value-profiling calls.

use std::collections::HashSet;

use crate::llvm::{Kind, Module, Opcode, Value};

/// The runtime's entry for call targets and vtables.
pub(crate) const TARGET: &str = "__llvm_profile_instrument_target";
/// The runtime's entry for the sizes of memory operations.
pub(crate) const SIZE: &str = "__llvm_profile_instrument_memop";

const COUNTER_SECTION: &str = "__llvm_prf_cnts";

/// An `atomicrmw` that adds to a counter.
pub(crate) struct Increment<'c> {
    pub(crate) instruction: Value<'c>,
    pub(crate) address: Value<'c>,
    pub(crate) step: Value<'c>,
}

pub(crate) fn increments<'c>(module: &Module<'c>) -> Vec<Increment<'c>> {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    instructions
        .filter(|instruction| instruction.opcode() == Opcode::AtomicRmw)
        .filter_map(|instruction| {
            let [address, step] = instruction.operands()[..] else { return None };
            is_counter(address).then_some(Increment { instruction, address, step })
        })
        .collect()
}

/// The calls of one of the runtime's entries. Some may be invokes.
pub(crate) fn calls<'c>(module: &Module<'c>, name: &str) -> Vec<Value<'c>> {
    let Some(callee) = module.function(name) else { return Vec::new() };
    let mut calls = callee.users();
    calls.retain(|user| user.callee() == Some(callee));
    calls
}

/// Whether every value that `address` can take is in the counter section. The optimiser may have
/// merged several updates into one, and continuous mode adds a bias to each address.
fn is_counter(address: Value) -> bool {
    let (mut pending, mut seen, mut found) = (vec![address], HashSet::new(), false);
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let operands = value.operands();
        match value.opcode() {
            Opcode::GetElementPtr | Opcode::IntToPtr | Opcode::PtrToInt => {
                pending.extend(operands.first());
            }
            Opcode::Phi | Opcode::Add => pending.extend(operands),
            Opcode::Select => pending.extend(operands.into_iter().skip(1)),
            Opcode::Load if operands.first().is_some_and(|from| is_bias(*from)) => {}
            _ if value.kind() == Kind::Variable && value.section() == COUNTER_SECTION => {
                found = true;
            }
            _ if matches!(value.kind(), Kind::Undef | Kind::Poison) => {}
            _ => return false,
        }
    }
    found
}

/// The variable that holds the distance from the counter section to the mapped profile file.
pub(crate) const BIAS: &str = "__llvm_profile_counter_bias";

fn is_bias(value: Value) -> bool {
    value.kind() == Kind::Variable && value.name() == BIAS.as_bytes()
}
