//! `overlap --sample`.

use serde_json::json;

use crate::{json, with_files};

/// `_Z1fv` has half of each profile, and its lines have shares of 3:1 and 1:3.
const BASE: &str =
    "_Z1fv:400:0\n 1: 300\n 2: 100\ng:200:0\n 1: h:200\n  1: 200\nold:200:0\n 1: 200\n";
const TEST: &str =
    "_Z1fv:800:0\n 1: 200\n 2: 600\ng:400:0\n 1: h:400\n  1: 400\nnew:400:0\n 1: 400\n";

#[test]
fn similarity_is_of_shares_and_overlap_of_counts() {
    let expected = "\
Profile overlap information for base_profile: a and test_profile: b
Program level:
  Whole program profile similarity: 50.000%
  Whole program sample overlap: 26.316%
    percentage of samples unique in base profile: 25.000%
    percentage of samples unique in test profile: 25.000%
    total samples in base profile: 800
    total samples in test profile: 1600
  Function overlap: 50.000%
    overlap functions: 2
    functions unique in base profile: 1
    functions unique in test profile: 1
  Hot-function overlap: 50.000%
    overlap hot functions: 2
    hot functions unique in base profile: 1
    hot functions unique in test profile: 1
  Hot-block overlap: 60.000%
    overlap hot blocks: 3
    hot blocks unique in base profile: 1
    hot blocks unique in test profile: 1
Function-level details:
Base weight    Test weight    Similarity   Overlap   Base unique   Test unique   Base samples   Test samples   Function name
50.00%         50.00%         50.00%       33.33%    0.00%         0.00%         400            800            f()
";
    let words = "overlap --sample a b --similarity-cutoff=600000 --demangle";
    assert_eq!(with_files(&[BASE, TEST]).run(words).quiet().text(), expected);
}

#[test]
fn json_has_the_same_figures() {
    let census = json!({ "overlap": 0.5, "both": 2, "only_in_base": 1, "only_in_test": 1 });
    let expected = json!({
        "kind": "sample", "base": "a", "test": "b",
        "similarity": 0.5, "overlap": 5.0 / 19.0,
        "base_samples": 800, "test_samples": 1600, "base_unique": 0.25, "test_unique": 0.25,
        "all_functions": census, "hot_functions": census,
        "hot_blocks": { "overlap": 0.6, "both": 3, "only_in_base": 1, "only_in_test": 1 },
        "functions": [{
            "name": "g", "context": null, "in_base": true, "similarity": 1.0, "overlap": 0.5,
            "base_samples": 200, "test_samples": 400, "base_unique": 0.0, "test_unique": 0.0,
            "base_weight": 0.25, "test_weight": 0.25,
        }],
    });
    let words = "overlap --sample a b --format json --function=g";
    assert_eq!(json(&with_files(&[BASE, TEST]), words), expected);
}

#[test]
fn each_flag_selects_its_functions() {
    let scratch = with_files(&[BASE, TEST]);
    for (flags, expected) in [
        ("", &[][..]),
        ("--value-cutoff=400", &["_Z1fv", "g", "new"]),
        ("--value-cutoff=401", &["_Z1fv"]),
        ("--function=new", &[]),
        ("--function=f()", &[]),
        ("--function=f() --demangle", &["_Z1fv"]),
        ("--similarity-cutoff=500000", &[]),
    ] {
        let result = json(&scratch, &format!("overlap --sample a b --format json {flags}"));
        let names = result["functions"].as_array().unwrap().iter().map(|it| &it["name"]);
        assert_eq!(Vec::from_iter(names.map(|it| it.as_str().unwrap())), expected, "{flags}");
    }
}

#[test]
fn md5_names_match_their_symbols() {
    let scratch = with_files(&[]);
    for kind in ["lines", "contexts", "preinlined"] {
        let path = format!("%../sample/{kind}-1.prof");
        scratch.run(&format!("merge --sample --use-md5 {path} -o md5")).ok();
        let words = format!("overlap --sample {path} md5 --format json --function=main");
        let result = json(&scratch, &words);
        assert_eq!([&result["similarity"], &result["overlap"]], [1.0, 1.0], "{kind}");
        assert_eq!(result["functions"][0]["name"], "15822663052811949562");
    }
}

#[test]
fn profiles_of_different_kinds_are_refused() {
    let scratch = with_files(&[BASE, "[f]:1:1\n 1: 1\n", "f:1:1\n 1: 1\n !CFGChecksum: 7\n"]);
    scratch.run("overlap --sample a b").fails(&["cannot compare CS", "b is one, and a is not"]);
    scratch.run("overlap --sample c a").fails(&["probe-based", "c is one, and a is not"]);
}
