//! The size of each instruction, and what it does to the program counter.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

use crate::Address;
use crate::aarch64::{self, Control};
use crate::code::Architecture;
use crate::code::x86::opcodes;

/// What an instruction does to the program counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It goes on to the next one, or traps.
    Plain,
    /// A call, direct or not.
    Call,
    /// A return.
    Return,
    /// A direct jump that is always taken.
    Jump,
    /// A jump through a register or memory.
    IndirectJump,
    /// A direct jump that may not be taken.
    ConditionalJump,
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Where it starts.
    pub address: Address,
    /// Its size in bytes.
    pub size: u8,
    /// What it does.
    pub kind: Kind,
    is_direct: bool,
    /// From its end to its target.
    distance: i32,
}

impl Instruction {
    fn new(address: u64, size: usize, kind: Kind, target: Option<u64>) -> Self {
        let end = address.wrapping_add(size as u64);
        let distance = target.map_or(0, |target| target.wrapping_sub(end) as i32);
        let is_direct = target.is_some();
        Self { address: Address(address), size: size as u8, kind, is_direct, distance }
    }

    /// The address after it.
    pub fn end(&self) -> Address {
        Address(self.address.0.wrapping_add(self.size.into()))
    }

    /// Where a direct call or jump goes.
    pub fn target(&self) -> Option<Address> {
        self.is_direct.then(|| Address(self.end().0.wrapping_add_signed(self.distance.into())))
    }
}

/// The instructions that start in the first `size` bytes of `code`.
pub(super) fn all(
    architecture: Architecture,
    code: &[u8],
    address: u64,
    size: usize,
) -> Vec<Instruction> {
    match architecture {
        Architecture::X86_64 => x86(code, address, size),
        Architecture::AArch64 => {
            aarch64::words(code, address).take(size.div_ceil(4)).map(arm).collect()
        }
    }
}

fn arm((word, address): (u32, u64)) -> Instruction {
    let (kind, target) = match aarch64::control(word, address) {
        Control::Next | Control::Trap => (Kind::Plain, None),
        Control::Call(target) => (Kind::Call, target),
        Control::Jump(None) => (Kind::IndirectJump, None),
        Control::Jump(target) => (Kind::Jump, target),
        Control::ConditionalJump(target) => (Kind::ConditionalJump, Some(target)),
        Control::Return => (Kind::Return, None),
    };
    Instruction::new(address, 4, kind, target)
}

fn x86(code: &[u8], start: u64, size: usize) -> Vec<Instruction> {
    let mut instructions = Vec::with_capacity(size / 4);
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    let mut decoded = iced_x86::Instruction::default();
    let mut offset = 0;
    while offset < size && decoder.set_position(offset).is_ok() {
        let address = start.wrapping_add(offset as u64);
        if opcodes::lone_prefix(&code[offset..]).is_some() {
            instructions.push(Instruction::new(address, 1, Kind::Plain, None));
            offset += 1;
            continue;
        }
        decoder.set_ip(address);
        decoder.decode_out(&mut decoded);
        if decoded.is_invalid() {
            offset += 1;
            continue;
        }
        let target = (decoded.op0_kind() == OpKind::NearBranch64).then(|| decoded.near_branch64());
        let kind = match (decoded.flow_control(), decoded.mnemonic()) {
            (FlowControl::UnconditionalBranch, _) => Kind::Jump,
            (FlowControl::IndirectBranch, _) => Kind::IndirectJump,
            (FlowControl::ConditionalBranch, _) | (_, Mnemonic::Xbegin) => Kind::ConditionalJump,
            // System calls count as calls to the decoder, and as plain instructions to LLVM.
            (_, Mnemonic::Call) => Kind::Call,
            (_, Mnemonic::Ret | Mnemonic::Retf) => Kind::Return,
            (_, Mnemonic::Iret | Mnemonic::Iretd | Mnemonic::Iretq) => Kind::Return,
            _ => Kind::Plain,
        };
        instructions.push(Instruction::new(address, decoded.len(), kind, target));
        offset += decoded.len();
    }
    instructions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(architecture: Architecture, code: &[u8]) -> Vec<(u64, Kind, Option<u64>)> {
        let found = all(architecture, code, 0x100, code.len()).into_iter();
        found.map(|it| (it.address.0, it.kind, it.target().map(|to| to.0))).collect()
    }

    #[test]
    fn a_lock_prefix_stands_alone_and_a_bad_byte_is_passed_over() {
        // lock incl (%rax); (bad); syscall; jne 0x100; call *%rax; jmp *%rax; ret
        let code = b"\xf0\xff\x00\x06\x0f\x05\x75\xf8\xff\xd0\xff\xe0\xc3";
        let expected = [
            (0x100, Kind::Plain, None),
            (0x101, Kind::Plain, None),
            (0x104, Kind::Plain, None),
            (0x106, Kind::ConditionalJump, Some(0x100)),
            (0x108, Kind::Call, None),
            (0x10a, Kind::IndirectJump, None),
            (0x10c, Kind::Return, None),
        ];
        assert_eq!(summary(Architecture::X86_64, code), expected);
    }

    #[test]
    fn arm_branches_have_their_targets() {
        // bl +8; b -4; br x0
        let code = [0x9400_0002u32, 0x17ff_ffff, 0xd61f_0000].map(u32::to_le_bytes).concat();
        let expected = [
            (0x100, Kind::Call, Some(0x108)),
            (0x104, Kind::Jump, Some(0x100)),
            (0x108, Kind::IndirectJump, None),
        ];
        assert_eq!(summary(Architecture::AArch64, &code), expected);
    }
}
