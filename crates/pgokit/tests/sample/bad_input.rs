//! Files that are damaged, too deep or of another kind, and those that are only saved differently.

use pgokit_sampleprof::{MAX_DEPTH, Profile, ReadError, ReadOptions, WriteOptions};

use crate::{Scratch, merged, with_files};
use testkit::harness::{Random, corpus_bytes};

const GOOD: &str = "main:9:1\n 1: 5 a:5\n 2: a:4\n  1: 4\na:5:5\n 1: 5\n";

fn binary_files() -> Vec<Vec<u8>> {
    let scratch = with_files(&[GOOD]);
    let inputs = [
        "a --binary",
        "a --use-md5 --split-layout --extbinary-write-vtable-type-prof",
        "%../sample/contexts-1.prof --output-size-limit=1200",
        "%../sample/preinlined-1.prof --function=eval",
        "%../sample/lines-1.prof --compress-all-sections",
    ];
    inputs.map(|words| scratch.run(&format!("merge --sample {words}")).ok().stdout).into()
}

#[test]
fn every_truncation_is_called_one() {
    for bytes in binary_files() {
        for length in 1..bytes.len() {
            let error = Profile::parse(&bytes[..length], ReadOptions::default()).unwrap_err();
            assert!(error.to_string().starts_with("truncated"), "{length}: {error}");
        }
    }
    let gcc = corpus_bytes("../sample/gcc.prof");
    let whole = Profile::parse(&gcc, ReadOptions::default()).unwrap();
    for length in 9..gcc.len() {
        match Profile::parse(&gcc[..length], ReadOptions::default()) {
            // The file ends with tables that only GCC reads.
            Ok(profile) => assert_eq!(profile.functions, whole.functions),
            Err(error) => assert!(matches!(error, ReadError::Truncated { .. }), "{error}"),
        }
    }
}

#[test]
fn what_survives_damage_can_be_reshaped_and_written() {
    let (random, mut survivors) = (&mut Random(3), 0);
    for file in binary_files().into_iter().chain([corpus_bytes("../sample/gcc.prof"), GOOD.into()])
    {
        for _ in 0..300 {
            let mut bytes = file.clone();
            let at = random.below(bytes.len());
            bytes[at] = random.pick(&[0, 1, b' ', b':', 0x7f, 0xff, bytes[at] ^ 1]);
            let Ok(mut profile) = Profile::parse(&bytes, ReadOptions::default()) else { continue };
            profile.nest(true, &mut |_| {}).unwrap();
            profile.flatten(&mut |_| {});
            let written = profile.encode(WriteOptions::default(), &mut |_| {}).unwrap();
            let again = Profile::parse(&written, ReadOptions::default()).unwrap();
            assert_eq!(again.summary(), profile.summary());
            survivors += 1;
        }
    }
    assert!((200..2000).contains(&survivors), "{survivors}");
}

#[test]
fn a_rejected_input_adds_nothing() {
    let scratch = with_files(&[GOOD, &format!("{GOOD} 3 oops\n"), ""]);
    scratch.write("out", "old").run("merge --sample a b -o out").fails(&["b: line 7", "' 3 oops'"]);
    assert_eq!(scratch.read("out"), b"old");
    let ran = scratch.run("merge --sample --text a b c --failure-mode=all");
    assert_eq!(ran.warns(&["c: empty", "1 invalid, 1 empty"]).text(), GOOD);
    scratch.run("merge --sample --text a b c --max-skipped=1").fails(&["--max-skipped"]);
    assert_eq!(scratch.run("merge --sample --text a c").warns(&["c: empty"]).text(), GOOD);
}

#[test]
fn each_fault_in_text_is_named() {
    for (text, phrase) in [
        ("main:1\n", "line 1: expected 'name:TOTAL:CALLS'"),
        (" 1: 5\n", "without indentation"),
        ("f:1:1\n\t1: 5\n", "line 2: expected indentation by spaces"),
        ("f:1:1\n 65536: 5\n", "65535 at most"),
        ("f:1:1\n 1: 5 g\n", "line 2"),
        ("f:1:1\n 1: 18446744073709551616\n", "line 2"),
        ("f:1:1\n !Other: 1\n", "!CFGChecksum"),
        ("f:1:1\n !CFGChecksum: 1\n 1: 5\n", "before its metadata"),
        ("f:1:1\n[g]:1:1\n", "or for none"),
        ("[f:-1 @ g]:1:1\n", "from 0 to 65535"),
        (":ir\nmain\n1\n1\n1\n", "an instrumentation profile, not a sample profile"),
    ] {
        with_files(&[text]).run("merge --sample --text a").fails(&["a: ", phrase, "note: "]);
    }
}

#[test]
fn repeats_in_one_file_that_do_not_add_up_are_reported() {
    let overflow = "f:1:1\n 1: 18446744073709551615\n 1: 1\n";
    let checksums = "f:2:1\n 1: g:1\n  !CFGChecksum: 1\n 1: g:1\n  !CFGChecksum: 2\n";
    let scratch = with_files(&[overflow, checksums]);
    scratch.run("merge --sample --text a").warns(&["a: f: Counter overflow"]);
    scratch.run("merge --sample --text b").warns(&["b: f: Function hash mismatch"]);
    scratch.run("show --sample a").fails(&["a: its own entries", ": f has a counter overflow"]);
    scratch.run("show --sample b").fails(&["b: its own entries", ": f has two checksums"]);
}

#[test]
fn a_profile_of_the_other_kind_is_told_the_flag() {
    let scratch = with_files(&[GOOD]);
    scratch.run("merge --sample --text %clang-22/c-ir.profraw").fails(&["leave out --sample"]);
    for input in ["a", "%../sample/lines-1.prof", "%../sample/gcc.prof"] {
        scratch.run(&format!("merge --text {input}")).fails(&["sample profile", "--sample"]);
    }
}

#[test]
fn text_may_be_saved_in_any_way() {
    let scratch = Scratch::new();
    let utf16 = format!("\u{feff}{GOOD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        GOOD.replace('\n', "\r\n"),
        GOOD.replace('\n', "\r"),
        GOOD.replace('\n', " \t\n\n"),
        format!("\u{feff}# saved\n{}", GOOD.trim_end()),
    ];
    for bytes in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(merged(scratch.write("a", bytes), "a"), GOOD);
    }
}

#[test]
fn a_name_may_have_the_mark_of_an_asm_label() {
    assert_eq!(merged(&with_files(&["\x01f:1:1\n"]), "a --write-prev-version"), "\x01f:1:1\n");
}

#[test]
fn the_output_replaces_no_list() {
    let scratch = with_files(&[GOOD, "a a\n", "a\n"]);
    for flags in ["-r b -o b", "--prof-sym-list=b -o b", "-f c -o c"] {
        scratch
            .run(&format!("merge --sample a {flags}"))
            .fails(&["cannot be the same as the output"]);
    }
}

#[test]
fn sections_of_later_releases_are_not_misread() {
    let scratch = with_files(&[GOOD, "cold\n"]);
    let file = scratch.run("merge --sample a --prof-sym-list=b").quiet().stdout;
    let changed = |at: usize, byte| {
        let mut bytes = file.clone();
        bytes[at] = byte;
        scratch.write("new", bytes).run("merge --sample --text new")
    };
    let symbols = 18 + 5 * 32;
    assert_eq!(changed(symbols, 9).warns(&["unknown type 9"]).text(), GOOD);
    changed(symbols + 12, 1).fails(&["ProfileSymbolListSection with the flags 0x100000000"]);
    changed(9, 104).fails(&["version 104"]);
}

#[test]
fn inlining_may_be_as_deep_as_the_limit() {
    let nested = |depth: usize| {
        let calls = (1..=depth).map(|indent| format!("{}1: f:1\n", " ".repeat(indent)));
        ["f:1:1\n".to_owned()].into_iter().chain(calls).collect::<String>()
    };
    let scratch = with_files(&[&nested(MAX_DEPTH), &nested(MAX_DEPTH + 1)]);
    scratch.run("merge --sample a -o deep").quiet();
    assert_eq!(merged(&scratch, "deep"), nested(MAX_DEPTH));
    let flat = merged(&scratch, "-j2 a deep a deep --convert-sample-profile-layout=flat");
    assert_eq!(flat.lines().count(), 2);
    scratch.run("merge --sample b -o out").fails(&["b: at line 502", "limit of 500"]);

    // A function's header, and then calls without end.
    let mut bytes = scratch.write("c", "f:1:1\n").run("merge --sample --binary c").stdout;
    bytes.pop();
    bytes.extend([1, 1, 0, 0, 1, 0].repeat(100_000));
    scratch.write("c", bytes).run("merge --sample c -o out").fails(&["limit of 500"]);

    let chain = (0..=MAX_DEPTH + 1).map(|depth| format!("[{}f]:1:1\n", "f:1 @ ".repeat(depth)));
    scratch.write("d", chain.collect::<String>()).run("merge --sample d -o out").quiet();
    scratch
        .run("merge --sample d --convert-sample-profile-layout=nest -o out")
        .fails(&["limit of 500"]);
}
