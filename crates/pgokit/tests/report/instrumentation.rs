//! Instrumentation profiles, and what all kinds share.

use serde_json::{Value, json};

use crate::data::{Data, bars};
use testkit::harness::{Scratch, corpus_files, lines};

fn of_text(words: &str) -> Data {
    Data::of(Scratch::new().write("in", lines(words)), "in")
}

#[test]
fn every_profile_of_the_corpus_has_the_counters_that_show_prints() {
    let scratch = Scratch::new();
    for file in corpus_files(".profdata") {
        let shown = scratch.run(&format!("show %{file} --format json")).ok();
        let shown: Value = serde_json::from_slice(&shown.stdout).unwrap();
        let data = Data::of(&scratch, &format!("%{file}"));
        assert_eq!(data.fact("Format").unwrap(), format!("indexed version {}", shown["version"]));
        if shown["context_sensitive"] == true {
            continue;
        }
        assert_eq!(data.index["total"], shown["summary"]["total_count"], "{file}");
        for function in shown["functions"].as_array().unwrap() {
            let is_it = |it: &&Value| it["symbol"] == function["name"];
            let mut copies = data.details.iter().filter(is_it);
            assert!(copies.any(|it| it["sections"][0]["values"] == function["counters"]), "{file}");
        }
    }
}

#[test]
fn values_are_bars_with_links_and_the_share_not_recorded() {
    // One counter, so the 900 calls show what the 24 targets miss.
    let targets: String = (0..23).map(|n| format!("t{n}:10 ")).collect();
    let data = of_text(&format!(
        ":ir _ZN3geo4areaEv 1 1 500 f 2 1 900 2 0 1 24 _ZN3geo4areaEv:500 {targets} 1 1 2 17:800 4:100"
    ));
    assert_eq!(data.coded("groups", "geo::area()"), "geo");
    let calls = data.section("f", "Call targets");
    assert_eq!(bars(calls)[0], ("geo::area()", Some(500)));
    assert_eq!(calls["rows"][0]["label"]["link"], data.row("geo::area()"));
    assert_eq!(bars(calls)[24], ("not recorded (estimate)", Some(170)));
    let sizes = [("17 to 31 bytes", Some(800)), ("4 bytes", Some(100)), ("not recorded", Some(0))];
    assert_eq!(bars(data.section("f", "Sizes")), sizes);
    assert_eq!(data.coded("flags", "f"), "evicted");
    assert!(data.warning("Evicted values").unwrap().starts_with("1 site ran out of room"));
}

#[test]
fn thin_and_saturated_profiles_are_warned_of_and_sound_ones_are_not() {
    assert_eq!(of_text(":ir f 1 2 5000 3").index["warnings"], json!([]));
    assert!(
        of_text(":ir f 1 2 50 3")
            .warning("Too few samples")
            .unwrap()
            .starts_with("100.00% of the 53 counts")
    );
    assert!(
        of_text(":ir f 1 1 0").warning("Too few samples").unwrap().contains("no counts at all")
    );

    let data = of_text(":ir f 1 2 18446744073709551613 18446744073709551613 g 1 1 7");
    assert!(data.warning("Saturated counters").unwrap().contains("in 1 function,"));
    assert_eq!((data.coded("flags", "f"), data.coded("flags", "g")), ("saturated", ""));
    assert_eq!(data.index["total"], "36893488147419103233");
}

#[test]
fn a_comparison_pairs_functions_and_has_the_overlap_that_overlap_prints() {
    let name = |hash: char| format!("_ZN3app3run17h{}E", hash.to_string().repeat(16));
    let scratch = Scratch::new();
    scratch.write(
        "old",
        lines(&format!(":ir same 1 2 600 100 edited 1 1 100 gone 1 1 150 {} 5 1 50", name('a'))),
    );
    scratch.write(
        "new",
        lines(&format!(":ir same 1 2 400 800 edited 2 1 500 fresh 1 1 200 {} 5 1 100", name('b'))),
    );
    let data = Data::of(&scratch, "new --baseline old");
    let baseline = &data.index["baseline"];
    let counts =
        |name| json!([baseline["counts"][data.row(name)], data.index["counts"][data.row(name)]]);
    assert_eq!(counts("same"), json!([700, 1200]));
    assert_eq!(counts("edited"), json!([100, 500]));
    assert_eq!(counts("app::run"), json!([50, 100]));
    assert_eq!(counts("gone"), json!([150, null]));
    assert_eq!(counts("fresh"), json!([null, 200]));

    let overlap = baseline["overlap"].as_f64().unwrap();
    assert!((overlap - 0.3).abs() < 1e-12);
    let printed = scratch.run("overlap old new").ok().text();
    assert!(printed.contains("Edge profile overlap: 30.000%"), "{printed}");
}

#[test]
fn no_byte_of_a_name_reaches_the_markup() {
    let scratch = Scratch::new();
    scratch.write("in", b":ir\nf\n1\n1\n5\n</script><b>\"'\n1\n1\n5\nbad\xff\n1\n1\n5\n");
    let data = Data::of(&scratch, "in --title <b>T");
    assert_eq!(data.index["names"], json!(["</script><b>\"'", "bad\\xff", "f"]));
    assert_eq!(data.index["title"], "<b>T");
    let page = String::from_utf8(scratch.read("page.html")).unwrap();
    assert!(!page.contains("<b>\"'") && !page.contains("<b>T"));
}

#[test]
fn bad_input_is_refused_and_leaves_the_earlier_page() {
    let scratch = Scratch::new();
    scratch
        .write("good", lines(":ir f 1 1 500"))
        .write("cut", &testkit::harness::corpus_bytes(&corpus_files(".profdata")[0])[..60]);
    scratch.write("empty", "").write("perf.data", "PERFILE2").write("report.html", "earlier");
    let saved = format!("{}/../../testdata/types/saved/version-1.json", env!("CARGO_MANIFEST_DIR"));
    for (words, phrase) in [
        ("missing", "missing: "),
        ("good cut", "cut: "),
        ("empty", "empty: it is empty"),
        ("perf.data", "name the program that was recorded with --binary"),
        ("good --binary good", "good: "),
        ("good --classpath x", "only for Java"),
        ("good -o good", "cannot be the same"),
        ("-", "save the profile to a file"),
        (&format!("good --baseline {saved}"), "the same kind"),
    ] {
        scratch.run(&format!("report {words}")).fails(&[phrase]);
        assert_eq!(scratch.read("report.html"), b"earlier");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_stale_share_is_what_check_finds() {
    let scratch = Scratch::new();
    let source = |body: &str| {
        format!(
            "int g; void kept(void) {{ g++; }} void edited(int n) {{ {body} }}\n\
                 int main(void) {{ for (int i = 0; i < 1000; i++) {{ kept(); edited(i); }} }}"
        )
    };
    scratch.write("old.c", source("g += n;")).write("new.c", source("if (n % 3) g += n;"));
    scratch.shell("for v in old new; do clang-22 -fprofile-generate $v.c -o $v; done; LLVM_PROFILE_FILE=p ./old").ok();
    let fresh = Data::of(&scratch, "p --binary old");
    assert_eq!(
        (fresh.fact("Stale"), fresh.warning("Stale profile")),
        (Some("0.00% of the counts"), None)
    );

    let data = Data::of(&scratch, "p --binary new");
    assert_eq!((data.coded("flags", "edited"), data.coded("flags", "kept")), ("changed", ""));
    assert!(data.warning("Stale profile").unwrap().starts_with("33.32% of the counts"));
    assert!(scratch.run("check p --binary new").ok().text().starts_with("66.67%"));
}

#[test]
fn renamed_instances_of_a_generic_are_paired_by_rank() {
    let profile = |instances: &[(char, u64)]| {
        let records = instances.iter().map(|(hash, count)| {
            format!(" _ZN3app3run17h{}E 5 1 {count}", hash.to_string().repeat(16))
        });
        lines(&format!(":ir{}", String::from_iter(records)))
    };
    let scratch = Scratch::new();
    scratch.write("old", profile(&[('a', 100), ('b', 900)]));
    scratch.write("new", profile(&[('c', 800), ('d', 5), ('e', 200)]));
    let data = Data::of(&scratch, "new --baseline old");
    assert_eq!(data.index["counts"], json!([800, 5, 200]));
    assert_eq!(data.index["baseline"]["counts"], json!([900, null, 100]));
}

#[test]
fn equal_shares_overlap_by_exactly_one() {
    // Ten tenths add up to less than 1 in floating point.
    let scratch = Scratch::new();
    scratch.write("in", lines(&format!(":ir f 1 10{}", " 700".repeat(10))));
    for words in ["in --baseline in", "in in in --baseline in"] {
        assert_eq!(Data::of(&scratch, words).index["baseline"]["overlap"], 1.0, "{words}");
    }
}

#[test]
fn another_number_of_counters_or_sites_is_changed_code() {
    let scratch = Scratch::new();
    scratch.write("new", lines(":ir g 1 1 1000 f 1 2 500 500"));
    for old in ["f 1 3 500 500 0", "f 1 2 500 500 1 1 1 1 8:500"] {
        scratch.write("old", lines(&format!(":ir g 1 1 1000 {old}")));
        let data = Data::of(&scratch, "new --baseline old");
        assert_eq!(data.index["baseline"]["overlap"], 0.5, "{old}");
        assert_eq!(data.index["baseline"]["facts"][0][0], "Changed code");
        let printed = scratch.run("overlap old new").ok().text();
        assert!(printed.contains("Edge profile overlap: 50.000%"), "{printed}");
    }
}

#[test]
fn the_warnings_of_the_baseline_are_kept() {
    let scratch = Scratch::new();
    scratch.write("new", lines(":ir f 1 2 500 500"));
    for (old, title) in [
        (":ir f 1 2 5 18446744073709551613", "Saturated counters (baseline)"),
        (":ir f 1 2 0 0", "Too few samples (baseline)"),
        (":ir f 1 2 500 500 f 1 1 9000", "From reading the inputs (baseline)"),
        (":fe f 1 2 500 500", "Not comparable"),
        (":ir :entry_first f 1 2 500 500", "Not comparable"),
        (":csir f 1152921504606846977 2 500 500", "Not comparable"),
    ] {
        scratch.write("old", lines(old));
        let data = Data::of(&scratch, "new --baseline old");
        let titles = data.index["warnings"].as_array().unwrap().iter().map(|it| &it["title"]);
        assert_eq!(Vec::from_iter(titles), [title], "{old}");
        scratch.run("report new --baseline old").warns(&[title]);
    }
    assert_eq!(Data::of(&scratch, "new --baseline new").index["warnings"], json!([]));
}

#[test]
#[ignore = "needs clang-22"]
fn dwarf_puts_a_global_function_with_the_static_ones_of_its_file() {
    let scratch = Scratch::new();
    scratch.write("a.c", "static int local(void) { return 0; } int main(void) { return local(); }");
    scratch.shell("mkdir src; mv a.c src; clang-22 -g -fprofile-generate src/a.c -o a; LLVM_PROFILE_FILE=p ./a").ok();
    assert_eq!(Data::of(&scratch, "p").coded("groups", "main"), "(global)");
    let data = Data::of(&scratch, "p --binary a");
    assert_eq!(["main", "local"].map(|name| data.coded("groups", name)), ["src/a.c"; 2]);
}
