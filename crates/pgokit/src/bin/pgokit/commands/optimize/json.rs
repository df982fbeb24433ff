//! The summary of a run, as `--format json` prints it.

use std::path::Path;

use pgokit_stale::Percent;
use pgokit_workflow::optimize::{self, Checked, Timings, Verdict};
use serde::Serialize;

use super::summary::Summary;
use super::trials::Search;

#[derive(Serialize)]
pub(super) struct Run<'a> {
    program: Option<String>,
    build: Option<&'static str>,
    profile: Option<String>,
    repaired_profile: Option<String>,
    raw_profiles: Option<String>,
    work_dir: String,
    report: Option<String>,
    samples: Option<u64>,
    applied: Option<Applied>,
    bolt: Option<Bolt<'a>>,
    bench: Option<Vec<Timed<'a>>>,
    compilers: &'a [String],
    files: Vec<File>,
    uncounted: &'a [String],
    checks: Vec<&'static str>,
    rejected: Vec<&'static str>,
    tune: Option<Tune<'a>>,
}

#[derive(Serialize)]
struct File {
    path: String,
    bytes: u64,
    sizes: Vec<Size>,
    bolt: Option<Functions>,
}

#[derive(Serialize)]
struct Size {
    build: &'static str,
    bytes: u64,
}

#[derive(Serialize)]
struct Functions {
    profiled_functions: u64,
    functions: u64,
}

#[derive(Serialize)]
struct Tune<'a> {
    winner: String,
    confirmed: bool,
    settings: Vec<String>,
    trials: Vec<Trial<'a>>,
}

#[derive(Serialize)]
struct Trial<'a> {
    recipe: String,
    #[serde(flatten)]
    outcome: Outcome<'a>,
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
enum Outcome<'a> {
    Timed { against: String, ratio: Interval, runs: usize, leads: bool },
    Refused { reason: &'a str },
    OutOfTime,
}

#[derive(Serialize)]
struct Applied {
    share: f64,
    counts: u64,
    total_counts: u64,
    functions: usize,
    total_functions: usize,
    repaired: bool,
    inferred_counts: u64,
    inferred_functions: usize,
}

#[derive(Serialize)]
struct Bolt<'a> {
    source: &'a str,
    profiled_functions: u64,
    functions: u64,
}

#[derive(Serialize)]
struct Timed<'a> {
    build: &'static str,
    seconds: Interval,
    runs: &'a [f64],
    speedups: Vec<Speedup>,
}

#[derive(Serialize)]
struct Speedup {
    over: &'static str,
    ratio: Interval,
    within_noise: bool,
}

#[derive(Serialize)]
struct Interval {
    estimate: f64,
    low: f64,
    high: f64,
}

impl From<optimize::Interval> for Interval {
    fn from(optimize::Interval { estimate, low, high }: optimize::Interval) -> Self {
        Self { estimate, low, high }
    }
}

impl<'a> Run<'a> {
    pub(super) fn of(summary: &'a Summary) -> Self {
        let path = |path: &Path| {
            std::path::absolute(path).unwrap_or(path.into()).to_string_lossy().into_owned()
        };
        let count = |count: u128| u64::try_from(count).unwrap_or(u64::MAX);
        let bench: Vec<_> = summary.comparisons().map(timed).collect();
        let product = summary.product.as_ref();
        let files = product.into_iter().flat_map(|it| &it.files).map(|file| File {
            path: path(&file.path),
            bytes: file.sizes.last().map_or(0, |&(_, bytes)| bytes),
            sizes: file
                .sizes
                .iter()
                .map(|&(kind, bytes)| Size { build: kind.name(), bytes })
                .collect(),
            bolt: summary.rewriting(file).map(|it| Functions {
                profiled_functions: it.profiled_functions,
                functions: it.functions,
            }),
        });
        Self {
            program: product.map(|it| path(&it.files[0].path)),
            build: product.map(|it| it.kind.name()),
            profile: summary.profile.as_deref().map(path),
            repaired_profile: summary.repaired_profile.as_deref().map(path),
            raw_profiles: summary.raw_profiles.as_deref().map(path),
            work_dir: path(&summary.work_dir),
            report: summary.report.as_deref().map(path),
            samples: summary.samples,
            applied: summary.share.map(|it| Applied {
                share: Percent::of(it.applied_counts, it.counts).fraction(),
                counts: count(it.applied_counts),
                total_counts: count(it.counts),
                functions: it.applied_functions,
                total_functions: it.functions,
                repaired: summary.repair.is_some(),
                inferred_counts: summary.repair.as_ref().map_or(0, |it| count(it.inferred_counts)),
                inferred_functions: summary.repair.as_ref().map_or(0, |it| it.inferred_functions),
            }),
            bolt: summary.bolt.as_ref().map(|it| Bolt {
                source: it.source,
                profiled_functions: it.files.iter().map(|file| file.profiled_functions).sum(),
                functions: it.files.iter().map(|file| file.functions).sum(),
            }),
            bench: (!bench.is_empty()).then_some(bench),
            compilers: product.map_or(&[], |it| &it.compilers),
            files: files.collect(),
            uncounted: product.map_or(&[], |it| &it.uncounted),
            checks: summary.checks.iter().filter_map(|&it| check_name(it)).collect(),
            rejected: summary.rejected.iter().map(|kind| kind.name()).collect(),
            tune: summary.search.as_ref().map(tune),
        }
    }
}

fn timed<'a>((timings, baselines): (&'a Timings, &[Timings])) -> Timed<'a> {
    let speedups = baselines.iter().map(|baseline| {
        let ratio = timings.speedup_over(baseline);
        let within_noise = ratio.is_within_noise();
        Speedup { over: baseline.kind.name(), ratio: ratio.into(), within_noise }
    });
    Timed {
        build: timings.kind.name(),
        seconds: timings.time().into(),
        runs: &timings.seconds,
        speedups: speedups.collect(),
    }
}

fn check_name(check: Checked) -> Option<&'static str> {
    Some(match check {
        Checked::SameOutput => "same_output",
        Checked::SameSteadyLines => "same_steady_lines",
        Checked::SameStatus => "same_status",
        Checked::PassesCheck => "check",
        Checked::PassesTraining => "training",
        Checked::Unrepeatable | Checked::Missed => return None,
    })
}

fn tune(search: &Search) -> Tune<'_> {
    let trials = search.trials.iter().map(|trial| Trial {
        recipe: trial.variant.to_string(),
        outcome: match &trial.verdict {
            &Verdict::Timed { ref against, speedup, runs, leads } => {
                Outcome::Timed { against: against.to_string(), ratio: speedup.into(), runs, leads }
            }
            Verdict::Refused(reason) => Outcome::Refused { reason },
            Verdict::OutOfTime => Outcome::OutOfTime,
        },
    });
    Tune {
        winner: search.winner.to_string(),
        confirmed: search.is_confirmed,
        settings: search.settings(),
        trials: trials.collect(),
    }
}
