//! Decoding x86-64, with instructions divided as LLVM divides them.

mod common;
pub(super) mod opcodes;
pub(super) mod operands;
pub(super) mod patterns;
pub(super) mod scan;
mod variant;

use iced_x86::{Code, Decoder, DecoderError, DecoderOptions, FlowControl, Mnemonic, OpKind};

use super::Flow;
use super::instruction::{Instruction, Jump, Kind, Listing, Opcodes};
use common::Common;

fn decoder(code: &[u8], address: u64) -> Decoder<'_> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE)
}

/// Decodes a function of `size` bytes. Its last instruction may run on into the rest of `code`.
pub(super) fn decode(code: &[u8], address: u64, size: usize, wanted: Opcodes) -> Listing {
    let mut listing = Listing::default();
    listing.instructions.reserve(size / 3);
    let mut decoder = decoder(code, address);
    let mut decoded = iced_x86::Instruction::default();
    let mut next = 0;
    while next < size {
        let (offset, at) = (next, address.wrapping_add(next as u64));
        if wanted == Opcodes::Unused
            && let Some(Common { length, kind, target, operand }) =
                common::decode(&code[offset..], at)
        {
            listing.instructions.push(Instruction {
                offset: offset as u32,
                opcode: 0,
                kind,
                target,
            });
            if let Some(operand) = operand {
                listing.operands.push(operand);
            }
            next += length;
            continue;
        }
        if let Some(opcode) = opcodes::lone_prefix(&code[offset..]) {
            let prefix =
                Instruction { offset: offset as u32, opcode, kind: Kind::Plain, target: None };
            listing.instructions.push(prefix);
            next += 1;
            continue;
        }
        listing.is_rejected |= decoder.set_position(offset).is_err();
        decoder.set_ip(at);
        decoder.decode_out(&mut decoded);
        next = decoder.position();
        if decoded.is_invalid() {
            // Assembly without sizes may be padded with zeros.
            listing.is_rejected |= code[offset..size].iter().any(|&byte| byte != 0);
            break;
        }
        if decoded.is_ip_rel_memory_operand() {
            listing.operands.push(decoded.ip_rel_memory_address());
        }
        // These have no long form, so BOLT could not move their targets.
        listing.is_rejected |= decoded.is_loop() || decoded.is_loopcc() || decoded.is_jcx_short();
        listing.instructions.push(summarise(&decoded, offset as u32));
    }
    listing
}

pub(super) fn decode_one(code: &[u8], address: u64) -> Option<Instruction> {
    let decoded = decoder(code, address).decode();
    (!decoded.is_invalid()).then(|| summarise(&decoded, 0))
}

/// Whether `code` starts a gap of mere filler: zeros, no-ops, breakpoints, and jumps that
/// stay in the gap or reach its `end`.
pub(super) fn is_padding(code: &[u8], address: u64, end: u64) -> bool {
    let mut offset = 0;
    while let Some(zeros) = code[offset..].iter().position(|&byte| byte != 0) {
        offset += zeros;
        let at = address.wrapping_add(offset as u64);
        let mut decoder = decoder(&code[offset..], at);
        let decoded = decoder.decode();
        if decoder.last_error() == DecoderError::NoMoreBytes {
            return address.wrapping_add(code.len() as u64) < end;
        }
        let skips = decoded.is_jmp_short_or_near() && (at..=end).contains(&decoded.near_branch64());
        if !skips && !matches!(decoded.mnemonic(), Mnemonic::Nop | Mnemonic::Int3) {
            return false;
        }
        offset += decoded.len();
    }
    true
}

fn summarise(decoded: &iced_x86::Instruction, offset: u32) -> Instruction {
    let target = (decoded.op0_kind() == OpKind::NearBranch64).then(|| decoded.near_branch64());
    let kind = match decoded.flow_control() {
        FlowControl::Next => match decoded.mnemonic() {
            Mnemonic::Pop | Mnemonic::Popfq | Mnemonic::Leave => Kind::Epilogue,
            Mnemonic::Hlt => Kind::Trap,
            _ => Kind::Plain,
        },
        FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
            Kind::Transfer(Flow::Jump)
        }
        FlowControl::ConditionalBranch => Kind::Transfer(Flow::ConditionalJump),
        FlowControl::XbeginXabortXend if target.is_some() => Kind::Transfer(Flow::ConditionalJump),
        // System calls count as calls to the decoder, and as plain instructions to LLVM.
        _ if decoded.mnemonic() == Mnemonic::Call => Kind::Transfer(Flow::Call),
        _ => match decoded.mnemonic() {
            Mnemonic::Ret | Mnemonic::Retf | Mnemonic::Iret | Mnemonic::Iretd | Mnemonic::Iretq => {
                Kind::Transfer(Flow::Return)
            }
            Mnemonic::Ud1 | Mnemonic::Ud2 => Kind::Trap,
            _ => Kind::Plain,
        },
    };
    Instruction { offset, opcode: opcodes::key(decoded), kind, target }
}

/// The jump of each PLT entry. Entries of 8 bytes grow to 16 under indirect branch tracking.
pub(super) fn plt_jumps(code: &[u8], address: u64, entry_size: usize) -> Vec<Jump> {
    let is_tracked = decoder(code, address).decode().code() == Code::Endbr64;
    let entry_size = if is_tracked { 16 } else { entry_size };
    let jump = |(index, entry): (usize, &[u8])| {
        let stub = address + (index * entry_size) as u64;
        let jump = decoder(entry, stub).into_iter().find(|next| next.is_jmp_near_indirect())?;
        jump.is_ip_rel_memory_operand().then(|| Jump { stub, slot: jump.ip_rel_memory_address() })
    };
    code.chunks_exact(entry_size).enumerate().filter_map(jump).collect()
}
