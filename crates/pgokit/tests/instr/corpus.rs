//! Real profiles of every producer, against what that producer's own tools made of them.

use testkit::harness::{Scratch, corpus_bytes, corpus_files, indexed_version};

/// Each raw profile that has expected results: its name without extension, and the flags it needs.
fn cases() -> impl Iterator<Item = (String, String)> {
    corpus_files(".profraw").into_iter().filter(|name| !name.starts_with("unreadable")).map(
        |name| {
            let stem = name.trim_end_matches(".profraw").to_owned();
            let flags = match &stem {
                stem if stem.ends_with("debug-correlate") => format!("--debug-info=%{stem}.bin"),
                stem if stem.ends_with("binary-correlate") => format!("--binary-file=%{stem}.bin"),
                _ => String::new(),
            };
            (stem, flags)
        },
    )
}

#[test]
fn every_format_gives_the_expected_text() {
    let scratch = Scratch::new();
    for (stem, flags) in cases() {
        let expected = String::from_utf8(corpus_bytes(&format!("{stem}.proftext"))).unwrap();
        for extension in ["profraw", "profdata", "proftext"] {
            let ran = scratch.run(&format!("merge -text {flags} %{stem}.{extension}")).ok();
            assert_eq!(ran.text(), expected, "{stem}.{extension}");
        }
    }
}

#[test]
fn indexed_output_is_that_of_the_producers_release() {
    let scratch = Scratch::new();
    for (stem, flags) in cases() {
        let expected = corpus_bytes(&format!("{stem}.profdata"));
        let version = indexed_version(&expected);
        // LLVM 16 keeps only the last binary id of a file that holds several profiles.
        let lost_an_id = stem == "clang-16/c-shared";
        scratch
            .run(&format!("merge --indexed-version {version} {flags} %{stem}.profraw -o ours"))
            .ok();
        let show = |file: &str| {
            let ran = scratch.run(&format!("show --format json {file}")).quiet();
            let mut json: serde_json::Value = serde_json::from_slice(&ran.stdout).unwrap();
            json["functions"].as_array_mut().unwrap().sort_by_key(|f| f["name"].to_string());
            if lost_an_id {
                json["binary_ids"] = json["binary_ids"].as_array_mut().unwrap().pop().into();
            }
            json
        };
        assert_eq!(show("ours"), show(&format!("%{stem}.profdata")), "{stem}");
        // Releases before 18 order the names of a bucket in other ways.
        let ours = scratch.read("ours");
        assert_eq!(ours.len(), expected.len() + 32 * usize::from(lost_an_id), "{stem}");
        assert!(version < 11 || ours == expected, "{stem}");
    }
}

#[test]
fn two_passes_and_vtable_names_give_the_expected_bytes() {
    let scratch = Scratch::new();
    for (producer, version) in [("clang-19", 12), ("clang-22", 13)] {
        let merge = |inputs: &str| {
            scratch.run(&format!("merge --indexed-version {version} {inputs}")).quiet()
        };
        let both = merge(&format!("%{producer}/c-ir.profraw %{producer}/c-cs.profraw"));
        assert!(both.stdout == corpus_bytes(&format!("{producer}/c-ir+cs.profdata")));
        let kept = merge(&format!("--keep-vtable-symbols %{producer}/cpp-vtable.profraw"));
        assert!(kept.stdout == corpus_bytes(&format!("{producer}/cpp-vtable.keep.profdata")));
        let text = scratch
            .run(&format!("merge -text --keep-vtable-symbols %{producer}/cpp-vtable.profraw"));
        assert!(
            text.quiet().stdout == corpus_bytes(&format!("{producer}/cpp-vtable.keep.proftext"))
        );
    }
}

#[test]
fn order_gives_the_expected_text() {
    let scratch = Scratch::new();
    for producer in ["clang-19", "clang-22"] {
        scratch
            .run(&format!(
                "merge %{producer}/c-temporal.profraw %{producer}/c-temporal-run2.profraw -o t"
            ))
            .quiet();
        assert!(
            scratch.run("order t").quiet().stdout
                == corpus_bytes(&format!("{producer}/c-temporal.order"))
        );
    }
}

#[test]
fn a_binary_is_found_by_its_build_id() {
    let scratch = Scratch::new();
    for (source, stem) in
        [("debug-info", "clang-22/c-debug-correlate"), ("binary", "clang-22/c-binary-correlate")]
    {
        let id = pgokit_base::bytes::hex(&corpus_bytes(&format!("{stem}.profraw"))[136..156]);
        let merge = format!(
            "merge -text --correlate={source} --debug-file-directory=debug %{stem}.profraw"
        );
        scratch.run(&merge).fails(&[&id]);
        let place = format!("debug/.build-id/{}/{}.debug", &id[..2], &id[2..]);
        scratch.write(&place, corpus_bytes(&format!("{stem}.bin")));
        assert!(scratch.run(&merge).quiet().stdout == corpus_bytes(&format!("{stem}.proftext")));
    }
}

#[test]
fn a_profile_overlaps_itself_exactly_in_each_pass() {
    for flag in ["", "--cs"] {
        let file = "%clang-22/c-ir+cs.profdata";
        let text = Scratch::new().run(&format!("overlap {flag} {file} {file}")).quiet().text();
        assert!(text.contains("functions overlap: 8\n  Edge profile overlap: 100.000%"), "{text}");
    }
}

#[test]
fn names_stay_right_in_a_file_of_several_profiles() {
    let text = Scratch::new().run("show --topn 3 %clang-22/c-shared.profraw").quiet().text();
    assert!(text.contains("  main, max count = 100\n"), "{text}");
}
