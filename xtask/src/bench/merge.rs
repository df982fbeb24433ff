//! The benchmarks of `pgokit merge`: speed beside llvm-profdata, and memory as inputs multiply.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::inputs::{self, Cache, FILES};
use super::table::{cells, megabytes, version};
use super::{Bench, machine};
use crate::tools::{self, Package};
use crate::{measure, process};

pub(super) const RIVAL: &str = "llvm-profdata-22";

/// Builds a set's files unless they are cached, and returns their paths.
type Inputs = fn(&Cache) -> Result<Vec<PathBuf>>;

const SPEED_SETS: &[(&str, Inputs)] = &[
    ("rust-pgo", inputs::rust_pgo),
    ("rust-cov", inputs::rust_cov),
    ("c-pgo", inputs::c_pgo),
    ("indexed", inputs::indexed),
    ("sparse", inputs::sparse),
    ("test-programs", inputs::test_programs),
    ("unshared", inputs::unshared),
];

/// The name that selects [`MEMORY_SETS`].
const MEMORY: &str = "memory";

/// Sets of 2,000 files, whose peak memory is compared with that of their first 200.
const MEMORY_SETS: &[(&str, Inputs)] =
    &[("rust-pgo", inputs::many_rust_pgo), ("unshared, from c-pgo", inputs::many_unshared)];

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    SPEED_SETS.iter().map(|&(name, _)| name).chain([MEMORY])
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !set_names().any(|name| bench.wants(name)) {
        return Ok(());
    }
    tools::install_packages(&Package::llvm(22))?;
    // Printed at the end, so that progress lines do not break the tables.
    let mut report = Vec::new();

    let sets: Vec<_> = SPEED_SETS.iter().filter(|(name, _)| bench.wants(name)).collect();
    if !sets.is_empty() {
        report.push(
            "| Set | Command | Wall s | CPU s | Peak MiB | Faster by |\n|---|---|--:|--:|--:|--:|"
                .to_owned(),
        );
        for &(name, inputs) in sets {
            report.extend(speed_rows(bench, name, &inputs(&bench.cache)?)?);
        }
        report.push(String::new());
    }
    if bench.wants(MEMORY) {
        report.push(
            "| Set | Files | pgokit's peak MiB | Growth, KiB a file |\n|---|--:|--:|--:|"
                .to_owned(),
        );
        for &(name, inputs) in MEMORY_SETS {
            report.extend(memory_rows(bench, name, &inputs(&bench.cache)?)?);
        }
        report.push(String::new());
    }

    println!("{}", report.join("\n"));
    println!(
        "{}; {RIVAL} is {}. Medians of {} interleaved runs after a warm-up. On each set, \
         `pgokit merge --indexed-version 13` and `{RIVAL} merge -j=1` wrote the same bytes.",
        machine()?,
        version(Command::new(RIVAL).arg("merge"))?,
        bench.runs
    );
    Ok(())
}

fn speed_rows(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<[String; 3]> {
    check_same_bytes(bench, name, files)?;

    eprintln!("Timing {name}");
    let mut cat = Command::new("cat");
    cat.args(files);
    let commands = [
        merge(&bench.pgokit, files, &bench.cache.output("pgokit.profdata")),
        merge(RIVAL, files, &bench.cache.output("llvm.profdata")),
        cat,
    ];
    let [ours, rival, cat] = measure::interleaved(&commands, bench.runs)?;

    let (size, ratio) = (megabytes(files)?, rival.wall_seconds / ours.wall_seconds);
    Ok([
        format!("| `{name}`, {size:.0} MB | `pgokit merge` | {} | {ratio:.1}x |", cells(ours)),
        format!("| | `{RIVAL} merge` | {} | |", cells(rival)),
        format!("| | `cat` | {} | |", cells(cat)),
    ])
}

fn memory_rows(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<[String; 2]> {
    check_same_bytes(bench, name, &files[..FILES])?;

    eprintln!("Measuring memory on {name}");
    let output = bench.cache.output("pgokit.profdata");
    let commands = [&files[..FILES], files].map(|files| merge(&bench.pgokit, files, &output));
    let [few, many] = measure::interleaved(&commands, bench.runs)?.map(|cost| cost.peak_mib);
    let growth = (many - few) * 1024.0 / (files.len() - FILES) as f64;
    Ok([
        format!("| {name} | {FILES} | {few:.1} | |"),
        format!("| | {} | {many:.1} | {growth:+.2} |", files.len()),
    ])
}

/// The rival runs on one thread, because its output can depend on how inputs fall to threads.
fn check_same_bytes(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<()> {
    eprintln!("Comparing outputs on {name}");
    let paths = ["pgokit.profdata", "llvm.profdata"].map(|name| bench.cache.output(name));
    for stale in paths.iter().filter(|path| path.exists()) {
        fs::remove_file(stale)?;
    }
    let [ours, theirs] = &paths;
    process::run(merge(&bench.pgokit, files, ours).args(["--indexed-version", "13"]))?;
    process::run(merge(RIVAL, files, theirs).arg("-j=1"))?;
    ensure!(
        fs::read(ours)? == fs::read(theirs)?,
        "on {name}, pgokit's output differs from {RIVAL}'s: compare {} with {}",
        ours.display(),
        theirs.display()
    );
    Ok(())
}

fn merge(program: impl AsRef<OsStr>, files: &[PathBuf], output: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["merge", "-o"]).arg(output).args(files);
    command
}
