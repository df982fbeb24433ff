//! Inputs that differ, and must be merged all the same.

use testkit::harness::raw_builder::{IR, LINUX, build};
use testkit::harness::{Scratch, corpus_bytes, lines};

fn described(scratch: &Scratch, inputs: &str) -> serde_json::Value {
    scratch.run(&format!("merge {inputs} -o out")).quiet();
    serde_json::from_slice(&scratch.run("show --format json out").quiet().stdout).unwrap()
}

#[test]
fn ir_merges_with_context_sensitive_and_temporal_profiles() {
    let scratch = Scratch::new();
    let both = described(&scratch, "%clang-22/c-cs.profraw %clang-22/c-ir.profraw");
    assert_eq!(
        (&both["context_sensitive"], &both["summary"]["total_count"]),
        (&true.into(), &693.into())
    );
    let timed = described(&scratch, "%clang-22/c-ir.profraw %clang-22/c-temporal.profraw");
    assert_eq!(
        (&timed["temporal_traces_seen"], &timed["summary"]["total_count"]),
        (&1.into(), &1386.into())
    );
}

#[test]
fn rust_coverage_merges_with_c_coverage() {
    let scratch = Scratch::new();
    let count =
        |inputs: &str| described(&scratch, inputs)["summary"]["functions"].as_u64().unwrap();
    let (rust, c) = ("%rustc-1.95/rust-coverage.profraw", "%clang-19/c-fe.profraw");
    assert_eq!(count(&format!("{rust} {c}")), count(rust) + count(c));
}

#[test]
fn a_profile_with_no_records_merges_with_anything() {
    let scratch = Scratch::new();
    scratch
        .write("fe", build(LINUX, 0, 0, &[]))
        .write("ir", build(LINUX, IR, 0, &[]))
        .write("text", ":ir\n");
    for name in ["c-ir", "c-fe", "c-entry-first", "c-block-coverage"] {
        let expected = corpus_bytes(&format!("clang-22/{name}.profdata"));
        let ran = scratch
            .run(&format!("merge --indexed-version 13 fe ir %clang-22/{name}.profraw text fe"));
        assert!(ran.quiet().stdout == expected, "{name}");
    }
}

#[test]
fn entry_coverage_merges_with_its_own_text() {
    let stem = "%clang-22/c-entry-coverage";
    let merged =
        described(&Scratch::new(), &format!("{stem}.proftext {stem}.profraw {stem}.proftext"));
    assert_eq!(merged["function_entry_only"], true);
}

#[test]
fn mismatched_records_keep_the_first_and_are_named() {
    let scratch = Scratch::new();
    scratch.write("a", lines("f 1 1 5 g 1 1 5 $1 1 h 1 1 5 1 1 1 0"));
    scratch.write("b", lines("f 1 2 6 6 g 1 1 6 $2 2 2 h 1 1 6"));
    let ran = scratch.run("merge -text a b").warns(&[
        "b: f: function basic block count change detected (counter mismatch)",
        "b: g: function bitmap size change",
        "b: h: function value site count change",
    ]);
    assert_eq!(ran.compact(), "f 1 1 5 g 1 1 11 $1 0x1 h 1 1 11 1 1 1 0");
}

#[test]
fn pseudo_counts_are_markers_and_not_numbers() {
    let scratch = Scratch::new();
    let (hot, warm) = (u64::MAX, u64::MAX - 1);
    scratch
        .write("hot", lines(&format!(":ir f 1 2 {hot} 0")))
        .write("warm", lines(&format!(":ir f 1 2 {warm} 0")));
    scratch.run("merge warm -o warm.profdata").quiet();
    let ran = scratch.run("merge -text warm.profdata warm.profdata --weighted-input=5,hot").quiet();
    assert_eq!(ran.compact(), format!(":ir f 1 2 {hot} 0"));
    assert_eq!(
        scratch.run("merge -text --weighted-input=5,warm").quiet().compact(),
        format!(":ir f 1 2 {warm} 0")
    );
}

#[test]
fn remapping_joins_functions_and_warns_of_stale_targets() {
    let scratch = Scratch::new();
    scratch.write("a", lines(":ir old 1 1 5 new 1 1 2 main 1 1 1 1 0 1 1 old:5"));
    scratch.write("map", "\u{feff}# renames\r\nold \tnew \r\n");
    let ran = scratch.run("merge -text -r map a").warns(&["1 call targets", "renamed"]);
    assert!(ran.compact().ends_with(" new 1 1 7"));
    scratch.write("map", "old new\nthree words here\n");
    scratch.run("merge -r map a").fails(&["map: line 2", "old_symbol new_symbol"]);
}
