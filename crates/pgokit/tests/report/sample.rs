//! Sample profiles.

use serde_json::{Value, json};

use crate::data::Data;
use testkit::harness::Scratch;

const PROFILE: &str = "\
main:1000:1
 1: 100 _Z3fooi:25 bar:75
 1: vtables _ZTV1A:3
 2.3: 500
 3: _Z3fooi:400
  1: 100
  2: leaf:300
   4: 300
_Z3fooi:1000:3
 1: 1000
";

/// Each row, with a label as its text.
fn rows(data: &Data, function: &str, title: &str) -> Value {
    let plain = |cell: &Value| cell.get("text").unwrap_or(cell).clone();
    let rows = data.section(function, title)["rows"].as_array().unwrap().iter();
    rows.map(|row| Value::from_iter(row.as_array().unwrap().iter().map(plain))).collect()
}

fn overlap(data: &Data) -> f64 {
    data.index["baseline"]["overlap"].as_f64().unwrap()
}

#[test]
fn a_function_has_its_lines_inlined_calls_targets_and_vtables() {
    let data = Data::of(Scratch::new().write("a", PROFILE), "a");
    assert_eq!(data.index["kind"], "Sample profile");
    assert_eq!((data.fact("Format"), &data.index["total"]), (Some("text"), &json!(2000)));
    assert_eq!(data.index["warnings"], json!([]));
    let lines = json!([
        ["1", 100, 0.1, null],
        ["2.3", 500, 0.5, null],
        ["3 › 1", 100, 0.1, "foo(int)"],
        ["3 › 2 › 4", 300, 0.3, "leaf"],
    ]);
    assert_eq!(rows(&data, "main", "Lines"), lines);
    let inlined = json!([["3", 400, 0.4, "foo(int)"], ["3 › 2", 300, 0.3, "leaf"]]);
    assert_eq!(rows(&data, "main", "Inlined calls"), inlined);
    let targets = json!([["1", 75, 0.75, "bar"], ["1", 25, 0.25, "foo(int)"]]);
    assert_eq!(rows(&data, "main", "Call targets"), targets);
    assert_eq!(data.section("main", "Call targets")["rows"][1][3]["link"], data.row("foo(int)"));
    assert_eq!(rows(&data, "main", "Vtables"), json!([["1", 3, 1.0, "vtable for A"]]));
}

#[test]
fn the_contexts_of_a_function_are_added_up_and_listed() {
    let text = "[main:1 @ g:2.1 @ f]:300:7\n 1: 300\n[f]:100:0\n 1: 100\n";
    let scratch = Scratch::new();
    scratch.write("a", text).write("b", text.replace("main:1", "main:2"));
    let data = Data::of(&scratch, "a --baseline b");
    assert_eq!(data.index["kind"], "Sample profile with contexts");
    assert_eq!(rows(&data, "f", "Lines"), json!([["1", 400, 1.0]]));
    let contexts = json!([[300, 0.75, 7, "g:2.1 ← main:1"], [100, 0.25, 100, null]]);
    assert_eq!(rows(&data, "f", "Contexts"), contexts);
    assert_eq!(overlap(&data), 0.25);
}

#[test]
fn samples_that_are_also_in_the_callee_count_once() {
    let text = "f:300:0\n 1: 100\n 2: g:200\n  1: 200\n  !Attributes: 4\ng:200:0\n 1: 200\n";
    let data = Data::of(Scratch::new().write("a", text), "a");
    assert_eq!(data.index["total"], 300);
    assert_eq!(rows(&data, "f", "Inlined calls"), json!([["2", 200, null, "g"]]));
}

#[test]
fn an_inlined_context_is_a_call_of_its_caller_and_counts_in_the_callee() {
    let inlined = |context, count| format!("[{context}]:1:0\n 1: {count}\n !Attributes: 1\n");
    let text =
        [inlined("g:65535 @ f", 300), inlined("main:1 @ g:65535 @ f", 50), inlined("f", 150)];
    let data = Data::of(Scratch::new().write("a", text.concat()), "a");
    assert_eq!(data.index["total"], 500);
    assert_eq!(rows(&data, "g", "Inlined calls"), json!([["-1", 350, null, "f"]]));
    let callers = json!([[350, 0.7, 1, "g"], [150, 0.3, 1, "(not recorded)"]]);
    assert_eq!(rows(&data, "f", "Inlined into"), callers);
    assert_eq!(rows(&data, "f", "Contexts")[0], json!([300, 0.6, 300, "yes", "g:-1"]));
}

#[test]
fn the_samples_of_a_recursive_inlined_function_count_once() {
    let text = "f:9:0\n 1: g:9\n  1: 100\n  2: g:9\n   1: 50\n";
    let data = Data::of(Scratch::new().write("a", text), "a");
    assert_eq!(rows(&data, "g", "Inlined into"), json!([[150, 1.0, 2, "f"]]));
    assert_eq!((data.coded("flags", "g"), &data.index["total"]), ("always inlined", &json!(150)));
}

#[test]
fn inputs_of_any_format_are_merged_and_compared_by_shares() {
    let scratch = Scratch::new();
    scratch.write("a", PROFILE).write("old", "_Z3fooi:9:0\n 1: 300\ngone:1:0\n 1: 700\n");
    scratch.run("merge --sample --binary a -o b").ok();
    let data = Data::of(&scratch, "a b --baseline old");
    assert_eq!((&data.index["total"], overlap(&data)), (&json!(4000), 0.3));
    assert_eq!(data.index["counts"][data.row("gone")], Value::Null);
}

#[test]
fn each_real_profile_is_recognised_and_overlaps_itself() {
    for (name, kind) in [
        ("lines-1", "Sample profile"),
        ("gcc", "Sample profile"),
        ("probes-1", "Sample profile with pseudo-probes"),
        ("preinlined-1", "Sample profile with pseudo-probes"),
        ("contexts-1", "Sample profile with pseudo-probes and contexts"),
    ] {
        let (scratch, path) = (Scratch::new(), format!("%../sample/{name}.prof"));
        let data = Data::of(&scratch, &format!("{path} --baseline {path}"));
        assert_eq!(data.index["kind"], kind);
        assert!((overlap(&data) - 1.0).abs() < 1e-9, "{name}");
        let summary = scratch.run(&format!("show --sample {path} --detailed-summary")).text();
        assert!(summary.contains(&format!("Total count: {}\n", data.index["total"])), "{name}");
    }
}

#[test]
fn only_the_symbol_keeps_a_unique_suffix() {
    let data = Data::of(Scratch::new().write("a", "_ZL1fv.__uniq.123:1:1\n 1: 1\n"), "a");
    assert_eq!(data.details[data.row("f()")]["symbol"], "_ZL1fv.__uniq.123");
}

#[test]
fn a_long_table_keeps_its_hottest_rows() {
    let lines: String = (1..=300).map(|line| format!(" {line}: {line}\n")).collect();
    let data = Data::of(Scratch::new().write("a", format!("f:1:1\n{lines}")), "a");
    let note = data.section("f", "Lines")["note"].as_str().unwrap();
    assert!(note.starts_with("The hottest 200 of 300."));
    assert_eq!(rows(&data, "f", "Lines")[0][0], "101");
}

#[test]
fn thin_saturated_and_mismatched_profiles_draw_warnings() {
    let scratch = Scratch::new();
    scratch.write("full", format!("f:1:1\n 1: {}\n", u64::MAX));
    for checksum in [1, 2] {
        scratch
            .write(&format!("v{checksum}"), format!("f:9:1\n 1: 9\n !CFGChecksum: {checksum}\n"));
    }
    assert_eq!(Data::of(&scratch, "full").coded("flags", "f"), "saturated");
    let data = Data::of(&scratch, "v1 v2");
    assert!(data.warning("Too few samples").unwrap().contains("Record for longer"));
    assert!(data.warning("From reading the inputs").unwrap().contains("hash mismatch"));
    assert_eq!(overlap(&Data::of(&scratch, "v1 --baseline v2")), 0.0);
}

#[test]
fn what_does_not_fit_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a", PROFILE).write("bad", "f:1:1\n x\n").write("cs", "[f]:1:1\n 1: 1\n");
    scratch.run("merge --sample --use-md5 a -o md5").ok();
    scratch.run("report a --binary a").fails(&["a: "]);
    scratch.run("report a bad").fails(&["bad: "]);
    scratch.run("report a cs").fails(&["cannot merge CS"]);
    scratch.run("report a --baseline cs").fails(&["cannot compare", "with contexts"]);
    scratch.run("report a --baseline md5").fails(&["cannot compare", "with MD5 names"]);
}
