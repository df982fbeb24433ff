//! The benchmark of writing a report.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::table::{cells, megabytes};
use super::{Bench, inputs, machine, programs};
use crate::{measure, process};

pub(super) const SET: &str = "report";
const FUNCTIONS: usize = 1_000_000;

struct Case {
    name: &'static str,
    profile: PathBuf,
    /// The instrumented program, beside its source.
    binary: Option<PathBuf>,
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    let cases = cases(bench)?;
    let pages = [0, 1, 2].map(|index| bench.cache.output(&format!("report-{index}.html")));
    let commands = [0, 1, 2].map(|index| {
        let (case, page) = (&cases[index], &pages[index]);
        let mut command = Command::new(&bench.pgokit);
        command.arg("report").arg(&case.profile).arg("-o").arg(page);
        if let Some(binary) = &case.binary {
            command.arg("--binary").arg(binary);
        }
        command
    });
    eprintln!("Timing {SET}");
    let costs = measure::interleaved(&commands, bench.runs)?;

    println!("| Profile | Wall s | CPU s | Peak MiB | Page, MB |\n|---|--:|--:|--:|--:|");
    for ((Case { name, .. }, page), cost) in cases.iter().zip(pages).zip(costs) {
        let size = megabytes(&[page])?;
        println!("| {name} | {} | {size:.1} |", cells(cost));
    }
    println!("\n{}. Medians of {} interleaved runs after a warm-up.", machine()?, bench.runs);
    Ok(())
}

fn cases(bench: &Bench) -> Result<[Case; 3]> {
    let merged = bench.cache.file("report/rust-pgo.profdata", |path| {
        let files = inputs::rust_pgo(&bench.cache)?;
        process::run(Command::new(&bench.pgokit).args(["merge", "-o"]).arg(path).args(files))
    })?;
    let million =
        bench.cache.file("report/million.profdata", |path| multiply(bench, &merged, path))?;
    let (sqlite, program) = sqlite(bench)?;
    let case = |name, profile| Case { name, profile, binary: None };
    Ok([
        case("`rust-pgo`, merged", merged),
        case("1,000,000 functions, renamed copies of those", million),
        Case { binary: Some(program), ..case("SQLite, with source", sqlite) },
    ])
}

/// Returns the profile and the program.
fn sqlite(bench: &Bench) -> Result<(PathBuf, PathBuf)> {
    let sources = programs::sqlite_workload(&bench.cache.build_dir())?;
    let program = sources.join("sqlite-for-report");
    let profile = bench.cache.file("report/sqlite.profraw", |path| {
        let mut build = Command::new(&bench.pgokit);
        build.current_dir(&sources).args([
            "cc",
            "--sampling",
            "off",
            "--",
            "clang-22",
            "-O2",
            "-w",
        ]);
        process::run(build.args(["sqlite3.c", "sqlite-workload.c", "-lm", "-o"]).arg(&program))?;
        process::read(Command::new(&program).arg("100000").env("LLVM_PROFILE_FILE", path)).map(drop)
    })?;
    Ok((profile, program))
}

/// Repeats the functions until there are [`FUNCTIONS`], under suffixes with which they still demangle.
fn multiply(bench: &Bench, profile: &Path, path: &Path) -> Result<()> {
    let text = process::read(Command::new(&bench.pgokit).args(["merge", "--text"]).arg(profile))?;
    let (header, records) = text.split_once(":ir\n").context("the profile is not of IR")?;
    let text = path.with_extension("proftext");
    let mut out = BufWriter::new(File::create(&text)?);
    writeln!(out, "{header}:ir")?;
    let records = records.split("\n\n").filter_map(|record| record.split_once('\n'));
    let copies = (0..FUNCTIONS).flat_map(|copy| records.clone().map(move |record| (copy, record)));
    for (copy, (name, rest)) in copies.take(FUNCTIONS) {
        writeln!(out, "{name}.{copy}\n{rest}\n")?;
    }
    out.flush()?;
    process::run(Command::new(&bench.pgokit).args(["merge", "-o"]).arg(path).arg(&text))?;
    Ok(fs::remove_file(text)?)
}
