//! Starts Cargo with the shims in place.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::command_line::CommandLine;
use super::compiler::Rustc;
use super::config::{self, Config};
use super::shims::{self, STAMP_VARIABLE, Sampler, Settings, Shims};
use super::workspace::Folders;
use super::{Error, process};
use crate::instrumentation::Instrumentation;

/// How Cargo ended.
#[derive(Debug)]
pub struct Outcome {
    /// Cargo's exit status.
    pub status: u8,
    /// What a successful `cargo build` made, unless the user asked for quiet.
    pub products: Vec<Products>,
}

/// The programs for one target.
#[derive(Debug)]
pub struct Products {
    /// The value of `--target`, which the optimised build must repeat.
    pub target: String,
    /// Where the programs are.
    pub folder: PathBuf,
}

/// Runs Cargo with `arguments`, and instruments what it builds for the target.
///
/// For every command but `build`, Cargo replaces this process on Unix.
pub fn run(instrumentation: Instrumentation, arguments: &[OsString]) -> Result<Outcome, Error> {
    let line = CommandLine::parse(arguments)?;
    let config = Config::load(&line.configs)?;
    let rustc = config.program("rustc").unwrap_or_else(|| "rustc".into());
    let rustc = Rustc::ask(rustc, line.toolchain.clone())?;
    let mut cargo = line.cargo(line.command);

    let mut targets = if line.targets.is_empty() { config.targets() } else { line.targets.clone() };
    if targets.is_empty() {
        // Only with a target does Cargo compile build scripts and macros apart from the program.
        targets.push(rustc.host()?.to_owned());
        cargo.arg("--target").args(&targets);
    }
    for target in targets.iter_mut().filter(|target| *target == "host-tuple") {
        rustc.host()?.clone_into(target);
    }
    let sampler = instrumentation.sampling.map(|sampling| {
        targets.iter().try_for_each(|target| rustc.check_target(target))?;
        Ok(Sampler::new(sampling, rustc.llvm_library()?))
    });
    let sampler = sampler.transpose()?;

    let folders = Folders::create(&line, &config)?;
    let (pgokit, stamp) = shims::identify(instrumentation)?;
    let settings = Settings {
        sampler,
        continuous: instrumentation.continuous,
        stamp,
        build_folder: folders.build.as_ref().unwrap_or(&folders.target).clone(),
        wrapper: behind_shim(config.program("rustc-wrapper"), |outer| outer.wrapper)?,
        rustdoc: behind_shim(config.program("rustdoc"), |outer| outer.rustdoc)?,
        pgokit,
    };
    let shims = Shims::install(&folders.target, settings)?;
    replace_program(&mut cargo, "rustc-wrapper", &shims.rustc_wrapper()?);
    replace_program(&mut cargo, "rustdoc", &shims.rustdoc()?);
    if let Some(build) = &folders.build {
        cargo.arg("--config").arg(config::assignment("build-dir", build));
    }
    cargo.arg("--target-dir").arg(&folders.target).args(&line.rest);
    cargo.env(STAMP_VARIABLE, &shims.settings.stamp);

    if line.command != "build" {
        return Ok(Outcome { status: process::become_program(&mut cargo)?, products: Vec::new() });
    }
    let status = process::wait_for(&mut cargo)?;
    let products = targets.into_iter().filter(|_| status == 0 && !line.quiet).map(|target| {
        let name = Path::new(target.trim_end_matches(".json")).file_name().unwrap_or_default();
        Products { folder: folders.target.join(name).join(line.profile_folder()), target }
    });
    Ok(Outcome { status, products: products.collect() })
}

/// Sets `build.<key>` by an option where that is enough, so that the programs which Cargo runs
/// inherit nothing. A variable such as `RUSTC_WRAPPER` would override the option.
fn replace_program(cargo: &mut Command, key: &str, shim: &Path) {
    let variable = config::variable_for(key);
    if env::var_os(&variable).is_some() {
        cargo.env(variable, shim);
    } else {
        cargo.arg("--config").arg(config::assignment(key, shim));
    }
}

/// The user's own program, when pgokit runs inside another `pgokit cargo` and inherits its shim.
fn behind_shim(
    program: Option<PathBuf>,
    original: fn(Settings) -> Option<PathBuf>,
) -> Result<Option<PathBuf>, Error> {
    match program.as_deref().and_then(shims::recognise) {
        Some((_, folder)) => Ok(original(Shims::open(folder)?.settings)),
        None => Ok(program),
    }
}
