//! A profile in a form that tests can compare.

use std::collections::BTreeMap;
use std::path::Path;

use pgokit::instr::{Profile, ValueKind};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Function {
    pub(crate) counters: Vec<u64>,
    /// For each indirect call, the count of each target.
    pub(crate) targets: Vec<BTreeMap<u64, u64>>,
    /// For each memory operation, the count of each size.
    pub(crate) sizes: Vec<BTreeMap<u64, u64>>,
}

/// The functions, by name and CFG hash.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Counts(BTreeMap<(String, u64), Function>);

impl Counts {
    pub(crate) fn read(path: &Path) -> Self {
        let profile = Profile::read(path).expect("a profile");
        let functions = profile.functions().map(|function| {
            let [targets, sizes] = [ValueKind::CallTarget, ValueKind::MemOpSize].map(|kind| {
                let sites = function.value_sites(kind);
                sites.map(|site| site.iter().map(|seen| (seen.value, seen.count)).collect())
            });
            let name = String::from_utf8_lossy(function.name()).into_owned();
            let (counters, targets, sizes) =
                (function.counters().to_vec(), targets.collect(), sizes.collect());
            ((name, function.cfg_hash()), Function { counters, targets, sizes })
        });
        Self(functions.collect())
    }

    #[track_caller]
    pub(crate) fn function(&self, name: &str) -> &Function {
        let found = self.0.iter().find(|((given, _), _)| given == name);
        found.map(|(_, function)| function).expect("a function of that name")
    }

    /// What `-fprofile-use` matches: names, hashes, and the numbers of counters and sites.
    pub(crate) fn shape(&self) -> Vec<(&(String, u64), [usize; 3])> {
        let lengths = |f: &Function| [f.counters.len(), f.targets.len(), f.sizes.len()];
        self.0.iter().map(|(key, function)| (key, lengths(function))).collect()
    }

    pub(crate) fn total(&self) -> f64 {
        self.counters().sum()
    }

    /// The edge overlap with a profile of the same shape, from 0 to 1.
    pub(crate) fn overlap(&self, other: &Self) -> f64 {
        let totals = (self.total(), other.total());
        self.counters().zip(other.counters()).map(|(a, b)| (a / totals.0).min(b / totals.1)).sum()
    }

    fn counters(&self) -> impl Iterator<Item = f64> {
        self.0.values().flat_map(|function| &function.counters).map(|&count| count as f64)
    }
}
