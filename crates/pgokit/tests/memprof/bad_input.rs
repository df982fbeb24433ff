//! What the program says of inputs that it cannot use.

use crate::fixtures::Fixtures;
use crate::fixtures::{fixtures, section_offset, values, word};

fn with_word(mut bytes: Vec<u8>, at: usize, word: u64) -> Vec<u8> {
    bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
    bytes
}

fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_binary_that_cannot_serve_is_named_with_the_reason() {
    let scratch = fixtures();
    let binary = scratch.read("pie.debug");
    scratch.write("stripped", replaced(binary.clone(), b".debug_info", b".other"));
    scratch.write("anonymous", replaced(binary.clone(), b"\x03\0\0\0GNU\0", b"\x7f"));
    scratch.write("cut", &binary[..binary.len() / 2]);
    let listing = scratch.text("pie.listing");
    let id = values(&listing, "BuildId")[0];
    for command in ["merge -o out", "show --memory"] {
        let run = |flag: &str| scratch.run(&format!("{command} pie.memprofraw {flag}"));
        run("").fails(&["pie.memprofraw: ", "pass --profiled-binary", id]);
        for (name, phrases) in [
            ("old.debug", ["pie.memprofraw: not written by old.debug", id]),
            ("absent", ["absent: cannot read the binary", "check the path"]),
            ("stripped", ["stripped: could not find section (.debug_info)", "unstripped"]),
            ("anonymous", ["anonymous: ", "--build-id"]),
            ("cut", ["cut: the binary is truncated", "again"]),
            ("heap.cpp", ["heap.cpp: not an ELF", "the one that was profiled"]),
        ] {
            run(&format!("--profiled-binary {name}")).fails(&phrases);
        }
        let words = format!("{command} pie.memprofraw --profiled-binary pie.debug -o pie.debug");
        scratch.run(&words).fails(&["cannot be the same"]);
    }
    assert!(!scratch.path("out").exists() && scratch.read("pie.debug") == binary);
}

#[test]
fn a_rejected_file_is_explained_and_adds_nothing() {
    let scratch = fixtures();
    let (raw, indexed) =
        (scratch.read("pie-dumps.memprofraw"), scratch.read("features.v4.profdata"));
    let (section, yaml) = (section_offset(&indexed), scratch.text("features.yaml"));
    let edited = |old: &str, new: &str| yaml.replacen(old, new, 1).into_bytes();
    let short = scratch.read("pie.memprofraw");
    let cases = [
        (raw[..raw.len() - 8].to_vec(), "truncated in the MemProf dump"),
        ([&raw[..], b"trailing"].concat(), "what follows the profile"),
        ([&raw[..], &short].concat(), "other segments than those before"),
        (with_word(raw.clone(), 8, 6), "raw MemProf profile version 6"),
        (with_word(raw.clone(), 16, 0), "overlap"),
        (with_word(raw.clone(), word(&raw, 32) as usize + 8, 1 << 40), "no stack has the id"),
        (with_word(raw.clone(), word(&raw, 40) as usize + 16, 1 << 60), "do not fit"),
        // The program's segment ends where it starts.
        (with_word(short.clone(), 64, word(&short, 56)), "no allocation has a frame"),
        (scratch.read("old.memprofraw"), "not written by pie.debug"),
        (with_word(indexed.clone(), section, 5), "indexed MemProf profile version 5"),
        (with_word(indexed.clone(), section + 100, 99), "field 99 of the MemProf schema"),
        (scratch.read("pie.listing"), "the listing of a raw MemProf profile"),
        (edited("Column: 010", "Colour: 010"), "line 7"),
        (edited("TotalSize", "Size"), "no field 'Size'"),
        (edited("AllocCount: 1", "AllocCount: 4294967296"), "above 4294967295"),
        (edited("GUID: 0x5", "GUID: 5"), "'5' is neither"),
        (edited("LineOffset: 1,", "LineOffset: -1,"), "not an unsigned number of 32 bits"),
        (edited("[ z,", "[ \"\\x01\","), "the byte 1"),
        (edited("[ z,", "[ '',"), "is empty"),
        (b"---\n{}\n".to_vec(), "no records"),
    ];
    let good = "pie.memprofraw --profiled-binary pie.debug";
    let expected = scratch.merged(good);
    for (bytes, phrase) in cases {
        scratch.write("bad", bytes);
        scratch.run(&format!("merge bad {good} -o out")).fails(&["bad: ", phrase, "note: "]);
        assert!(!scratch.path("out").exists());
        let ran = scratch.run(&format!("merge bad {good} --failure-mode=all"));
        assert!(ran.warns(&[phrase, "skipped 1 of 2"]).stdout == expected, "{phrase}");
    }
}

#[test]
fn the_wrong_kind_of_profile_points_to_the_right_flag() {
    let scratch = fixtures();
    scratch.run("show pie.memprofraw").fails(&["a raw MemProf profile", "show --memory"]);
    scratch.run("show features.yaml").fails(&["a MemProf profile in YAML", "show --memory"]);
    for name in ["c-ir.profraw", "c-ir.profdata", "c-ir.proftext"] {
        let ran = scratch.run(&format!("show --memory %clang-22/{name}"));
        ran.fails(&["holds no MemProf data", "leave out --memory"]);
    }
    scratch
        .run("show --memory features.v4.profdata --json")
        .fails(&["JSON output is not supported"]);
}
