//! How much of instrumented PGO's gain `pgokit optimize --sampling perf` gets from timer samples.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::by_hand;
use super::project::{CLANG, Language, Project};
use crate::bench::table::extra;
use crate::bench::{Bench, programs};
use crate::process;

/// Stands for all of [`WORKLOADS`].
const ALL: &str = "autofdo";

const HEADER: &str = "\
    | Set | Samples | Plain | Instrumented PGO | From samples | Share of the gain |\n\
    |---|--:|--:|--:|--:|--:|";

struct Workload {
    name: &'static str,
    sources: fn(&Path) -> Result<PathBuf>,
    language: Language,
    /// The amount of work in one run.
    rounds: &'static str,
    /// The runs that take about five seconds, and so give about 100,000 samples.
    repeats: u32,
}

const WORKLOADS: [Workload; 3] = [
    Workload {
        name: "autofdo-lua",
        sources: programs::lua_workload,
        language: Language::C { arguments: &["-O2", "main.c", "-lm"] },
        rounds: "25",
        repeats: 20,
    },
    Workload {
        name: "autofdo-sqlite",
        sources: programs::sqlite_workload,
        language: Language::C {
            arguments: &["-O2", "-w", "sqlite3.c", "sqlite-workload.c", "-lm"],
        },
        rounds: "20000",
        repeats: 45,
    },
    Workload {
        name: "autofdo-rust",
        sources: programs::rust_workload,
        language: Language::Rust { bin: "mixed" },
        rounds: "50",
        repeats: 30,
    },
];

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    [ALL].into_iter().chain(WORKLOADS.iter().map(|workload| workload.name))
}

/// `None` if no such set is wanted.
pub(super) fn table(bench: &Bench, compilers: &str) -> Result<Option<String>> {
    let mut rows = String::new();
    for workload in WORKLOADS.iter().filter(|it| bench.wants(ALL) || bench.wants(it.name)) {
        let Workload { name, language, rounds, repeats, .. } = *workload;
        let folder = (workload.sources)(&bench.cache.build_dir())?;
        let project = Project::new(bench, name, folder, language, vec![rounds.into()], compilers)?;
        let plain = project.count(&project.plain()?.program, &project.training, None)?;
        let change = |program: &Path| {
            let counted = project.count(program, &project.training, Some(&plain))?;
            anyhow::Ok(extra(counted.instructions, plain.instructions))
        };
        let instrumented = change(&by_hand::pgo(&project)?)?;
        let (program, samples) = from_samples(&project, repeats)?;
        let sampled = change(&program)?;
        let share = 100.0 * sampled / instrumented;
        rows += &format!(
            "\n| `{name}` | {samples} | {:.1} M | {instrumented:+.1}% | {sampled:+.1}% | {share:.0}% |",
            plain.instructions / 1e6,
        );
    }
    Ok((!rows.is_empty()).then(|| format!("{HEADER}{rows}")))
}

/// Returns the optimised program, and the number of samples in the recorded one. The benchmark runs
/// perf itself, so that the samples are the timer's even where there is branch hardware.
fn from_samples(project: &Project, repeats: u32) -> Result<(PathBuf, u64)> {
    let recorded = project.kept("sampled", |scratch| {
        let program = scratch.join("sampled");
        let mut command = optimize(project, scratch, &program);
        process::read(command.args(["--sampling=perf", "--phase=instrument"])).map(|_| program)
    })?;
    let cache = &project.bench.cache;
    let (program, scratch) = (cache.output(project.name), tempfile::tempdir_in(cache.build_dir())?);
    let recording = program.with_extension("data");
    let mut perf = project.command("perf", scratch.path());
    perf.args(["record", "-qN", "-e", "cpu-clock:u", "-F", "20000", "-o"]).arg(&recording);
    let runs = format!("for run in $(seq {repeats}); do \"$0\" \"$@\"; done");
    process::read(
        perf.args(["--", "sh", "-c", &runs]).arg(&recorded.program).args(&project.training),
    )?;

    let mut command = optimize(project, scratch.path(), &program);
    let report = process::read(command.arg("--use").arg(recording).arg(recorded.program))?;
    let report: serde_json::Value = serde_json::from_str(&report)?;
    Ok((program, report["samples"].as_u64().context("pgokit reported no samples")?))
}

fn optimize(project: &Project, scratch: &Path, output: &Path) -> Command {
    let mut command = project.command(&project.bench.pgokit, scratch);
    command.args(["optimize", "--format=json", "-o"]).arg(output);
    command.arg("--work-dir").arg(scratch.join("work"));
    match project.language {
        Language::C { arguments } => {
            let build = format!("$CC {} -o program", arguments.join(" "));
            command.args(["--build", &build, "--bin", "program"]).env("CC", CLANG)
        }
        Language::Rust { .. } => command.env("RUSTC_BOOTSTRAP", "1"),
    };
    command
}
