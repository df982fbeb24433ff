//! Where llvm-profdata loses or corrupts data, and pgokit keeps it or says so.

use crate::{merged, with_files};

const CALLS: &str = "main:9:1\n 1: 5 a:5\n 2: a:4\n  1: 4\n";

#[test]
fn md5_names_stay_md5_and_meet_their_symbols() {
    let scratch = with_files(&[CALLS]);
    scratch.run("merge --sample a --use-md5 -o md5").quiet();
    scratch.run("merge --sample md5 -o again").warns(&["note: an input has MD5 names"]);
    let doubled = merged(&scratch, "a a");
    for words in ["md5 a", "a md5", "again a"] {
        assert_eq!(merged(&scratch, words), doubled, "{words}");
    }
    let text = scratch.run("merge --sample --text md5").warns(&["match no function"]).text();
    assert!(text.starts_with("15822663052811949562:9:1\n"), "{text}");
    assert_eq!(scratch.write("b", &text).run("merge --sample --text b").ok().text(), text);
}

#[test]
fn renaming_keeps_contexts_and_checksums() {
    let text = "[old:1 @ f]:5:1\n 1: 5 old:2 new:3\n !CFGChecksum: 7\n !Attributes: 1\n";
    assert_eq!(
        merged(&with_files(&[text, "old new\n"]), "a -r b"),
        "[new:1 @ f]:5:1\n 1: 5 new:5\n !CFGChecksum: 7\n !Attributes: 1\n"
    );
    let twins = with_files(&["f:3:0\n 1: new:1\n  2: 1\n 1: old:2\n  1: 2\n", "old new\n"]);
    assert_eq!(merged(&twins, "a -r b"), "f:3:0\n 1: new:3\n  1: 2\n  2: 1\n");
}

#[test]
fn text_has_each_vtable_count_once() {
    let text = "f:9:1\n 1: 5\n 1: vtables V:5 \n 1: g:4\n 3: vtables W:2 \n";
    assert_eq!(merged(&with_files(&[text]), "a"), text);
}

#[test]
fn what_a_format_cannot_hold_is_named() {
    let scratch = with_files(&["f:1:1\n 1: 1\n 1: vtables V:1\n", CALLS, "cold\n"]);
    scratch.run("merge --sample a -o out").warns(&["vtable counts are left out"]);
    scratch.run("merge --sample b --prof-sym-list=c --gen-partial-profile -o full").quiet();
    scratch.run("merge --sample full -o out").warns(&["partial", "--gen-partial-profile"]);
    scratch.run("merge --sample full --binary -o out").warns(&["symbol list is left out"]);
    scratch.run("merge --sample b --text --use-md5").warns(&["--use-md5 is ignored"]);

    scratch.write("contexts", "[f]:1:1\n").write("probes", "f:1:1\n !CFGChecksum: 1\n");
    let refused = |words, phrases| {
        scratch.write("out", "old").run(&format!("merge --sample {words} -o out")).fails(phrases);
        assert_eq!(scratch.read("out"), b"old");
    };
    refused("contexts --binary", &["calling contexts", "--extbinary"]);
    refused("probes --binary", &["pseudo-probes"]);
    refused("contexts --split-layout", &["--split-layout", "=nest"]);
    refused("contexts --gcc", &["GCC's format cannot hold calling contexts"]);
    refused("probes --gcc", &["GCC's format cannot hold pseudo-probes"]);
    refused("b contexts", &["CS profile", "contexts is one, and b is not"]);
    refused("probes b", &["probe-based", "probes is one, and b is not"]);
    scratch.write("renames", "main #main\n");
    refused("b -r renames --text", &["cannot hold the name '#main'"]);
}

#[test]
fn another_checksum_and_an_overflow_are_reported() {
    let probes = |sum| format!("f:5:1\n 1: 5\n !CFGChecksum: {sum}\n");
    let scratch = with_files(&[&probes(1), &probes(2), &format!("g:{}:1\n", 1u64 << 63)]);
    let ran = scratch.run("merge --sample --text a b").warns(&["b: f: Function hash mismatch"]);
    assert_eq!(ran.text(), probes(1));
    for words in ["c c", "--weighted-input=2,c"] {
        let ran = scratch.run(&format!("merge --sample --text {words}"));
        assert_eq!(ran.warns(&["c: g: Counter overflow"]).text(), format!("g:{}:2\n", u64::MAX));
    }
}

#[test]
fn attributes_outlast_other_metadata_and_later_inputs() {
    let scratch = with_files(&["f:1:1\n !Attributes: 2\n !Flat\n", "g:0:0\n"]);
    scratch.run("merge --sample a b -o out").quiet();
    assert_eq!(merged(&scratch, "out"), "f:1:1\n !Attributes: 2\ng:0:0\n");
}
