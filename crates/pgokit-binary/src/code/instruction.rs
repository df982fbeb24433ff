//! What the graph needs to know of an instruction, on either architecture.

use super::Flow;

/// The longest instruction of either architecture, in bytes.
pub(super) const MAX_LENGTH: u64 = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// Takes down a stack frame, which makes a nearby indirect jump a likely tail call.
    Epilogue,
    /// Ends a block and has no successor.
    Trap,
    Transfer(Flow),
}

/// Whether [`Instruction::opcode`] will be read. Only hashes need it, and decoding is faster without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opcodes {
    Needed,
    Unused,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) offset: u32,
    /// A key to LLVM's name for it, whose meaning depends on the architecture.
    pub(super) opcode: u32,
    pub(super) kind: Kind,
    /// Where a direct transfer goes.
    pub(super) target: Option<u64>,
}

impl Instruction {
    pub(super) fn flow(&self) -> Option<Flow> {
        match self.kind {
            Kind::Transfer(flow) => Some(flow),
            _ => None,
        }
    }

    pub(super) fn is_call(&self) -> bool {
        matches!(self.flow(), Some(Flow::Call | Flow::TailCall | Flow::ConditionalTailCall))
    }

    pub(super) fn ends_block(&self) -> bool {
        !matches!(self.kind, Kind::Plain | Kind::Epilogue | Kind::Transfer(Flow::Call))
    }

    /// A direct, unconditional jump within the function.
    pub(super) fn is_local_jump(&self) -> bool {
        self.flow() == Some(Flow::Jump) && self.target.is_some()
    }

    pub(super) fn is_indirect_jump(&self) -> bool {
        matches!(self.flow(), Some(Flow::Jump | Flow::JumpTable | Flow::TailCall))
            && self.target.is_none()
    }
}

/// The instructions of one function, before any is interpreted.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) instructions: Vec<Instruction>,
    /// The addresses that operands compute from the program counter.
    pub(super) operands: Vec<u64>,
    /// Decoding failed, or met an instruction for which BOLT gives up the function.
    pub(super) is_rejected: bool,
}

/// A PLT stub's address, and the address of the GOT slot that it jumps through.
pub(super) struct Jump {
    pub(super) stub: u64,
    pub(super) slot: u64,
}
