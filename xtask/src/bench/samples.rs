//! The benchmarks of `merge --sample`.
//!
//! llvm-profgen makes profiles of SQLite from different samples of one real trace. A large program
//! is many renamed copies of SQLite, and each input has its own choice of profiles for them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::{ScriptOptions, Trace};

use super::inputs::Cache;
use super::merge::RIVAL;
use super::programs::sqlite_sources;
use super::table::{RACES, megabytes, race, version};
use super::{Bench, machine};
use crate::tools::{self, Package};
use crate::{measure, process};

const FILES: usize = 100;
/// The profiles of SQLite itself.
const RECORDINGS: usize = 8;
/// The taken branches from one sample to the next.
const PERIOD: usize = 211;
/// The size of the table in SQLite's workload.
const SQLITE_ROWS: &str = "400";

struct Set {
    name: &'static str,
    /// Pseudo-probes in calling contexts, or else lines.
    contexts: bool,
    format: &'static str,
    copies: usize,
}

const SETS: &[Set] = &[
    Set { name: "sample-lines", contexts: false, format: "--extbinary", copies: 16 },
    Set { name: "sample-text", contexts: false, format: "--text", copies: 16 },
    Set { name: "sample-contexts", contexts: true, format: "--extbinary", copies: 4 },
];

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    SETS.iter().map(|set| set.name)
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let sets = Vec::from_iter(SETS.iter().filter(|set| bench.wants(set.name)));
    if sets.is_empty() {
        return Ok(());
    }
    tools::install_packages(&Package::for_bolt_benchmarks())?;
    let rows = sets.into_iter().map(|set| rows(bench, set)).collect::<Result<Vec<_>>>()?;
    println!(
        "{RACES}\n{}\n\n{}; {RIVAL} is {}. Medians of {} interleaved runs \
         after a warm-up. On each set's {FILES} files, both wrote the same profile.",
        rows.join("\n"),
        machine()?,
        version(Command::new(RIVAL).arg("merge"))?,
        bench.runs
    );
    Ok(())
}

fn rows(bench: &Bench, set: &Set) -> Result<String> {
    let files = inputs(&bench.cache, set)?;
    let outputs = ["pgokit.prof", "llvm.prof"].map(|name| bench.cache.output(name));
    let commands = [merge(&bench.pgokit, &files, &outputs[0]), merge(RIVAL, &files, &outputs[1])];
    eprintln!("Timing {}", set.name);
    let [ours, rival] = measure::interleaved(&commands, bench.runs)?;

    // The order of the metadata of contexts is LLVM's own.
    let content = |path: &PathBuf| match set.contexts {
        true => as_text(path).map(String::into_bytes),
        false => Ok(fs::read(path)?),
    };
    ensure!(content(&outputs[0])? == content(&outputs[1])?, "{}: the outputs differ", set.name);
    Ok(race(set.name, megabytes(&files)?, [ours, rival]))
}

fn merge(program: impl AsRef<OsStr>, files: &[PathBuf], output: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["merge", "--sample", "-o"]).arg(output).args(files);
    command
}

fn as_text(profile: &Path) -> Result<String> {
    process::read(Command::new(RIVAL).args(["merge", "--sample", "--text"]).arg(profile))
}

fn inputs(cache: &Cache, set: &Set) -> Result<Vec<PathBuf>> {
    cache.set(set.name, FILES, "prof", || {
        let texts = recordings(cache, set.contexts)?;
        let texts = texts.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
        Ok(move |number: usize, path: &Path| {
            let mut random = fastrand::Rng::with_seed(number as u64);
            let copy = |nth| renamed(&texts[random.usize(..texts.len())], &format!("m{nth}_"));
            let text = path.with_extension("txt");
            fs::write(&text, (0..set.copies).map(copy).collect::<String>())?;
            process::run(merge(RIVAL, &[text], path).arg(set.format))
        })
    })
}

/// In a text profile of C, each word that starts like an identifier is a name.
fn renamed(text: &str, prefix: &str) -> String {
    let (mut out, mut at_start) = (String::new(), true);
    for character in text.chars() {
        if at_start && (character.is_ascii_alphabetic() || character == '_') {
            out.push_str(prefix);
        }
        out.push(character);
        at_start = matches!(character, ' ' | '\n' | '[');
    }
    out
}

fn recordings(cache: &Cache, contexts: bool) -> Result<Vec<PathBuf>> {
    let (name, flags): (_, &[&str]) = match contexts {
        true => ("contexts", &["-fpseudo-probe-for-profiling", "-fno-optimize-sibling-calls"]),
        false => ("lines", &["-fdebug-info-for-profiling"]),
    };
    cache.set(&format!("samples/{name}"), RECORDINGS, "txt", || {
        let sqlite = cache.file(&format!("samples/sqlite-{name}"), |path| {
            let sources = sqlite_sources(&cache.build_dir())?;
            fs::write(sources.join("main.c"), include_str!("../../programs/sqlite-workload.c"))?;
            let mut clang = Command::new("clang-22");
            clang.current_dir(sources).args(["-O2", "-g1", "-w", "-DSQLITE_THREADSAFE=0"]);
            clang.args(["-no-pie", "-fuse-ld=lld", "-Wl,-z,separate-code"]).args(flags);
            process::run(clang.args(["main.c", "sqlite3.c", "-lm", "-o"]).arg(path))
        })?;
        let trace = Trace::record(&sqlite, &[SQLITE_ROWS])?;
        Ok(move |number: usize, path: &Path| {
            let phase = (number - 1) * PERIOD / RECORDINGS;
            let script = path.with_extension("script");
            let options = ScriptOptions { call_stacks: contexts, period: PERIOD, phase };
            fs::write(&script, trace.perf_script(options))?;
            let mut profgen = Command::new("llvm-profgen-22");
            profgen.args(["--format=text", "--gen-cs-nested-profile=0", "--csspgo-preinliner=0"]);
            profgen.arg("--binary").arg(&sqlite).arg("--perfscript").arg(script);
            process::read(profgen.arg("--output").arg(path)).map(drop)
        })
    })
}
