//! Adaptive sampling beside the plain build, full instrumentation and LLVM's fast burst.

mod accuracy;
pub(super) mod exact;
mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::table::{extra, verdict, version};
use super::{Bench, instructions, machine};
use crate::tools::{self, Package};
use crate::{measure, process};
use accuracy::{Accuracy, Zeros};
use workloads::{Program, Variant, WORKLOADS, Workload};

const VARIANTS: [(&str, Variant); 4] = [
    ("plain", Variant::Plain),
    ("full", Variant::Full),
    ("fast-burst", Variant::FastBurst),
    ("adaptive", Variant::Adaptive),
];

const COSTS: &str = "\
    | Set | Build | Time, 1 thread | Time, 2 threads | Target | Build time | Code size |\n\
    |---|---|--:|--:|---|--:|--:|";
const COUNTS: &str = "\
    | Set | Run | Build | Instructions | Edge overlap | Call targets | Sizes | Functions at zero \
    | Counters at zero | Targets |\n\
    |---|---|---|--:|--:|--:|--:|--:|--:|---|";
const OPTIMISED: &str = "\
    | Set | Full PGO against plain | Adaptive PGO against full PGO | Target |\n\
    |---|--:|--:|---|";

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    WORKLOADS.iter().map(|workload| workload.name)
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let workloads: Vec<_> = WORKLOADS.iter().filter(|w| bench.wants(w.name)).collect();
    if workloads.is_empty() {
        return Ok(());
    }
    tools::install_packages(&Package::for_sampling_benchmarks())?;
    let [mut costs, mut counts, mut optimised] = [COSTS, COUNTS, OPTIMISED].map(String::from);
    for workload in workloads {
        let [a, b, c, d] = VARIANTS.map(|(label, variant)| workload.build(bench, label, variant));
        let set = Set { bench, workload, programs: [a?, b?, c?, d?] };
        costs += &set.cost_rows()?;
        counts += &count_rows(workload, "short", &set.count(workload.rounds / 10)?)?;
        let long = set.count(workload.rounds)?;
        counts += &count_rows(workload, "long", &long)?;
        optimised += &set.optimised_row(&long)?;
    }
    println!("\n## Sampled instrumentation\n");
    println!("{}; {}.\n", machine()?, version(&mut Command::new("clang-22"))?);
    println!("{costs}\n\n{counts}\n\n{optimised}");
    Ok(())
}

/// A workload, built in each of the [`VARIANTS`].
struct Set<'a> {
    bench: &'a Bench<'a>,
    workload: &'a Workload,
    programs: [Program; 4],
}

/// A run on one thread, under cachegrind.
struct Counted {
    instructions: f64,
    output: String,
    profile: PathBuf,
}

impl Set<'_> {
    fn cost_rows(&self) -> Result<String> {
        let profile = self.bench.cache.output("timed.profraw");
        let times = |threads| {
            let work = [self.workload.rounds, threads];
            let commands = self.programs.each_ref().map(|p| p.command(&[], &profile, work));
            let costs = measure::interleaved(&commands, self.bench.runs)?;
            anyhow::Ok(costs.map(|cost| cost.wall_seconds))
        };
        let (one, two, plain) = (times(1)?, times(2)?, &self.programs[0]);
        let plain_size = code_size(&plain.path)?;
        let mut rows = format!(
            "\n| `{}` | plain | {:.2} s | {:.2} s | | {:.1} s | {:.0} KiB |",
            self.workload.name,
            one[0],
            two[0],
            plain.build_seconds,
            plain_size / 1024.0
        );
        for (index, program) in self.programs.iter().enumerate().skip(1) {
            let (label, variant) = VARIANTS[index];
            let target = match variant {
                Variant::Adaptive => verdict(two[index] < two[1].min(two[2])),
                _ => "",
            };
            rows += &format!(
                "\n| | {label} | {:+.0}% | {:+.0}% | {target} | {:.1}x | {:.1}x |",
                extra(one[index], one[0]),
                extra(two[index], two[0]),
                program.build_seconds / plain.build_seconds,
                code_size(&program.path)? / plain_size
            );
        }
        Ok(rows)
    }

    fn count(&self, rounds: u32) -> Result<[Counted; 4]> {
        let [a, b, c, d] = self.programs.each_ref().map(|program| count(program, rounds));
        let runs = [a?, b?, c?, d?];
        ensure!(runs.iter().all(|run| run.output == runs[0].output), "the outputs differ");
        Ok(runs)
    }

    fn optimised_row(&self, [plain, full, _, adaptive]: &[Counted; 4]) -> Result<String> {
        let optimise = |label: &str, training: &Counted| {
            let profile = training.profile.with_extension("profdata");
            let mut merge = Command::new(&self.bench.pgokit);
            process::run(merge.arg("merge").arg(&training.profile).arg("-o").arg(&profile))?;
            let program = self.workload.build(self.bench, label, Variant::Optimised(&profile))?;
            let run = count(&program, self.workload.rounds)?;
            ensure!(run.output == plain.output, "the output of {label} differs");
            Ok(run.instructions)
        };
        let (full, adaptive) = (optimise("full-pgo", full)?, optimise("adaptive-pgo", adaptive)?);
        Ok(format!(
            "\n| `{}` | {:+.2}% | {:+.2}% | {} |",
            self.workload.name,
            extra(full, plain.instructions),
            extra(adaptive, full),
            verdict(extra(adaptive, full) <= 1.0)
        ))
    }
}

fn count_rows(workload: &Workload, length: &str, runs: &[Counted; 4]) -> Result<String> {
    let [plain, full, burst, adaptive] = runs;
    let cost = |run: &Counted| extra(run.instructions, plain.instructions);
    let cells = |run: &Counted| {
        let accuracy = accuracy::compare(&full.profile, &run.profile)?;
        let values = |overlap: Option<f64>| overlap.map_or("none".into(), |o| format!("{o:.1}%"));
        let zeros = |z: Zeros| format!("{} of {} ({:.1}%)", z.missed, z.ran, z.percent());
        let text = format!(
            "{:+.1}% | {:.2}% | {} | {} | {} | {}",
            cost(run),
            accuracy.edges,
            values(accuracy.targets),
            values(accuracy.sizes),
            zeros(accuracy.functions),
            zeros(accuracy.counters)
        );
        anyhow::Ok((text, accuracy))
    };
    let (ours, Accuracy { edges, functions, counters, .. }) = cells(adaptive)?;
    let met = cost(adaptive) <= cost(burst) / 2.0
        && edges >= 99.0
        && functions.percent() <= 3.0
        && counters.percent() <= 8.0;
    Ok(format!(
        "\n| `{}` | {length}, {:.1} G | full | {:+.1}% | | | | | | |\
         \n| | | fast-burst | {} | |\
         \n| | | adaptive | {ours} | {} |",
        workload.name,
        plain.instructions / 1e9,
        cost(full),
        cells(burst)?.0,
        verdict(met)
    ))
}

fn count(program: &Program, rounds: u32) -> Result<Counted> {
    let profile = program.path.with_extension("profraw");
    let (instructions, output) =
        instructions::count(|launcher| program.command(launcher, &profile, [rounds, 1]))?;
    Ok(Counted { instructions, output, profile })
}

/// The bytes in a program's `.text` section.
fn code_size(program: &Path) -> Result<f64> {
    let sections = process::read(Command::new("llvm-size-22").arg("-A").arg(program))?;
    let text = sections.lines().find_map(|line| line.strip_prefix(".text "));
    let size = text.and_then(|sizes| sizes.split_whitespace().next()?.parse().ok());
    size.with_context(|| format!("{} has no .text", program.display()))
}
