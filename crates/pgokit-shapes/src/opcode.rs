//! The operations of LLVM's instructions, by numbers that do not depend on its release.

use std::sync::LazyLock;

use foldhash::HashMap;

/// An opcode is a place in this list. It is part of the stored format, so add only to its end.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "other", "ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "catchswitch",
    "catchret", "cleanupret", "unreachable", "fneg", "add", "fadd", "sub", "fsub", "mul", "fmul",
    "udiv", "sdiv", "fdiv", "urem", "srem", "frem", "shl", "lshr", "ashr", "and", "or", "xor",
    "extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue", "alloca",
    "load", "store", "fence", "cmpxchg", "atomicrmw", "getelementptr", "trunc", "zext", "sext",
    "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "ptrtoint", "ptrtoaddr", "inttoptr",
    "bitcast", "addrspacecast", "select", "freeze", "call", "va_arg", "landingpad", "catchpad",
    "cleanuppad", "icmp eq", "icmp ne", "icmp ugt", "icmp uge", "icmp ult", "icmp ule", "icmp sgt",
    "icmp sge", "icmp slt", "icmp sle", "fcmp oeq", "fcmp ogt", "fcmp oge", "fcmp olt", "fcmp ole",
    "fcmp one", "fcmp ord", "fcmp ueq", "fcmp ugt", "fcmp uge", "fcmp ult", "fcmp ule", "fcmp une",
    "fcmp uno",
];

/// What an instruction does. A comparison has one for each predicate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u8);

impl Opcode {
    /// The opcode that IR spells so, as in `load` or `icmp eq`. Unknown ones are all `other`.
    pub fn named(name: impl AsRef<[u8]>) -> Self {
        static NUMBERS: LazyLock<HashMap<&[u8], u8>> =
            LazyLock::new(|| NAMES.iter().map(|name| name.as_bytes()).zip(0..).collect());
        Self(NUMBERS.get(name.as_ref()).copied().unwrap_or(0))
    }

    /// How IR spells it.
    pub fn name(self) -> &'static str {
        NAMES.get(usize::from(self.0)).unwrap_or(&NAMES[0])
    }
}
