//! The forms of one decoder opcode that LLVM gives different names.
//!
//! The generator of `opcodes.txt` compiles this file too.

use iced_x86::{Instruction, OpKind, Register, RoundingControl};

/// Register or memory; times no mask, merging or zeroing; times plain, or with broadcast
/// or rounding.
pub(crate) const VARIANTS: usize = 12;

pub(crate) fn variant(instruction: &Instruction) -> usize {
    let kinds = [
        instruction.op0_kind(),
        instruction.op1_kind(),
        instruction.op2_kind(),
        instruction.op3_kind(),
    ];
    let has_memory = kinds.contains(&OpKind::Memory);
    let masking = usize::from(instruction.op_mask() != Register::None)
        + usize::from(instruction.zeroing_masking());
    let is_embedded = instruction.is_broadcast()
        || instruction.suppress_all_exceptions()
        || instruction.rounding_control() != RoundingControl::None;
    usize::from(has_memory) + 2 * masking + 6 * usize::from(is_embedded)
}
