//! Finding the inputs, and refusing those that cannot be merged.

use crate::fdata::merge;
use crate::yaml::{CALLER, profile};
use testkit::harness::Scratch;

const BRANCH: &str = "1 f 1 1 f 2 0 5\n";

#[test]
fn a_folder_gives_its_files_but_not_the_previous_output() {
    let scratch = Scratch::new();
    scratch.write("runs/a", BRANCH).write("runs/more/b,c", BRANCH);
    for _ in 0..2 {
        scratch.run("merge-fdata runs -o runs/sum").quiet();
        assert_eq!(scratch.read("runs/sum"), b"1 f 1 1 f 2 0 10\n");
    }
    let piped = scratch.shell(r#""$0" merge-fdata - runs/more/b,c < runs/sum"#);
    assert_eq!(piped.quiet().text(), "1 f 1 1 f 2 0 15\n");
    scratch.run("merge-fdata runs/a,absent").fails(&["absent: "]);
}

#[test]
fn any_two_kinds_are_refused_with_a_file_of_each() {
    let kinds = [
        ("branch fdata", BRANCH.to_owned()),
        ("no_lbr fdata", "no_lbr\n1 f 1 5\n".to_owned()),
        ("branch fdata marked boltedcollection", format!("boltedcollection\n{BRANCH}")),
        ("branch YAML", profile(CALLER)),
        ("sample YAML", profile(CALLER).replace("lbr", "sample")),
    ];
    for (first, a) in &kinds {
        for (second, b) in kinds.iter().filter(|(second, _)| second != first) {
            merge(&[a, a, b]).fails(&[&format!("0 is {first}, but 2 is {second}\n")]);
        }
    }
}

#[test]
fn empty_inputs_are_skipped_unless_all_are() {
    let merged = merge(&["", BRANCH, "no_lbr\n# nothing\n"]).warns(&["0: skipped", "2: skipped"]);
    assert_eq!(merged.text(), BRANCH);
    merge(&["", "\n"]).fails(&["no input holds any counts"]);
}

#[test]
fn other_files_are_named_for_what_they_are() {
    merge(&["# traces\nT 10 20 30 1\n"])
        .fails(&["0: pre-aggregated text, not", "pgokit perf2bolt"]);
    merge(&["PERFILE2h\0\0\0"]).fails(&["0: a perf recording, not", "pgokit perf2bolt"]);
    merge(&["\n:ir\nmain\n"]).fails(&["0: an instrumentation profile, not", "pgokit merge"]);
    merge(&["\nsome words\n"]).fails(&["0:2: this is neither", "'some words'"]);
    merge(&[vec![b'x'; 20 << 20]]).fails(&["0: line 1 is longer than"]);
}

#[test]
fn a_bad_line_is_reported_by_number_and_the_old_output_stays() {
    let scratch = Scratch::new();
    // Long enough to be read in several pieces.
    let good = format!("# runs\n{}", BRANCH.replace('\n', "\r\n").repeat(20_000));
    for (line, complaint) in [
        ("1 f 1 1 f 2 5", "expected a count but found the end"),
        ("1 f 1 1 f 2 0 5 6", "expected the end of the line but found '6'"),
        ("1 f 1 1 f 2 0 -5", "found '-5'"),
        ("1 f 1 1 f 2 0 18446744073709551616", "expected a count"),
        ("1 f z 1 f 2 0 5", "hexadecimal offset"),
        ("1 f 1 4 f 2 0 5", "a kind from 0 to 2"),
        ("4 f 1 1 f 2 5", "a kind from 3 to 5"),
        ("no_lbr", "found 'no_lbr'"),
        ("1 f\\", "offset"),
    ] {
        scratch.write("bad", format!("{good}{line}\n{BRANCH}later\n")).write("out", "old");
        scratch.run("merge-fdata bad -o out").fails(&["bad:20002: ", complaint]);
        assert_eq!(scratch.read("out"), b"old");
    }
}

#[test]
fn every_truncation_is_merged_or_refused_by_name() {
    for whole in ["no_lbr e\n1 a\\ b 1f 10\n4 f 1 3 x 2 5\n".to_owned(), profile(CALLER)] {
        for length in 0..whole.len() {
            let ran = merge(&[&whole[..length]]);
            let is_named = ran.stderr.contains(": 0:");
            assert!(ran.code == Some(0) || (ran.code == Some(1) && is_named), "{ran:?}");
        }
    }
}
