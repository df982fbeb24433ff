//! The whole way: clang, a trace, llvm-profgen, a merge, and clang again.

use testkit::{ScriptOptions, Trace};

use crate::{Scratch, llvm};

const COMPILE: &str = "-O2 -g -fno-exceptions -fno-rtti -fno-omit-frame-pointer \
    -fno-optimize-sibling-calls -funique-internal-linkage-names calc.cpp";
const LINES: &str = "-fdebug-info-for-profiling";
const PROBES: &str = "-fpseudo-probe-for-profiling";

/// Leaves `1.prof` and `2.prof`, from two runs.
fn record(flags: &str, call_stacks: bool, profgen: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("calc.cpp", testkit::harness::corpus_bytes("../sample/calc.cpp"));
    let link = "-no-pie -fuse-ld=lld -Wl,-z,separate-code -o calc";
    scratch.run_program("clang-22", &format!("{COMPILE} {flags} {link}"), b"").ok();
    for seed in ["1", "2"] {
        let trace = Trace::record(&scratch.path("calc"), &[seed]).unwrap();
        scratch
            .write("script", trace.perf_script(ScriptOptions { call_stacks, period: 7, phase: 0 }));
        let words = format!("--binary=calc --perfscript=script --output={seed}.prof {profgen}");
        scratch.run_program("llvm-profgen-22", &words, b"").ok();
    }
    scratch
}

fn check(flags: &str, call_stacks: bool, profgen: &str, merges: &[&str]) {
    let scratch = record(flags, call_stacks, profgen);
    let code = |profile: &str| {
        let words = format!("{COMPILE} {flags} {profile} -Werror -g0 -S -o -");
        scratch.run_program("clang-22", &words, b"").quiet().text()
    };
    let plain = code("");
    for merge in merges {
        let words = format!("merge --sample 1.prof --weighted-input=3,2.prof {merge} -o");
        scratch.run(&format!("{words} ours")).ok();
        llvm(&scratch, &format!("{words} theirs")).ok();
        let [ours, theirs] =
            ["ours", "theirs"].map(|it| code(&format!("-fprofile-sample-use={it}")));
        assert!(ours == theirs, "{merge}: the code differs");
        assert!(ours.contains(".text.hot") && !plain.contains(".text.hot"), "{merge}: not applied");
    }
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn clang_makes_the_same_code_from_lines() {
    let merges = ["", "--text", "--binary", "--use-md5 --compress-all-sections --split-layout"];
    check(LINES, false, "--populate-profile-symbol-list", &merges);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn clang_makes_the_same_code_from_probes() {
    check(PROBES, false, "", &["", "--convert-sample-profile-layout=flat"]);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn clang_makes_the_same_code_from_contexts() {
    let merges =
        ["", "--use-md5", "--sample-merge-cold-context", "--convert-sample-profile-layout=nest"];
    check(PROBES, true, "--gen-cs-nested-profile=0", &merges);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn clang_makes_the_same_code_from_preinlined_contexts() {
    check(PROBES, true, "", &[""]);
}
