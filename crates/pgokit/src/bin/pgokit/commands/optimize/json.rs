//! The summary of a run, as `--format json` prints it.

use std::path::Path;

use pgokit_stale::Percent;
use pgokit_workflow::optimize::{self, Timings};
use serde::Serialize;

use super::summary::Summary;

#[derive(Serialize)]
pub(super) struct Run<'a> {
    program: Option<String>,
    build: Option<&'static str>,
    profile: Option<String>,
    raw_profiles: Option<String>,
    work_dir: String,
    applied: Option<Applied>,
    bolt: Option<Bolt<'a>>,
    bench: Option<Vec<Timed<'a>>>,
}

#[derive(Serialize)]
struct Applied {
    share: f64,
    counts: u64,
    total_counts: u64,
    functions: usize,
    total_functions: usize,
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
        Self {
            program: summary.program.as_ref().map(|(_, it)| path(it)),
            build: summary.program.as_ref().map(|(kind, _)| kind.name()),
            profile: summary.profile.as_deref().map(path),
            raw_profiles: summary.raw_profiles.as_deref().map(path),
            work_dir: path(&summary.work_dir),
            applied: summary.share.map(|it| Applied {
                share: Percent::of(it.applied_counts, it.counts).fraction(),
                counts: count(it.applied_counts),
                total_counts: count(it.counts),
                functions: it.applied_functions,
                total_functions: it.functions,
            }),
            bolt: summary.bolt.as_ref().map(|it| Bolt {
                source: it.source,
                profiled_functions: it.files.iter().map(|file| file.profiled_functions).sum(),
                functions: it.files.iter().map(|file| file.functions).sum(),
            }),
            bench: (!bench.is_empty()).then_some(bench),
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
