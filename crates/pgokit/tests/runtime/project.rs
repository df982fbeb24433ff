//! A scratch copy of the programs in `testdata/runtime`, and what they have counted.

use std::collections::BTreeMap;

use pgokit::instr::{Profile, ValueKind};

use testkit::harness::{Ran, Scratch};

/// Builds `steps.c` with exact counters.
pub(crate) const STEPS: &str = "\"$0\" cc --sampling off -- clang-22 -O2 steps.c -o steps";
/// Where `optimize` leaves its profile.
pub(crate) const TRAINED: &str = ".pgokit/merged.profdata";

pub(crate) struct Project(pub(crate) Scratch);

impl Project {
    pub(crate) fn new() -> Self {
        let project = Self(Scratch::new());
        let sources = format!("{}/../../testdata/runtime", env!("CARGO_MANIFEST_DIR"));
        project.run(&format!("cp -r '{sources}'/* ."));
        project
    }

    pub(crate) fn with_steps() -> Self {
        let project = Self::new();
        project.run(STEPS);
        project
    }

    /// In the script, `$0` is pgokit. It stops at its first failure.
    pub(crate) fn shell(&self, script: &str) -> Ran {
        let inherited =
            "CXX MAKEFLAGS CARGO_MAKEFLAGS CARGO_TARGET_DIR RUSTFLAGS LLVM_PROFILE_FILE";
        self.0
            .shell(&format!("set -e; ulimit -c 0; unset {inherited}; export CC=clang-22; {script}"))
    }

    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        self.shell(script).ok().text()
    }

    #[track_caller]
    pub(crate) fn merge(&self, inputs: &str) -> Counts {
        self.shell(&format!("\"$0\" merge --indexed-version 13 -o merged.profdata {inputs}"))
            .quiet();
        self.read("merged.profdata")
    }

    /// Merges with llvm-profdata, which takes only ordinary raw profiles.
    #[track_caller]
    pub(crate) fn merge_by_llvm(&self, inputs: &str) -> Counts {
        self.shell(&format!("llvm-profdata-22 merge -o merged.profdata {inputs}")).quiet();
        self.read("merged.profdata")
    }

    #[track_caller]
    pub(crate) fn read(&self, profile: &str) -> Counts {
        Counts(Profile::read(self.0.path(profile)).unwrap())
    }
}

pub(crate) struct Counts(pub(crate) Profile);

impl Counts {
    /// The sum of a function's counters, which for one with no branches is its calls.
    #[track_caller]
    pub(crate) fn of(&self, name: &str) -> u64 {
        let function = self.0.functions().find(|it| it.name() == name.as_bytes());
        function.unwrap().counters().iter().sum()
    }

    /// The calls that a function made through pointers, by target.
    #[track_caller]
    pub(crate) fn targets(&self, name: &str) -> BTreeMap<String, u64> {
        let function = self.0.functions().find(|it| it.name() == name.as_bytes()).unwrap();
        let mut targets = BTreeMap::new();
        for seen in function.value_sites(ValueKind::CallTarget).flatten() {
            let target = self.0.functions().find(|it| it.name_hash() == seen.value);
            let name = target.map_or("unknown".into(), |it| String::from_utf8_lossy(it.name()));
            *targets.entry(name.into_owned()).or_default() += seen.count;
        }
        targets
    }

    /// Checks both the counter and the value profile of `steps.c`.
    #[track_caller]
    pub(crate) fn assert_steps(&self, expected: u64) {
        assert_eq!(self.of("step"), expected);
        assert_eq!(self.targets("repeat").get("step").copied().unwrap_or(0), expected);
    }
}
