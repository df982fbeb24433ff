//! The counted copy of a function that is one segment, as a function of its own.
//!
//! The uncounted copy then needs none of its registers, and it can be compiled for size.

use std::collections::HashMap;

use super::body::calls_intrinsic;
use crate::llvm::{Block, Builder, Module, Opcode, Value};

/// Metadata that names the original's debug information.
const LOCAL_METADATA: [&str; 2] = ["llvm.loop", "DIAssignID"];

/// Fills `copy` with the body of `original`. Returns the copies of its blocks.
pub(super) fn copy_body<'c>(
    module: &Module<'c>,
    original: Value<'c>,
    copy: Value<'c>,
) -> Vec<Block<'c>> {
    let blocks: Vec<_> =
        original.blocks().into_iter().map(|it| (it, copy.append_block())).collect();
    let block_of: HashMap<_, _> = blocks.iter().copied().collect();
    let mut values: HashMap<_, _> =
        original.parameters().into_iter().zip(copy.parameters()).collect();
    let mut twins = Vec::new();
    for &(block, twin) in &blocks {
        values.insert(block.value(), twin.value());
        let builder = Builder::at_end(twin);
        for instruction in
            block.instructions().into_iter().filter(|&i| !calls_intrinsic(i, &["dbg."]))
        {
            // The C API cannot change the blocks of a phi.
            let twin = match instruction.opcode() {
                Opcode::Phi => builder.phi(instruction.ty()),
                _ => builder.copy(instruction),
            };
            values.insert(instruction, twin);
            twins.push((instruction, twin));
        }
    }
    for (instruction, twin) in twins {
        if twin.opcode() == Opcode::Phi {
            for (value, from) in instruction.incoming() {
                twin.add_incoming(value, block_of[&from]);
            }
        }
        twin.map_operands(|operand| values.get(&operand).copied());
        LOCAL_METADATA.iter().for_each(|kind| twin.remove_metadata(kind));
    }
    module.describe_copy(copy, original);
    copy.remove_attribute("hot");
    ["cold", "optsize", "minsize"].iter().for_each(|name| copy.add_attribute(name));
    blocks.into_iter().map(|(_, twin)| twin).collect()
}
