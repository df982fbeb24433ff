//! The counters of a profile, and comparisons between a sampled profile and a full one.

use std::collections::BTreeMap;
use std::path::Path;

use pgokit::instr::Profile;

/// Each function's counters, by name and hash.
#[derive(Debug, PartialEq)]
pub(crate) struct Counts(pub(crate) BTreeMap<(String, u64), Vec<u64>>);

impl Counts {
    pub(crate) fn read(path: &Path) -> Self {
        let profile = Profile::read(path).expect("a profile");
        let functions = profile.functions().map(|function| {
            let name = String::from_utf8_lossy(function.name()).into_owned();
            ((name, function.cfg_hash()), function.counters().to_vec())
        });
        Self(functions.collect())
    }

    /// The sum of the counters of the functions whose symbols contain `text`.
    pub(crate) fn of(&self, text: &str) -> u64 {
        let matches = |name: &str| name.rsplit(';').next().is_some_and(|name| name.contains(text));
        self.0.iter().filter(|((name, _), _)| matches(name)).flat_map(|(_, counts)| counts).sum()
    }

    /// Asserts that a function's counts are an estimate of `exact`, and not `exact` itself.
    #[track_caller]
    pub(crate) fn assert_estimates(&self, text: &str, exact: u64) {
        let found = self.of(text);
        assert!(
            found != exact && found.abs_diff(exact) < exact / 10,
            "{text}: {found} for {exact}"
        );
    }

    /// Asserts that these counts were sampled, and yet are near the `full` ones.
    #[track_caller]
    pub(crate) fn assert_sample_of(&self, full: &Self, case: &str) {
        assert!(full.of("") > 1_000_000, "{case} is too short to be sampled");
        let (total, full_total) = (self.of("") as f64, full.of("") as f64);
        let (mut overlap, mut largest_error) = (0.0, 0);
        for (function, exact) in full.0.iter().filter(|(_, exact)| exact.iter().any(|&n| n > 0)) {
            let Some(sampled) = self.0.get(function) else { panic!("{case} lacks {function:?}") };
            assert_eq!(sampled.len(), exact.len(), "{case}: {function:?}");
            for (&sampled, &exact) in sampled.iter().zip(exact) {
                overlap += (sampled as f64 / total).min(exact as f64 / full_total);
                largest_error = largest_error.max(sampled.abs_diff(exact));
            }
        }
        assert!(largest_error > 100, "{case} was not sampled");
        assert!(overlap > 0.95, "{case} has an overlap of {overlap}");
        assert!((total / full_total - 1.0).abs() < 0.1, "{case}: {total} for {full_total}");
    }
}
