//! Sums and changes of layout, with their results written out.

use crate::{Scratch, merged, with_files};

const NESTED: &str = "main:100:1\n 1: 10 leaf:4\n 2: work:90\n  1: 30\n  2: leaf:60\n   1: 60\n\
                      leaf:4:4\n 1: 4\n";
const CONTEXTS: &str = "[main]:1000:1\n 1: 900\n 2: 100 work:60 other:40\n\
                        [main:2 @ work]:500:60\n 1: 500\n !Attributes: 2\n\
                        [idle:1 @ main:2 @ work]:7:1\n 1: 7\n\
                        [init:3 @ work]:5:1\n 1: 5\n";

#[test]
fn weights_multiply_and_ties_go_by_name() {
    let scratch = with_files(&[NESTED, "main:1:0\n 1: 1 abc:8\n 2: other:1\n"]);
    assert_eq!(
        merged(&scratch, "b --weighted-input=2,a"),
        "main:201:2\n 1: 21 abc:8 leaf:8\n 2: other:1\n 2: work:180\n  1: 60\n  2: leaf:120\n   \
         1: 120\nleaf:8:8\n 1: 8\n"
    );
}

#[test]
fn flattening_turns_inlined_calls_into_calls() {
    assert_eq!(
        merged(&with_files(&[NESTED]), "a --convert-sample-profile-layout=flat"),
        "work:90:30\n 1: 30\n 2: 60 leaf:60\nleaf:64:64\n 1: 64\n\
         main:40:10\n 1: 10 leaf:4\n 2: 30 work:30\n"
    );
}

#[test]
fn contexts_are_nested_flattened_shortened_and_trimmed() {
    let scratch = with_files(&[CONTEXTS]);
    assert_eq!(
        merged(&scratch, "a --convert-sample-profile-layout=nest"),
        "main:1440:1\n 1: 900\n 2: 40 other:40\n 2: work:500\n  1: 500\n  !Attributes: 2\n\
         work:12:2\n 1: 12\n"
    );
    assert!(
        merged(&scratch, "a --convert-sample-profile-layout=flat")
            .ends_with("work:512:62\n 1: 512\n")
    );
    let cold = |flags| merged(&scratch, &format!("a --profile-summary-cold-count=10 {flags}"));
    assert!(cold("--sample-merge-cold-context").ends_with("!Attributes: 2\n[work]:12:2\n 1: 12\n"));
    assert!(cold("--sample-trim-cold-context").ends_with("500:60\n 1: 500\n !Attributes: 2\n"));
    let both = "--sample-trim-cold-context --sample-merge-cold-context \
                --sample-frame-depth-for-cold-context=2";
    assert!(cold(both).ends_with("507:61\n 1: 507\n !Attributes: 2\n"));
}

#[test]
fn only_flow_sensitive_discriminators_are_cut() {
    let scratch = with_files(&["f:3:0\n 1.1: 1\n 1.257: 2\n"]);
    assert_eq!(merged(&scratch, "a --fs-discriminator-pass=Base"), "f:3:0\n 1.1: 1\n 1.257: 2\n");
    scratch.run("merge --sample --profile-isfs a -o fs").quiet();
    let cut = scratch.run("merge --sample --text fs --fs-discriminator-pass=Base");
    assert_eq!(cut.warns(&["flow-sensitive"]).text(), "f:3:0\n 1.1: 3\n");
}

#[test]
fn calls_that_a_cut_makes_alike_keep_their_checksums() {
    let call = |place| format!(" {place}: g:1\n  1: 1\n  !CFGChecksum: 7\n");
    let scratch = with_files(&[&format!(
        "f:3:0\n{} !CFGChecksum: 5\n",
        ["1.1", "1.2", "1.257"].map(call).concat()
    )]);
    scratch.run("merge --sample --profile-isfs a -o fs").quiet();
    let cut = scratch.run("merge --sample --text fs fs --fs-discriminator-pass=Base").ok();
    assert_eq!(
        cut.text(),
        "f:6:0\n 1.1: g:4\n  1: 4\n  !CFGChecksum: 7\n 1.2: g:2\n  1: 2\n  !CFGChecksum: 7\n !CFGChecksum: 5\n"
    );
}

#[test]
fn a_size_limit_keeps_the_hottest() {
    let scratch = with_files(&[NESTED]);
    let limited =
        |bytes| scratch.run(&format!("merge --sample --text a --output-size-limit={bytes}"));
    assert_eq!(limited(NESTED.len()).quiet().text(), NESTED);
    let smaller = limited(NESTED.len() - 1).warns(&["coldest 1 of 2"]).text();
    assert_eq!(smaller, NESTED.replace("leaf:4:4\n 1: 4\n", ""));
    limited(10).fails(&["not even the hottest", "--output-size-limit"]);
}

#[test]
fn stored_profiles_are_written_back_as_they_were() {
    let scratch = Scratch::new();
    scratch.run("merge --sample %../sample/lines-1.prof -o out").quiet();
    assert!(scratch.read("out") == testkit::harness::corpus_bytes("../sample/lines-1.prof"));
    let gcc = merged(&scratch, "%../sample/gcc.prof");
    assert!(gcc.starts_with("_ZNK4calc6BinaryILc43EE4evalEl:23204:2841\n 0: 2760\n"), "{gcc}");
    assert!(gcc.contains("\n 2: mix:12164\n  1: 4092\n  1: clamp:8072\n"), "{gcc}");
}
