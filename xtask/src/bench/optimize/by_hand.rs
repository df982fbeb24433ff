//! The steps of `pgokit optimize`, done with the stock compilers and LLVM's tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::project::{Language, Project};
use crate::bench::merge::RIVAL;
use crate::process;

const BOLT: &str = "llvm-bolt-22";
const BOLT_FLAGS: [&str; 5] = [
    "-reorder-blocks=ext-tsp",
    "-reorder-functions=cdsort",
    "-split-functions",
    "-split-all-cold",
    "-split-eh",
];

pub(super) fn pgo(project: &Project) -> Result<PathBuf> {
    Ok(project.kept("by-hand", |scratch| with_profile(project, false, scratch))?.program)
}

pub(super) fn pgo_and_bolt(project: &Project) -> Result<PathBuf> {
    let make = |scratch: &Path| rewrite(project, &with_profile(project, true, scratch)?, scratch);
    Ok(project.kept("by-hand-bolt", make)?.program)
}

fn with_profile(project: &Project, for_bolt: bool, scratch: &Path) -> Result<PathBuf> {
    let (prefix, relocations) = match project.language {
        Language::Rust { .. } => ("-C", "-Clink-arg=-Wl,--emit-relocs"),
        Language::C { .. } => ("-f", "-Wl,--emit-relocs"),
    };
    let (raw, profile) = (scratch.join("raw"), scratch.join("merged.profdata"));
    let generate = format!("{prefix}profile-generate={}", raw.display());
    project.train(&project.build(&[&generate], scratch)?, scratch)?;
    process::run(Command::new(RIVAL).arg("merge").arg(&raw).arg("-o").arg(&profile))?;

    let apply = format!("{prefix}profile-use={}", profile.display());
    let flags: Vec<_> =
        [apply.as_str()].into_iter().chain(for_bolt.then_some(relocations)).collect();
    project.build(&flags, scratch)
}

fn rewrite(project: &Project, program: &Path, scratch: &Path) -> Result<PathBuf> {
    let [counting, runs, profile, result] =
        ["counting", "runs", "merged.fdata", "bolted"].map(|name| scratch.join(name));
    fs::create_dir(&runs)?;
    process::read(
        Command::new(BOLT)
            .arg(program)
            .args(["-instrument", "-instrumentation-file-append-pid", "-instrumentation-file"])
            .arg(runs.join("run"))
            .arg("-o")
            .arg(&counting),
    )?;
    project.train(&counting, scratch)?;

    let runs = runs.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    process::read(Command::new("merge-fdata-22").args(runs).arg("-o").arg(&profile))?;
    process::read(
        Command::new(BOLT)
            .arg(program)
            .arg("-data")
            .arg(profile)
            .args(BOLT_FLAGS)
            .arg("-o")
            .arg(&result),
    )?;
    Ok(result)
}
