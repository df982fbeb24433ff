//! `pgokit optimize --tune` against PGO alone, on inputs that neither the training nor the search saw.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::optimize::ripgrep;
use super::table::extra;
use super::{Bench, instructions, machine, programs, server};
use crate::process;
use crate::tools::{self, Package};

const HEADER: &str = "| Set | Winner | Flow | Instructions, PGO alone | Tuned | Change \
    | Time against PGO alone |\n|---|---|--:|--:|--:|--:|--:|";

/// Pairs of timed runs, for each of `--runs`.
const PAIRS: u32 = 8;

/// In the commands, `{run}` stands for the program with any launcher before it.
struct Workload {
    folder: PathBuf,
    /// `--build` and `--bin`, unless Cargo builds it.
    build: Option<[&'static str; 2]>,
    train: String,
    bench: String,
    measured: String,
}

type Prepare = fn(&Bench) -> Result<Workload>;

const SETS: [(&str, Prepare); 4] = [
    ("tune-lua", lua),
    ("tune-leveldb", leveldb),
    ("tune-ripgrep", ripgrep),
    ("tune-server", nginx),
];

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    SETS.iter().map(|&(name, _)| name)
}

fn lua(bench: &Bench) -> Result<Workload> {
    let [train, bench_command, measured] =
        ["workload.lua 25", "workload.lua 60", "other.lua 100"].map(|it| format!("{{run}} {it}"));
    let folder = programs::lua_in_files(&bench.cache.build_dir())?;
    Ok(Workload {
        folder,
        build: Some(["make -s -j2", "lua"]),
        train,
        bench: bench_command,
        measured,
    })
}

fn leveldb(bench: &Bench) -> Result<Workload> {
    let [train, bench_command, measured] =
        ["1 20", "2 50", "3 80"].map(|it| format!("{{run}} {it}"));
    let folder = programs::leveldb_workload(&bench.cache.build_dir())?;
    Ok(Workload {
        folder,
        build: Some(["make -s -j2", "workload"]),
        train,
        bench: bench_command,
        measured,
    })
}

fn ripgrep(bench: &Bench) -> Result<Workload> {
    let build = bench.cache.build_dir();
    let search = |pattern: &str, file: &Path| {
        let words = ripgrep::search(pattern, file.to_owned());
        anyhow::Ok(format!("{{run}} {}", shlex::try_join(words.iter().map(String::as_str))?))
    };
    let (sqlite, lua) =
        (programs::sqlite_sources(&build)?.join("sqlite3.c"), ripgrep::haystack(bench)?);
    Ok(Workload {
        folder: programs::ripgrep_sources(&build)?,
        build: None,
        train: search(ripgrep::TRAINING_PATTERN, &sqlite)?,
        bench: search(r"\b[a-z]+[A-Z]_[a-z]+|\breturn [0-9a-z]", &lua)?,
        measured: search(ripgrep::MEASURED_PATTERN, &lua)?,
    })
}

fn nginx(bench: &Bench) -> Result<Workload> {
    tools::install_packages(&Package::for_server_benchmark())?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let [train, bench_command, measured] = [("on", 20_000), ("off", 15_000), ("off", 10_000)]
        .map(|(forks, requests)| format!("sh serve.sh {forks} {port} {requests} {{run}}"));
    let folder = server::workload(&bench.cache.build_dir())?;
    Ok(Workload {
        folder,
        build: Some([server::BUILD, "objs/nginx"]),
        train,
        bench: bench_command,
        measured,
    })
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !set_names().any(|name| bench.wants(name)) {
        return Ok(());
    }
    tools::install_packages(&Package::for_optimize_benchmarks())?;
    println!("\n## Tuned builds\n\n{}.\n\n{HEADER}", machine()?);
    for (name, prepare) in SETS.iter().filter(|(name, _)| bench.wants(name)) {
        println!("| `{name}` | {} |", row(bench, name, &prepare(bench)?)?);
    }
    Ok(())
}

fn row(bench: &Bench, name: &str, workload: &Workload) -> Result<String> {
    let work = tempfile::tempdir_in(bench.cache.build_dir())?;
    let [alone, tuned] = ["pgo", "tuned"].map(|kind| bench.cache.output(&format!("{name}-{kind}")));
    let optimize = |output: &Path, flags: &[&str]| {
        let mut command = Command::new(&bench.pgokit);
        command
            .current_dir(&workload.folder)
            .env("CARGO_PROFILE_RELEASE_DEBUG", "0")
            .env("CARGO_TERM_QUIET", "true");
        command
            .args(["optimize", "--format=json", "--work-dir"])
            .arg(work.path())
            .arg("-o")
            .arg(output);
        if let Some([build, program]) = workload.build {
            command
                .env("CC", "clang-22")
                .env("CXX", "clang++-22")
                .args(["--build", build, "--bin", program]);
        }
        command.args(["--train", &workload.train.replace("{run}", "{bin}")]).args(flags);
        process::read(&mut command)
    };
    optimize(&alone, &[])?;
    let start = Instant::now();
    let summary =
        optimize(&tuned, &["--tune", "--bench", &workload.bench.replace("{run}", "{bin}")])?;
    let flow = start.elapsed().as_secs_f64();
    fs::write(bench.cache.output(&format!("{name}.json")), &summary)?;
    let summary: Value = serde_json::from_str(&summary)?;
    let winner = summary["tune"]["winner"].as_str().context("the summary names no winner")?;

    let command = |launcher: &[&str], program: &Path| {
        let mut command = Command::new("sh");
        command.args(["-c", &workload.measured.replace("{run}", "\"$@\""), "sh"]);
        command.current_dir(&workload.folder).args(launcher).arg(program);
        command
    };
    let (before, expected) = instructions::count(|launcher| command(launcher, &alone))?;
    let (after, output) = instructions::count(|launcher| command(launcher, &tuned))?;
    ensure!(
        output == expected && !output.is_empty(),
        "the two builds of {name} print different things"
    );
    let [low, mean, high] =
        time_change(bench.runs * PAIRS, [&alone, &tuned].map(|it| command(&[], it)))?;
    Ok(format!(
        "{winner} | {flow:.0} s | {:.1} M | {:.1} M | {:+.1}% | {mean:+.1}% ({low:+.1} to {high:+.1})",
        before / 1e6,
        after / 1e6,
        extra(after, before)
    ))
}

/// The second command's wall time against the first's, in percent: the geometric mean of the
/// ratios, between two standard errors on each side.
fn time_change(pairs: u32, mut commands: [Command; 2]) -> Result<[f64; 3]> {
    let mut logs = Vec::new();
    for pair in 0..pairs as usize {
        let mut seconds = [0.0; 2];
        for side in [pair % 2, 1 - pair % 2] {
            let start = Instant::now();
            process::read(&mut commands[side])?;
            seconds[side] = start.elapsed().as_secs_f64();
        }
        logs.push((seconds[1] / seconds[0]).ln());
    }
    let count = f64::from(pairs);
    let mean = logs.iter().sum::<f64>() / count;
    let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
    Ok([-2.0, 0.0, 2.0]
        .map(|errors: f64| extra((mean + errors * (variance / count).sqrt()).exp(), 1.0)))
}
