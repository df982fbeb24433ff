//! Receiver types.

use std::fs;

use serde_json::{Value, json};

use crate::tree::{self, count, some_of};
use testkit::harness::{Random, Scratch};

const NAMELESS: &str = "<vtable 0x00000000000000c1>";

fn site(random: &mut Random, index: u32, kind: &str, source: &str) -> Value {
    let types = some_of(["A", "B", "Circle", "D", NAMELESS], random).into_iter();
    let types = Vec::from_iter(types.map(|name| (name, count(random))));
    json!({
        "index": index,
        "kind": kind,
        "target": random.pick(&[None, Some("A::m()V"), Some("B::m()V")]),
        "source": source,
        "types": types,
        "lost": count(random),
        "cut": random.pick(&[None, None, Some((7, 6)), Some((2, 9))]),
        "unattributed": count(random),
        "certainty": random.pick(&["exact", "exact", "exact", "inexact", "unknown"]),
        "null_seen": random.pick(&[None, Some(false), Some(false), Some(true)]),
        "width": random.pick(&[None, Some(2), Some(8)]),
        "full": random.below(6) == 0,
        "location": random.pick(&[None, Some(("a", 1)), Some(("a", 2))]),
    })
}

/// A saved run of one build. Its Java methods may come from Native Image, with no fingerprint.
fn saved(random: &mut Random) -> String {
    let mut functions = Vec::new();
    for number in some_of(0..6, random) {
        let (language, kind, source) = match number {
            0..3 => ("java", "call", random.pick(&["hotspot", "native-image"])),
            _ => ("native", "vtable", "llvm"),
        };
        let sites = some_of(0..4, random).into_iter().map(|it| site(random, it, kind, source));
        let sites = Vec::from_iter(sites);
        let arms = Vec::from_iter((0..random.below(4)).map(|_| count(random)));
        functions.push(json!({
            "language": language,
            "name": format!("C::f{number}()V"),
            "symbol": (source == "llvm").then(|| format!("f{number}")),
            "fingerprint": (source != "native-image").then(|| format!("{number:#x}")),
            "invocations": (random.below(3) > 0).then(|| count(random)),
            "sites": sites,
            "branches": [(random.below(3), count(random), count(random))],
            "switches": [(random.below(2), arms)],
        }));
    }
    let vtables = if random.below(6) == 0 { json!({ NAMELESS: "Circle" }) } else { json!({}) };
    json!({ "format": "pgokit-types", "version": 1, "vtables": vtables, "functions": functions })
        .to_string()
}

/// A run of a Rust program that reaches only some of the functions that share a name: instances
/// of a generic one, and copies in several codegen units.
fn rust_run(random: &mut Random) -> String {
    let symbols = [
        "_ZN1a1f17h0000000000000001E",
        "_ZN1a1f17h0000000000000002E",
        "_ZN1a1f17h0000000000000003E",
        "a.1-cgu.0;_ZN1a1g17h0000000000000004E",
        "a.1-cgu.1;_ZN1a1g17h0000000000000004E",
    ];
    let reached = some_of(symbols, random);
    let mut text = ":ir\n".to_owned();
    for (number, symbol) in symbols.iter().enumerate() {
        text += &format!("{symbol}\n{}\n1\n", 1 + number / 2);
        text += &match reached.contains(symbol).then(|| 1 + random.below(9)) {
            Some(calls) => format!("{calls}\n1\n0\n1\n1\ntarget:{calls}\n\n"),
            None => "0\n1\n0\n1\n0\n\n".to_owned(),
        };
    }
    text
}

#[test]
fn shards_of_saved_profiles_add_up_to_a_direct_merge() {
    let random = &mut Random(1);
    for _ in 0..20 {
        let profiles = [(); 8].map(|()| saved(random));
        tree::check("types save", &profiles, random);
    }
}

#[test]
fn shards_of_real_profiles_add_up_to_a_direct_merge() {
    let stored = [
        "java/out/sites-jdk17-w2.methoddata.txt",
        "java/out/sites-jdk17-w8.methoddata.txt",
        "iprof/shapes.iprof",
        "cpp/default.profraw",
        "cpp/cap255.profraw",
        "cpp/no-names.profdata",
        "rust/legacy.profraw",
    ];
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/types");
    let stored = stored.map(|name| fs::read(format!("{folder}/{name}")).unwrap());
    let random = &mut Random(2);
    for _ in 0..4 {
        let profiles = [(); 10].map(|()| random.pick(&stored.each_ref()));
        tree::check("types save", &profiles, random);
    }
}

#[test]
fn rust_functions_of_one_name_stay_apart_in_any_grouping() {
    let random = &mut Random(3);
    for _ in 0..12 {
        let profiles = [(); 6].map(|()| rust_run(random));
        tree::check("types save", &profiles, random);
    }
}

#[test]
fn runs_of_one_build_never_make_each_other_stale() {
    let (scratch, random) = (Scratch::new(), &mut Random(4));
    for _ in 0..20 {
        scratch.write("a", rust_run(random)).write("b", rust_run(random));
        scratch.run("types save a b -o ab").quiet();
        scratch.run("types save b a -o ba").quiet();
        assert!(scratch.read("ab") == scratch.read("ba"));
    }
}
