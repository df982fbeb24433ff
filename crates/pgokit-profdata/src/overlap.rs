//! How alike two profiles are.
//!
//! Each count is taken as a share of its profile's total. The overlap is the sum,
//! over all counts, of the smaller of the two shares: 1 for profiles that differ
//! only in scale, and 0 for profiles with nothing in common.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::merge::Merged;
use crate::model::{Function, Profile, ValueCount, ValueKind, sum_repeats};
use crate::value_order::sort_by_value;
use crate::warning::Warning;

/// One figure for the counters, and one for each [`ValueKind`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    /// For the counters.
    pub edges: f64,
    /// For the values, indexed by kind.
    pub values: [f64; 3],
}

impl Figures {
    fn sums(function: Function) -> Self {
        let sum =
            |counts: &mut dyn Iterator<Item = u64>| counts.map(u128::from).sum::<u128>() as f64;
        Self {
            edges: sum(&mut function.counters().iter().copied()),
            values: ValueKind::ALL
                .map(|kind| sum(&mut function.sites(kind).flatten().map(|e| e.count))),
        }
    }

    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            edges: combine(self.edges, other.edges),
            values: [0, 1, 2].map(|kind| combine(self.values[kind], other.values[kind])),
        }
    }

    fn plus(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

/// Functions of the test profile that could not be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unmatched {
    /// How many there are.
    pub functions: usize,
    /// Their share of the test profile's counts.
    pub share: Figures,
}

/// The comparison of two profiles, or of one function in both.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Comparison {
    /// How many functions were compared or, for one function, how many counters.
    pub compared: usize,
    /// The overlap, from 0 to 1.
    pub overlap: Figures,
    /// The base profile's sums.
    pub base: Figures,
    /// The test profile's sums.
    pub test: Figures,
    /// Functions whose control flow differs.
    pub mismatched: Unmatched,
    /// Functions that the base profile lacks.
    pub only_in_test: Unmatched,
}

/// The result of [`overlap`].
pub struct Overlap<'a> {
    /// For the whole profiles.
    pub program: Comparison,
    /// For each function of the test profile that was asked for, and could be compared.
    pub functions: Vec<(Function<'a>, Comparison)>,
}

/// Compares the ordinary or the context-sensitive records of two profiles, and
/// also each function that is `detailed`.
///
/// Records that the base repeats are added up first. Warnings of that give `label` as its path.
pub fn overlap<'a>(
    (base, label): (Profile, &Path),
    test: &'a Profile,
    context_sensitive: bool,
    detailed: impl Fn(Function) -> bool,
    warn: &mut dyn FnMut(Warning),
) -> Overlap<'a> {
    // A record that cannot be added to its twin still counts in its file's total.
    let total = |profile: &Profile| {
        let sums = profile.functions_of_pass(context_sensitive).map(Figures::sums);
        sums.fold(Figures::default(), Figures::plus)
    };
    let mut program = Comparison { base: total(&base), test: total(test), ..Default::default() };
    let base = Merged::from_profile(base, label, &mut |warning| {
        // Whoever read the file has told of what it lacks.
        if !matches!(warning, Warning::Omitted { .. }) {
            warn(warning);
        }
    });
    let base = base.profile().functions_of_pass(context_sensitive);
    let names: HashSet<_> = base.clone().map(Function::name_hash).collect();
    let records: HashMap<_, _> = base.map(|f| ((f.name_hash(), f.cfg_hash()), f)).collect();

    let mut functions = Vec::new();
    for function in test.functions_of_pass(context_sensitive) {
        let sums = Figures::sums(function);
        let twin = records.get(&(function.name_hash(), function.cfg_hash())).filter(|twin| {
            twin.counters().len() == function.counters().len()
                && twin.record.site_counts == function.record.site_counts
        });
        let unmatched = if !names.contains(&function.name_hash()) {
            &mut program.only_in_test
        } else if sums.edges < 1.0 {
            program.compared += 1;
            continue;
        } else if let Some(&twin) = twin {
            program.compared += 1;
            program.overlap =
                program.overlap.plus(score(twin, function, program.base, program.test));
            if detailed(function) {
                let base = Figures::sums(twin);
                let (compared, overlap) =
                    (twin.counters().len(), score(twin, function, base, sums));
                functions.push((
                    function,
                    Comparison { compared, overlap, base, test: sums, ..Default::default() },
                ));
            }
            continue;
        } else {
            &mut program.mismatched
        };
        unmatched.functions += 1;
        unmatched.share = unmatched.share.plus(sums.zip(program.test, share));
    }
    Overlap { program, functions }
}

fn share(count: f64, total: f64) -> f64 {
    if total < 1.0 { 0.0 } else { count / total }
}

fn score(base: Function, test: Function, base_total: Figures, test_total: Figures) -> Figures {
    let smaller = |(a, b): (u64, u64), totals: (f64, f64)| {
        share(a as f64, totals.0).min(share(b as f64, totals.1))
    };
    let counters = base.counters().iter().copied().zip(test.counters().iter().copied());
    Figures {
        edges: counters.map(|pair| smaller(pair, (base_total.edges, test_total.edges))).sum(),
        values: ValueKind::ALL.map(|kind| {
            let totals = (base_total.values[kind as usize], test_total.values[kind as usize]);
            let pairs =
                base.sites(kind).zip(test.sites(kind)).flat_map(|(a, b)| common_counts(a, b, kind));
            pairs.fold(0.0, |sum, pair| sum + smaller(pair, totals))
        }),
    }
}

/// The two counts of each value that both sites have.
fn common_counts(base: &[ValueCount], test: &[ValueCount], kind: ValueKind) -> Vec<(u64, u64)> {
    let [base, test] = [base, test].map(|site| {
        let mut sorted = site.to_vec();
        sum_repeats(&mut sorted, kind);
        sort_by_value(&mut sorted);
        sorted
    });
    let mut base = base.into_iter().peekable();
    let pair = |entry: ValueCount| {
        while base.next_if(|twin| twin.value < entry.value).is_some() {}
        Some((base.next_if(|twin| twin.value == entry.value)?.count, entry.count))
    };
    test.into_iter().filter_map(pair).collect()
}
