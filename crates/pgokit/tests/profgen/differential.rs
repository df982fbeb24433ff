//! The same flags give the same text as llvm-profgen's.

use super::*;

const FS: &str = "-mllvm -enable-fs-discriminator";
const PLAIN_CONTEXTS: &str = "--csspgo-preinliner=0 --gen-cs-nested-profile=0";

/// Compares the profiles with and without contexts, and then those of each of `variants`.
#[track_caller]
fn compare(command: &str, variants: &[&str]) -> Scratch {
    let scratch = sources();
    record(&scratch, "app", command);
    let plain = format!("chains {PLAIN_CONTEXTS} --csprof-merge-cold-context=0");
    for variant in ["stacks", &plain, "chains"].iter().chain(variants) {
        let words = format!("--binary=app --perfscript=app.{variant}");
        assert_same(
            &ours(&scratch, &words),
            &theirs(&scratch, &words),
            &format!("{command}: {variant}"),
        );
    }
    scratch
}

const VARIANTS: [&str; 12] = [
    "stacks --skip-symbolization",
    "stacks --skip-symbolization --use-first-loadable-segment-as-base",
    "stacks --fill-zero-for-all-funcs --update-total-samples",
    "stacks --trim-cold-profile --profile-summary-cold-count=3000",
    "chains --skip-symbolization --use-offset=0",
    "chains --ignore-stack-samples",
    "chains --csspgo-preinliner=0 --csprof-max-cold-context-depth=2 --trim-cold-profile",
    "chains --gen-cs-nested-profile=0 --compress-recursion=0 --infer-missing-frames=0",
    "chains --gen-cs-nested-profile=0 --csprof-max-context-depth=2 --max-search-depth=1",
    "chains --csspgo-replay-preinline --csprof-max-unsymbolized-context-depth=1",
    "chains --sample-profile-hot-inline-threshold=5 --trim-cold-profile",
    "chains --use-context-cost-for-preinliner=0 --sample-profile-inline-limit-min=5 \
     --sample-profile-inline-growth-limit=2",
];

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn lines_of_c() {
    let scratch = compare(&format!("{C} {LINES}"), &VARIANTS);
    for flags in ["", "--use-md5", "--populate-profile-symbol-list", "--format=binary"] {
        let words = format!("-binary app -ps app.stacks {flags} -o");
        scratch.run(&format!("profgen {words} ours")).ok();
        scratch.run_program("llvm-profgen-22", &format!("{words} theirs"), b"").ok();
        assert!(scratch.read("ours") == scratch.read("theirs"), "{flags}");
    }
    let density = "--binary=app --perfscript=app.stacks --show-density --output=x";
    let expected = scratch.run_program("llvm-profgen-22", density, b"").ok().text();
    assert_eq!(scratch.run(&format!("profgen {density}")).ok().text(), expected);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn probes_of_c() {
    let variants = [&VARIANTS[..], &["stacks --use-dwarf-correlation"]].concat();
    compare(&format!("{C} {PROBES}"), &variants);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn probes_with_little_debug_information_and_after_thin_lto() {
    compare(&format!("{C} {PROBES} -gline-tables-only"), &[]);
    compare(&format!("{C} {PROBES} -g0"), &[]);
    compare(&format!("{C} {PROBES} -flto=thin"), &[]);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn local_functions_of_one_name_and_functions_in_pieces() {
    compare(&format!("{C} -gdwarf-4 -fdebug-info-for-profiling -no-pie"), &[]);
    compare(&format!("{C} {LINES} -fbasic-block-sections=all"), &[]);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn flow_sensitive_discriminators() {
    let scratch = compare(&format!("{C} {LINES} {FS}"), &[]);
    scratch.run("profgen --binary app --ps app.stacks -o ours").ok();
    scratch.run_program("llvm-profgen-22", "--binary app --ps app.stacks -o theirs", b"").ok();
    assert!(scratch.read("ours") == scratch.read("theirs"));
    compare(&format!("{C} {PROBES} {FS}"), &[]);
}

#[test]
#[ignore = "needs clang 22, llvm-profgen and qemu"]
fn cpp_with_virtual_calls_and_coroutines() {
    for flags in [LINES, PROBES] {
        compare(&format!("{CPP} {flags} calc.cpp"), &[]);
        compare(&format!("{CPP} {flags} -std=c++20 numbers.cpp"), &[]);
    }
}

#[test]
#[ignore = "needs clang 22, llvm-profgen, qemu and the AArch64 cross compiler"]
fn aarch64() {
    for flags in [LINES, PROBES] {
        compare(&format!("{C} {flags} --target=aarch64-linux-gnu"), &[]);
    }
}

#[test]
#[ignore = "needs gcc, llvm-profgen and qemu"]
fn gcc_s_debug_information() {
    compare("gcc -O2 -g walk.c tables.c", &[]);
}

#[test]
#[ignore = "needs rustc, llvm-profgen and qemu"]
fn rust() {
    let scratch = sources();
    // llvm-profgen would give calls from outside to a function that the linker has dropped.
    let flags = "-O -Cdebuginfo=1 -Ccodegen-units=4 -Clink-arg=-Wl,--no-gc-sections";
    record(&scratch, "app", &format!("rustc --edition 2021 {flags} words.rs"));
    let words = "--binary=app --perfscript=app.stacks";
    assert_same(&ours(&scratch, words), &theirs(&scratch, words), "Rust");
}
