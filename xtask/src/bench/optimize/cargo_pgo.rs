//! The flow that cargo-pgo documents: build, run, optimise.

use std::env;

use anyhow::{Context, Result};

use super::project::{Built, Project};
use crate::bench::merge::RIVAL;
use crate::process;

pub(super) const VERSION: &str = "0.3.0";

/// What a user types. `None` stands for the training run, and the rest are commands of `cargo pgo`.
pub(super) const STEPS: [Option<&str>; 3] = [Some("build"), None, Some("optimize")];

pub(super) fn pgo(project: &Project) -> Result<Built> {
    let root = project.bench.cache.build_dir().join("cargo-pgo");
    // It only starts other programs, so optimising it would not change the time of the flow.
    process::run(
        process::cargo()
            .args(["install", "--quiet", "--locked", "--debug", "cargo-pgo", "--version", VERSION])
            .arg("--root")
            .arg(&root),
    )?;
    // It needs llvm-profdata under that very name, which LLVM's own folder has.
    let profdata = process::find(RIVAL).with_context(|| format!("{RIVAL} is not on PATH"))?;
    let llvm = profdata.canonicalize()?.with_file_name("");
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([llvm].into_iter().chain(env::split_paths(&path)))?;

    project.kept(&format!("cargo-pgo-{VERSION}"), |scratch| {
        let program = project.product(scratch);
        for step in STEPS {
            let Some(step) = step else {
                project.train(&program, scratch)?;
                continue;
            };
            let mut command = project.command(root.join("bin/cargo-pgo"), scratch);
            process::read(command.args(["pgo", step]).env("PATH", &path))?;
        }
        Ok(program)
    })
}
