//! Adaptive sampling beside the plain build, full instrumentation and LLVM's fast burst.
//!
//! The builds and instruction counts that do not depend on pgokit are kept for later runs. Delete
//! `build/sampling-*` in the benchmark's folder after a change to a compiler or a workload.

mod accuracy;
pub(super) mod exact;
mod times;
mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::table::{extra, version};
use super::{Bench, machine};
use crate::process;
use crate::tools::{self, Package};
use accuracy::Zeros;
use times::Estimate;
use workloads::{Build, Counted, Program, Variant, WORKLOADS, Workload};

const BUILDS: [Build; 4] = [
    Build::new("plain", Variant::Plain),
    Build::new("full", Variant::Full),
    Build::new("fast-burst", Variant::FastBurst),
    Build::new("adaptive", Variant::Adaptive),
];

/// The label of the build whose earlier profile is that of the adaptive build's short run.
const GUIDED: &str = "guided";

/// The differences on one thread are a few percent, so those times get this many rounds for each
/// of `--runs`.
const ROUNDS_PER_RUN: u32 = 4;

const COSTS: &str = "\
    | Set | Build | Time, 1 thread | Time, 2 threads | Build CPU time | Code size |\n\
    |---|---|--:|--:|--:|--:|";
const HALVES: &str = "\
    | Set | Rounds | Adaptive's extra time on 1 thread, less half of full's |\n\
    |---|--:|--:|";
const COUNTS: &str = "\
    | Set | Run | Build | Instructions | Edge overlap | Call targets | Sizes | Functions at zero \
    | Counters at zero |\n\
    |---|---|---|--:|--:|--:|--:|--:|--:|";
const OPTIMISED: &str = "\
    | Set | Full PGO against plain | Adaptive PGO against full PGO |\n\
    |---|--:|--:|";

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    WORKLOADS.iter().map(|workload| workload.name)
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let workloads: Vec<_> = WORKLOADS.iter().filter(|w| bench.wants(w.name)).collect();
    if workloads.is_empty() {
        return Ok(());
    }
    tools::install_packages(&Package::for_sampling_benchmarks())?;
    let mut tables = [COSTS, HALVES, COUNTS, OPTIMISED].map(String::from);
    let [costs, halves, counts, optimised] = &mut tables;
    for workload in workloads {
        let [a, b, c, d] = BUILDS.map(|build| workload.build(bench, build));
        let set = Set { bench, workload, programs: [a?, b?, c?, d?] };
        let short = set.count(workload.rounds / 10)?;
        *counts += &count_rows(workload, "short", &short)?;
        let long = set.count(workload.rounds)?;
        *counts += &count_rows(workload, "long", &long)?;
        let earlier = set.merge(&short[3])?;
        let guided = workload.build(bench, Build::new(GUIDED, Variant::Guided(&earlier)))?;
        let run = set.count_long(&guided, &long[0])?;
        *counts += &sampled_row(GUIDED, &run, &long[0], &long[1])?;
        if workload.is_also_library() {
            *counts += &set.library_row(&long)?;
        }
        *optimised += &set.optimised_row(&long)?;
        set.time(&guided, costs, halves)?;
    }
    println!("\n## Sampled instrumentation\n");
    println!("{}; {}.", machine()?, version(&mut Command::new("clang-22"))?);
    println!("Times are means with 95% confidence intervals.\n\n{}", tables.join("\n\n"));
    Ok(())
}

/// A workload, built in each of the [`BUILDS`].
struct Set<'a> {
    bench: &'a Bench<'a>,
    workload: &'a Workload,
    programs: [Program; 4],
}

impl Set<'_> {
    fn time(&self, guided: &Program, costs: &mut String, halves: &mut String) -> Result<()> {
        let Self { bench, workload: Workload { name, rounds, .. }, programs: [a, b, c, d] } = self;
        let programs = [a, b, c, d, guided];
        let profile = bench.cache.output(&format!("{name}-timed.profraw"));
        let time = |threads, count| {
            let command = |program: &Program| program.command(&[], &profile, [*rounds, threads]);
            times::rounds(&mut programs.map(command), count)
        };
        let times = [time(1, ROUNDS_PER_RUN * bench.runs)?, time(2, bench.runs.max(4))?];
        let (plain, plain_size) = (&programs[0], code_size(&programs[0].path)?);
        let [one, two] = times.each_ref().map(|rounds| Estimate::of(rounds, |round| round[0]).mean);
        *costs += &format!(
            "\n| `{name}` | plain | {one:.2} s | {two:.2} s | {:.1} s | {:.0} KiB |",
            plain.build_seconds,
            plain_size / 1024.0
        );
        for (index, program) in programs.iter().enumerate().skip(1) {
            let cost = |round: &[f64; 5]| extra(round[index], round[0]);
            let [one, two] = times.each_ref().map(|rounds| Estimate::of(rounds, cost));
            *costs += &format!(
                "\n| | {} | {one} | {two} | {:.1}x | {:.1}x |",
                BUILDS.get(index).map_or(GUIDED, |build| build.label),
                program.build_seconds / plain.build_seconds,
                code_size(&program.path)? / plain_size
            );
        }
        let beyond_half = Estimate::of(&times[0], |&[plain, full, _, adaptive, _]| {
            extra(adaptive, plain) - extra(full, plain) / 2.0
        });
        *halves += &format!("\n| `{name}` | {} | {beyond_half} |", times[0].len());
        Ok(())
    }

    fn count(&self, rounds: u32) -> Result<[Counted; 4]> {
        let [a, b, c, d] = self.programs.each_ref().map(|program| program.count(rounds));
        let runs = [a?, b?, c?, d?];
        ensure!(runs.iter().all(|run| run.output == runs[0].output), "the outputs differ");
        Ok(runs)
    }

    /// A long run of one more build.
    fn count_other(&self, build: Build, plain: &Counted) -> Result<Counted> {
        self.count_long(&self.workload.build(self.bench, build)?, plain)
    }

    fn count_long(&self, program: &Program, plain: &Counted) -> Result<Counted> {
        let run = program.count(self.workload.rounds)?;
        ensure!(run.output == plain.output, "the output of {} differs", program.path.display());
        Ok(run)
    }

    /// The indexed profile of a run.
    fn merge(&self, run: &Counted) -> Result<PathBuf> {
        let profile = run.profile.with_extension("profdata");
        let mut merge = Command::new(&self.bench.pgokit);
        process::run(merge.arg("merge").arg(&run.profile).arg("-o").arg(&profile))?;
        Ok(profile)
    }

    /// Its instructions are against those of the plain library.
    fn library_row(&self, [program, full, ..]: &[Counted; 4]) -> Result<String> {
        let count = |label, variant| {
            self.count_other(Build { is_library: true, ..Build::new(label, variant) }, program)
        };
        let plain = count("plain-library", Variant::Plain)?;
        let adaptive = count("adaptive-library", Variant::Adaptive)?;
        sampled_row("adaptive, as a shared library", &adaptive, &plain, full)
    }

    fn optimised_row(&self, [plain, full, _, adaptive]: &[Counted; 4]) -> Result<String> {
        let optimise = |label: &str, training: &Counted, is_kept| {
            let profile = self.merge(training)?;
            let build = Build { is_kept, ..Build::new(label, Variant::Optimised(&profile)) };
            anyhow::Ok(self.count_other(build, plain)?.instructions)
        };
        let full = optimise("full-pgo", full, true)?;
        Ok(format!(
            "\n| `{}` | {:+.2}% | {:+.2}% |",
            self.workload.name,
            extra(full, plain.instructions),
            extra(optimise("adaptive-pgo", adaptive, false)?, full),
        ))
    }
}

fn count_rows(workload: &Workload, length: &str, runs: &[Counted; 4]) -> Result<String> {
    let [plain, full, burst, adaptive] = runs;
    Ok(format!(
        "\n| `{}` | {length}, {:.1} G | full | {:+.1}% | | | | | |{}{}",
        workload.name,
        plain.instructions / 1e9,
        extra(full.instructions, plain.instructions),
        sampled_row("fast-burst", burst, plain, full)?,
        sampled_row("adaptive", adaptive, plain, full)?,
    ))
}

fn sampled_row(label: &str, run: &Counted, plain: &Counted, full: &Counted) -> Result<String> {
    let accuracy = accuracy::compare(&full.profile, &run.profile)?;
    let values = |overlap: Option<f64>| overlap.map_or("none".into(), |o| format!("{o:.1}%"));
    let zeros = |z: Zeros| format!("{} of {} ({:.1}%)", z.missed, z.ran, z.percent());
    Ok(format!(
        "\n| | | {label} | {:+.1}% | {:.2}% | {} | {} | {} | {} |",
        extra(run.instructions, plain.instructions),
        accuracy.edges,
        values(accuracy.targets),
        values(accuracy.sizes),
        zeros(accuracy.functions),
        zeros(accuracy.counters)
    ))
}

/// The bytes in a program's `.text` section.
fn code_size(program: &Path) -> Result<f64> {
    let sections = process::read(Command::new("llvm-size-22").arg("-A").arg(program))?;
    let text = sections.lines().find_map(|line| line.strip_prefix(".text "));
    let size = text.and_then(|sizes| sizes.split_whitespace().next()?.parse().ok());
    size.with_context(|| format!("{} has no .text", program.display()))
}
