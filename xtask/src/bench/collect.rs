//! The benchmark of `pgokit collect`: disk and memory as a suite's runs multiply.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::inputs::{self, FILES};
use super::programs::Ripgrep;
use super::table::megabytes;
use super::{Bench, machine};

pub(super) const SET: &str = "collect";
const RUNS: usize = 2000;
/// The runs that go at once, as under a test runner.
const PARALLEL: &str = "4";

#[derive(Default)]
struct Peaks {
    disk_bytes: u64,
    memory_kib: u64,
    seconds: f64,
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    // The suite repeats the runs of this set, so its files tell what the suite writes.
    let written = megabytes(&inputs::rust_pgo(&bench.cache)?)? / FILES as f64;
    eprintln!("Measuring {SET}");
    let (few, many) = (suite(bench, FILES)?, suite(bench, RUNS)?);
    let growth = (many.memory_kib as f64 - few.memory_kib as f64) / (RUNS - FILES) as f64;
    println!(
        "| Runs | Wall s | Written, MB | Peak disk, MB | Share | Peak MiB |\n\
         |--:|--:|--:|--:|--:|--:|"
    );
    for (runs, peaks) in [(FILES, few), (RUNS, many)] {
        let (total, disk) = (written * runs as f64, peaks.disk_bytes as f64 / 1e6);
        println!(
            "| {runs} | {:.1} | {total:.0} | {disk:.1} | {:.2}% | {:.1} |",
            peaks.seconds,
            100.0 * disk / total,
            peaks.memory_kib as f64 / 1024.0,
        );
    }
    println!("\nPeak memory changes by {growth:+.2} KiB a run.");
    println!("\n{}. One run of each, looked at every 5 ms.", machine()?);
    Ok(())
}

fn suite(bench: &Bench, runs: usize) -> Result<Peaks> {
    let ripgrep = Ripgrep::build(&bench.cache.build_dir(), "rust-pgo", "-Cprofile-generate")?;
    let scratch = tempfile::tempdir_in(bench.cache.build_dir())?;
    let commands = Vec::from_iter((0..runs).map(|run| ripgrep.command(1 + run % FILES)));
    let words = commands.iter().flat_map(Command::get_args).map(OsStr::as_encoded_bytes);
    let list = bench.cache.output("suite");
    fs::write(&list, Vec::from_iter(words).join(&0))?;

    let mut collect = Command::new(&bench.pgokit);
    collect.current_dir(bench.cache.build_dir()).env("TMPDIR", scratch.path());
    collect.args(["collect", "-o"]).arg(scratch.path().join("suite.profdata"));
    collect.args(["--", "xargs", "-0", "-P", PARALLEL, "-a"]).arg(list);
    collect.args(["-n", &commands[0].get_args().len().to_string()]).arg(commands[0].get_program());
    let (start, mut peaks) = (Instant::now(), Peaks::default());
    let mut child = collect.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    while child.try_wait()?.is_none() {
        peaks.disk_bytes = peaks.disk_bytes.max(bytes_under(scratch.path()));
        peaks.memory_kib = peaks.memory_kib.max(peak_kib(child.id()).unwrap_or(0));
        std::thread::sleep(Duration::from_millis(5));
    }
    peaks.seconds = start.elapsed().as_secs_f64();
    let said = String::from_utf8(child.wait_with_output()?.stderr)?;
    ensure!(said.contains(&format!("merged {runs} profiles")), "runs are missing: {said}");
    Ok(peaks)
}

/// Files come and go meanwhile, and one that has gone counts for nothing.
fn bytes_under(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// That of the process alone, where `wait4` would include its children.
fn peak_kib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
