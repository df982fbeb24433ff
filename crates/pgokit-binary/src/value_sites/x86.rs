//! x86-64 code as steps.

use std::collections::HashSet;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register,
};

use super::steps::{Flow, Machine, Step, Storage, Value};

const RAX: u8 = 0;
const RDX: u8 = 2;
const RSI: u8 = 6;

pub(super) const MACHINE: Machine =
    Machine { reaches, decode, arguments: [Storage::Register(RSI), Storage::Register(RDX)] };

fn instructions(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

fn reaches(code: &[u8], address: u64, targets: &HashSet<u64>) -> bool {
    let mut branches = instructions(code, address).filter(|i| i.op0_kind() == OpKind::NearBranch64);
    branches.any(|branch| targets.contains(&branch.near_branch_target()))
}

fn decode(code: &[u8], address: u64) -> Vec<Step> {
    let mut factory = InstructionInfoFactory::new();
    let step = |instruction: Instruction| {
        let target = instruction.near_branch_target();
        let flow = match instruction.flow_control() {
            FlowControl::Call => Flow::Call(target),
            FlowControl::UnconditionalBranch => Flow::Jump(target),
            FlowControl::ConditionalBranch => Flow::Branch(target),
            FlowControl::IndirectBranch => Flow::IndirectJump,
            FlowControl::Return | FlowControl::Exception | FlowControl::Interrupt => Flow::Stop,
            _ => Flow::Next,
        };
        let clobbers = if instruction.mnemonic() == Mnemonic::Call {
            1 << RAX
        } else {
            let used = factory.info(&instruction).used_registers().iter();
            used.filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead))
                .filter_map(|used| number(used.register()))
                .fold(0, |mask, register| mask | (1 << register))
        };
        Step { address: instruction.ip(), flow, sets: assignment(&instruction), clobbers }
    };
    instructions(code, address).map(step).collect()
}

fn number(register: Register) -> Option<u8> {
    register.is_gpr().then(|| register.full_register().number() as u8)
}

/// An operand, if it is a stack slot, or a register of which a write changes the whole.
fn place(instruction: &Instruction, operand: u32) -> Option<Storage> {
    match instruction.op_kind(operand) {
        OpKind::Register => {
            let register = instruction.op_register(operand);
            number(register).filter(|_| register.size() >= 4).map(Storage::Register)
        }
        OpKind::Memory
            if matches!(instruction.memory_base(), Register::RSP | Register::RBP)
                && instruction.memory_index() == Register::None =>
        {
            let base = number(instruction.memory_base())?;
            Some(Storage::Stack(base, instruction.memory_displacement64()))
        }
        _ => None,
    }
}

fn assignment(instruction: &Instruction) -> Option<(Storage, Value)> {
    let value = match instruction.mnemonic() {
        Mnemonic::Mov => match instruction.try_immediate(1) {
            Ok(number) => Value::Constant(number),
            Err(_) => place(instruction, 1).map_or(Value::Unknown, |from| Value::In(from, 0)),
        },
        Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => {
            Value::Constant(instruction.ip_rel_memory_address())
        }
        Mnemonic::Xor if place(instruction, 0) == place(instruction, 1) => Value::Constant(0),
        _ => return None,
    };
    Some((place(instruction, 0)?, value))
}
