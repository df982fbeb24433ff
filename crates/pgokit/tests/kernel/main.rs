//! Real recordings of a kernel, with a stand-in for its vmlinux.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use testkit::harness::Scratch;

const BUILD_ID: &str = "34dadca40afd420a31bb69f690351985154d4c66";

/// Each recording, and its samples at the kernel's hottest address, as `perf script` lists them.
const RECORDINGS: [(&str, u64); 2] =
    [("%../kernel/table.data.gz", 12), ("%../kernel/mmap2.data.gz", 10)];
/// How far that address is from `_text`.
const HOTTEST: u64 = 0x13d_d7a4;

/// Links a `vmlinux` whose function `entry` has the hottest address as its fifth byte. It is
/// linked at another address than the kernel ran at, as with KASLR.
fn link(scratch: &Scratch, build_id: &str) {
    const TEXT: u64 = 0xffff_ffff_8400_0000;
    let script = format!(
        "SECTIONS {{ . = {TEXT:#x}; .head.text : {{ _text = .; BYTE(0xcc) }} \
         .notes : {{ *(.note.gnu.build-id) }} . = {:#x}; .text : {{ *(.text) }} }}",
        TEXT + HOTTEST - 4
    );
    let source = "void entry(void) {\n  __asm__ volatile(\"nop; nop; nop; nop; nop; nop\");\n}\n";
    scratch.write("vmlinux.lds", script).write("entry.c", source);
    let words = format!(
        "--target=x86_64-linux-gnu -Os -g -fno-pic -mcmodel=kernel -fno-asynchronous-unwind-tables \
         -static -nostdlib -fuse-ld=lld -Wl,-T,vmlinux.lds,-e,entry,--build-id=0x{build_id} \
         entry.c -o vmlinux"
    );
    scratch.run_program("clang-22", &words, b"").ok();
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn perf2bolt_finds_the_kernel_with_or_without_the_flag() {
    let scratch = Scratch::new();
    link(&scratch, BUILD_ID);
    for (recording, count) in RECORDINGS {
        for flag in ["", "--kernel"] {
            let ran = scratch.run(&format!("perf2bolt vmlinux {flag} --nl -p {recording} -o -"));
            assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
            assert_eq!(ran.ok().text(), format!("no_lbr cpu-clock:\n1 entry 4 {count}\n"));
        }
    }
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn another_kernel_and_a_program_are_refused() {
    let scratch = Scratch::new();
    link(&scratch, &"12".repeat(20));
    scratch.write("app.c", "int main(void) { return 0; }");
    scratch.run_program("clang-22", "app.c -g -o app", b"").ok();
    for (recording, _) in RECORDINGS {
        let convert =
            |binary| scratch.run(&format!("perf2bolt {binary} --kernel --nl -p {recording} -o -"));
        convert("vmlinux").fails(&["[kernel.kallsyms] has build id", BUILD_ID]);
        convert("app").fails(&["app: the binary is not a Linux kernel"]);
    }
}
