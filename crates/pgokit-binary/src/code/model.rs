//! What callers learn about a function's code.

use smallvec::SmallVec;

use crate::Address;

/// A processor whose code can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// 64-bit x86.
    X86_64,
    /// 64-bit Arm, little-endian.
    AArch64,
}

/// A function of one [`Program`](super::Program). Ids count from 0, by ascending address.
///
/// A program's methods panic on an id that it did not give out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// A section that holds code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeSection<'a> {
    /// Such as `.text`.
    pub name: &'a [u8],
    /// Where it starts.
    pub address: Address,
    /// Never 0, nor so large that its addresses wrap.
    pub size: u64,
}

/// What a graph depends on, apart from the code.
#[derive(Clone, Copy, Debug)]
pub struct GraphOptions<'a> {
    /// BOLT's strict mode, which trusts relocations to show where indirect jumps can go. It is
    /// perf2bolt's default, and not llvm-bolt's.
    pub strict: bool,
    /// The functions that have a profile, sorted; `None` for all. BOLT reads the others less closely.
    pub profiled: Option<&'a [FunctionId]>,
    /// Whether to compute [`Cfg::hash`], which takes about twice as long.
    pub hashed: bool,
}

/// A function's control-flow graph. Offsets count from the function's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cfg {
    /// In address order: the index is YAML's `bid`, and the length its `nblocks`.
    pub blocks: Vec<Block>,
    /// Every call, jump and return, by ascending offset.
    pub transfers: Vec<Transfer>,
    /// YAML's function hash; `None` if it was not asked for, or LLVM's name for some opcode is not known.
    pub hash: Option<u64>,
    /// Whether BOLT understands the control flow well enough to optimise the function.
    pub is_simple: bool,
}

/// A basic block. A call does not end one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Where it starts.
    pub offset: u32,
    /// The distance to the next block, or to the function's end.
    pub size: u32,
    /// YAML's `insns`, which counts nops, and a leading `lock` prefix on its own.
    pub instructions: u32,
    /// The offset of its last instruction, which is the source of a fall-through edge.
    pub last_instruction: u32,
    /// Whether that instruction is a call or a tail call, even a conditional one.
    pub ends_in_call: bool,
    /// 0 for the function's start, and YAML's `disc` for a secondary entry.
    pub entry: Option<u32>,
    /// Whether an exception from one of the function's calls lands here.
    pub is_landing_pad: bool,
    /// Block indexes in the order of YAML's `succ`: taken branches, then the fall-through.
    pub successors: SmallVec<[u32; 4]>,
}

/// A call, jump or return instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// Where it starts.
    pub offset: u32,
    /// Where the next instruction starts.
    pub end: u32,
    /// What it does.
    pub flow: Flow,
    /// Where it goes, if it is direct.
    pub target: Option<Address>,
}

/// A way to transfer control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    /// A direct or indirect call.
    Call,
    /// A direct or indirect jump that BOLT takes for a call.
    TailCall,
    /// A conditional jump to another function.
    ConditionalTailCall,
    /// A jump within the function, or an indirect one that BOLT cannot explain.
    Jump,
    /// A conditional jump within the function.
    ConditionalJump,
    /// An indirect jump through a known table.
    JumpTable,
    /// A return.
    Return,
}

impl Flow {
    /// What this becomes when its target lies outside the function.
    pub(super) fn leaving(self) -> Self {
        match self {
            Self::Jump | Self::JumpTable => Self::TailCall,
            Self::ConditionalJump => Self::ConditionalTailCall,
            other => other,
        }
    }
}
