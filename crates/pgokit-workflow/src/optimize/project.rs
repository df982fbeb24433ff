//! The ways of building, behind one interface.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use super::backup::Backup;
use super::command::{self, Session};
use super::runner::Runner;
use super::stage::Kind;
use super::work::{self, Work};
use super::{Build, Error, counters, place};
use crate::build_mode::BuildMode;
use crate::cargo;

pub(super) enum Project {
    Cargo(Box<cargo::Project>),
    Command(Box<command::Project>),
    /// The absolute path of a program that is there already.
    Prebuilt(PathBuf),
}

impl Project {
    pub(super) fn open(build: Build) -> Result<Self, Error> {
        Ok(match build {
            Build::Cargo { arguments, binary } => {
                Self::Cargo(cargo::Project::open(&arguments, binary)?.into())
            }
            Build::Command { build, clean, program } => {
                Self::Command(command::Project::open(build, clean, &program)?.into())
            }
            Build::Prebuilt { program } => {
                let program = std::path::absolute(&program).map_err(Error::file(&program))?;
                counters::has_counters(&program)?;
                Self::Prebuilt(program)
            }
        })
    }

    /// The settings that decide which program is built.
    pub(super) fn subject(&self) -> String {
        match self {
            Self::Cargo(project) => format!("`cargo build {}`", project.arguments()),
            Self::Command(project) => format!("--bin {}", project.program().display()),
            Self::Prebuilt(program) => format!("--bin {}", program.display()),
        }
    }

    pub(super) fn default_folder(&self) -> PathBuf {
        match self {
            Self::Cargo(project) => project.default_work_folder(),
            Self::Command(_) | Self::Prebuilt(_) => ".pgokit".into(),
        }
    }

    /// The name and release of each compiler.
    pub(super) fn compiler_names(&self, kind: Kind) -> Vec<String> {
        match self {
            Self::Cargo(project) => project.compiler_names(),
            Self::Command(project) if kind == Kind::Plain => vec![project.compilers.name()],
            Self::Command(project) => vec![project.in_use().name()],
            Self::Prebuilt(_) => Vec::new(),
        }
    }

    /// The code that the instrumented build linked without counters.
    pub(super) fn uncounted(&self, work: &Work) -> Vec<String> {
        match self {
            Self::Cargo(project) => project.uncounted(&work.path("cargo")),
            Self::Command(_) => {
                work::load(&work.path(work::UNCOUNTED)).ok().flatten().unwrap_or_default()
            }
            Self::Prebuilt(_) => Vec::new(),
        }
    }

    /// Returns the program, and the other programs and shared libraries of its build.
    pub(super) fn build(
        &mut self,
        kind: Kind,
        build_mode: &BuildMode,
        work: &Work,
        backup: &Backup,
        runner: &mut Runner,
    ) -> Result<(PathBuf, Vec<PathBuf>), Error> {
        let project = match self {
            Self::Cargo(project) => project,
            Self::Command(project) => return project.build(kind, build_mode, work, backup, runner),
            Self::Prebuilt(program) => {
                backup.keep_itself(&place::resolved(program))?;
                return Ok((program.clone(), Vec::new()));
            }
        };
        // One folder serves every phase: build scripts run once, and generated paths stay the same.
        let mut cargo = project.command(build_mode, &work.path("cargo"))?;
        let messages = work.path("cargo-messages.json");
        cargo.stdout(File::create(&messages).map_err(Error::file(&messages))?);
        let what = format!("the {} build", kind.adjective());
        runner.succeed(&mut cargo, &what, "correct what Cargo reports above")?;
        let messages = fs::read(&messages).map_err(Error::file(&messages))?;
        Ok(project.products(&String::from_utf8_lossy(&messages))?)
    }

    /// Lets a training command such as `make check` compile more, as the build did.
    pub(super) fn resume(
        &self,
        build_mode: BuildMode,
        work: &Work,
        backup: &Backup,
        command: &mut Command,
    ) -> Result<Option<Session>, Error> {
        match self {
            Self::Cargo(_) | Self::Prebuilt(_) => Ok(None),
            Self::Command(project) => project.begin(build_mode, work, backup, command).map(Some),
        }
    }

    /// Makes [`Self::tidy`] spare the instrumented programs and libraries.
    pub(super) fn keep_instrumented_links(&mut self) {
        if let Self::Command(project) = self {
            project.keeps_instrumented_links = true;
        }
    }

    /// Keeps the user's own next build from linking a result that was not delivered.
    pub(super) fn remove_objects(&self, work: &Work) -> Result<(), Error> {
        match self {
            Self::Cargo(_) | Self::Prebuilt(_) => Ok(()),
            Self::Command(project) => project.remove_objects(work),
        }
    }

    /// Leaves nothing instrumented for the user's own next build to pick up.
    pub(super) fn tidy(&self, work: &Work) -> Result<(), Error> {
        match self {
            Self::Cargo(_) | Self::Prebuilt(_) => Ok(()),
            Self::Command(project) => project.tidy(work),
        }
    }
}
