//! A Cargo project that is built several times, and the files that each build makes.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::symbol::Symbol;
use pgokit_profdata::Profile;

use super::command_line::CommandLine;
use super::launch::{Invocation, Variation, folder_of};
use super::native::Survey;
use super::products::{Choice, Target};
use super::workspace::{self, Folders};
use super::{Error, config, dry_run, shims, symbols};
use crate::build_mode::BuildMode;
use crate::process;
use crate::toolchain::Rustc;

/// The folder of these builds, beside those of `pgokit cargo`.
const FOLDER: &str = "optimize";
/// The [`Survey`] of the last build that was not plain.
const SURVEY: &str = "native.json";

pub(crate) struct Project {
    invocation: Invocation,
    folders: Folders,
    /// The name that the user chose.
    binary: Option<String>,
    /// The options that override the Cargo profile, in every build but the plain one.
    overrides: Vec<String>,
    /// Whether the last profile that was applied has the symbols of a build with `--target`.
    follows_named_target: bool,
    /// The folders of the last build, and whether it had counters or a profile.
    last: Option<(Folders, bool)>,
    /// The C and C++ compilers of the last build, if that had counters or a profile.
    native_compilers: Vec<String>,
}

impl Project {
    /// `arguments` are those of `cargo build`. The release profile is the default.
    pub(crate) fn open(arguments: &[OsString], binary: Option<String>) -> Result<Self, Error> {
        let has_toolchain =
            arguments.first().is_some_and(|w| w.as_encoded_bytes().starts_with(b"+"));
        let (toolchain, rest) = arguments.split_at(has_toolchain.into());
        let mut line = CommandLine::parse(&[toolchain, &["build".into()], rest].concat())?;
        line.prefer_release();
        let mut invocation = Invocation::open(line)?;
        if invocation.targets.len() > 1 {
            let cause = "make several programs, and a profile fits only one";
            return Err(Error::refused("several targets", cause, "add `-- --target NAME`"));
        }
        let folders = Folders::create(&invocation.line, &invocation.config)?;
        let rest = &mut invocation.line.rest;
        rest.extend(binary.as_ref().and_then(|name| selection(name, rest, &folders.targets)));
        Ok(Self {
            invocation,
            folders,
            binary,
            overrides: Vec::new(),
            follows_named_target: false,
            last: None,
            native_compilers: Vec::new(),
        })
    }

    /// Those of the build that choose what it makes.
    pub(crate) fn arguments(&self) -> String {
        let words = self.invocation.line.rest.iter().map(|word| word.to_string_lossy());
        let is_idle = |word: &str| matches!(word, "-q" | "--quiet" | "-v" | "-vv" | "--verbose");
        let mut words: Vec<_> = words.filter(|word| !is_idle(word)).collect();
        let chosen = self.binary.as_ref().map(|name| format!("--bin={name}").into());
        words.extend(chosen.filter(|word| !words.contains(word)));
        words.join(" ")
    }

    /// Where the work goes unless the user names a place.
    pub(crate) fn default_work_folder(&self) -> PathBuf {
        self.folders.target.join(FOLDER)
    }

    /// The name and release of each compiler of the last build.
    pub(crate) fn compiler_names(&self) -> Vec<String> {
        let banner = process::answer(self.invocation.rustc_command().arg("-V"), "rustc -V");
        let banner = banner.unwrap_or_else(|_| "rustc".into());
        let rustc = banner.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        [rustc].into_iter().chain(self.native_compilers.iter().cloned()).collect()
    }

    /// The native libraries that the last instrumented or optimised build in `folder` linked
    /// without counters or a profile.
    pub(crate) fn uncounted(&self, folder: &Path) -> Vec<String> {
        let text = fs::read(folder.join(SURVEY)).unwrap_or_default();
        serde_json::from_slice::<Survey>(&text).unwrap_or_default().uncounted.into_iter().collect()
    }

    pub(crate) fn rustc(&self) -> &Rustc {
        &self.invocation.rustc
    }

    /// Overrides the Cargo profile in every build but the plain one. `lto` is spelled as in
    /// `Cargo.toml`.
    ///
    /// Cargo hashes its profile into symbols, so other overrides need another training run.
    pub(crate) fn set_recipe(&mut self, lto: Option<&str>, codegen_units: Option<u32>) {
        let lto = lto.map(|mode| match mode {
            "true" | "false" => format!("lto={mode}"),
            _ => format!("lto={}", config::quoted(mode)),
        });
        let settings = lto.into_iter().chain(codegen_units.map(|it| format!("codegen-units={it}")));
        let profile = config::quoted(self.invocation.line.profile());
        self.overrides = settings.map(|it| format!("--config=profile.{profile}.{it}")).collect();
    }

    /// The user's own LTO, which is `fat`, `thin`, `off` or `false`, and number of codegen units.
    pub(crate) fn settings_in_force(&self) -> Result<(String, Option<u32>), Error> {
        let units = dry_run::units(&self.invocation, &[], &self.folders.target)?;
        let linked = units.iter().filter(|unit| unit.is_final);
        let unit = linked.max_by_key(|unit| (unit.is_program, unit.lto.is_some()));
        let lto = match unit.and_then(|unit| unit.lto.as_deref()) {
            None => "false",
            Some("") => "fat",
            Some(mode) => mode,
        };
        Ok((lto.into(), unit.and_then(|unit| unit.codegen_units)))
    }

    /// A command that builds in `folder`, and prints what [`Self::products`] reads. No other
    /// build may be using the folder.
    pub(crate) fn command(
        &mut self,
        build_mode: &BuildMode,
        folder: &Path,
    ) -> Result<Command, Error> {
        let folders = Folders {
            target: workspace::create(folder)?,
            build: (self.folders.build.as_ref())
                .map(|build| workspace::create(&build.join(FOLDER)))
                .transpose()?,
            default_programs: Vec::new(),
            targets: Vec::new(),
        };
        // Each profile has settings of its own, which would pile up.
        let _ = fs::remove_dir_all(folders.target.join(shims::FOLDER));
        let sampler = self.invocation.sampler(build_mode)?;
        let variation = self.variation(build_mode, &folders.target);
        let mut cargo = self.invocation.command(build_mode, sampler, &variation, &folders)?;
        cargo.arg("--message-format=json-render-diagnostics");
        let is_profiled = matches!(build_mode, BuildMode::Instrument(_) | BuildMode::Apply(_));
        self.last = Some((folders, is_profiled));
        Ok(cargo)
    }

    fn variation(&mut self, build_mode: &BuildMode, scratch: &Path) -> Variation {
        let invocation = &self.invocation;
        let (is_plain, profile) = match build_mode {
            BuildMode::Apply(application) => (false, Profile::read(&application.profile).ok()),
            other => (matches!(other, BuildMode::Plain), None),
        };
        let options = if is_plain { Vec::new() } else { self.overrides.clone() };
        // If the dry run fails, the real one will say why.
        let ordinary = (invocation.adds_target)
            .then(|| dry_run::units(invocation, &options, scratch).unwrap_or_default());
        if let Some((profile, ordinary)) = profile.as_ref().zip(ordinary.as_ref()) {
            let target = invocation.targets.iter().map(|target| format!("--target={target}"));
            let options: Vec<_> = options.iter().cloned().chain(target).collect();
            let with_target = || dry_run::units(invocation, &options, scratch);
            self.follows_named_target =
                symbols::is_from_named_target(profile, invocation, ordinary, with_target, scratch);
        }
        Variation {
            options,
            ordinary: ordinary.filter(|_| is_plain || !self.follows_named_target),
            // A sampled program is meant for production.
            is_for_training_only: matches!(build_mode, BuildMode::Instrument(it) if it.sampling.is_none()),
            takes_default_compilers: true,
            may_substitute_clang: profile.as_ref().is_none_or(has_foreign_code),
        }
    }

    /// The chosen program or library, and the other programs and shared libraries of the build.
    pub(crate) fn products(&mut self, messages: &str) -> Result<(PathBuf, Vec<PathBuf>), Error> {
        let (folders, is_profiled) =
            self.last.as_ref().map_or((&self.folders, false), |(it, is)| (it, *is));
        let target = self.invocation.targets.first().map(|it| folder_of(it)).unwrap_or_default();
        let intermediate = folders.intermediate().join(&target);
        self.native_compilers.clear();
        if is_profiled {
            let survey = Survey::of(messages, folders.intermediate(), &intermediate);
            let path = folders.target.join(SURVEY);
            let text = serde_json::to_vec(&survey).map_err(Into::into);
            text.and_then(|text| fs::write(&path, text)).map_err(Error::file(&path))?;
            self.native_compilers = survey.compilers.into_iter().collect();
        }
        let choice = Choice {
            name: self.binary.as_deref(),
            defaults: &self.folders.default_programs,
            finished: &folders.target.join(&target),
            intermediate: &intermediate,
        };
        choice.among(messages)
    }
}

/// The option that has Cargo build what `--bin` names, unless `arguments` ask for everything.
fn selection(name: &str, arguments: &[OsString], targets: &[Target]) -> Option<OsString> {
    let has = |option: &str| arguments.iter().any(|word| word == option);
    let is_a = |kind| targets.iter().any(|target| target.is_named(name) && target.is(kind));
    if has("--workspace") {
        None
    } else if !is_a("bin") && (is_a("cdylib") || is_a("dylib")) {
        (!has("--lib")).then(|| "--lib".into())
    } else {
        Some(format!("--bin={name}").into())
    }
}

/// Whether a profile may have counts for C or C++. If not, clang would have nothing to add.
fn has_foreign_code(profile: &Profile) -> bool {
    profile.functions().any(|function| {
        let name = String::from_utf8_lossy(function.name());
        name != "main" && !Symbol::split(&name).is_rust()
    })
}
