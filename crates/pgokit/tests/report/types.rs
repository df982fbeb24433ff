//! Receiver-type profiles.

use serde_json::Value;

use crate::data::{Data, bars};
use testkit::harness::Scratch;

#[test]
fn each_site_has_the_types_that_types_show_prints() {
    let saved = format!("{}/../../testdata/types/saved/version-1.json", env!("CARGO_MANIFEST_DIR"));
    let scratch = Scratch::new();
    let data = Data::of(&scratch, &format!("{saved} --baseline {saved}"));
    assert_eq!(data.index["kind"], "Receiver-type profile");
    assert!((data.index["baseline"]["overlap"].as_f64().unwrap() - 1.0).abs() < 1e-9);

    let shown = scratch.run(&format!("types show {saved} --format json")).ok();
    let shown: Value = serde_json::from_slice(&shown.stdout).unwrap();
    let sites = shown["sites"].as_array().unwrap();
    let sections = data.details.iter().flat_map(|it| it["sections"].as_array().unwrap());
    let drawn: Vec<_> = sections.filter(|it| it["type"] == "bars").map(bars).collect();
    assert!(sites.len() > 1 && drawn.len() == sites.len());
    for site in sites {
        let types = site["types"].as_array().unwrap().iter();
        let types: Vec<_> =
            types.map(|it| (it["name"].as_str().unwrap(), it["count"].as_u64())).collect();
        let is_it = |bars: &&Vec<_>| bars.starts_with(&types);
        let last = drawn.iter().find(is_it).unwrap_or_else(|| panic!("{site}")).last().unwrap();
        assert!(last.0.starts_with("not recorded"));
    }
}

fn path(name: &str) -> String {
    format!("{}/../../testdata/types/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_virtual_call_counts_once() {
    let scratch = Scratch::new();
    scratch.run(&format!("types save {} -o saved", path("cpp/default.profraw"))).ok();
    let data = Data::of(&scratch, "saved");
    assert_eq!(data.index["counts"][data.row("two(Shape*, Shape*, bool)")], 125_000);
    assert_eq!(data.index["total"], 425_000);
    assert_eq!(bars(data.section("mono(Shape*)", "Receiver types"))[0], ("A", Some(100_000)));
}

#[test]
fn an_inexact_loss_in_hotspot_may_be_far_more() {
    let (scratch, dump) = (Scratch::new(), path("java/out/sites-jdk17-w2.methoddata.txt"));
    let shown = scratch.run(&format!("types show {dump}")).ok().text();
    let data = Data::of(&scratch, &dump);
    let sections = data.details.iter().flat_map(|it| it["sections"].as_array().unwrap());
    let rows = Vec::from_iter(sections.filter(|it| it["type"] == "bars").flat_map(bars));
    let count = |words| rows.iter().filter(|row| row.0.contains(words)).count();
    assert!(count("may be far more") > 0);
    assert_eq!(count("may be far more"), shown.matches("may be far more").count());
    assert_eq!(count("estimate"), 0);
}

#[test]
#[ignore = "needs clang-22"]
fn functions_that_the_binary_lacks_or_has_changed_are_stale() {
    let source = |edit: &str, name: &str| {
        format!(
            "void target(void) {{}} void (*volatile call)(void) = target;\n\
             void kept(void) {{ call(); call(); }} void {name}(void) {{ call(); }}\n\
             void edited(int n) {{ {edit} call(); }}\n\
             int main(void) {{ for (int i = 0; i < 1000; i++) {{ kept(); {name}(); edited(i); }} }}"
        )
    };
    let scratch = Scratch::new();
    scratch.write("old.c", source("", "lost")).write("new.c", source("if (n % 3)", "found"));
    scratch.shell("for v in old new; do clang-22 -g -fprofile-generate $v.c -o $v; done; LLVM_PROFILE_FILE=p ./old").ok();
    scratch.run("types save p -o saved").ok();
    assert_eq!(Data::of(&scratch, "saved").fact("Stale"), None);
    let fresh = Data::of(&scratch, "saved --binary old");
    assert_eq!(fresh.fact("Stale"), Some("0.00% of the executions"));
    assert_eq!(fresh.coded("groups", "kept"), "old.c");

    let data = Data::of(&scratch, "saved --binary new");
    assert!(data.warning("Stale profile").unwrap().starts_with("50.00% of the executions"));
    let flags = ["kept", "edited", "lost"].map(|name| data.coded("flags", name));
    assert_eq!(flags, ["", "changed", "gone"]);
}
