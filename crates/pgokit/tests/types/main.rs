//! `pgokit types`, through the program, on stored profiles and live JVMs.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod diff;
mod java;
mod save;
mod show;

use std::fs;

use serde_json::Value;
use testkit::harness::Scratch;

/// A scratch folder with one input of each kind.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    for (name, stored) in [
        ("saved", "saved/version-1.json"),
        ("dump", "java/out/sites-jdk25-w2.methoddata.txt"),
        ("wide", "java/out/sites-jdk25-w8.methoddata.txt"),
        ("cpp", "cpp/default.profraw"),
        ("rust", "rust/v0.profraw"),
    ] {
        let path = format!("{}/../../testdata/types/{stored}", env!("CARGO_MANIFEST_DIR"));
        scratch.write(name, fs::read(path).unwrap());
    }
    scratch
}

/// The sites that `types show` prints for these words.
#[track_caller]
fn sites(scratch: &Scratch, words: &str) -> Vec<Value> {
    let printed = scratch.run(&format!("types show --format json {words}")).ok().stdout;
    serde_json::from_slice::<Value>(&printed).unwrap()["sites"].as_array().unwrap().clone()
}

/// Writes `saved` again under `name`, with some of its text replaced.
fn edit(scratch: &Scratch, name: &str, replacements: &[(&str, &str)]) {
    let mut text = String::from_utf8(scratch.read("saved")).unwrap();
    for (old, new) in replacements {
        assert!(text.contains(old), "{old}");
        text = text.replace(old, new);
    }
    scratch.write(name, text);
}
