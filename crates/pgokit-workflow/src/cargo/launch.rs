//! Starts Cargo with the shims in place.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Error;
use super::command_line::CommandLine;
use super::config::{self, Config};
use super::shims::{self, STAMP_VARIABLE, Sampler, Settings, Shims};
use super::workspace::Folders;
use crate::build_mode::BuildMode;
use crate::instrumentation::Instrumentation;
use crate::process;
use crate::toolchain::Rustc;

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
    let invocation = Invocation::open(CommandLine::parse(arguments)?)?;
    let build_mode = BuildMode::Instrument(instrumentation);
    // A build that is refused leaves no folder behind.
    let sampler = invocation.sampler(&build_mode)?;
    let folders = Folders::create(&invocation.line, &invocation.config)?;
    let mut cargo = invocation.command(&build_mode, sampler, &folders)?;
    let Invocation { line, targets, .. } = invocation;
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

/// The rustc that Cargo uses in the working folder.
pub(crate) fn configured_rustc() -> Result<PathBuf, Error> {
    Ok(rustc_of(&Config::load(&[])?))
}

fn rustc_of(config: &Config) -> PathBuf {
    config.program("rustc").unwrap_or_else(|| "rustc".into())
}

/// What a command line and the configuration say, whatever the build mode.
pub(super) struct Invocation {
    pub(super) line: CommandLine,
    pub(super) config: Config,
    pub(super) targets: Vec<String>,
    /// Whether the user named no target, so that `targets` is the host.
    adds_target: bool,
    pub(super) rustc: Rustc,
}

impl Invocation {
    pub(super) fn open(line: CommandLine) -> Result<Self, Error> {
        let config = Config::load(&line.configs)?;
        let rustc = Rustc::ask(rustc_of(&config), line.toolchain.clone())?;
        let mut targets =
            if line.targets.is_empty() { config.targets() } else { line.targets.clone() };
        // Only with a target does Cargo compile build scripts and macros apart from the program.
        let adds_target = targets.is_empty();
        if adds_target {
            targets.push(rustc.host()?.to_owned());
        }
        for target in targets.iter_mut().filter(|target| *target == "host-tuple") {
            rustc.host()?.clone_into(target);
        }
        Ok(Self { line, config, targets, adds_target, rustc })
    }

    /// Refuses a target or a compiler that cannot be sampled, if `build_mode` samples.
    pub(super) fn sampler(&self, build_mode: &BuildMode) -> Result<Option<Sampler>, Error> {
        let BuildMode::Instrument(Instrumentation { sampling: Some(sampling), .. }) = build_mode
        else {
            return Ok(None);
        };
        self.targets.iter().try_for_each(|target| self.rustc.check_target(target))?;
        Ok(Some(Sampler { sampling: *sampling, library: self.rustc.llvm_library()? }))
    }

    /// Installs the shims, and returns the command that builds through them.
    pub(super) fn command(
        &self,
        build_mode: &BuildMode,
        sampler: Option<Sampler>,
        folders: &Folders,
    ) -> Result<Command, Error> {
        let Self { line, config, targets, .. } = self;
        let (pgokit, stamp) = shims::identify(build_mode)?;
        let settings = Settings {
            build_mode: build_mode.clone(),
            sampler,
            stamp,
            build_folder: folders.build.as_ref().unwrap_or(&folders.target).clone(),
            wrapper: behind_shim(config.program("rustc-wrapper"), |outer| outer.wrapper)?,
            rustdoc: behind_shim(config.program("rustdoc"), |outer| outer.rustdoc)?,
            pgokit,
        };
        let shims = Shims::install(&folders.target, settings)?;

        let mut cargo = line.cargo(line.command);
        if self.adds_target {
            cargo.arg("--target").args(targets);
        }
        replace_program(&mut cargo, "rustc-wrapper", &shims.rustc_wrapper()?);
        replace_program(&mut cargo, "rustdoc", &shims.rustdoc()?);
        if let Some(build) = &folders.build {
            cargo.arg("--config").arg(config::assignment("build-dir", build));
        }
        cargo.arg("--target-dir").arg(&folders.target).args(&line.rest);
        cargo.env(STAMP_VARIABLE, &shims.settings.stamp);
        Ok(cargo)
    }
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
