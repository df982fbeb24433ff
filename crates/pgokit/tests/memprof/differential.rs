//! Programs built and profiled now, and given to both tools.

use crate::fixtures::Fixtures;
use crate::fixtures::{fixtures, values, without_addresses};
use testkit::harness::{Ran, Scratch};

/// What makes a profile's frames match those that a compiler sees.
pub(crate) const DEBUG_FLAGS: &str = "-gmlt -fdebug-info-for-profiling";

pub(crate) trait Reference {
    fn llvm(&self, words: &str) -> Ran;
    /// Builds `app`, and runs it to write `raw`.
    fn profile(&self, compiler: &str, flags: &str);
}

impl Reference for Scratch {
    #[track_caller]
    fn llvm(&self, words: &str) -> Ran {
        self.run_program("llvm-profdata-22", words, b"").ok()
    }

    fn profile(&self, compiler: &str, flags: &str) {
        let always = "-fmemory-profile -fno-omit-frame-pointer -fno-optimize-sibling-calls";
        let words = format!("{DEBUG_FLAGS} {always} -Wl,--build-id {flags} -o app");
        self.run_program(compiler, &words, b"").ok();
        self.shell("MEMPROF_OPTIONS=log_path=stdout ./app longer > raw").ok();
    }
}

fn compare(compiler: &str, flags: &str, least_contexts: usize) -> Scratch {
    let scratch = fixtures();
    scratch.profile(compiler, flags);
    let input = "raw --profiled-binary app";
    let listing = scratch.shown(input);
    let theirs = without_addresses(&scratch.llvm(&format!("show --memory {input}")).text());
    assert!(listing == theirs, "{:?}", listing.lines().zip(theirs.lines()).find(|(a, b)| a != b));
    assert!(values(&listing, "NumStackOffsets")[0].parse::<usize>().unwrap() >= least_contexts);

    let random = "--memprof-random-hotness --memprof-random-hotness-seed=4000000000";
    // With histograms, LLVM's full schema holds addresses of its own.
    let full = if flags.contains("histogram") { "" } else { "--memprof-full-schema" };
    for (version, more) in [(2, full), (3, "%clang-22/c-ir.profraw"), (4, ""), (4, random)] {
        let words = format!("merge {input} --memprof-version={version} {more}");
        scratch.llvm(&format!("{words} -j 1 -o theirs"));
        scratch.run(&format!("{words} --indexed-version 13 -o ours")).ok();
        assert!(scratch.read("ours") == scratch.read("theirs"), "{flags}: {words}");
        assert!(
            scratch.shown("ours") == scratch.llvm("show --memory ours").text(),
            "{flags}: {words}"
        );
    }
    scratch
}

#[test]
#[ignore = "needs clang 22 and llvm-profdata-22"]
fn hundreds_of_inlined_stacks_from_clang_22() {
    let scratch = compare("clang++-22", "-O2 -g library.cpp", 200);
    scratch.write("yaml", scratch.shown("ours"));
    scratch.llvm("merge yaml -o theirs");
    assert!(scratch.merged("yaml --indexed-version 13") == scratch.read("theirs"));
}

#[test]
#[ignore = "needs clang 19 and llvm-profdata-22"]
fn hundreds_of_inlined_stacks_from_clang_19() {
    compare("clang++-19", "-O1 -no-pie -gdwarf-4 -funique-internal-linkage-names library.cpp", 200);
}

#[test]
#[ignore = "needs clang 19 and 22, lld and llvm-profdata-22"]
fn each_way_to_build() {
    for (compiler, flags) in [
        ("clang++-22", "-O0 -no-pie -mllvm -memprof-histogram"),
        ("clang++-19", "-O2 -mllvm -memprof-histogram"),
        ("clang++-22", "-O2 -g -gz -flto=thin -fuse-ld=lld"),
        ("clang++-22", "-O2 -Wl,-z,noseparate-code"),
    ] {
        compare(compiler, &format!("{flags} heap.cpp"), 4);
    }
}

#[test]
#[ignore = "needs clang 22 and llvm-profdata-22"]
fn split_debug_information_is_followed_and_must_be_there() {
    for version in [4, 5] {
        let flags = format!("-O2 -g -gdwarf-{version} -gsplit-dwarf heap.cpp");
        let scratch = compare("clang++-22", &flags, 4);
        scratch.shell("rm app-heap.dwo").ok();
        let ran = scratch.run("merge raw --profiled-binary app -o out");
        ran.fails(&["raw: cannot find its frames in app", "app-heap.dwo", "restore that file"]);
    }
}
