//! The fields of AArch64 instructions, and what their branches do.

/// What an instruction does to the program counter.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Next,
    /// A call, and its target if it is direct.
    Call(Option<u64>),
    /// A jump, and its target if it is direct.
    Jump(Option<u64>),
    ConditionalJump(u64),
    Return,
    Trap,
}

/// Each instruction of `code`, with its address.
pub(crate) fn words(code: &[u8], address: u64) -> impl Iterator<Item = (u32, u64)> {
    let words = code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
    words.zip((0..).map(move |nth: u64| address.wrapping_add(4 * nth)))
}

/// The `bits` bits from bit `low` up.
pub(crate) fn field(word: u32, low: u32, bits: u32) -> u64 {
    u64::from((word >> low) & ((1 << bits) - 1))
}

pub(crate) fn signed_field(word: u32, low: u32, bits: u32) -> u64 {
    i64::from((word << (32 - low - bits)).cast_signed() >> (32 - bits)).cast_unsigned()
}

/// The address that an `adr` computes.
pub(crate) fn adr(word: u32, address: u64) -> Option<u64> {
    (word & 0x9f00_0000 == 0x1000_0000).then(|| address.wrapping_add(split_immediate(word)))
}

/// The page that an `adrp` computes.
pub(crate) fn adrp(word: u32, address: u64) -> Option<u64> {
    let page = || (address & !0xfff).wrapping_add(split_immediate(word) << 12);
    (word & 0x9f00_0000 == 0x9000_0000).then(page)
}

fn split_immediate(word: u32) -> u64 {
    signed_field(word, 5, 19) << 2 | field(word, 29, 2)
}

#[inline]
pub(crate) fn control(word: u32, address: u64) -> Control {
    let target = |low, bits| address.wrapping_add(signed_field(word, low, bits) << 2);
    match word {
        _ if word & 0xfc00_0000 == 0x1400_0000 => Control::Jump(Some(target(0, 26))),
        _ if word & 0xfc00_0000 == 0x9400_0000 => Control::Call(Some(target(0, 26))),
        // b.cond; cbz and cbnz; tbz and tbnz
        _ if word & 0xff00_0000 == 0x5400_0000 => Control::ConditionalJump(target(5, 19)),
        _ if word & 0x7e00_0000 == 0x3400_0000 => Control::ConditionalJump(target(5, 19)),
        _ if word & 0x7e00_0000 == 0x3600_0000 => Control::ConditionalJump(target(5, 14)),
        // br, blr and ret, with or without pointer authentication
        _ if word & 0xfe1f_0000 == 0xd61f_0000 => match field(word, 21, 3) {
            0 => Control::Jump(None),
            1 => Control::Call(None),
            _ => Control::Return,
        },
        // brk
        _ if word & 0xffe0_001f == 0xd420_0000 => Control::Trap,
        _ => Control::Next,
    }
}
