//! `pgokit profgen`, on traces of real programs.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod debug_info;
mod differential;
mod flags;
mod inputs;

use testkit::harness::{Scratch, corpus_bytes};
use testkit::{ScriptOptions, Trace};

const C: &str = "clang-22 -O2 -fuse-ld=lld -Wl,--build-id walk.c tables.c";
const CPP: &str = "clang++-22 -O2 -fuse-ld=lld -Wl,--build-id -fno-exceptions -fno-rtti";
const LINES: &str = "-gline-tables-only -fdebug-info-for-profiling -funique-internal-linkage-names";
const PROBES: &str = "-g -fpseudo-probe-for-profiling -funique-internal-linkage-names";

const STACKS: ScriptOptions = ScriptOptions { call_stacks: false, period: 29, phase: 0 };
const CHAINS: ScriptOptions = ScriptOptions { call_stacks: true, ..STACKS };

/// A folder with the sources of the programs.
fn sources() -> Scratch {
    let scratch = Scratch::new();
    for name in ["walk.c", "tables.c", "numbers.cpp", "words.rs"] {
        scratch.write(name, corpus_bytes(&format!("../profgen/{name}")));
    }
    scratch.write("calc.cpp", corpus_bytes("../sample/calc.cpp"));
    scratch
}

/// Builds a program, and writes its samples to `NAME.stacks` and, with call chains, `NAME.chains`.
fn record(scratch: &Scratch, name: &str, command: &str) -> Trace {
    scratch.shell(&format!("{command} -o {name}")).ok();
    let trace = Trace::record(&scratch.path(name), &["1"]).unwrap();
    scratch.write(&format!("{name}.stacks"), trace.perf_script(STACKS));
    scratch.write(&format!("{name}.chains"), trace.perf_script(CHAINS));
    trace
}

#[track_caller]
fn ours(scratch: &Scratch, words: &str) -> String {
    scratch.run(&format!("profgen --format=text --output=- {words}")).ok().text()
}

#[track_caller]
fn theirs(scratch: &Scratch, words: &str) -> String {
    let words = format!("--format=text --output=theirs {words}");
    scratch.run_program("llvm-profgen-22", &words, b"").ok();
    String::from_utf8(scratch.read("theirs")).unwrap()
}

#[track_caller]
fn assert_same(ours: &str, expected: &str, what: &str) {
    assert!(expected.lines().count() > 10, "{what}: too little to compare:\n{expected}");
    let same = ours.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let near =
        |text: &str| Vec::from_iter(text.lines().skip(same.saturating_sub(3)).take(8)).join("\n");
    assert!(
        ours == expected,
        "{what}: line {}:\n{}\nexpected:\n{}",
        same + 1,
        near(ours),
        near(expected)
    );
}
