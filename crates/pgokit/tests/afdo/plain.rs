//! Samples without branch stacks.

use std::collections::HashMap;

use testkit::harness::{Scratch, corpus_bytes};

/// `work` has a block of 2 instructions, a loop of 5 with a call, a block of 2 that never runs,
/// and a tail call.
const BLOCKS: &str = r#"
__attribute__((naked)) void leaf(void) { __asm__("leaf_end: ret"); }
__attribute__((naked)) void work(void) {
  __asm__("nop; entry_end: nop\n"
          "loop: nop; slow: nop; call: call leaf; test %eax, %eax; loop_end: jne loop\n"
          "cold: nop; je cold\n"
          "tail: jmp leaf");
}
"#;

/// A program of [`BLOCKS`], and the address of each symbol.
fn blocks() -> (Scratch, HashMap<String, String>) {
    let scratch = Scratch::new();
    scratch.write("a.c", BLOCKS);
    let words =
        "--target=x86_64-linux-gnu -g -O1 -nostdlib -static -fuse-ld=lld -Wl,-e,work a.c -o a";
    scratch.run_program("clang-22", words, b"").ok();
    let symbols = scratch.run_program("llvm-nm-22", "a", b"").ok().text();
    let symbol =
        |line: &str| (line[19..].to_owned(), line[..16].trim_start_matches('0').to_owned());
    (scratch, symbols.lines().map(symbol).collect())
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn a_block_shares_its_samples_and_credits_its_calls() {
    let (scratch, at) = blocks();
    let samples = [("work", 40), ("slow", 990), ("loop_end", 10), ("tail", 20), ("leaf", 500)];
    scratch.write("s", samples.map(|(name, count)| format!("S {} {count}\n", at[name])).concat());
    let ran =
        scratch.run("profgen --binary a --perfdata s --skip-symbolization --use-offset=0 -o -");
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);

    let range = |first, last, count| format!("{}-{}:{count}", at[first], at[last]);
    let call = |from: &str, to, count| format!("{from}->{}:{count}", at[to]);
    let mut expected = vec![
        range("leaf", "leaf", 50_000),
        range("work", "entry_end", 2000),
        range("loop", "loop_end", 20_000),
        range("tail", "tail", 2000),
        call(&at["call"], "leaf", 20_000),
        call(&at["tail"], "leaf", 2000),
        // What the direct calls do not explain came from elsewhere.
        call("1", "leaf", 28_000),
        call("1", "work", 2000),
    ];
    let text = ran.ok().text();
    let mut found = Vec::from_iter(text.split_whitespace().filter(|word| word.contains(':')));
    expected.sort();
    found.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn too_few_samples_and_unlike_ones_are_named() {
    let (scratch, at) = blocks();
    let convert = |inputs: &str| scratch.run(&format!("profgen --binary a {inputs} -o out"));
    scratch.write("few", format!("S {} 9\nS {} 1\n", at["slow"], at["tail"]));
    convert("few").warns(&["10 samples are too few", "about 10% of the running time"]);
    scratch.write("stacks", format!("T {} {} {} 500\n", at["loop_end"], at["loop"], at["call"]));
    convert("few stacks").warns(&["10 samples without branch stacks were left out"]);
    let inside = u64::from_str_radix(&at["call"], 16).unwrap() + 1;
    scratch.write("other", format!("S {inside:x} 5000\n"));
    convert("other").warns(&["do not fit its code"]);
}

/// llvm-profgen takes no plain samples, but gives the same profile for the same counts of blocks.
#[test]
#[ignore = "needs clang 22, llvm-profgen and perf"]
fn timer_samples_become_profiles_of_lines_and_of_probes() {
    let scratch = Scratch::new();
    let source = String::from_utf8(corpus_bytes("../sample/calc.cpp")).unwrap();
    // Long enough for some thousands of samples.
    scratch.write("calc.cpp", source.replace(", 60)", ", 300000)"));
    for flag in ["-fdebug-info-for-profiling", "-fpseudo-probe-for-profiling"] {
        let words =
            format!("-O2 -g {flag} -fno-exceptions -fno-rtti -fuse-ld=lld calc.cpp -o calc");
        scratch.run_program("clang-22", &words, b"").ok();
        // Call chains say nothing of branches, and must do no harm.
        scratch
            .run_program("perf", "record -N -g -e cpu-clock:u -F 20000 -o perf.data ./calc 1", b"")
            .ok();
        let convert = |words: &str| scratch.run(&format!("profgen --binary calc {words}")).ok();
        let ours = convert("perf.data --format=text -o -").text();
        convert("perf.data --skip-symbolization -o blocks");
        let words = "--binary=calc --unsymbolized-profile=blocks --format=text --output=theirs";
        scratch.run_program("llvm-profgen-22", words, b"").ok();
        assert_eq!(ours, String::from_utf8(scratch.read("theirs")).unwrap(), "{flag}");
        assert!(ours.starts_with("_ZNK4calc6Binary"), "{ours}");
        assert_eq!(ours.contains("!CFGChecksum"), flag.contains("probe"));
    }
}
