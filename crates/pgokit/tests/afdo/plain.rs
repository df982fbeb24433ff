//! Samples without branch stacks.

use std::collections::HashMap;

use testkit::harness::{Scratch, corpus_bytes};

/// `work` has a block of 2 instructions, a loop of 5 with a call, a test, a block of 2 that never
/// runs, and a tail call. `dispatch` jumps through a register to one of three cases.
const BLOCKS: &str = r#"
__attribute__((naked)) void leaf(void) { __asm__("leaf_end: ret"); }
__attribute__((naked)) void work(void) {
  __asm__("nop; entry_end: nop\n"
          "loop: nop; slow: nop; call: call leaf; test %eax, %eax; loop_end: jne loop\n"
          "check: je tail\n"
          "cold: nop; nop\n"
          "tail: jmp leaf");
}
__attribute__((naked)) void dispatch(void) {
  __asm__("nop\n"
          "next: nop; nop; nop; jmp *%rax\n"
          "often: nop; jmp next\n"
          "never: nop; jmp next\n"
          "seldom: nop; jmp next\n");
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

/// The counts that samples at some labels give, by `BLOCK` and by `CALL->FUNCTION`.
fn counts(samples: &[(&str, u32)]) -> HashMap<String, f64> {
    let (scratch, at) = blocks();
    let lines = samples.iter().map(|(name, count)| format!("S {} {count}\n", at[*name]));
    scratch.write("s", lines.collect::<String>());
    let ran =
        scratch.run("profgen --binary a --perfdata s --skip-symbolization --use-offset=0 -o -");
    let total: u32 = samples.iter().map(|(_, count)| count).sum();
    assert_eq!(ran.stderr.contains("warning"), total < 1000, "{}", ran.stderr);
    let name = |address: &str| {
        let label = at.iter().find(|(name, it)| *it == address && !name.ends_with("_end"));
        label.map_or("elsewhere", |(name, _)| name)
    };
    let entry = |word: &str| {
        let (key, count) = word.split_once(':')?;
        let key = match key.split_once("->") {
            Some((from, to)) => format!("{}->{}", name(from), name(to)),
            None => name(key.split_once('-')?.0).to_owned(),
        };
        Some((key, count.parse().unwrap()))
    };
    ran.ok().text().split_whitespace().filter_map(entry).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() < share, "{found} is not near {expected}");
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn a_block_shares_its_samples_and_credits_its_calls() {
    let at = counts(&[
        ("work", 40),
        ("slow", 990),
        ("loop_end", 10),
        ("check", 20),
        ("tail", 20),
        ("leaf", 500),
    ]);
    assert_eq!(at["leaf"], 50_000.0);
    assert_near(at["loop"], 20_000.0, 0.1);
    // A hot loop draws its neighbours up a little.
    assert_near(at["work"], 2000.0, 0.35);
    assert_eq!((at["call->leaf"], at["tail->leaf"]), (at["loop"], at["tail"]));
    // What the direct calls do not explain came from elsewhere.
    assert_eq!(at["elsewhere->leaf"], at["leaf"] - at["loop"] - at["tail"]);
    assert_eq!(at["elsewhere->work"], at["work"]);
    assert!(!at.contains_key("cold"), "{at:?}");
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn blocks_on_one_path_get_one_count_whatever_their_samples() {
    let at = counts(&[("work", 20), ("slow", 20), ("tail", 30)]);
    assert_near(at["check"], at["work"], 0.1);
    assert_near(at["tail"], at["work"], 0.1);
    assert!(!at.contains_key("cold"), "{at:?}");
}

#[test]
#[ignore = "needs clang 22 and lld"]
fn the_cases_of_an_indirect_jump_add_up_to_it() {
    // A mispredicted jump is paid for at its target.
    let at = counts(&[("next", 1000), ("often", 3000), ("seldom", 300)]);
    assert_near(at["often"] + at["seldom"], at["next"], 0.02);
    assert!(at["often"] > 5.0 * at["seldom"], "{at:?}");
    assert!(!at.contains_key("never"), "{at:?}");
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
