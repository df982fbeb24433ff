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
fn profgen_takes_a_recording_or_its_text() {
    let scratch = Scratch::new();
    link(&scratch, BUILD_ID);
    let convert = |input: &str| {
        scratch.run(&format!("profgen --kernel --binary vmlinux {input} --format=text -o -"))
    };
    for (recording, count) in RECORDINGS {
        // The function is one block of seven instructions, and counts are rounded to the nearest.
        let (text, runs) = (convert(recording).ok().text(), (count * 100 + 3) / 7);
        assert_eq!(text, format!("entry:{}:{runs}\n 1: {runs}\n 2: {runs}\n", 7 * runs));
    }

    const MOVED: u64 = 0xffff_ffff_9a20_0000;
    let (entry, end) = (MOVED + HOTTEST - 4, MOVED + HOTTEST + 2);
    let text = format!(
        "PERF_RECORD_MMAP -1/0: [{MOVED:#x}(0x1400000) @ {MOVED:#x}]: x [kernel.kallsyms]_text\n \
         {end:#x}/0x4000/P/-/-/0 0x3ffb/{entry:#x}/P/-/-/0\n"
    );
    scratch.write("script", text);
    assert_eq!(convert("--perfscript script").ok().text(), "entry:7:1\n 1: 1\n 2: 1\n");
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn another_kernel_and_a_program_are_refused() {
    let scratch = Scratch::new();
    link(&scratch, &"12".repeat(20));
    scratch.write("app.c", "int main(void) { return 0; }");
    scratch.run_program("clang-22", "app.c -g -o app", b"").ok();
    for (recording, _) in RECORDINGS {
        for command in ["perf2bolt --nl", "profgen --binary"] {
            let convert = |binary| {
                scratch.run(&format!("{command} {binary} --kernel --perfdata {recording} -o out"))
            };
            convert("vmlinux").fails(&["[kernel.kallsyms] has build id", BUILD_ID]);
            convert("app").fails(&["app: the binary is not a Linux kernel"]);
        }
    }
}
