//! `merge --supplement-instr-with-sample`.

use std::fmt::Write;

use crate::{json, llvm, with_files};
use testkit::harness::{Random, Scratch, lines};

const HOT: u64 = u64::MAX;
const WARM: u64 = u64::MAX - 1;

/// The suffix that clang gives the static functions of `x.c`.
const SUFFIX: &str = ".__uniq.176051901587257422469659723581592367047";

/// Supplements functions of two counters, beside one that makes 1,000,000 the hot threshold.
fn supplemented(functions: &[(&str, [u64; 2])], samples: &str, flags: &str) -> Vec<[u64; 2]> {
    let mut text = ":ir busy 1 1 1000000".to_owned();
    functions.iter().for_each(|(name, [a, b])| write!(text, " {name} 1 2 {a} {b}").unwrap());
    let scratch = with_files(&[&lines(&text), samples]);
    let limits = "--suppl-min-size-threshold=2 --instr-prof-cold-threshold=10";
    scratch.run(&format!("merge a --supplement-instr-with-sample b {limits} {flags} -o p")).quiet();
    let shown = json(&scratch, "show p --json");
    let counters = |(name, _): &(&str, _)| {
        let function = shown["functions"].as_array().unwrap().iter().find(|it| it["name"] == *name);
        serde_json::from_value(function.unwrap()["counters"].clone()).unwrap()
    };
    functions.iter().map(counters).collect()
}

fn sampled(functions: &[(&str, u64)]) -> String {
    functions.iter().map(|(name, count)| format!("{name}:{count}:0\n 1: {count}\n")).collect()
}

#[test]
fn cold_functions_are_scaled_or_marked_by_their_heat() {
    let functions =
        [("a", [2, 4]), ("b", [2, 4]), ("c", [0, 0]), ("d", [0, 0]), ("e", [2, 11]), ("f", [2, 4])];
    let samples = sampled(&[("a", 9000), ("b", 5), ("c", 9000), ("d", 5), ("e", 9000), ("f", 0)]);
    let expected = [[1_500_000, 3_000_000], [15, 30], [HOT, 0], [WARM, 0], [2, 11], [2, 4]];
    assert_eq!(supplemented(&functions, &samples, ""), expected);
}

#[test]
fn the_thresholds_decide_what_is_touched() {
    let result = |flags| supplemented(&[("a", [0, 4])], &sampled(&[("a", 9000)]), flags)[0];
    assert_eq!(result("--zero-counter-threshold=0.5"), [0, 3_000_000]);
    assert_eq!(result("--zero-counter-threshold=0.49"), [HOT, 4]);
    assert_eq!(result("--suppl-min-size-threshold=3"), [0, 4]);
    assert_eq!(result("--instr-prof-cold-threshold=3"), [0, 4]);
}

#[test]
fn inlined_samples_go_to_the_nearest_function_with_counters() {
    let samples = "a:9:0\n 1: b:9\n  1: 0\n  2: early:9\n   1: 9000\n";
    assert_eq!(supplemented(&[("a", [0, 0]), ("b", [0, 0])], samples, ""), [[0, 0], [HOT, 0]]);
}

#[test]
fn static_functions_are_found_with_or_without_unique_suffixes() {
    let unique = format!("f{SUFFIX}");
    for counted in ["f", &unique] {
        for symbol in ["f", &unique] {
            let name = format!("x.c;{counted}");
            let result = supplemented(&[(&name, [0, 0])], &sampled(&[(symbol, 9000)]), "");
            assert_eq!(result, [[HOT, 0]], "{counted} {symbol}");
        }
    }
    let twins = [("x.c;f", [0, 0]), ("y.c;f", [0, 0])];
    assert_eq!(supplemented(&twins, &sampled(&[(&unique, 9000)]), ""), [[HOT, 0], [0, 0]]);
}

#[test]
fn what_cannot_be_done_is_said() {
    let scratch = with_files(&[&lines(":ir x.c;f 1 1 0 y.c;f 1 1 0"), &sampled(&[("f", 9000)])]);
    let run =
        |words: &str| scratch.run(&format!("merge -o p --supplement-instr-with-sample {words}"));
    run("b a").warns(&["Static function f has multiple promoted names"]);
    scratch.run("merge --sample --use-md5 b -o md5").ok();
    run("md5 a").warns(&["MD5 names supplement nothing"]);
    run("b a a").fails(&["expect one input"]);
    run("b --weighted-input=2,a").fails(&["doesn't have weight"]);
    run("b --sample b").fails(&["can only work with -instr"]);
    run("missing a").fails(&["missing: "]);
    run("b a -o b").fails(&["cannot be the same"]);
}

/// Counters for some of the names of `random_samples::profile`, as globals, statics and twins.
fn random_counters(random: &mut Random, names: &[String]) -> String {
    let mut text = format!(":ir busy 1 2 {} 700", random.pick(&[5000, 1 << 30]));
    let mut records = Vec::new();
    for name in names.iter().chain(names) {
        let file =
            random.pick(&["", "", "x.c;", "x.c;", "d/y.CPP;", "z.h;", "zcc;", "w.rs;", "x.c:"]);
        let suffix = random.pick(&["", "", "", SUFFIX]);
        records.push(format!("{file}{name}{suffix} {}", random.pick(&[1, 1, 1, 2, 1u64 << 60])));
    }
    records.sort();
    records.dedup();
    for record in records {
        let (length, bound) = (random.pick(&[1, 3, 10, 10, 20]), random.pick(&[1, 2, 9, 2000]));
        let zeros = random.pick(&[0, 0, 7, 8]);
        write!(text, " {record} {length}").unwrap();
        for nth in 0..length {
            write!(text, " {}", if nth < zeros { 0 } else { random.below(bound) }).unwrap();
        }
        if random.below(3) == 0 {
            write!(text, " 2 0 1 1 busy:{} 1 1 2 8:3 16:1", 1 + random.below(9)).unwrap();
        }
    }
    lines(&text)
}

/// Gives whether the samples changed anything.
#[track_caller]
fn agree(scratch: &Scratch, samples: &str, flags: &str) -> bool {
    let words = format!("merge a --supplement-instr-with-sample {samples} {flags} --text -o");
    let warnings = |stderr: &str| {
        let lines = stderr.lines().filter(|line| line.contains("Static function"));
        std::collections::BTreeSet::from_iter(lines.map(String::from))
    };
    let ours = scratch.run(&format!("{words} ours")).ok().stderr;
    let theirs = llvm(scratch, &format!("{words} theirs")).ok().stderr;
    assert_eq!(warnings(&ours), warnings(&theirs), "{words}");
    let text = |name| String::from_utf8(scratch.read(name)).unwrap();
    assert_eq!(text("ours"), text("theirs"), "{words}");

    let words = words.replace("--text", "");
    scratch.run(&format!("{words} ours.profdata --indexed-version=13")).ok();
    llvm(scratch, &format!("{words} theirs.profdata")).ok();
    let [ours, theirs] = ["ours", "theirs"].map(|it| scratch.read(&format!("{it}.profdata")));
    assert!(ours == theirs, "{words}");
    scratch.run(&format!("merge a {flags} --text")).ok().text() != text("ours")
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn random_profiles_are_supplemented_as_by_llvm() {
    let names = ["f0", "_Z3g1", "F2", "f3", "local", "F5"].map(String::from);
    let mut changed = 0;
    for (seed, kind) in (0..80).zip(testkit::harness::random_samples::KINDS.into_iter().cycle()) {
        let mut random = Random(seed);
        let mut samples =
            testkit::harness::random_samples::profile(&mut random, kind, 4 + seed as usize % 3);
        if seed % 5 == 0 {
            samples = samples.replace("f0:", &format!("f0{SUFFIX}:"));
        }
        let scratch = with_files(&[&random_counters(&mut random, &names), &samples]);
        let format = random.pick(&["--text", "--extbinary"]);
        llvm(&scratch, &format!("merge --sample b {format} -o samples")).ok();
        let flags = random.pick(&[
            "",
            "--sparse --suppl-min-size-threshold=0",
            "--instr-prof-cold-threshold=3000 --suppl-min-size-threshold=3",
            "--instr-prof-cold-threshold=8 --zero-counter-threshold=0.25",
        ]);
        changed += usize::from(agree(&scratch, "samples", flags));
    }
    assert!(changed > 30, "{changed}");
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn real_samples_supplement_as_in_llvm() {
    for name in ["lines-1", "probes-1", "contexts-1", "preinlined-1", "gcc"] {
        let (scratch, path) = (Scratch::new(), format!("%../sample/{name}.prof"));
        scratch
            .run(&format!("merge --sample {path} --convert-sample-profile-layout=flat -o f"))
            .ok();
        let flat = json(&scratch, "show --sample f --json");
        let names = flat.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        let names: Vec<_> = names.filter(|it| !it.contains(' ')).map(String::from).collect();
        scratch.write("a", random_counters(&mut Random(1), &names));
        assert!(agree(&scratch, &path, "--suppl-min-size-threshold=1"), "{name}");
    }
}
