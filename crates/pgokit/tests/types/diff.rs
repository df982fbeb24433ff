//! `types diff`.

use serde_json::Value;

use crate::{edit, scratch};
use testkit::harness::Scratch;

const GATE: &str = "--fail-on megamorphic";
const THIRD_TYPE: (&str, &str) = (r#"["shop.Gift",100]"#, r#"["shop.Gift",100],["shop.Toy",1]"#);

/// For each change, its index before and after, and whether it became megamorphic.
fn changes(scratch: &Scratch, words: &str) -> Vec<(Option<u64>, Option<u64>, bool)> {
    let printed = scratch.run(&format!("types diff --format json {words}")).quiet().stdout;
    let json: Value = serde_json::from_slice(&printed).unwrap();
    let index = |site: &Value| site["index"].as_u64();
    (json["changes"].as_array().unwrap().iter())
        .map(|c| (index(&c["old"]), index(&c["new"]), c["became_megamorphic"] == true))
        .collect()
}

#[test]
fn counts_alone_are_no_change() {
    let scratch = scratch();
    scratch.run("types save --weighted-input 3,dump -o more").quiet();
    let printed = scratch.run(&format!("types diff dump more {GATE}")).quiet().text();
    assert_eq!(printed, "Sites that changed shape: 0.\n");
}

#[test]
fn the_gate_fails_only_when_a_site_gets_worse() {
    let scratch = scratch();
    edit(&scratch, "worse", &[THIRD_TYPE]);
    let report = scratch.run(&format!("types diff saved worse {GATE}")).fails(&["megamorphic: 1"]);
    for line in ["@20 (cast)", "old: count 400, null seen: bimorphic", "new: count 401"] {
        assert!(report.text().contains(line), "{}", report.text());
    }
    assert_eq!(changes(&scratch, "saved worse"), [(Some(20), Some(20), true)]);
    assert_eq!(changes(&scratch, &format!("worse saved {GATE}")), [(Some(20), Some(20), false)]);
    assert_eq!(changes(&scratch, &format!("saved worse {GATE} --min-count 402")), []);
    scratch.write("none", r#"{"format":"pgokit-types","version":1,"vtables":{},"functions":[]}"#);
    scratch.run(&format!("types diff saved none {GATE}")).fails(&["no site"]);
    // More rows show more of the same types.
    scratch.run(&format!("types diff dump wide {GATE}")).quiet();
}

#[test]
fn a_new_dominant_type_and_a_new_megamorphic_site_are_changes() {
    let scratch = scratch();
    edit(&scratch, "next", &[("byte[]", "int[]"), ("accepts", "takes")]);
    let expected = [(Some(31), Some(31), false), (Some(1), None, false), (None, Some(1), true)];
    assert_eq!(changes(&scratch, "saved next"), expected);
}

#[test]
fn sites_are_followed_through_an_edit_and_a_new_symbol() {
    let scratch = scratch();
    let moved = [(r#""index":7,"#, r#""index":9,"#), (r#""index":20,"#, r#""index":22,"#)];
    let rebuilt = [("0xfedcba", "0x000000"), ("_Z4draw", "_Z5draw2"), THIRD_TYPE];
    edit(&scratch, "next", &[&moved[..], &rebuilt].concat());
    assert_eq!(changes(&scratch, "saved next"), [(Some(20), Some(22), true)]);
}
