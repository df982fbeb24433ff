//! A program that is trained, and then changed.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use testkit::harness::Expect;
use testkit::harness::sandbox::Sandbox;

pub(crate) struct Project(pub(crate) Sandbox);

/// The records of a profile as `show` gives them, by name and CFG hash.
pub(crate) type Records = BTreeMap<(String, u64), Value>;

impl Project {
    pub(crate) fn new() -> Self {
        Self(Sandbox::new())
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.0.path(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a new folder");
        fs::write(path, text).expect("a new file");
    }

    /// Runs an instrumented program, and merges what it wrote into `PROGRAM.profdata`.
    pub(crate) fn train(&self, program: &str) {
        let raw = format!("{program}.profraw");
        self.0.command(self.0.path(program)).env("LLVM_PROFILE_FILE", &raw).succeeds();
        let mut merge = self.0.pgokit_merge(&[raw], &format!("{program}.profdata"));
        merge.arg("--keep-vtable-symbols").succeeds();
    }

    /// Builds one C file with shapes, and trains it.
    pub(crate) fn train_c(&self, program: &str, file: &str, source: &str) {
        self.write(file, source);
        let words = ["cc", "--sampling=off", "--", "clang-22", "-O2", "-w", file, "-o", program];
        self.0.pgokit().args(words).succeeds();
        self.train_with_shapes(program);
    }

    pub(crate) fn train_with_shapes(&self, program: &str) {
        let raw = format!("{program}.profraw");
        self.0.command(self.0.path(program)).env("LLVM_PROFILE_FILE", &raw).succeeds();
        let mut merge = self.0.pgokit_merge(&[raw], &format!("{program}.profdata"));
        merge.args(["--shapes-from", program]).succeeds();
    }

    /// From 0 to 1: how far the counters of a profile agree with those of `new.profdata`.
    pub(crate) fn overlap(&self, profile: &str) -> f64 {
        let shares = |profile: &str| {
            let records = self.records(profile);
            let total: f64 = records.values().flat_map(counters).sum();
            let share = |record| Vec::from_iter(counters(record).iter().map(|count| count / total));
            BTreeMap::from_iter(records.iter().map(|(key, record)| (key.clone(), share(record))))
        };
        let (fresh, other) = (shares("new.profdata"), shares(profile));
        let pairs = fresh.iter().filter_map(|(key, ours)| Some(ours.iter().zip(other.get(key)?)));
        pairs.flatten().map(|(a, b)| a.min(*b)).sum()
    }

    /// What pgokit prints as JSON, given words that are split at spaces.
    #[track_caller]
    pub(crate) fn json(&self, words: &str) -> Value {
        let mut command = self.0.pgokit();
        let printed = command.args(words.split(' ')).arg("--format=json").succeeds_quietly();
        serde_json::from_str(&printed).expect("JSON")
    }

    /// Carries `old.profdata` over to the program `new`, as `rebased.profdata`.
    #[track_caller]
    pub(crate) fn rebase(&self) -> Value {
        self.json("rebase old.profdata --binary new -o rebased.profdata")
    }

    pub(crate) fn records(&self, profile: &str) -> Records {
        let shown = self.json(&format!("show {profile}"));
        let keyed = |function: &Value| {
            let hash = u64::from_str_radix(&text(&function["cfg_hash"])[2..], 16).expect("a hash");
            ((text(&function["name"]).to_owned(), hash), function.clone())
        };
        shown["functions"].as_array().expect("functions").iter().map(keyed).collect()
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

#[track_caller]
pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

/// The demangled name and the reason of each function in a report, in its order.
pub(crate) fn reasons(report: &Value) -> Vec<(&str, &str)> {
    let functions = report["functions"].as_array().expect("functions");
    functions.iter().map(|lost| (text(&lost["demangled"]), text(&lost["reason"]))).collect()
}

pub(crate) fn counters(record: &Value) -> Vec<f64> {
    record["counters"].as_array().expect("counters").iter().map(number).collect()
}
