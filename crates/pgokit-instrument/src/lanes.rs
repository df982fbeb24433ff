//! Where sampling keeps its state, so that threads do not write to the same cache lines.
//!
//! The state is ordinary zeroed memory, in several copies called *lanes*. Code finds its lane from
//! the stack pointer, which is the one value that is a thread's own and always valid. Thread-local
//! storage is not: it does not exist during start-up, may be allocated on first use, comes out of
//! the thread's stack, and dies with a thread that a fiber has left. A segment register is not
//! either, since any library may set it.
//!
//! ```text
//! stack pointer ─► slot ─► table[slot] ─► lane
//!
//! | table: an offset for each slot | moves so far | lane 0 | lane 1 | ...
//! ```
//!
//! The table starts as zeros, so every thread starts in lane 0 with no set-up. A thread that finds
//! another in its lane moves its slot to the next one. Any lane is valid for any thread at any
//! time, so a stale or shared lane only costs speed.

use crate::llvm::Module;

/// The most lanes, and so the most threads that can run one module's code with no contention.
pub(crate) const MOST: usize = 128;

/// The bytes that keep two lanes apart. Some processors fetch cache lines in pairs.
const LINE: usize = 128;
/// The table has a slot for each value of this many bits.
const SLOT_BITS: u32 = 10;
/// Turns the low half of a stack pointer into a slot, in the top bits. A slot then spans 23 KB of
/// stack, and stacks that are a power of two apart get different slots.
const MULTIPLIER: u32 = 181;

/// Where lane 0 starts in the state. Code adds this to a lane's offset.
pub(crate) const FIRST: usize = (8 << SLOT_BITS) + LINE;

/// The shape of a module's state.
pub(crate) struct Lanes {
    pub(crate) count: usize,
    /// What each lane must hold.
    pub(crate) bytes: usize,
}

impl Lanes {
    fn stride(&self) -> usize {
        self.bytes.next_multiple_of(LINE)
    }

    /// The end of the definition of a variable that holds the state. `group` is empty or `, comdat`.
    pub(crate) fn variable(&self, group: &str) -> String {
        let size = FIRST + self.count * self.stride();
        format!("global [{size} x i8] zeroinitializer{group}, align {LINE}")
    }

    /// Lists the variable `state` in a section, so that the runtime can give a forked child state of
    /// its own. `runtime/sampling.h` has the fields. `noise` is a variable or `null`.
    pub(crate) fn listing(&self, state: &str, noise: &str, period: u32) -> String {
        format!(
            r#"@pgokit.lanes = internal global {{ ptr, ptr, ptr, WORD, WORD, WORD }} {{
                 ptr getelementptr (i8, ptr {state}, i32 FIRST),
                 ptr getelementptr (i8, ptr {state}, i32 MOVES),
                 ptr {noise}, WORD STRIDE, WORD LANES, WORD {period}
               }}, section "__pgokit_lanes", align 8
               @llvm.used = appending global [1 x ptr] [ptr @pgokit.lanes], section "llvm.metadata"
            "#
        )
    }

    /// The helpers in `lanes.ll`, followed by `user`, which defines `pgokit.state` and may use the
    /// same words in capitals.
    pub(crate) fn text(&self, module: &Module, user: &str) -> String {
        let scaled = if is_x86_64(module) {
            // A use of the stack pointer that LLVM can see forces the prologue ahead of it.
            format!(
                r#"%scaled = call i32 asm sideeffect "imull $${MULTIPLIER}, %esp, $0", "=r,~{{flags}}"()"#
            )
        } else {
            format!(
                "%stack = call ptr @llvm.stacksave.p0()
                 %low = ptrtoint ptr %stack to i32
                 %scaled = mul i32 %low, {MULTIPLIER}"
            )
        };
        let has_convention = is_x86_64(module) || module.triple().starts_with("aarch64");
        let bits = module.pointer_bits();
        [
            ("SCALED_STACK", scaled),
            ("SLOT_SHIFT", (32 - SLOT_BITS).to_string()),
            ("LAST_SLOT", ((1 << SLOT_BITS) - 1).to_string()),
            ("MOVES", (FIRST - LINE).to_string()),
            ("FIRST", FIRST.to_string()),
            ("LANES", self.count.to_string()),
            ("STRIDE", self.stride().to_string()),
            ("WIDEN", if bits == 64 { "zext" } else { "bitcast" }.into()),
            ("WORD", format!("i{bits}")),
            ("QUIET", if has_convention { "preserve_allcc" } else { "" }.into()),
            ("RARE", if has_convention { "preserve_mostcc" } else { "" }.into()),
        ]
        .iter()
        .fold(include_str!("lanes.ll").to_owned() + user, |text, (word, value)| {
            text.replace(word, value)
        })
    }
}

/// An instruction that gives the address of a variable that no other library can replace.
///
/// x86-64 code that is not position-independent would use an absolute address. That would keep it
/// out of a shared library, which the compiler's own counters do not.
pub(crate) fn address(module: &Module, variable: &str) -> String {
    if is_x86_64(module) {
        format!(r#"call ptr asm "leaq $1, $0", "=r,*m"(ptr elementtype(i8) {variable})"#)
    } else {
        format!("getelementptr i8, ptr {variable}, i32 0")
    }
}

pub(crate) fn is_x86_64(module: &Module) -> bool {
    module.triple().starts_with("x86_64") && module.pointer_bits() == 64
}
