//! `show --sample`.

use serde_json::json;

use crate::{json, with_files};
use testkit::harness::Ran;

pub(crate) const PROFILE: &str = "\
main:1000:1
 1: 10 _Z3fooi:4 bar:6
 1: vtables _ZTV1A:3 _ZTV1B:9
 2.3: 5000
 3: _Z3fooi:300
  1: 300
 3: vtables _ZTV1D:3
_Z3fooi:20:3
 1: 20
";

const CONTEXTS: &str = "\
[main:1@_Z3fooi]:100:3
 1: 100
[main]:50:0
 1: 50
[_Z3fooi]:10:0
 1: 10
";

/// The line that starts each function.
fn headings(ran: Ran) -> Vec<String> {
    let text = ran.quiet().text();
    text.lines().filter_map(|line| line.strip_prefix("Function: ")).map(String::from).collect()
}

#[test]
fn every_function_is_shown_by_default() {
    let expected = "\
Function: main: 1000, 1, 2 sampled lines
Samples collected in the function's body {
  1: 10, calls: bar:6 foo(int):4
  1: vtables: vtable for A:3 vtable for B:9\x20
  2.3: 5000
}
Samples collected in inlined callsites {
  3: inlined callee: foo(int): 300, 0, 1 sampled lines
    Samples collected in the function's body {
      1: 300
    }
    No inlined callsites in this function
  3: vtables: vtable for D:3\x20
}
Function: foo(int): 20, 3, 1 sampled lines
Samples collected in the function's body {
  1: 20
}
No inlined callsites in this function
";
    assert_eq!(with_files(&[PROFILE]).run("show --sample --demangle a").quiet().text(), expected);
}

#[test]
fn hot_functions_are_those_with_a_hot_line() {
    let text = with_files(&[PROFILE]).run("show --sample a --hot-func-list").quiet().text();
    let expected = "\
1 out of 2 functions with profile (50.00%) are considered hot functions (max sample >= 300).
1000 out of 1020 profile counts (98.04%) are from hot functions.
 Total sample (%)       Max sample        Entry sample    Function name
 1000 (98.04%)          5000              10              main
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_function_is_selected_by_its_whole_name_or_its_hash() {
    let scratch = with_files(&[PROFILE]);
    scratch.run("merge --sample a --use-md5 -o md5").ok();
    let select = |words: &str| headings(scratch.run(&format!("show --sample {words}")));
    assert_eq!(select("a --function=_Z3fooi"), ["_Z3fooi: 20, 3, 1 sampled lines"]);
    for name in ["foo", "foo(int)", "_Z3fooi"] {
        let found = select(&format!("a --demangle --function={name}"));
        assert_eq!(found, ["foo(int): 20, 3, 1 sampled lines"]);
    }
    for name in ["main", "15822663052811949562"] {
        let found = select(&format!("md5 --function={name}"));
        assert_eq!(found, ["15822663052811949562: 1000, 1, 2 sampled lines"]);
    }
    let missing = scratch.run("show --sample a --function=mai").warns(&["no function is named"]);
    assert!(missing.text().starts_with("Function: : 0, 0, 0 sampled lines\n"));
}

#[test]
fn a_name_selects_all_its_contexts_and_a_context_only_itself() {
    let scratch = with_files(&[&CONTEXTS.replace('@', " @ ")]);
    let select = |filter: &str| {
        headings(scratch.shell(&format!("\"$0\" show --sample a --function='{filter}'")))
    };
    let [called, alone] =
        ["main:1 @ _Z3fooi: 100, 3, 1 sampled lines", "_Z3fooi: 10, 0, 1 sampled lines"];
    assert_eq!(select("_Z3fooi"), [called, alone]);
    assert_eq!(select("[_Z3fooi]"), [alone]);
    assert_eq!(select("main:1 @ _Z3fooi"), [called]);
    assert_eq!(select("[main:1 @ _Z3fooi]"), [called]);
}

#[test]
fn json_nests_inlined_calls_and_takes_a_filter() {
    let scratch = with_files(&[PROFILE]);
    let expected = json!([{
        "name": "main", "total": 1000, "head": 1,
        "body": [
            { "line": 1, "samples": 10, "calls": [
                { "function": "bar", "samples": 6 }, { "function": "_Z3fooi", "samples": 4 },
            ] },
            { "line": 2, "discriminator": 3, "samples": 5000 },
        ],
        "callsites": [{ "line": 3, "samples": [
            { "name": "_Z3fooi", "total": 300, "body": [{ "line": 1, "samples": 300 }] },
        ] }],
    }]);
    assert_eq!(json(&scratch, "show --sample a --json --function=main"), expected);
    let demangled = json(&scratch, "show --sample a --format json --demangle");
    assert_eq!(demangled[1]["demangled"], "foo(int)");
    assert_eq!(demangled[0]["body"][0]["calls"][1]["demangled"], "foo(int)");
}

#[test]
fn sections_and_symbols_are_listed() {
    let scratch = with_files(&["f:1:1\n 1: 1\n", "zeta\nalpha\n"]);
    scratch.run("merge --sample a --prof-sym-list=b --use-md5 --gen-partial-profile -o p").ok();
    let sections = scratch.run("show --sample p --show-sec-info-only").quiet().text();
    assert!(sections.starts_with("ProfileSummarySection - Offset: 242, "), "{sections}");
    assert!(sections.contains("Flags: {partial}\n") && sections.contains("Flags: {fixlenmd5}\n"));
    assert!(sections.ends_with(&format!("File Size: {}\n", scratch.read("p").len())));
    assert_eq!(scratch.run("show --sample a --show-sec-info-only").warns(&["ignored"]).text(), "");

    let symbols = |name: &str| {
        let text =
            scratch.run(&format!("show --sample {name} --show-prof-sym-list")).quiet().text();
        text.split_once("======== Dump profile symbol list ========\n").unwrap().1.to_owned()
    };
    assert_eq!([symbols("p"), symbols("a")], ["alpha\nzeta\n", ""]);
}

#[test]
fn what_cannot_be_done_is_said() {
    let scratch = with_files(&[PROFILE, ":ir\nf\n1\n1\n5\n"]);
    scratch.run("show --sample a --show-format=yaml").fails(&["YAML output is not supported"]);
    scratch.run("show --sample a -o a").fails(&["cannot be the same"]);
    scratch.run("show --sample a --profile-summary-hot-count=1").warns(&["are ignored"]);
    scratch.run("show b --show-sec-info-only").warns(&["needs --sample"]);
    let hot = scratch.run("show b --hot-func-list --profile-summary-hot-count=6").quiet().text();
    assert!(hot.ends_with("# Hot count threshold: 6\n"), "{hot}");
}
