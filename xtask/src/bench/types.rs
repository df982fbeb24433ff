//! The benchmark of loading HotSpot's dumps.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::table::cells;
use super::{Bench, machine};
use crate::tools::{self, Package};
use crate::workspace::Workspace;
use crate::{measure, process};

pub(super) const SET: &str = "types";
const MEGABYTES: [usize; 3] = [10, 30, 100];
const RULE: &str = "------------------------------------------------------------------------\n";

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    tools::install_packages(&[Package::jdk()])?;
    let original = fs::read(bench.cache.file("types/javac.txt", record_javac)?)?;
    let original = String::from_utf8_lossy(&original);
    let mut commands = MEGABYTES.map(|_| Command::new(&bench.pgokit));
    let mut sites = Vec::new();
    for (command, size) in commands.iter_mut().zip(MEGABYTES) {
        let write = |path: &Path| multiply(&original, size * 1_000_000, path);
        command.args(["types", "show"]).arg(bench.cache.file(&format!("types/{size}.txt"), write)?);
        let report = process::read(command)?;
        let count = report.rsplit_once(" of ").and_then(|(_, rest)| rest.split_once(';'));
        sites.push(count.context("the report has no count of sites")?.0.to_owned());
    }
    eprintln!("Timing {SET}");
    let costs = measure::interleaved(&commands, bench.runs)?;

    println!("| Dump, MB | Sites | Wall s | CPU s | Peak MiB |\n|--:|--:|--:|--:|--:|");
    for ((size, sites), cost) in MEGABYTES.into_iter().zip(sites).zip(costs) {
        println!("| {size} | {sites} | {} |", cells(cost));
    }
    println!("\n{}. Medians of {} interleaved runs after a warm-up.", machine()?, bench.runs);
    Ok(())
}

/// Writes the dump of javac at work.
fn record_javac(dump: &Path) -> Result<()> {
    let (sources, classes) =
        (Workspace::locate()?.root.join("testdata/types/java"), tempfile::tempdir()?);
    process::run(
        Command::new("javac")
            .args(["-J-XX:+UnlockDiagnosticVMOptions", "-J-XX:+PrintMethodData"])
            .args(["-encoding", "UTF-8", "-d"])
            .arg(classes.path())
            .args(["Sites.java", "Edges.java", "Phase.java"].map(|name| sources.join(name)))
            .stdout(File::create(dump)?),
    )
}

/// Repeats a dump's methods up to `size` bytes. Each copy is in a package of its own, so that the
/// profile grows with the file.
fn multiply(dump: &str, size: usize, path: &Path) -> Result<()> {
    let methods: Vec<_> = dump.split(RULE).filter(|block| block.contains("mdo size")).collect();
    ensure!(!methods.is_empty(), "javac printed no method data");
    let (mut out, mut written) = (BufWriter::new(File::create(path)?), 0);
    for (number, method) in methods.iter().cycle().enumerate() {
        if written >= size {
            break;
        }
        let class =
            method.find("::").and_then(|end| method[..end].rfind(' ')).map_or(0, |at| at + 1);
        let (modifiers, rest) = method.split_at(class);
        let block = format!("{RULE}{modifiers}p{}.{rest}", number / methods.len());
        out.write_all(block.as_bytes())?;
        written += block.len();
    }
    writeln!(out, "{RULE}Total MDO size: 0 bytes")?;
    Ok(out.flush()?)
}
