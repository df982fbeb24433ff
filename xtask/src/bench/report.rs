//! The benchmark of writing a report.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::table::{cells, megabytes, verdict};
use super::{Bench, inputs, machine};
use crate::{measure, process};

pub(super) const SET: &str = "report";
const SECONDS: f64 = 1.0;
const MEGABYTES: f64 = 5.0;
const COPIES: usize = 10;

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    let merged = bench.cache.file("report/rust-pgo.profdata", |path| {
        let files = inputs::rust_pgo(&bench.cache)?;
        process::run(Command::new(&bench.pgokit).args(["merge", "-o"]).arg(path).args(files))
    })?;
    let larger =
        bench.cache.file("report/larger.profdata", |path| multiply(bench, &merged, path))?;
    let sets = [("`rust-pgo`, merged", merged), ("Ten renamed copies of that", larger)];
    let pages = ["report.html", "larger.html"].map(|name| bench.cache.output(name));
    let commands = [0, 1].map(|index| {
        let mut command = Command::new(&bench.pgokit);
        command.arg("report").arg(&sets[index].1).arg("-o").arg(&pages[index]);
        command
    });
    eprintln!("Timing {SET}");
    let costs = measure::interleaved(&commands, bench.runs)?;

    println!(
        "| Profile | Wall s | CPU s | Peak MiB | Page, MB | Target |\n|---|--:|--:|--:|--:|---|"
    );
    for (index, ((name, _), cost)) in sets.iter().zip(costs).enumerate() {
        let size = megabytes(&pages[index..=index])?;
        let met = verdict(cost.wall_seconds < SECONDS && size < MEGABYTES);
        let target = (index == 0).then(|| format!("under {SECONDS} s and {MEGABYTES} MB: {met}"));
        println!("| {name} | {} | {size:.1} | {} |", cells(cost), target.unwrap_or_default());
    }
    println!("\n{}. Medians of {} interleaved runs after a warm-up.", machine()?, bench.runs);
    Ok(())
}

/// Repeats each function under a suffix, with which its name still demangles.
fn multiply(bench: &Bench, profile: &Path, path: &Path) -> Result<()> {
    let text = process::read(Command::new(&bench.pgokit).args(["merge", "--text"]).arg(profile))?;
    let (header, records) = text.split_once(":ir\n").context("the profile is not of IR")?;
    let text = path.with_extension("proftext");
    let mut out = BufWriter::new(File::create(&text)?);
    writeln!(out, "{header}:ir")?;
    for copy in 0..COPIES {
        for (name, rest) in records.split("\n\n").filter_map(|record| record.split_once('\n')) {
            writeln!(out, "{name}.{copy}\n{rest}\n")?;
        }
    }
    out.flush()?;
    process::run(Command::new(&bench.pgokit).args(["merge", "-o"]).arg(path).arg(&text))?;
    Ok(fs::remove_file(text)?)
}
