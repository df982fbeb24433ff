//! Which indexed version is written, and what an older one loses.

use testkit::harness::raw_builder::{Function, LINUX, TEMPORAL, build, function};
use testkit::harness::{Scratch, indexed_version, lines};

#[test]
fn the_default_suits_the_compiler_that_wrote_the_inputs() {
    let scratch = Scratch::new();
    for (inputs, expected) in [
        ("%clang-13/c-ir.profraw", 7),
        ("%clang-14/c-fe.profraw", 7),
        ("%clang-17/c-ir.profraw", 7),
        ("%clang-17/c-temporal.profraw", 10),
        ("%clang-18/c-mcdc.profraw", 11),
        ("%clang-19/c-fe.profraw", 12),
        ("%clang-21/cpp-fe.profraw", 12),
        ("%clang-22/c-ir.profraw", 12),
        ("%clang-22/c-fe.profraw", 13),
        ("%clang-22/c-fe.proftext", 13),
        ("%clang-23/c-fe.profraw", 14),
        ("%rustc-1.95/rust-coverage.profraw", 12),
        ("%clang-15/c-ir.profdata", 8),
        ("%clang-15/c-ir.profdata %clang-15/c-ir.proftext", 8),
        ("%clang-16/c-ir.profdata %clang-22/c-ir.profdata %clang-19/c-ir.profraw", 13),
        ("%clang-22/c-ir.profraw --write-prev-version", 11),
    ] {
        assert_eq!(
            indexed_version(&scratch.run(&format!("merge {inputs}")).ok().stdout),
            expected,
            "{inputs}"
        );
    }
}

#[test]
fn only_a_small_program_gets_the_note_about_guessing() {
    let scratch = Scratch::new();
    scratch.run("merge %clang-22/c-fe.profraw").warns(&["note: ", "--for-compiler"]);
    scratch.run("merge %clang-22/c-fe.profraw --indexed-version=13").quiet();
    let digest = |n: u64| Function { hash: 0x0524_a76b_18b5_99dc + n, ..function("f", &[1]) };
    scratch.write("large", build(LINUX, 0, 0, &[0, 1, 2, 3].map(digest)));
    assert_eq!(indexed_version(&scratch.run("merge large").quiet().stdout), 13);
    scratch.run("merge large --indexed-version 12").warns(&["clang 22 or later"]);
}

#[test]
fn data_that_a_version_cannot_hold_is_named() {
    let scratch = Scratch::new();
    for (input, what, since) in [
        ("c-ir", "binary ids", 9),
        ("c-temporal", "temporal traces", 10),
        ("c-mcdc", "MC/DC bitmaps", 11),
        ("cpp-vtable", "vtable profiles", 12),
    ] {
        let merge = |version| {
            scratch
                .run(&format!("merge %clang-22/{input}.profraw --indexed-version {version} -o out"))
        };
        merge(since).quiet();
        merge(since - 1)
            .warns(&[&format!("warning: indexed version {} cannot hold {what}", since - 1)]);
        scratch.run("show out").quiet();
    }
    scratch.run("merge %clang-22/c-ir.profraw --indexed-version 6").fails(&["7 to 14"]);
}

#[test]
fn mixing_compilers_warns() {
    let merge = |words: &str| Scratch::new().run(&format!("merge {words}"));
    merge("%clang-16/c-ir.profdata %clang-22/c-ir.profraw").warns(&["is indexed version 9"]);
    merge("%clang-22/c-ir.profdata %clang-22/c-ir.profraw %clang-22/c-ir.proftext").quiet();
    for extension in ["profraw", "profdata"] {
        merge(&format!("%clang-19/c-fe.{extension} %clang-22/c-fe.{extension}"))
            .warns(&["main has one record from before clang 22"]);
    }
    merge("%clang-19/c-fe.profraw --indexed-version 13").warns(&["clang 21 or earlier"]);
    merge("%rustc-1.95/rust-coverage.profraw --indexed-version 13").quiet();
    let ran = Scratch::new().run("merge %clang-18/c-ir.profraw %clang-19/c-ir.profraw");
    ran.warns(&[
        "clang-19/c-ir.profraw is raw version 10",
        "clang-18/c-ir.profraw is raw version 9",
    ]);
}

#[test]
fn indexed_versions_before_7_are_read() {
    let scratch = Scratch::new();
    for version in 1..=6u64 {
        let words =
            |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let record: &[u64] = match version {
            1 => &[42, 5, 3],
            2 => &[42, 2, 5, 3],
            _ => &[42, 2, 5, 3, 8],
        };
        let summary: &[u64] =
            if version >= 4 { &[6, 1, 1, 2, 5, 5, 3, 8, 990_000, 3, 2] } else { &[] };
        let bucket = 40 + 8 * summary.len() as u64;
        let table = bucket + 32 + 8 * record.len() as u64;
        let file = [
            &b"\xfflprofi\x81"[..],
            &words(&[version, 5, 0, table]),
            &words(summary),
            &[1, 0],
            &words(&[0xdb95_6436_e78d_d5fa, 4, 8 * record.len() as u64]),
            b"main",
            &words(record),
            &[0, 0],
            &words(&[1, 1, bucket]),
        ];
        scratch.write("old", file.concat());
        assert_eq!(scratch.run("merge -text old").quiet().compact(), "main 42 2 5 3");
        let ran =
            scratch.run("merge old").warns(&[&format!("hashes of indexed version {version}")]);
        assert_eq!(indexed_version(&ran.stdout), 7);
    }
}

#[test]
fn text_says_what_it_cannot_hold() {
    let scratch = Scratch::new();
    scratch.run("merge -text %clang-22/cpp-vtable.profraw").warns(&["--keep-vtable-symbols"]);
    scratch
        .run("merge -text %clang-22/c-entry-coverage.profraw")
        .warns(&["function entry coverage"]);
    scratch.write("odd", build(LINUX, 0, 0, &[function("#f", &[1])]));
    scratch
        .run("merge -text odd")
        .fails(&["text cannot hold the name '#f'\nnote: write an indexed profile"]);
    scratch.write(
        "comma",
        build(LINUX, TEMPORAL, 0, &[Function { timestamp: 1, ..function("x,y.c;f", &[1]) }]),
    );
    scratch.run("merge -text comma").fails(&["text cannot hold the name 'x,y.c;f'"]);
    scratch.write("swift", lines("f 1 1 5 $s4main 2 1 6"));
    assert_eq!(scratch.run("merge -text swift").quiet().compact(), "$s4main 2 1 6 f 1 1 5");
}
