//! Taken branches, and telling their kind from the instruction's bytes.

/// An instruction set that can be traced.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Machine {
    X86_64,
    Aarch64,
}

/// The kinds of branch, numbered as in perf's branch entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Conditional = 1,
    Jump = 2,
    IndirectJump = 3,
    Call = 4,
    IndirectCall = 5,
    Return = 6,
}

/// A taken branch, between run-time addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Branch {
    pub(crate) from: u64,
    pub(crate) to: u64,
    pub(crate) kind: Kind,
    /// By a predictor that expects each branch to go where it went last.
    pub(crate) mispredicted: bool,
}

impl Machine {
    /// The name that both qemu and perf use.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Machine::X86_64 => "x86_64",
            Machine::Aarch64 => "aarch64",
        }
    }

    /// The kind of branch that `code` is, if it is one. The bytes are in the order in which qemu
    /// shows them, which for AArch64 is the most significant first.
    pub(crate) fn kind_of(self, code: &[u8]) -> Option<Kind> {
        match self {
            Machine::X86_64 => x86_kind(code),
            Machine::Aarch64 => aarch64_kind(u32::from_be_bytes(code.try_into().ok()?)),
        }
    }
}

fn x86_kind(code: &[u8]) -> Option<Kind> {
    let is_prefix = |byte: &u8| {
        matches!(
            byte,
            0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf2 | 0xf3
        )
    };
    match code[code.iter().position(|byte| !is_prefix(byte))?..] {
        [0x70..=0x7f | 0xe0..=0xe3, ..] | [0x0f, 0x80..=0x8f, ..] => Some(Kind::Conditional),
        [0xff, modrm, ..] if modrm >> 3 & 7 == 2 => Some(Kind::IndirectCall),
        [0xff, modrm, ..] if modrm >> 3 & 7 == 4 => Some(Kind::IndirectJump),
        [0xe9 | 0xeb, ..] => Some(Kind::Jump),
        [0xe8, ..] => Some(Kind::Call),
        [0xc2 | 0xc3, ..] => Some(Kind::Return),
        _ => None,
    }
}

fn aarch64_kind(word: u32) -> Option<Kind> {
    // b.cond, then cbz, cbnz, tbz and tbnz.
    if word >> 24 == 0x54 || word >> 25 & 0x3e == 0x1a {
        return Some(Kind::Conditional);
    }
    match (word >> 26, word >> 25, word >> 21 & 7) {
        (0x05, ..) => Some(Kind::Jump),
        (0x25, ..) => Some(Kind::Call),
        (_, 0x6b, 0) => Some(Kind::IndirectJump),
        (_, 0x6b, 1) => Some(Kind::IndirectCall),
        (_, 0x6b, 2) => Some(Kind::Return),
        _ => None,
    }
}
