//! ripgrep, built plainly, by cargo-pgo and by pgokit.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::cargo_pgo;
use super::project::{Language, Project};
use crate::bench::table::extra;
use crate::bench::{Bench, programs};
use crate::measure;

pub(super) const SET: &str = "optimize-ripgrep";

const HEADER: &str = "\
    | Build | Commands | Time of the flow | Instructions | Against plain | Search time \
    | Against plain |\n\
    |---|--:|--:|--:|--:|--:|--:|";

/// The training searches SQLite. The measured search has another pattern, and Lua as its text.
pub(in crate::bench) const TRAINING_PATTERN: &str = r"[a-z]+[0-9]*_[a-z]+|\bif\(";
pub(in crate::bench) const MEASURED_PATTERN: &str = r"[A-Za-z]+->[a-z]+|\b[A-Z]{4,}";

/// Enough copies of Lua's sources for a search to dwarf the start of the process.
const COPIES: usize = 60;

pub(super) fn table(bench: &Bench, compilers: &str) -> Result<String> {
    let build = bench.cache.build_dir();
    let training = search(TRAINING_PATTERN, programs::sqlite_sources(&build)?.join("sqlite3.c"));
    let (sources, language) = (programs::ripgrep_sources(&build)?, Language::Rust { bin: "rg" });
    let project = Project::new(bench, SET, sources, language, training, compilers)?;
    let measured = search(MEASURED_PATTERN, haystack(bench)?);

    let (plain, theirs) = (project.plain()?, cargo_pgo::pgo(&project)?);
    let base = project.count(&plain.program, &measured, None)?;
    let rival = project.count(&theirs.program, &measured, Some(&base))?;
    let ours = project.optimize(false)?;
    let counted = project.count(&ours.program, &measured, Some(&base))?;

    let rows = [
        (format!("ripgrep {}, plain", programs::RIPGREP_VERSION), 1, plain, &base),
        (format!("cargo-pgo {}", cargo_pgo::VERSION), cargo_pgo::STEPS.len(), theirs, &rival),
        ("pgokit".to_owned(), 1, ours, &counted),
    ];
    let commands = rows.each_ref().map(|(_, _, built, _)| {
        let mut command = Command::new(&built.program);
        command.args(&measured);
        command
    });
    let times = measure::interleaved(&commands, bench.runs)?.map(|cost| cost.wall_seconds);
    let mut table = String::from(HEADER);
    for ((label, commands, built, run), time) in rows.iter().zip(times) {
        table += &format!(
            "\n| {label} | {commands} | {:.0} s{} | {:.1} M | {:+.2}% | {time:.3} s | {:+.1}% |",
            built.seconds,
            if built.reused { " (an earlier run)" } else { "" },
            run.instructions / 1e6,
            extra(run.instructions, base.instructions),
            extra(time, times[0])
        );
    }
    Ok(table)
}

/// Counting matches keeps the output short, and leaves a number by which to compare builds.
pub(in crate::bench) fn search(pattern: &str, file: PathBuf) -> Vec<String> {
    let words = ["-j1", "--no-config", "--count-matches", "-e", pattern, &file.to_string_lossy()];
    words.map(String::from).into()
}

pub(in crate::bench) fn haystack(bench: &Bench) -> Result<PathBuf> {
    bench.cache.file(&format!("{SET}/haystack"), |haystack| {
        let entries = programs::lua_sources(&bench.cache.build_dir())?.read_dir()?;
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        // Other benchmarks add files to the folder, none of them named as Lua's are.
        files.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with('l') && name.ends_with(".c")
        });
        files.sort();
        let texts = files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
        Ok(fs::write(haystack, texts.concat().repeat(COPIES))?)
    })
}
