//! Starts Cargo with the shims in place.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::command_line::CommandLine;
use super::config::{self, Config};
use super::dry_run::{self, Unit};
use super::shims::{self, STAMP_VARIABLE, Sampler, Settings, Shims};
use super::workspace::Folders;
use super::{Error, native, symbols};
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
    /// The target that the user named, which the optimised build must repeat.
    pub target: Option<String>,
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
    // If the dry run fails, the real one will say why.
    let ordinary = (invocation.adds_target)
        .then(|| dry_run::units(&invocation, &[], &folders.target).unwrap_or_default());
    let variation = Variation { ordinary, ..Variation::default() };
    let mut cargo = invocation.command(&build_mode, sampler, &variation, &folders)?;
    let Invocation { line, targets, adds_target, .. } = invocation;
    if line.command != "build" {
        return Ok(Outcome { status: process::become_program(&mut cargo)?, products: Vec::new() });
    }
    let status = process::wait_for(&mut cargo)?;
    let products = targets.into_iter().filter(|_| status == 0 && !line.quiet).map(|target| {
        let folder = folders.target.join(folder_of(&target)).join(line.profile_folder());
        Products { folder, target: Some(target).filter(|_| !adds_target) }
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

/// The name of the folder in which Cargo builds for `target`.
pub(super) fn folder_of(target: &str) -> String {
    let name = Path::new(target.trim_end_matches(".json")).file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// How one build departs from the user's command, apart from its build mode.
#[derive(Default)]
pub(super) struct Variation {
    /// More options for Cargo.
    pub(super) options: Vec<String>,
    /// The crates of the build with no `--target`, if this one is to have their symbols.
    pub(super) ordinary: Option<Vec<Unit>>,
    /// Whether the time of the build matters more than the speed of the program.
    pub(super) is_for_training_only: bool,
    /// Whether pgokit stands in for the default C and C++ compilers, and not only for named ones.
    pub(super) takes_default_compilers: bool,
    /// Whether clang may then take their place.
    pub(super) may_substitute_clang: bool,
}

/// What a command line and the configuration say, whatever the build mode.
pub(super) struct Invocation {
    pub(super) line: CommandLine,
    pub(super) config: Config,
    pub(super) targets: Vec<String>,
    /// Whether the user named no target, so that `targets` is the host.
    pub(super) adds_target: bool,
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

    pub(super) fn rustc_command(&self) -> Command {
        let mut rustc = Command::new(&self.rustc.program);
        rustc.envs(self.line.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        rustc
    }

    /// Refuses a target or a compiler that cannot be sampled, if `build_mode` samples.
    pub(super) fn sampler(&self, build_mode: &BuildMode) -> Result<Option<Sampler>, Error> {
        let BuildMode::Instrument(Instrumentation { sampling: Some(sampling), earlier, .. }) =
            build_mode
        else {
            return Ok(None);
        };
        self.targets.iter().try_for_each(|target| self.rustc.check_target(target))?;
        Ok(Some(Sampler {
            sampling: *sampling,
            earlier: earlier.clone(),
            library: self.rustc.llvm_library()?,
        }))
    }

    /// Installs the shims, and returns the command that builds through them.
    pub(super) fn command(
        &self,
        build_mode: &BuildMode,
        sampler: Option<Sampler>,
        variation: &Variation,
        folders: &Folders,
    ) -> Result<Command, Error> {
        let Self { line, config, targets, .. } = self;
        let has_ordinary_symbols = variation.ordinary.is_some();
        let (pgokit, stamp) = shims::identify((build_mode, has_ordinary_symbols))?;
        let settings = Settings {
            build_mode: build_mode.clone(),
            sampler,
            stamp,
            build_folder: folders.intermediate().into(),
            wrapper: behind_shim(config.program("rustc-wrapper"), |outer| outer.wrapper)?,
            rustdoc: behind_shim(config.program("rustdoc"), |outer| outer.rustdoc)?,
            pgokit,
            llvm_release: self.rustc.llvm_release(),
            target_folders: targets.iter().map(|target| folder_of(target)).collect(),
            has_ordinary_symbols,
            is_for_training_only: variation.is_for_training_only,
            may_substitute_clang: variation.may_substitute_clang,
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
        symbols::send(variation.ordinary.as_deref().unwrap_or_default(), &mut cargo);
        let for_defaults = variation.takes_default_compilers;
        native::prepare(self, &shims, &folders.target, for_defaults, &mut cargo)?;
        cargo.args(&variation.options).arg("--target-dir").arg(&folders.target).args(&line.rest);
        cargo.env(STAMP_VARIABLE, &shims.settings.stamp);
        Ok(cargo)
    }
}

/// Sets `build.<key>` by an option where that is enough, so that the programs which Cargo runs
/// inherit nothing. A variable such as `RUSTC_WRAPPER` would override the option.
pub(super) fn replace_program(cargo: &mut Command, key: &str, shim: &Path) {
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
