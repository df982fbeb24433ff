//! Several inputs, the choice of versions, and what an output cannot hold.

use crate::fixtures::Fixtures;
use pgokit::instr::{Format, Merge, Profile};

use crate::fixtures::{fixtures, values};
use testkit::harness::{Random, lines};

const BINARY: &str = "--profiled-binary pie.debug";
const COUNTERS: &str = "%clang-22/c-ir.profraw";

#[test]
fn a_later_input_adds_its_allocations_and_its_new_calls() {
    let scratch = fixtures();
    let shown = |inputs: &str| {
        scratch.write("out", scratch.merged(&format!("{inputs} {BINARY} -j 1"))).shown("out")
    };
    let (short, long) = (shown("pie.memprofraw"), shown("pie-longer.memprofraw"));
    let both = shown("pie.memprofraw pie-longer.memprofraw");
    let count = |text: &str, key| values(text, key).len();
    assert_eq!(count(&both, "Callstack"), count(&short, "Callstack") + count(&long, "Callstack"));
    assert!(count(&short, "Frames") < count(&long, "Frames"));
    assert_eq!(count(&both, "Frames"), count(&long, "Frames"));
}

#[test]
fn shards_and_threads_do_not_change_the_result() {
    let scratch = fixtures();
    let pool = [
        "pie.memprofraw",
        "pie-longer.memprofraw",
        "pie-dumps.v2.profdata",
        "pie-dumps.random.profdata",
        "old.v3.profdata",
        "features.yaml",
        "features.v4.profdata",
        COUNTERS,
    ];
    let mut random = Random(8);
    for round in 0..24 {
        let flags = format!("{BINARY} {}", ["", "--memprof-full-schema"][round % 2]);
        let inputs = Vec::from_iter((0..2 + random.below(5)).map(|_| random.pick(&pool)));
        let direct = scratch.merged(&format!("{} {flags} -j 1", inputs.join(" ")));
        assert!(direct == scratch.merged(&format!("{} {flags} -j 4", inputs.join(" "))));

        let (first, second) = inputs.split_at(1 + random.below(inputs.len() - 1));
        scratch.write("a", scratch.merged(&format!("{} {flags}", first.join(" "))));
        scratch.write("b", scratch.merged(&format!("{} {flags}", second.join(" "))));
        assert!(direct == scratch.merged("a b"), "{first:?} {second:?}");
    }
}

#[test]
fn counters_and_allocations_share_a_profile() {
    let scratch = fixtures();
    for counters in [COUNTERS, "%clang-22/c-fe.profdata"] {
        let text = scratch.merged(&format!("{counters} {counters} --text"));
        scratch.write("both", scratch.merged(&format!("{counters} pie-dumps.v4.profdata")));
        scratch.write("more", scratch.merged(&format!("both {counters}")));
        assert_eq!(scratch.shown("more"), scratch.text("pie-dumps.v4.shown"));
        let ran = scratch.run("merge more --text").warns(&["text profile cannot hold the MemProf"]);
        assert!(ran.stdout == text);
    }
}

#[test]
fn accesses_are_added_and_what_was_sampled_is_not_cold() {
    let scratch = fixtures();
    let first = "DataAccessProfiles:
  SampledRecords:
    - { Symbol: table, AccessCount: 3, Locations: [ { FileName: a.h, Line: 1 }, { Line: 2 } ] }
  KnownColdSymbols: [ spare, unused ]
  KnownColdStrHashes: [ 5, 6 ]";
    let second = "DataAccessProfiles:
  SampledRecords:
    - { Symbol: table.llvm.1, AccessCount: 4, Locations: [ { FileName: a.h, Line: 1 } ] }
    - { Symbol: spare, AccessCount: 2 }
    - { Hash: 5, AccessCount: 1 }";
    scratch.write("a", first).write("b", second);
    let shown = scratch.write("out", scratch.merged("a b")).shown("out");
    assert_eq!(values(&shown, "AccessCount"), ["7", "2", "1"]);
    assert_eq!(values(&shown, "FileName"), ["a.h", "''"]);
    assert!(
        shown.ends_with("Symbols:\n    - unused\n  KnownColdStrHashes: [ 6 ]\n...\n"),
        "{shown}"
    );
}

#[test]
fn the_default_version_is_one_that_the_compiler_reads() {
    let scratch = fixtures();
    for (words, versions) in [
        ("old.memprofraw --profiled-binary old.debug", (12, 3)),
        ("pie-dumps.v2.profdata", (13, 3)),
        ("pie-dumps.v4.profdata", (13, 4)),
        ("pie-dumps.v4.profdata --indexed-version 12", (12, 3)),
        ("features.yaml", (13, 4)),
        ("pie-dumps.v3.profdata --write-prev-version --memprof-version 2", (11, 2)),
    ] {
        assert_eq!(
            scratch.write("out", scratch.merged(words)).versions("out"),
            versions,
            "{words}"
        );
    }
    // This is what LLVM 21 writes.
    scratch.write("21", scratch.merged("features.yaml --indexed-version 12 --memprof-version 4"));
    assert_eq!(scratch.write("out", scratch.merged("21")).versions("out"), (12, 4));
    scratch.run("merge features.yaml --memprof-version 1").fails(&["versions 2 to 4"]);
}

#[test]
fn every_loss_is_announced() {
    let scratch = fixtures();
    for flags in ["--indexed-version 12", "--memprof-version 3"] {
        let phrases = ["version 3 cannot hold the callees", "cannot hold data accesses"];
        scratch.run(&format!("merge features.yaml {flags}")).warns(&phrases);
    }
    for flags in ["--write-prev-version", "--indexed-version 7 --memprof-version 3"] {
        let ran = scratch.run(&format!("merge pie-dumps.v3.profdata {flags} -o out"));
        ran.warns(&["cannot read the MemProf data, which is left out", "version 12 or later"]);
        scratch.run("show --memory out").fails(&["out: holds no MemProf data"]);
    }
    let ran = scratch.run("merge --weighted-input=3,features.yaml");
    let weighted = ran.warns(&["features.yaml: its weight is not applied"]).stdout;
    assert!(weighted == scratch.merged("features.yaml"));
    scratch.write("names", "main start\nabsent other\n");
    scratch.run("merge pie-dumps.v3.profdata -r names").warns(&["still has 1 of the renamed"]);
}

#[test]
fn a_seed_from_the_clock_is_printed_and_can_be_given() {
    let scratch = fixtures();
    let words = "merge pie-dumps.v3.profdata --memprof-random-hotness";
    let first = scratch.run(words).ok();
    let seed = first.stderr.trim_end().split_once("random hotness seed = ").unwrap().1;
    let again = scratch.run(&format!("{words} --memprof-random-hotness-seed {seed}")).ok();
    assert!(again.stdout == first.stdout && first.stdout != scratch.read("pie-dumps.v3.profdata"));
}

#[test]
fn rebase_keeps_the_allocations() {
    let scratch = fixtures();
    scratch.write("both", scratch.merged("%clang-22/c-binary-correlate.profdata features.yaml"));
    scratch.run("rebase both --binary %clang-22/c-binary-correlate.bin -o out").quiet();
    assert_eq!(scratch.shown("out"), scratch.text("features.v4.shown"));

    // The binary has `calls.c;twice`, with this hash. To MemProf, both are `twice`.
    scratch.write("heap", "HeapProfileRecords: [ { GUID: twice } ]");
    scratch
        .write("stale", lines(":ir old/calls.c;twice 742261418966908927 1 250"))
        .write("both", scratch.merged("stale heap"));
    let ran = scratch.run("rebase both --binary %clang-22/c-debug-correlate.bin -o out").quiet();
    assert!(ran.text().contains("renamed to calls.c;twice"));
    assert_eq!(scratch.shown("out"), scratch.shown("heap"));
}

#[test]
fn the_library_keeps_the_allocations() {
    let scratch = fixtures();
    let path = scratch.path("features.v4.profdata");
    for profile in [Profile::read(&path).unwrap(), Merge::new().input(&path).run().unwrap()] {
        let mut bytes = Vec::new();
        assert!(profile.warnings().is_empty());
        assert!(profile.write_to(&mut bytes, Format::Indexed).unwrap().is_empty());
        assert!(bytes == scratch.read("features.v4.profdata"));
        let warnings = profile.write_to(Vec::new(), Format::Text).unwrap();
        assert!(warnings[0].to_string().contains("MemProf"));
    }
}

#[test]
fn a_yaml_key_without_a_value_is_an_empty_list() {
    let scratch = testkit::harness::Scratch::new();
    let start = "---\nHeapProfileRecords:\n  - GUID: f\n    CallSites:\n      - Frames:\n        \
                 - { Function: f, LineOffset: 1, Column: 2, IsInlineFrame: false }\n";
    let expected = scratch.write("plain", start).run("merge plain").quiet().stdout;
    for rest in [
        "        CalleeGuids:\n    AllocSites:\n",
        "DataAccessProfiles:\n",
        "DataAccessProfiles:\n  SampledRecords:\n",
    ] {
        scratch.write("edited", format!("{start}{rest}"));
        assert!(scratch.run("merge edited").quiet().stdout == expected, "{rest}");
    }
}
