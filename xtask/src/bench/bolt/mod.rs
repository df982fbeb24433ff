//! The benchmarks of `pgokit perf2bolt` and `pgokit merge-fdata`, beside LLVM's tools.

mod compare;
mod inputs;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::table::{cells, megabytes, version};
use super::{Bench, machine};
use crate::measure;
use crate::tools::{self, Package};
use inputs::{Inputs, RECORDING_MEGABYTES};

struct Job {
    name: &'static str,
    /// pgokit's command, which is also the name of LLVM's program.
    tool: &'static str,
    work: fn(&Inputs) -> Result<Work>,
    /// Checks pgokit's output against LLVM's, and says how they compare.
    compare: fn(&[u8], &[u8]) -> Result<String>,
}

/// What both programs are given, apart from their output.
struct Work {
    arguments: Vec<OsString>,
    /// The files among the arguments.
    files: Vec<PathBuf>,
}

const JOBS: &[Job] = &[
    Job {
        name: "branch-stacks",
        tool: "perf2bolt",
        work: |inputs| Ok(conversion(&inputs.sqlite()?, &[], &inputs.sqlite_recording()?)),
        compare: compare::apart_from_continuations,
    },
    Job {
        name: "ip-samples",
        tool: "perf2bolt",
        work: libllvm_samples,
        compare: compare::same_lines,
    },
    Job {
        name: "fdata",
        tool: "merge-fdata",
        work: |inputs| {
            let files = inputs.fdata()?;
            Ok(Work { arguments: files.iter().map(Into::into).collect(), files })
        },
        compare: compare::same_lines,
    },
];

/// The name that selects the measurement of memory on a longer recording.
const LONG_RECORDING: &str = "long-recording";
const LONGER_BY: u64 = 10;

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    JOBS.iter().map(|job| job.name).chain([LONG_RECORDING])
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !set_names().any(|name| bench.wants(name)) {
        return Ok(());
    }
    tools::install_packages(&Package::for_bolt_benchmarks())?;
    let inputs = Inputs::new(&bench.cache);
    // Printed at the end, so that the tools' messages do not break the tables.
    let (mut report, mut comparisons) = (Vec::new(), Vec::new());

    let jobs: Vec<_> = JOBS.iter().filter(|job| bench.wants(job.name)).collect();
    if !jobs.is_empty() {
        report.push(
            "| Set | Command | Wall s | CPU s | Peak MiB | Faster by | Smaller by |\n\
             |---|---|--:|--:|--:|--:|--:|"
                .to_owned(),
        );
        for job in jobs {
            let (rows, comparison) = speed_rows(bench, job, &(job.work)(&inputs)?)?;
            report.extend(rows);
            comparisons.push(format!("- `{}`: {comparison}.", job.name));
        }
        report.push(format!("\n{}\n", comparisons.join("\n")));
    }
    if bench.wants(LONG_RECORDING) {
        report.push(memory_table(bench, &inputs)?);
    }

    println!("{}", report.join("\n"));
    println!(
        "{}; {} is {}. Medians of {} interleaved runs after a warm-up.",
        machine()?,
        rival("perf2bolt"),
        version(&mut Command::new(rival("perf2bolt")))?,
        bench.runs
    );
    Ok(())
}

fn speed_rows(bench: &Bench, job: &Job, work: &Work) -> Result<([String; 3], String)> {
    let outputs =
        ["pgokit", "llvm"].map(|by| bench.cache.output(&format!("{}.{by}.fdata", job.name)));
    for stale in outputs.iter().filter(|path| path.exists()) {
        fs::remove_file(stale)?;
    }
    let [our_output, their_output] = &outputs;

    eprintln!("Timing {}", job.name);
    let mut cat = Command::new("cat");
    cat.args(&work.files);
    let commands =
        [work.for_pgokit(bench, job.tool, our_output), work.for_rival(job.tool, their_output), cat];
    let [ours, theirs, cat] = measure::interleaved(&commands, bench.runs)?;

    let comparison =
        (job.compare)(&fs::read(our_output)?, &fs::read(their_output)?).with_context(|| {
            format!("{} differs from {}", our_output.display(), their_output.display())
        })?;
    let rows = [
        format!(
            "| `{}`, {:.0} MB | `pgokit {}` | {} | {:.1}x | {:.1}x |",
            job.name,
            megabytes(&work.files)?,
            job.tool,
            cells(ours),
            theirs.wall_seconds / ours.wall_seconds,
            theirs.peak_mib / ours.peak_mib,
        ),
        format!("| | `{}` | {} | | |", rival(job.tool), cells(theirs)),
        format!("| | `cat` | {} | | |", cells(cat)),
    ];
    Ok((rows, comparison))
}

fn memory_table(bench: &Bench, inputs: &Inputs) -> Result<String> {
    let (binary, short) = (inputs.sqlite()?, inputs.sqlite_recording()?);
    // Too large to keep, so it goes when this function returns, however it does.
    let folder = tempfile::tempdir_in(bench.cache.output(""))?;
    let long = folder.path().join("long.perf.data");
    eprintln!("Measuring memory on {}", long.display());
    inputs.write_sqlite_recording(&long, LONGER_BY * RECORDING_MEGABYTES)?;

    let output = folder.path().join("fdata");
    let commands = [&short, &long].map(|recording| {
        conversion(&binary, &[], recording).for_pgokit(bench, "perf2bolt", &output)
    });
    let [before, after] = measure::interleaved(&commands, bench.runs)?.map(|cost| cost.peak_mib);
    let growth = 100.0 * (after / before - 1.0);
    Ok(format!(
        "| Branch stacks, MB | pgokit's peak MiB | Growth |\n|--:|--:|--:|\n\
         | {:.0} | {before:.1} | |\n\
         | {:.0} | {after:.1} | {growth:+.1}% |\n",
        megabytes(&[short])?,
        megabytes(&[long])?,
    ))
}

fn libllvm_samples(inputs: &Inputs) -> Result<Work> {
    let flags = ["--ba", "--allow-stripped"];
    Ok(conversion(&inputs::libllvm()?, &flags, &inputs.clang_recording()?))
}

fn conversion(binary: &Path, flags: &[&str], recording: &Path) -> Work {
    let mut arguments = vec![binary.into()];
    arguments.extend(flags.iter().map(OsString::from));
    arguments.extend(["-p".into(), recording.into()]);
    Work { arguments, files: vec![binary.to_owned(), recording.to_owned()] }
}

impl Work {
    fn for_pgokit(&self, bench: &Bench, tool: &str, output: &Path) -> Command {
        let mut command = Command::new(&bench.pgokit);
        command.arg(tool).args(&self.arguments).arg("-o").arg(output);
        command
    }

    fn for_rival(&self, tool: &str, output: &Path) -> Command {
        let mut command = Command::new(rival(tool));
        command.args(&self.arguments).arg("-o").arg(output);
        command
    }
}

fn rival(tool: &str) -> String {
    format!("{tool}-22")
}
