//! `pgokit annotate`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod coverage;
mod formats;
mod listing;
mod machine;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use testkit::harness::{Ran, Scratch};

/// A scratch folder with the sources, and a cache of its own.
struct Project(Scratch);

impl Project {
    /// `files` are in `testdata`.
    fn with(files: &[&str]) -> Self {
        let scratch = Scratch::new();
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
        for path in files {
            scratch.write(path.rsplit('/').next().unwrap(), fs::read(testdata.join(path)).unwrap());
        }
        Self(scratch)
    }

    /// A stored profile with its source, which needs no compiler.
    fn stored() -> Self {
        Self::with(&["shapes/example.c", "shapes/version-1.profdata", "shapes/version-2.profdata"])
    }

    /// Runs a script that stops at its first failure. Programs write their profiles to `raw`.
    fn shell(&self, script: &str) -> Ran {
        self.0.shell(&format!(
            "set -e; export XDG_CACHE_HOME=$PWD/cache LLVM_PROFILE_FILE=$PWD/raw/%m.profraw
             unset CARGO_TARGET_DIR RUSTFLAGS CARGO_PROFILE_DEV_DEBUG
             pgokit() {{ \"$0\" \"$@\"; }}
             {script}"
        ))
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.shell(script).ok().text()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.0.read(name)).unwrap()
    }

    /// The count that annotate gives each line of `file`.
    #[track_caller]
    fn counts(&self, words: &str, file: &str) -> BTreeMap<usize, u64> {
        counts_in(&self.run(&format!("pgokit annotate --format lcov {words}")), file)
    }
}

/// The counts of one file in an lcov tracefile.
#[track_caller]
fn counts_in(tracefile: &str, file: &str) -> BTreeMap<usize, u64> {
    let record = tracefile.split_once(&format!("/{file}\n")).unwrap().1;
    let lines = record.lines().take_while(|&line| line != "end_of_record");
    let pairs = lines.filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    pairs.map(|(line, count)| (line.parse().unwrap(), count.parse().unwrap())).collect()
}

/// The number of the line that has `text`.
#[track_caller]
fn line_of(source: &str, text: &str) -> usize {
    source.lines().position(|line| line.contains(text)).unwrap() + 1
}

/// Checks that a listing has each of the rows, whatever their spacing.
#[track_caller]
fn assert_has(listing: &str, rows: &[&str]) {
    let compact = Vec::from_iter(listing.split_whitespace()).join(" ");
    for row in rows {
        assert!(compact.contains(row), "no {row:?} in\n{listing}");
    }
}
