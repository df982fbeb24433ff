//! Debug information gives the same profile wherever it is, and its absence is an error.

use super::*;

const FULL: &str = "-g -fdebug-info-for-profiling";
const APP: &str = "--binary app --ps app.stacks";

#[test]
#[ignore = "needs clang 22, llvm-objcopy and qemu"]
fn a_separate_or_compressed_debug_file() {
    let scratch = sources();
    record(&scratch, "app", &format!("{C} {FULL}"));
    let expected = ours(&scratch, APP);
    let split = "llvm-objcopy-22 --only-keep-debug --compress-debug-sections=zlib app kept && \
                 llvm-objcopy-22 --strip-all app";
    scratch.shell(&format!("{split} && {C} {FULL} -O1 -o other")).ok();
    scratch
        .run(&format!("profgen {APP} -o x"))
        .fails(&["app: it has no symbol table", "debug file"]);
    assert_same(&ours(&scratch, &format!("{APP} --debug-binary kept")), &expected, "named");
    scratch
        .run(&format!("profgen {APP} --debug-binary other -o x"))
        .fails(&["other: its build id"]);
    scratch.shell("llvm-objcopy-22 --add-gnu-debuglink=kept app").ok();
    assert_same(&ours(&scratch, APP), &expected, "linked");
}

#[test]
#[ignore = "needs clang 22, gcc, llvm-dwp and qemu"]
fn split_units_and_their_package() {
    for compiler in [
        "clang-22 -fdebug-info-for-profiling -gdwarf-5",
        "clang-22 -fdebug-info-for-profiling -gdwarf-4 -ffunction-sections",
        "gcc -gdwarf-4",
    ] {
        let scratch = sources();
        record(&scratch, "app", &format!("{compiler} -O2 walk.c tables.c"));
        let expected = ours(&scratch, APP);
        scratch.shell(&format!("{compiler} -O2 -gsplit-dwarf walk.c tables.c -o app")).ok();
        assert_same(&ours(&scratch, APP), &expected, compiler);
        scratch.shell("llvm-dwp-22 *.dwo -o package && rm *tables.dwo").ok();
        scratch.run(&format!("profgen {APP} -o x")).warns(&["cannot read", "tables.dwo"]);
        scratch.shell("rm *.dwo").ok();
        scratch.run(&format!("profgen {APP} -o x")).fails(&["cannot read", "walk.dwo"]);
        assert_same(&ours(&scratch, &format!("{APP} --dwp package")), &expected, compiler);
        scratch.shell("mv package app.dwp").ok();
        assert_same(&ours(&scratch, APP), &expected, compiler);
    }
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn code_that_the_linker_dropped_takes_no_counts() {
    // The dropped function is so long that, from address 0, it would cover the others.
    let scratch = sources();
    scratch.write("long.c", "void dropped(void) { __asm__(\".skip 65536\"); }\n");
    let flags = format!("{LINES} -ffunction-sections -Wl,--gc-sections");
    record(&scratch, "app", &format!("{C} {flags}"));
    let expected = ours(&scratch, APP);
    // The code that remains has the same addresses, so the same samples serve.
    scratch.shell(&format!("{} {flags} -o app", C.replace("walk.c", "long.c walk.c"))).ok();
    assert_same(&ours(&scratch, APP), &expected, "dropped");
}

#[test]
#[ignore = "needs clang 22, rustc and qemu"]
fn too_little_debug_information_is_an_error_with_the_flags() {
    let scratch = sources();
    for (command, phrase) in [
        (C.to_owned(), "no debug information"),
        (format!("{C} -gline-tables-only"), "first lines and mangled names"),
        ("rustc --edition 2021 -O -Cdebuginfo=line-tables-only words.rs".into(), "mangled names"),
    ] {
        record(&scratch, "app", &command);
        let phrases = ["app: ", phrase, "-fdebug-info-for-profiling", "debug = 1"];
        scratch.run(&format!("profgen {APP} -o x")).fails(&phrases);
    }
    record(
        &scratch,
        "app",
        &format!("clang-22 -O2 {LINES} -c tables.c && clang-22 -O2 walk.c tables.o"),
    );
    scratch.run(&format!("profgen {APP} -o x")).warns(&["without usable debug information"]);
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn probes_of_local_functions_of_one_name_each_get_their_own_counts() {
    let scratch = sources();
    record(&scratch, "app", &format!("{C} {PROBES} -fno-unique-internal-linkage-names"));
    record(&scratch, "unique", &format!("{C} {PROBES}"));
    let entries = |text: String| -> u64 {
        let headings = text.lines().filter(|line| !line.starts_with(' ') && line.contains("step"));
        headings.map(|line| line.rsplit(':').next().unwrap().parse::<u64>().unwrap()).sum()
    };
    let shared = scratch.run(&format!("profgen {APP} --format text -o -")).warns(&["named step"]);
    let expected = entries(ours(&scratch, "--binary unique --ps unique.stacks"));
    assert!(expected > 500 && entries(shared.text()).abs_diff(expected) < expected / 20);
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn a_damaged_binary_causes_no_panic() {
    let scratch = sources();
    let trace = record(&scratch, "app", &format!("{C} {PROBES} -gline-tables-only"));
    scratch.write("few", trace.perf_script(ScriptOptions { period: 499, ..CHAINS }));
    let (whole, mut random) = (scratch.read("app"), fastrand::Rng::with_seed(1));
    for round in 0..80 {
        let mut bytes = whole.clone();
        (0..6).for_each(|_| bytes[random.usize(64..whole.len())] = random.u8(..));
        scratch.write("damaged", bytes);
        let flag = ["", "--use-dwarf-correlation"][round % 2];
        let ran = scratch.run(&format!("profgen --binary damaged --ps few {flag} -o x"));
        assert!(matches!(ran.code, Some(0 | 1)), "round {round}: {}", ran.stderr);
    }
}
