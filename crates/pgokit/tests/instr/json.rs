//! JSON output, whose fields are a promise, and demangling.

use serde_json::{Value, json};

use testkit::harness::{Scratch, lines};

fn parsed(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_slice(&scratch.run(words).quiet().stdout).unwrap()
}

#[test]
fn show_has_these_fields() {
    let scratch = Scratch::new();
    scratch.write(
        "a",
        lines(
            ":ir :temporal_prof_traces 1 4 2 main main 255 2 1 9 $1 3 2 0 1 1 main:7 1 2 0 1 8:2",
        ),
    );
    let expected = json!({
        "kind": "instrumentation", "format": "text", "version": null, "level": "ir",
        "context_sensitive": false, "entry_first": false, "loop_entries": false,
        "single_byte_coverage": false, "function_entry_only": false, "binary_ids": [],
        "summary": {
            "functions": 1, "blocks": 2, "max_function_count": 1, "max_internal_block_count": 9,
            "total_count": 10, "hot_threshold": 9,
            "percentiles": [{ "cutoff": 500_000, "min_count": 9, "blocks": 1 }],
        },
        "temporal_traces_seen": 4,
        "temporal_traces": [{ "weight": 2, "functions": [{ "name": "main", "name_hash": "0xdb956436e78dd5fa" }] }],
        "functions": [{
            "name": "main", "name_hash": "0xdb956436e78dd5fa", "cfg_hash": "0x00000000000000ff",
            "pseudo_count": null, "counters": [1, 9], "bitmap": [3],
            "call_targets": [[{ "name": "main", "name_hash": "0xdb956436e78dd5fa", "count": 7 }]],
            "memop_sizes": [[], [{ "size": 8, "count": 2 }]],
            "vtables": [],
        }],
        "top_functions": [{ "name": "main", "max_count": 9 }],
        "hot_functions": [{ "name": "main", "max_count": 9 }],
    });
    for spelling in ["--format json", "--show-format=json", "-json"] {
        let flags = "--detailed-summary-cutoffs=500000 --topn=1 --hot-func-list";
        assert_eq!(parsed(&scratch, &format!("show a {flags} {spelling}")), expected);
    }
    let debug = parsed(&scratch, "show --format json --debug-info=%clang-22/c-debug-correlate.bin");
    assert_eq!(
        (&debug["counters_size"], &debug["functions"][0]["file"]),
        (&json!(176), &json!("calls.c"))
    );
}

#[test]
fn overlap_has_these_fields() {
    let scratch = Scratch::new();
    scratch
        .write("a", lines(":ir f 1 2 1 1 g 1 1 2"))
        .write("b", lines(":ir f 1 2 4 1 g 2 1 2 h 1 1 1"));
    let edges = |edges: Value, zero: Value| json!({ "edges": edges, "call_targets": zero, "memop_sizes": zero, "vtables": zero });
    let (share, sum) = (|x: f64| edges(json!(x), json!(0.0)), |n: u64| edges(json!(n), json!(0)));
    let expected = json!({
        "base": "a", "test": "b", "matched_functions": 1,
        "overlap": share(0.375), "base_sum": sum(4), "test_sum": sum(8),
        "mismatched": { "functions": 1, "share": share(0.25) },
        "only_in_test": { "functions": 1, "share": share(0.125) },
        "functions": [{
            "name": "f", "cfg_hash": "0x0000000000000001", "counter_count": 2,
            "overlap": share(0.7), "base_sum": sum(2), "test_sum": sum(5),
        }],
    });
    assert_eq!(parsed(&scratch, "overlap a b --function f --format json"), expected);
}

#[test]
fn demangled_names_are_shown_and_can_be_searched() {
    let (scratch, file) = (Scratch::new(), "%clang-22/cpp-ir.profraw");
    let text = scratch
        .run(&format!("show --demangle --function=measure( --ic-targets {file}"))
        .quiet()
        .text();
    assert!(
        text.contains("  measure(Shape const*):\n") && text.contains(", Square::area() const, "),
        "{text}"
    );
    let text = scratch
        .run(&format!("overlap --demangle --function=Strip::area {file} {file}"))
        .quiet()
        .text();
    assert!(text.contains("Function: Strip::area() const (Hash="), "{text}");
    let json = parsed(
        &scratch,
        "show --demangle --format json --function=words::main %rustc-1.95/rust-coverage.profraw",
    );
    let main =
        json["functions"].as_array().unwrap().iter().find(|f| f["demangled"] == "words::main");
    assert!(main.unwrap()["name"].as_str().unwrap().starts_with("_R"));
}
