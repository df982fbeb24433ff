//! What clang makes of the profiles.

use crate::differential::DEBUG_FLAGS;
use crate::differential::Reference;
use crate::fixtures::Fixtures;
use crate::fixtures::fixtures;
use testkit::harness::Scratch;

/// `operator new[]`, with a hint of how hot the memory is.
const HINTED_NEW: &str = "_Znam12__hot_cold_t";

/// The program's idle blocks live for one second, not for the usual 200.
const HINTS: &str = "-mllvm -memprof-ave-lifetime-cold-threshold=1 -mllvm -optimize-hot-cold-new";

fn compile(scratch: &Scratch, compiler: &str, flags: &str) -> String {
    let words = format!("-O2 {DEBUG_FLAGS} {HINTS} -S heap.cpp -o - {flags}");
    scratch.run_program(compiler, &words, b"").quiet().text()
}

/// The machine code, and the IR, which also has the contexts that only a link can tell apart.
fn outputs(scratch: &Scratch, compiler: &str, profile: &str) -> [String; 2] {
    let outputs = ["", "-emit-llvm"]
        .map(|form| compile(scratch, compiler, &format!("-fmemory-profile-use={profile} {form}")));
    assert!(outputs[0].contains(HINTED_NEW) && outputs[1].contains("!memprof"), "{profile}");
    outputs
}

#[test]
#[ignore = "needs clang 22 and llvm-profdata-22"]
fn clang_22_generates_the_same_code_as_from_llvms_profile() {
    let scratch = fixtures();
    scratch.profile("clang++-22", "-O2 heap.cpp");
    assert!(!compile(&scratch, "clang++-22", "").contains(HINTED_NEW));
    for flag in ["", "--memprof-version=2", "--memprof-version=4"] {
        let words = format!("merge raw --profiled-binary app {flag}");
        scratch.llvm(&format!("{words} -o theirs"));
        scratch.run(&format!("{words} -o ours")).quiet();
        let expected = outputs(&scratch, "clang++-22", "theirs");
        assert!(outputs(&scratch, "clang++-22", "ours") == expected, "{flag}");
    }

    // LLVM keeps a second input only if another thread reads it.
    scratch.write("earlier", scratch.merged("pie.memprofraw --profiled-binary pie.debug"));
    scratch.write("yaml", scratch.shown("earlier"));
    let words = "merge raw yaml --profiled-binary app -j 2";
    scratch.llvm(&format!("{words} -o theirs"));
    scratch.run(&format!("{words} -o ours")).quiet();
    assert!(outputs(&scratch, "clang++-22", "ours") == outputs(&scratch, "clang++-22", "theirs"));
}

#[test]
#[ignore = "needs clang 19 and llvm-profdata-19"]
fn clang_19_reads_the_default_version_and_the_one_written_for_it() {
    let scratch = fixtures();
    scratch.profile("clang++-19", "-O2 heap.cpp");
    assert!(!compile(&scratch, "clang++-19", "").contains(HINTED_NEW));
    let words = "merge raw --profiled-binary app";
    scratch.run_program("llvm-profdata-19", &format!("{words} -o theirs"), b"").ok();
    scratch.run(&format!("{words} -o default")).quiet();
    scratch.run(&format!("{words} --indexed-version 13 --memprof-version 4 -o newest")).quiet();
    scratch.run("merge newest --for-compiler clang-19 -o chosen").quiet();
    let too_new = scratch.run("merge newest --for-compiler clang-19 --memprof-version 4 -o out");
    too_new.fails(&["cannot read that --memprof-version"]);
    let expected = outputs(&scratch, "clang++-19", "theirs");
    for profile in ["default", "chosen"] {
        assert!(outputs(&scratch, "clang++-19", profile) == expected, "{profile}");
    }
}
