//! The hashes by which `llvm-bolt -infer-stale-profile` finds a block again in changed code.
//!
//! ```text
//! bits  0-15  the block's offset
//!      16-31  the set of its mnemonics, which must be the same for a match
//!      32-47  its instructions with their operands ┐
//!      48-55  its predecessors' mnemonics          ├ which choose among several matches
//!      56-63  its successors' mnemonics            ┘
//! ```

use xxhash_rust::xxh3::xxh3_64;

use super::body::Body;
use super::image::Image;
use super::instruction::Opcodes;
use super::instruction::{Instruction, Kind};
use super::references::References;
use super::runs::Runs;
use super::x86::operands::Operands;
use super::{Architecture, Cfg, Flow, FunctionId, aarch64, x86};
use crate::Error;

static X86_MNEMONICS: Runs = Runs::new(include_str!("x86/mnemonics.txt"));
static AARCH64_MNEMONICS: Runs = Runs::new(include_str!("aarch64/mnemonics.txt"));

pub(super) fn of(
    image: &Image,
    references: &References,
    id: FunctionId,
    cfg: &Cfg,
) -> Result<Option<Vec<u64>>, Error> {
    let mut body = Body::decode(image, references, id, Opcodes::Needed)?;
    // Only the graph tells which indirect jumps are tail calls.
    for transfer in &cfg.transfers {
        if let Some(index) = body.index_at(transfer.offset.into()) {
            body.instructions[index].kind = Kind::Transfer(transfer.flow);
        }
    }
    let operands = Operands { image, body: &body, address: image.functions[id].address };
    let mut rest = &body.instructions[..];
    let mut own = Vec::new();
    for block in &cfg.blocks {
        let Some(hashes) = rest
            .split_off(..block.instructions as usize)
            .and_then(|instructions| Own::of(instructions, &operands, cfg))
        else {
            return Ok(None);
        };
        own.push(hashes);
    }

    let edges = cfg.blocks.iter().zip(&own).flat_map(|(block, source)| {
        block.successors.iter().enumerate().map(move |(index, &to)| {
            let is_last = index + 1 == block.successors.len();
            let kind = if source.last_edge == Edge::FallThrough && !is_last {
                Edge::Taken
            } else {
                source.last_edge
            };
            (kind, source.mnemonics, to)
        })
    });
    let mut edges: Vec<_> = edges.collect();
    edges.sort_by_key(|edge| edge.0);
    let mut predecessors = vec![0; own.len()];
    for (_, source, to) in edges {
        predecessors[to as usize] = mix(predecessors[to as usize], source);
    }
    let blocks = cfg.blocks.iter().zip(&own).zip(predecessors);
    let hashes = blocks.map(|((block, hashes), predecessors)| {
        let successors = block.successors.iter().map(|&to| own[to as usize].mnemonics).fold(0, mix);
        u64::from(block.offset) & 0xffff
            | (hashes.mnemonics & 0xffff) << 16
            | (hashes.instructions & 0xffff) << 32
            | (predecessors & 0xff) << 48
            | successors << 56
    });
    Ok(Some(hashes.collect()))
}

/// The kinds of edge, in the order in which BOLT adds them to a graph.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    Taken,
    FallThrough,
    /// From an indirect jump, to wherever data points.
    Assumed,
}

/// What a block's instructions say of it.
struct Own {
    mnemonics: u64,
    instructions: u64,
    last_edge: Edge,
}

impl Own {
    fn of(instructions: &[Instruction], operands: &Operands, cfg: &Cfg) -> Option<Self> {
        let (mut mnemonics, mut text) = (Vec::new(), Vec::new());
        for instruction in instructions.iter().filter(|it| !it.is_local_jump()) {
            let start = text.len();
            let (mnemonic, is_nop) = match operands.image.elf.architecture {
                Architecture::X86_64 => {
                    x86::opcodes::push_name(instruction, &mut text)?;
                    let name = &text[start..];
                    let found = (X86_MNEMONICS.get(name), name.starts_with(b"NOOP"));
                    operands.push(instruction, start, &mut text);
                    found
                }
                // There is no decoder for the operands here, so they choose among no matches.
                Architecture::AArch64 => {
                    text.extend(aarch64::opcodes::name(instruction.opcode)?.bytes());
                    (AARCH64_MNEMONICS.get(&text[start..]), instruction.opcode == aarch64::NOP)
                }
            };
            if !is_nop {
                mnemonics.push(if is_conditional(instruction) { "JMP" } else { mnemonic });
            }
        }
        mnemonics.sort_unstable();
        mnemonics.dedup();
        let last = instructions.last()?;
        let has_table =
            || x86::patterns::origin(&operands.body.code, operands.address, instructions).is_some();
        let last_edge = match last.flow() {
            _ if is_conditional(last) || !last.ends_block() => Edge::FallThrough,
            Some(Flow::Jump) if last.is_indirect_jump() => Edge::Assumed,
            // BOLT keeps the table's edges where it gives up on the function.
            Some(Flow::JumpTable) if cfg.is_simple && !has_table() => Edge::Assumed,
            _ => Edge::Taken,
        };
        Some(Self {
            mnemonics: xxh3_64(mnemonics.concat().as_bytes()),
            instructions: xxh3_64(&text),
            last_edge,
        })
    }
}

fn is_conditional(instruction: &Instruction) -> bool {
    matches!(instruction.flow(), Some(Flow::ConditionalJump | Flow::ConditionalTailCall))
}

/// CityHash's function from 128 bits to 64.
fn mix(low: u64, high: u64) -> u64 {
    const FACTOR: u64 = 0x9ddf_ea08_eb38_2d69;
    let round = |value: u64| {
        let product = value.wrapping_mul(FACTOR);
        product ^ product >> 47
    };
    round(high ^ round(low ^ high)).wrapping_mul(FACTOR)
}
