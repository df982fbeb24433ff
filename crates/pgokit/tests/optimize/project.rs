//! A scratch copy of a project, and scripts that run inside it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use testkit::harness::{Ran, Scratch};

/// The space finds any path that is split or left unquoted.
const FOLDER: &str = "a project";

/// The flags for the Makefile project, and for training it.
pub(crate) const MAKE: &str = "--build make --bin app";
pub(crate) const TRAIN: &str = "--train '{bin} 1000'";

pub(crate) struct Project(Scratch);

impl Project {
    /// A copy of `testdata/optimize/NAME`.
    pub(crate) fn new(name: &str) -> Self {
        let scratch = Scratch::new();
        let sources = format!("{}/../../testdata/optimize/{name}", env!("CARGO_MANIFEST_DIR"));
        scratch.shell(&format!("cp -r '{sources}' '{FOLDER}'")).ok();
        Self(scratch)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path(FOLDER).join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.0.write(&format!("{FOLDER}/{name}"), content);
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path("").join(name)).unwrap()
    }

    /// In the script, `$0` is pgokit, and nothing is set by the build that runs the tests.
    pub(crate) fn shell(&self, script: &str) -> Ran {
        let inherited =
            "CXX MAKEFLAGS CARGO_MAKEFLAGS CARGO_TARGET_DIR RUSTFLAGS LLVM_PROFILE_FILE";
        self.0.shell(&format!("cd '{FOLDER}'; unset {inherited}; export CC=clang-22; {script}"))
    }

    pub(crate) fn optimize(&self, flags: &str) -> Ran {
        self.shell(&format!("\"$0\" optimize {flags}"))
    }

    /// The summary of a run that succeeds.
    #[track_caller]
    pub(crate) fn summary(&self, flags: &str) -> Value {
        json(&self.optimize(&format!("--format json {flags}")).ok())
    }

    #[track_caller]
    pub(crate) fn output_of(&self, script: &str) -> String {
        self.shell(script).ok().text()
    }

    #[track_caller]
    pub(crate) fn has_section(&self, file: &str, name: &str) -> bool {
        self.output_of(&format!("readelf -SW '{file}'")).split_whitespace().any(|it| it == name)
    }
}

pub(crate) fn json(ran: &Ran) -> Value {
    serde_json::from_slice(&ran.stdout).unwrap()
}

/// What the C project prints for 1000 rounds, when built without pgokit.
pub(crate) fn plain_output() -> String {
    Project::new("c").output_of("CXX=clang++-22 make -s && ./app 1000")
}

#[track_caller]
pub(crate) fn assert_all_applied(summary: &Value) {
    let applied = &summary["applied"];
    assert!(applied["counts"].as_u64().unwrap() > 100, "{summary}");
    assert_eq!(applied["counts"], applied["total_counts"], "{summary}");
}
