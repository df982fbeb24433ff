//! A Cargo project that is built several times, and the files that each build makes.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::command_line::CommandLine;
use super::launch::Invocation;
use super::workspace::{self, Folders};
use super::{Error, shims};
use crate::build_mode::BuildMode;
use crate::toolchain::Rustc;

/// The folder of these builds, beside those of `pgokit cargo`.
const FOLDER: &str = "optimize";

pub(crate) struct Project {
    invocation: Invocation,
    folders: Folders,
    /// The name that the user chose.
    binary: Option<String>,
}

/// One of Cargo's JSON messages. Only those about artifacts have all the fields.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Project {
    /// `arguments` are those of `cargo build`. The release profile is the default.
    pub(crate) fn open(arguments: &[OsString], binary: Option<String>) -> Result<Self, Error> {
        let has_toolchain =
            arguments.first().is_some_and(|w| w.as_encoded_bytes().starts_with(b"+"));
        let (toolchain, rest) = arguments.split_at(has_toolchain.into());
        let mut line = CommandLine::parse(&[toolchain, &["build".into()], rest].concat())?;
        if !line.names_profile() {
            line.rest.push("--release".into());
        }
        line.rest.extend(binary.iter().map(|name| format!("--bin={name}").into()));
        let invocation = Invocation::open(line)?;
        if invocation.targets.len() > 1 {
            let cause = "make several programs, and a profile fits only one";
            return Err(Error::refused("several targets", cause, "add `-- --target NAME`"));
        }
        let folders = Folders::create(&invocation.line, &invocation.config)?;
        Ok(Self { invocation, folders, binary })
    }

    /// Those of the build that choose what it makes.
    pub(crate) fn arguments(&self) -> String {
        let words = self.invocation.line.rest.iter().map(|word| word.to_string_lossy());
        let is_idle = |word: &str| matches!(word, "-q" | "--quiet" | "-v" | "-vv" | "--verbose");
        words.filter(|word| !is_idle(word)).collect::<Vec<_>>().join(" ")
    }

    /// Where the work goes unless the user names a place.
    pub(crate) fn default_work_folder(&self) -> PathBuf {
        self.folders.target.join(FOLDER)
    }

    /// The name and release of each compiler of the last build, for the summary.
    pub(crate) fn compiler_names(&self) -> Vec<String> {
        vec!["rustc".into()]
    }

    /// What the last instrumented build in `_folder` linked without counters.
    pub(crate) fn uncounted(&self, _folder: &Path) -> Vec<String> {
        Vec::new()
    }

    pub(crate) fn rustc(&self) -> &Rustc {
        &self.invocation.rustc
    }

    /// A command that builds in `folder`, and prints what [`Self::products`] reads. No other
    /// build may be using the folder.
    pub(crate) fn command(&self, build_mode: &BuildMode, folder: &Path) -> Result<Command, Error> {
        let folders = Folders {
            target: workspace::create(folder)?,
            build: (self.folders.build.as_ref())
                .map(|build| workspace::create(&build.join(FOLDER)))
                .transpose()?,
            default_programs: Vec::new(),
        };
        // Each profile has settings of its own, which would pile up.
        let _ = fs::remove_dir_all(folders.target.join(shims::FOLDER));
        let sampler = self.invocation.sampler(build_mode)?;
        let mut cargo = self.invocation.command(build_mode, sampler, &folders)?;
        cargo.arg("--message-format=json-render-diagnostics");
        Ok(cargo)
    }

    /// The program, and the shared libraries that were built with it.
    pub(crate) fn products(&self, messages: &str) -> Result<(PathBuf, Vec<PathBuf>), Error> {
        let artifacts: Vec<Artifact> =
            messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let is_shared = |artifact: &&Artifact| {
            artifact.target.kind.iter().any(|kind| kind == "cdylib" || kind == "dylib")
        };
        let mut libraries: Vec<_> = (artifacts.iter().filter(is_shared))
            .flat_map(|artifact| artifact.filenames.iter().map(move |file| (artifact, file)))
            .filter(|(_, file)| file.extension().is_some_and(|e| e == "so" || e == "dylib"))
            .collect();
        let mut programs: Vec<_> =
            artifacts.iter().filter_map(|it| Some((it, it.executable.as_ref()?))).collect();
        if programs.is_empty() {
            programs = std::mem::take(&mut libraries);
        }

        let is_chosen = |artifact: &Artifact| match &self.binary {
            Some(name) => *name == artifact.target.name,
            None => (self.folders.default_programs.iter())
                .any(|(id, name)| *id == artifact.package_id && *name == artifact.target.name),
        };
        let chosen: Vec<_> = programs.iter().filter(|(it, _)| is_chosen(it)).copied().collect();
        match (&programs[..], &chosen[..]) {
            ([(_, program)], _) | (_, [(_, program)]) => {
                let libraries = libraries.into_iter().map(|(_, file)| file.clone());
                Ok((program.into(), libraries.collect()))
            }
            ([], _) => Err(Error::refused(
                "this build",
                "makes no program and no shared library",
                "choose a package that has one with -p, or add `-- --example NAME`",
            )),
            _ => {
                let mut names: Vec<_> = programs.iter().map(|(it, _)| &*it.target.name).collect();
                names.sort_unstable();
                Err(Error::refused(
                    format!("this build makes {},", names.join(", ")),
                    "and only one can be optimised",
                    "choose with --bin NAME or -p PACKAGE",
                ))
            }
        }
    }
}
