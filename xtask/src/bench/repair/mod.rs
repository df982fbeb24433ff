//! A profile of old sources, repaired for new ones, against training again on those.

mod pairs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use md5::{Digest, Md5};

use self::pairs::{Mode, PAIRS, Pair};
use super::merge::RIVAL;
use super::{Bench, instructions};
use crate::{measure, process};

/// The set of all pairs.
const ALL: &str = "repair";

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    PAIRS.iter().map(|pair| pair.name).chain([ALL])
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let wanted = PAIRS.iter().filter(|pair| bench.wants(ALL) || bench.wants(pair.name));
    let rows = wanted.map(|pair| Experiment { bench, pair }.row()).collect::<Result<Vec<_>>>()?;
    if !rows.is_empty() {
        println!(
            "\n## Repaired profiles\n\n{}\n\n\
             | Old to new | Millions of instructions: plain, fresh, stored, repaired | Share of the gain: stored, repaired | Edge overlap: stored, repaired | Repair: wall s, CPU s, peak MiB |\n\
             |---|---|---|---|---|\n{}",
            super::machine()?,
            rows.join("\n")
        );
    }
    Ok(())
}

struct Experiment<'a> {
    bench: &'a Bench<'a>,
    pair: &'a Pair,
}

impl Experiment<'_> {
    fn row(&self) -> Result<String> {
        let Pair { name, title, versions, folder, .. } = self.pair;
        let [old, new] = versions.map(|version| folder(&self.bench.cache.build_dir(), version));
        let (old, new) = (old?, new?);
        let (_, stored) = self.train("old", &old)?;
        let (instrumented, fresh) = self.train("new", &new)?;

        let repaired = self.bench.cache.output(&format!("{name}.profdata"));
        let mut rebase = Command::new(&self.bench.pgokit);
        rebase
            .arg("rebase")
            .arg(&stored)
            .arg("--binary")
            .arg(instrumented)
            .arg("-o")
            .arg(&repaired);
        let [cost] = measure::interleaved(&[rebase], self.bench.runs)?;

        let (plain, expected) = self.count(&new, "plain", Mode::Plain)?;
        let optimised = |profile: &Path| {
            // Builds are kept, so each is named for the contents of its profile.
            let label = String::from_iter(
                Md5::digest(fs::read(profile)?).iter().map(|byte| format!("{byte:02x}")),
            );
            let (count, output) = self.count(&new, &label, Mode::Optimised(profile))?;
            ensure!(output == expected, "{name} prints something else with {}", profile.display());
            Ok(count)
        };
        let [best, before, after] =
            [optimised(&fresh)?, optimised(&stored)?, optimised(&repaired)?];
        let gains = [before, after].map(|count| 100.0 * (plain - count) / (plain - best));
        let overlaps = [overlap(&fresh, &stored)?, overlap(&fresh, &repaired)?];
        let millions =
            [plain, best, before, after].map(|count| format!("{:.1}", count / 1e6)).join(", ");
        Ok(format!(
            "| {title} | {millions} | {:.1}%, {:.1}% | {:.2}%, {:.2}% | {:.2}, {:.2}, {:.0} |",
            gains[0],
            gains[1],
            overlaps[0],
            overlaps[1],
            cost.wall_seconds,
            cost.cpu_seconds,
            cost.peak_mib,
        ))
    }

    fn program(&self, folder: &Path, label: &str, mode: Mode) -> Result<PathBuf> {
        let name = format!("{}/{label}", self.pair.name);
        self.bench.cache.file(&name, |path| self.pair.sources.build(folder, mode, path))
    }

    /// The instrumented program, and its profile.
    fn train(&self, label: &str, folder: &Path) -> Result<(PathBuf, PathBuf)> {
        let pgokit = &self.bench.pgokit;
        let program = self.program(folder, label, Mode::Instrumented(pgokit))?;
        let profile =
            self.bench.cache.file(&format!("{}/{label}.profdata", self.pair.name), |path| {
                let raw = path.with_extension("profraw");
                process::read(
                    Command::new(&program)
                        .current_dir(folder)
                        .args(self.pair.arguments)
                        .env("LLVM_PROFILE_FILE", &raw),
                )?;
                process::run(
                    Command::new(pgokit)
                        .arg("merge")
                        .arg(raw)
                        .arg("--shapes-from")
                        .arg(&program)
                        .arg("-o")
                        .arg(path),
                )
            })?;
        Ok((program, profile))
    }

    /// The instructions of a build's run, and what it prints.
    fn count(&self, folder: &Path, label: &str, mode: Mode) -> Result<(f64, String)> {
        // Lua's hashes follow addresses, which follow the length of the program's path.
        let program = self.bench.cache.output(self.pair.name);
        fs::copy(self.program(folder, label, mode)?, &program)?;
        instructions::count(|launcher| {
            let mut command = Command::new(launcher[0]);
            command.current_dir(folder).args(&launcher[1..]).arg(program).args(self.pair.arguments);
            command
        })
    }
}

/// In percent, by LLVM's own tool.
fn overlap(fresh: &Path, other: &Path) -> Result<f64> {
    let report = process::read(Command::new(RIVAL).arg("overlap").args([fresh, other]))?;
    let figure =
        report.split_once("Edge profile overlap: ").and_then(|(_, rest)| rest.split_once('%'));
    figure
        .and_then(|(figure, _)| figure.parse().ok())
        .context("llvm-profdata printed no edge overlap")
}
