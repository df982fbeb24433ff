//! The same text and bytes as LLVM's stored results.

use crate::fixtures::Fixtures;
use crate::fixtures::{fixtures, values, without_addresses, word};

const DUMPS: &str = "pie-dumps.memprofraw --profiled-binary pie.debug";

const WRITTEN: [(&str, &str, &str); 8] = [
    ("pie-dumps.v2", DUMPS, "--memprof-version 2"),
    ("pie-dumps.v3", DUMPS, ""),
    ("pie-dumps.v4", DUMPS, "--memprof-version 4"),
    ("pie-dumps.full", DUMPS, "--memprof-full-schema"),
    (
        "pie-dumps.random",
        DUMPS,
        "--memprof-version 4 --memprof-random-hotness --memprof-random-hotness-seed 7",
    ),
    ("features.v2", "features.yaml", "--memprof-version 2"),
    ("features.v3", "features.yaml", "--memprof-version 3"),
    ("features.v4", "features.yaml", "--memprof-version 4"),
];

#[test]
fn raw_profiles_are_listed_as_llvm_lists_them() {
    let scratch = fixtures();
    for (run, binary) in [("pie", "pie"), ("pie-dumps", "pie"), ("fixed", "fixed"), ("old", "old")]
    {
        let ours = scratch.shown(&format!("{run}.memprofraw --profiled-binary {binary}.debug"));
        assert_eq!(ours, without_addresses(&scratch.text(&format!("{run}.listing"))), "{run}");
        assert_eq!(ours.contains("AccessHistogramValues"), binary != "pie");
    }
}

#[test]
fn merge_writes_llvms_bytes() {
    let scratch = fixtures();
    for (name, input, flags) in WRITTEN {
        let ours = scratch.run(&format!("merge {input} {flags} --indexed-version 13")).ok().stdout;
        assert!(ours == scratch.read(&format!("{name}.profdata")), "{name}");
    }
}

#[test]
fn indexed_profiles_are_shown_as_llvm_shows_them() {
    let scratch = fixtures();
    for (name, ..) in WRITTEN {
        let theirs = scratch.text(&format!("{name}.shown"));
        assert_eq!(scratch.shown(&format!("{name}.profdata")), theirs, "{name}");
    }
}

#[test]
fn an_indexed_profile_passes_through_a_merge_unchanged() {
    let scratch = fixtures();
    for (name, ..) in WRITTEN {
        let flag = if name.ends_with("v2") { "--memprof-version 2" } else { "" };
        let again = scratch.merged(&format!("{name}.profdata {flag}"));
        assert!(again == scratch.read(&format!("{name}.profdata")), "{name}");
    }
}

#[test]
fn what_is_shown_can_be_merged_again() {
    let scratch = fixtures();
    let sorted = |text: &str| {
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        lines.sort();
        lines
    };
    for name in ["pie-dumps.full", "features.v4"] {
        let flag = if name.ends_with("full") { "--memprof-full-schema" } else { "" };
        scratch.write("again", scratch.merged(&format!("{name}.shown {flag}")));
        assert_eq!(
            sorted(&scratch.shown("again")),
            sorted(&scratch.text(&format!("{name}.shown")))
        );
    }
}

#[test]
fn every_version_of_llvm_19_has_the_records_of_its_raw_profile() {
    let scratch = fixtures();
    scratch.write("ours", scratch.merged("old.memprofraw --profiled-binary old.debug"));
    let expected = scratch.shown("ours");
    for version in [2, 3] {
        assert_eq!(scratch.shown(&format!("old.v{version}.profdata")), expected);
    }
    // These have every field.
    for name in ["old.v0.profdata", "old.v1.profdata"] {
        let shown = scratch.shown(name);
        for key in ["GUID", "{ Function", "TotalSize", "TotalLifetimeAccessDensity"] {
            assert_eq!(values(&shown, key), values(&expected, key), "{name}");
        }
        scratch.run(&format!("merge {name} -o new")).warns(&[name, "needs clang 19"]);
        assert_eq!((scratch.versions("new"), scratch.shown("new")), ((12, 3), shown));
    }
}

#[test]
fn the_histograms_of_two_dumps_are_added() {
    let scratch = fixtures();
    scratch.write("twice", scratch.read("fixed.memprofraw").repeat(2));
    let counts = |text: &str| {
        let lines = values(text, "AccessHistogramValues");
        Vec::from_iter(lines.join(" ").split(' ').map(|count| count.parse::<u64>().unwrap()))
    };
    let once = counts(&scratch.text("fixed.listing"));
    assert!(once.iter().any(|&count| count > 1));
    let twice = counts(&scratch.shown("twice --profiled-binary fixed.debug"));
    assert_eq!(twice, Vec::from_iter(once.iter().map(|count| 2 * count)));
}

#[test]
fn a_large_count_of_a_histogram_has_an_exponent() {
    /// A stack's id and a block, which ends with the histogram's size and a pointer.
    const ENTRY_SIZE: usize = 152;
    let scratch = fixtures();
    let mut raw = scratch.read("fixed.memprofraw");
    let blocks = word(&raw, 32) as usize;
    let mut at = blocks + 8;
    for _ in 0..word(&raw, blocks) {
        at += ENTRY_SIZE;
        raw[at..at + 2].copy_from_slice(&0xf801_u16.to_le_bytes());
        at += 2 * word(&raw, at - 12) as u32 as usize;
    }
    let shown = scratch.write("large", raw).shown("large --profiled-binary fixed.debug");
    let first = values(&shown, "AccessHistogramValues")[0].split(' ').next().unwrap();
    assert_eq!(first, (0x801 << 15).to_string());
}

#[test]
fn yaml_may_be_saved_as_editors_save_it() {
    let scratch = fixtures();
    let (text, expected) = (scratch.text("features.yaml"), scratch.merged("features.yaml"));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("# A comment.\n\n{text}"),
        text.trim_start_matches("---\n").trim_end_matches("\n...\n").to_owned(),
    ];
    for (index, bytes) in texts.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        assert!(scratch.write("saved", bytes).merged("saved") == expected, "{index}");
    }
}
