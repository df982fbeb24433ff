use std::arch::{asm, global_asm};

use crate::{step, sum};

extern "C" fn from_assembly(n: u64) -> u64 {
    step(n)
}

#[cfg(target_arch = "x86_64")]
global_asm!(".globl trampoline", "trampoline:", "inc rdi", "jmp {}", sym from_assembly);
#[cfg(target_arch = "aarch64")]
global_asm!(".globl trampoline", "trampoline:", "add x0, x0, 1", "b {}", sym from_assembly);

extern "C" {
    fn trampoline(n: u64) -> u64;
}

/// A jump out of assembly is a `callbr`.
#[inline(never)]
fn is_zero(n: u64) -> bool {
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("test {0}, {0}", "jz {1}", in(reg) n, label { return true });
        #[cfg(target_arch = "aarch64")]
        asm!("cbz {0}, {1}", in(reg) n, label { return true });
    }
    false
}

pub fn assembly() -> u64 {
    sum(|mut n| unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("test {0}, 1", "jz 2f", "add {0}, {0}", "2:", inout(reg) n);
        #[cfg(target_arch = "aarch64")]
        asm!("tbz {0}, 0, 2f", "add {0}, {0}, {0}", "2:", inout(reg) n);
        trampoline(n) + u64::from(is_zero(n % 4))
    })
}

/// The code generator rejects this intrinsic if the function's features are lost.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "sse4.2")]
unsafe fn checksum(n: u64) -> u64 {
    std::arch::x86_64::_mm_crc32_u64(0, n)
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "crc")]
unsafe fn checksum(n: u64) -> u64 {
    std::arch::aarch64::__crc32cd(0, n).into()
}

/// Becomes one instruction only if the flags allow that.
#[no_mangle]
#[inline(never)]
pub fn count_bits(n: u64) -> u64 {
    n.count_ones().into()
}

pub fn target_feature() -> u64 {
    sum(|n| count_bits(step(unsafe { checksum(n) })))
}
