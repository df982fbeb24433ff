//! Merging YAML profiles.

use crate::fdata::merge;
use testkit::harness::Scratch;

/// `f`, which calls `g` and something that is not listed.
pub(crate) const CALLER: &str = "
  - { name: g, fid: 7, hash: 0x2, exec: 3, nblocks: 1 }
  - name: f
    fid: 9
    hash: 0x1
    exec: 3
    extern: 1
    nblocks: 3
    blocks:
      - bid: 0
        insns: 4
        hash: 0xA
        calls: [ { off: 0x4, fid: 7, cnt: 3 }, { off: 0x4, fid: 1, cnt: 1 } ]
        succ: [ { bid: 2, cnt: 2, mis: 1 }, { bid: 1, cnt: 1 } ]
";

pub(crate) fn profile(functions: &str) -> String {
    format!(
        "---\nheader:\n  profile-version: 1\n  binary-name: app\n  binary-build-id: 1234\n  \
         profile-flags: [ lbr ]\n  profile-events: cycles\n  dfs-order: false\n  \
         hash-func: xxh3\nfunctions:{functions}...\n"
    )
}

#[test]
fn functions_are_matched_by_name_and_calls_follow_them() {
    let other = profile(
        "
  - { name: h, fid: 7, hash: 0x3, exec: 5, nblocks: 1 }
  - { name: 'g(*2)', fid: 2, hash: 0x2, exec: 10, nblocks: 1 }
  - name: f
    fid: 1
    hash: 0x1
    exec: 1
    extern: 1
    nblocks: 3
    blocks:
      - bid: 0
        insns: 0
        calls: [ { off: 0x4, fid: 7, disc: 1, cnt: 5 }, { off: 0x4, fid: 2, cnt: 10 } ]
        succ: [ { bid: 1, cnt: 1 } ]
",
    );
    let (a, b) = (profile(CALLER), other.replace("cycles", "cpu/b=1,a=2/,cycles"));
    let merged = merge(&[&a, &b]).quiet();
    assert_eq!(merge(&[&b, &a]).quiet().text(), merged.text());
    assert_eq!(merge(&[merged.text()]).quiet().text(), merged.text());
    let words = merged.text().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("binary-build-id: '1234' "), "{words}");
    assert!(words.contains("profile-events: 'cpu/b=1,a=2/,cycles' "), "{words}");
    assert_eq!(
        words.split_once("functions: ").unwrap().1,
        "- name: f fid: 1 hash: 0x1 exec: 4 extern: 2 nblocks: 3 \
         blocks: - bid: 0 insns: 4 hash: 0xA \
         calls: [ { off: 0x4, fid: 0, cnt: 1 }, { off: 0x4, fid: 2, cnt: 13 }, \
         { off: 0x4, fid: 3, disc: 1, cnt: 5 } ] \
         succ: [ { bid: 2, cnt: 2, mis: 1 }, { bid: 1, cnt: 2 } ] \
         - name: 'g(*2)' fid: 2 hash: 0x2 exec: 13 nblocks: 1 \
         - name: h fid: 3 hash: 0x3 exec: 5 nblocks: 1 ..."
    );
}

#[test]
fn what_cannot_be_merged_is_refused_by_name() {
    let base = profile(CALLER);
    for (old, new, complaint) in [
        ("hash: 0x1", "hash: 0x5", "function 'f': hash is 0x1 in 0, but 0x5 in 1"),
        ("nblocks: 3", "nblocks: 4", "function 'f': nblocks is 3 in 0, but 4 in 1"),
        ("hash: 0xA", "hash: 0xB", "the hash of block 0 is 0xA in 0, but 0xB in 1"),
        ("order: false", "order: true", "dfs-order is false in 0, but true in 1"),
        ("xxh3", "std-hash", "hash-func is xxh3 in 0, but std-hash in 1"),
        ("version: 1", "version: 2", "1: profile-version 2 is not supported"),
        ("[ lbr ]", "[ lbr, memevent ]", "'lbr, memevent' is not supported"),
        ("hash: 0xA", "probes: [ { blk: [ 1 ] } ]", "1: the pseudo probe field 'probes'"),
        ("extern: 1", "novel: 1", "novel"),
        ("extern: 1", "extern: many", "1:16: "),
        ("fid: 9", "fid: 7", "1: function 'f' has fid 7"),
        ("bid: 2", "bid: 3", "1: function 'f' refers to block 3"),
    ] {
        merge(&[&base, &base.replace(old, new)]).fails(&[complaint]);
    }
}

#[test]
fn a_local_function_under_two_names_is_refused() {
    let named = |name: &str| profile(&CALLER.replace("name: g", &format!("name: {name}")));
    let (plain, rewritten) = (named("g/1"), named("g/app.c/1"));
    merge(&[&plain, &rewritten]).fails(&["the name of 'g' is g/1 in 0, but g/app.c/1 in 1"]);
    let other = rewritten.replace("hash: 0x2", "hash: 0x7");
    assert!(merge(&[&plain, &other]).quiet().text().contains("g/app.c/1"));
}

#[test]
fn doubtful_inputs_are_merged_with_a_warning() {
    let base = profile(CALLER);
    for (old, new, warning) in [
        ("1234", "5678", "binary-build-id is 1234 in 0, but 5678 in 1"),
        ("...\n", "", "1: the last line is not '...'"),
        ("extern: 1", "extern: 18446744073709551615", "stay at 9223372036854775807, first in 'f'"),
        (CALLER, " []\n", "1: skipped"),
    ] {
        merge(&[&base, &base.replace(old, new)]).warns(&[warning]);
    }
}

#[test]
fn line_ends_marks_and_comments_make_no_difference() {
    let plain = profile(CALLER);
    let saved = format!("\u{feff}# note\n\n{}", plain.trim_end()).replace('\n', "\r\n");
    assert_eq!(merge(&[saved]).quiet().text(), merge(&[plain]).quiet().text());
}

#[test]
fn quiet_leaves_only_the_list() {
    let scratch = Scratch::new();
    scratch.write("a", profile(CALLER));
    let listed = scratch.run("merge-fdata -q --print=branches a a").warns(&["f : 6\ng : 0\n"]);
    assert_eq!(listed.text(), "");
}

#[test]
fn a_profile_may_be_larger_than_the_yaml_parser_expects() {
    let function = |n| format!("\n  - {{ name: f{n}, fid: {n}, hash: 0, exec: 1, nblocks: 0 }}");
    let functions: String = (1..=25_000).map(function).collect();
    let merged = merge(&[profile(&(functions + "\n"))]).quiet().text();
    assert_eq!(merged.matches("- name:").count(), 25_000);
}
