//! `pgokit optimize` beside the same steps done by hand, and beside cargo-pgo.

mod autofdo;
mod by_hand;
mod cargo_pgo;
mod project;
pub(super) mod ripgrep;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::table::{extra, version};
use super::{Bench, machine, programs};
use crate::process;
use crate::tools::{self, Package};
use project::{CLANG, Language, Project};

const HEADER: &str = "\
    | Set | Steps | Plain | By hand | pgokit | pgokit against plain | pgokit against by hand |\n\
    |---|---|--:|--:|--:|--:|--:|";

struct Set {
    name: &'static str,
    sources: fn(&Path) -> Result<PathBuf>,
    language: Language,
    /// The amount of work, in training and in the counted run alike.
    rounds: &'static str,
}

const SETS: [Set; 2] = [
    Set {
        name: "optimize-rust",
        sources: programs::rust_workload,
        language: Language::Rust { bin: "mixed" },
        rounds: "50",
    },
    Set {
        name: "optimize-lua",
        sources: programs::lua_workload,
        language: Language::C { arguments: &["-O2", "main.c", "-lm"] },
        rounds: "25",
    },
];

pub(super) fn set_names() -> impl Iterator<Item = &'static str> {
    SETS.iter().map(|set| set.name).chain([ripgrep::SET]).chain(autofdo::set_names())
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !set_names().any(|name| bench.wants(name)) {
        return Ok(());
    }
    tools::install_packages(&Package::for_optimize_benchmarks())?;
    let rustc = process::read(Command::new("rustc").arg("--version"))?;
    let compilers = format!("{rustc}; {}", version(&mut Command::new(CLANG))?);

    let mut rows = String::new();
    for set in SETS.iter().filter(|set| bench.wants(set.name)) {
        let folder = (set.sources)(&bench.cache.build_dir())?;
        let training = vec![set.rounds.to_owned()];
        let project = Project::new(bench, set.name, folder, set.language, training, &compilers)?;
        rows += &rows_of(&project)?;
    }
    let ripgrep = bench.wants(ripgrep::SET).then(|| ripgrep::table(bench, &compilers));
    let by_hand = (!rows.is_empty()).then(|| format!("{HEADER}{rows}"));
    let tables = [by_hand, ripgrep.transpose()?, autofdo::table(bench, &compilers)?];
    println!("\n## Optimised builds\n\n{}; {compilers}.", machine()?);
    tables.iter().flatten().for_each(|table| println!("\n{table}"));
    Ok(())
}

fn rows_of(project: &Project) -> Result<String> {
    let plain = project.count(&project.plain()?.program, &project.training, None)?;
    let count = |program: &Path| {
        anyhow::Ok(project.count(program, &project.training, Some(&plain))?.instructions)
    };
    let by_hand = [count(&by_hand::pgo(project)?)?, count(&by_hand::pgo_and_bolt(project)?)?];
    let mut rows = String::new();
    for ((steps, bolt), theirs) in [("PGO", false), ("PGO and BOLT", true)].into_iter().zip(by_hand)
    {
        let ours = count(&project.optimize(bolt)?.program)?;
        rows += &format!(
            "\n| `{}` | {steps} | {:.1} M | {:.1} M | {:.1} M | {:+.2}% | {:+.2}% |",
            project.name,
            plain.instructions / 1e6,
            theirs / 1e6,
            ours / 1e6,
            extra(ours, plain.instructions),
            extra(ours, theirs),
        );
    }
    Ok(rows)
}
