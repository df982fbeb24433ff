//! Damaged files: each gets an error that says what is wrong, and nothing panics.

use std::io;

use pgokit::ErrorKind;
use pgokit::instr::{Format, Profile};

use testkit::harness::raw_builder::{Function, IR, LINUX, build, function};
use testkit::harness::{Random, Scratch, corpus_bytes, lines};

const BINARY_FILES: [&str; 10] = [
    "clang-13-i386/c-ir.profraw",
    "clang-19-s390x/c-mcdc.profraw",
    "clang-22/c-temporal-coverage.profraw",
    "clang-22/c-uncompressed.profraw",
    "clang-23/cpp-vtable.profraw",
    "clang-13/c-ir.profdata",
    "clang-16/c-fe.profdata",
    "clang-22/c-temporal.profdata",
    "clang-22/cpp-vtable.keep.profdata",
    "clang-23/c-mcdc.profdata",
];

#[test]
fn every_truncation_is_called_one() {
    for name in BINARY_FILES {
        let whole = corpus_bytes(name);
        let mut accepted = 0;
        for length in 0..whole.len() {
            match Profile::from_bytes(&whole[..length]) {
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Truncated, "{name} at {length}: {error}")
                }
                Ok(profile) => {
                    assert!(
                        profile.warnings()[0].to_string().contains("continuous"),
                        "{name} at {length}"
                    );
                    accepted += 1;
                }
            }
        }
        assert!(accepted <= 1, "{name}");
    }
}

#[test]
fn damage_never_panics_and_what_is_accepted_can_be_written() {
    let mut random = Random(1);
    let (mut accepted, mut refused) = (0, 0);
    for name in
        BINARY_FILES.iter().chain(&["clang-22/c-temporal.proftext", "clang-22/c-mcdc.proftext"])
    {
        let whole = corpus_bytes(name);
        for _ in 0..400 {
            let mut damaged = whole.clone();
            for _ in 0..1 + random.below(3) {
                let at = random.below(whole.len() - 8);
                let width = random.pick(&[1, 1, 4, 8]);
                damaged[at..at + width].fill(random.pick(&[0, 1, 8, 0x80, 0xff, b'9', b'\n']));
            }
            let Ok(profile) = Profile::from_bytes(&damaged) else {
                refused += 1;
                continue;
            };
            accepted += 1;
            let mut indexed = Vec::new();
            profile.write_to(&mut indexed, Format::Indexed).unwrap();
            assert_eq!(
                Profile::from_bytes(&indexed).unwrap().functions().len(),
                profile.functions().len()
            );
            let _ = profile.write_to(io::sink(), Format::Text);
        }
    }
    assert!(accepted > 100 && refused > 100);
}

#[test]
fn declared_sites_cannot_outgrow_the_file() {
    let greedy = Function { calls: vec![Vec::new(); 65_535], ..function("f", &[1]) };
    let mut file = build(LINUX, IR, 0, &vec![greedy; 8]);
    file.truncate(128 + 8 * (64 + 8 + 3));
    let error = Profile::from_bytes(&file).unwrap_err();
    assert!(error.to_string().contains("exceed the limit"), "{error}");
}

#[test]
fn errors_name_the_file_the_place_and_the_next_step() {
    let scratch = Scratch::new();
    let patched = |name: &str, at: usize, byte: u8| {
        let mut file = corpus_bytes(name);
        file[at] = byte;
        file
    };
    for (content, cause, step) in [
        (
            patched("clang-22/c-ir.profraw", 8, 12),
            "unsupported raw profile version 12",
            "update pgokit",
        ),
        (patched("clang-22/c-ir.profraw", 8, 5), "unsupported raw profile version 5", "convert it"),
        (
            patched("clang-22/c-ir.profdata", 8, 15),
            "unsupported indexed profile version 15",
            "update pgokit",
        ),
        (patched("clang-22/c-ir.profraw", 160, 0), "corrupt at byte 160: no name has", "again"),
        (
            patched("clang-22/c-ir.profraw", 210, 9),
            "corrupt at byte 160: the counters of negate",
            "again",
        ),
        (
            patched("clang-22/c-ir.profraw", 870, 0),
            "corrupt at byte 848: the names do not",
            "again",
        ),
        (
            patched("clang-22/c-mcdc.profdata", 546, b'h'),
            "corrupt at byte 520: the name hopy",
            "again",
        ),
        (
            lines("f 1 2 5 x").into(),
            "line 5: expected a counter value, found 'x'",
            "correct that line",
        ),
        (lines("f 1 99999999999999 5").into(), "truncated after line 4", "again"),
        (lines(":irr f 1 1 5").into(), "line 1: expected a known flag", "correct that line"),
        (b"main:184019:0\n 4: 534\n".into(), "a sample profile", "pass --sample"),
        (corpus_bytes("clang-22/c-debug-correlate.bin"), "an ELF binary", "leave it out"),
        (b"junk\n".into(), "unrecognized instrumentation profile", "give a .profraw"),
        (vec![0; 4096], "unrecognized instrumentation profile", "give a .profraw"),
    ] {
        scratch.write("bad", content);
        for command in ["merge", "show --instr"] {
            scratch.run(&format!("{command} bad")).fails(&[
                &format!("bad: {cause}"),
                "note: ",
                step,
            ]);
        }
    }
}

#[test]
fn skipped_inputs_are_counted_and_can_be_limited() {
    let scratch = Scratch::new();
    scratch
        .write("in/1", lines("f 1 1 5"))
        .write("in/2", lines("f 1 1 5"))
        .write("in/3", "")
        .write("in/4", "f\n");
    let tally = "skipped 2 of 4 inputs (1 invalid, 1 empty)";
    let merge = |flags: &str| scratch.run(&format!("merge -text in {flags}"));
    for flags in ["-failure-mode=all", "-failure-mode warn", "--max-skipped 2", "--max-skipped=50%"]
    {
        assert_eq!(merge(flags).warns(&[tally]).compact(), "f 1 1 10");
    }
    for flags in [
        "",
        "--max-skipped 1",
        "-failure-mode=warn --max-skipped 49.9%",
        "-failure-mode=any --max-skipped 2",
    ] {
        assert!(merge(flags).fails(&[tally]).stdout.is_empty());
    }
    scratch.run("merge in/3 in/4 -failure-mode=all").fails(&["no profile can be merged"]);
    scratch.run("merge in/4 -failure-mode=warn").warns(&["skipped 1 of 1"]);
    merge("--max-skipped 101%").fails(&["--max-skipped"]);
}
