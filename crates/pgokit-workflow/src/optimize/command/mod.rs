//! Builds with Make, CMake and the like, through the compilers in `CC` and `CXX`.
//!
//! Such a build does not know that a profile changes its objects. Three things keep one phase's
//! objects out of the next:
//!
//! - what the compilers made in an earlier phase is deleted, by their [journal];
//! - any other object or library is [made to look old](backdate), so that the build remakes it;
//! - the [links] are then checked for inputs that were not remade.

mod backdate;
mod copies;
mod journal;
pub(super) mod libtool;
mod links;
mod probes;
mod session;
mod shim;
pub(super) mod times;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use self::journal::Journal;
pub(super) use self::session::Session;
pub use self::shim::run_as_compiler;
use super::backup::Backup;
use super::runner::{self, Runner};
use super::stage::{Kind, Stage};
use super::work::{self, Work};
use super::{Error, counters, place};
use crate::bolt_link;
use crate::build_mode::BuildMode;
use crate::toolchain::Compilers;

pub(super) struct Project {
    build: String,
    clean: Option<String>,
    /// Absolute, but perhaps a link.
    program: PathBuf,
    /// The user's own, which make the plain build.
    pub(super) compilers: Compilers,
    /// What every other build has, if the run needs clang and those are a default GCC.
    pub(super) preferred: Option<Compilers>,
    /// What every other build has instead.
    recipe: (Option<Compilers>, Vec<OsString>),
    /// Whether the instrumented programs and libraries are this run's result.
    pub(super) keeps_instrumented_links: bool,
}

impl Project {
    pub(super) fn open(
        build: String,
        clean: Option<String>,
        program: &Path,
    ) -> Result<Self, Error> {
        let program = std::path::absolute(program).map_err(Error::file(program))?;
        if program.to_str().is_none() {
            let message = format!("{}: its path is not UTF-8", program.display());
            return Err(Error::new(message, "build in another folder"));
        }
        // It is about to be deleted, so it had better be something that a linker made.
        let is_there = program.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
        if is_there && !libtool::is_script(&program) {
            counters::has_counters(&program)?;
        }
        Ok(Self {
            build,
            clean,
            program,
            compilers: Compilers::find().map_err(Error::of)?,
            preferred: None,
            recipe: Default::default(),
            keeps_instrumented_links: false,
        })
    }

    pub(super) fn program(&self) -> &Path {
        &self.program
    }

    pub(super) fn compiler(&self) -> PathBuf {
        self.in_use().c.program.clone()
    }

    /// Gives every build but the plain one other compilers, and flags before its own.
    pub(super) fn set_recipe(&mut self, compilers: Option<Compilers>, flags: Vec<OsString>) {
        self.recipe = (compilers, flags);
    }

    /// The compilers of every build but the plain one.
    pub(super) fn in_use(&self) -> &Compilers {
        self.recipe.0.as_ref().unwrap_or(self.without_recipe())
    }

    /// Those that it has unless a recipe names others.
    pub(super) fn without_recipe(&self) -> &Compilers {
        self.preferred.as_ref().unwrap_or(&self.compilers)
    }

    /// Gives `command` the compilers, which apply `build_mode` while the session lasts.
    pub(super) fn begin(
        &self,
        build_mode: BuildMode,
        work: &Work,
        backup: &Backup,
        command: &mut Command,
    ) -> Result<Session, Error> {
        let (compilers, flags) = match build_mode {
            BuildMode::Plain => (&self.compilers, Vec::new()),
            _ => (self.in_use(), self.recipe.1.clone()),
        };
        Session::begin(work, compilers, &self.compilers, flags, build_mode, backup, command)
    }

    pub(super) fn build(
        &self,
        kind: Kind,
        build_mode: &BuildMode,
        work: &Work,
        backup: &Backup,
        runner: &mut Runner,
    ) -> Result<(PathBuf, Vec<PathBuf>), Error> {
        self.check_mode(build_mode)?;
        let journal = Journal::of(work);
        let mut leftovers = journal.leftovers()?;
        let follows_another = !leftovers.is_empty();
        let script = libtool::script_of(&self.program);
        let behind_script = script.as_deref().map(libtool::program_of);
        let places = [self.program.clone()].into_iter().chain(script).chain(behind_script);
        let places = Vec::from_iter(places.map(|path| place::resolved(&path)));
        // The libraries of an earlier run are part of its result.
        let previous = Stage::find(work, Kind::Pgo)?;
        previous.iter().flat_map(Stage::libraries).try_for_each(|library| backup.keep(library))?;
        places.iter().try_for_each(|place| backup.keep(place))?;
        let here = env::current_dir().map_err(Error::file(Path::new(".")))?;
        let compiled = || backdate::compiled_files(&here, &self.program);
        for library in compiled().filter(|it| backdate::is_library(it)) {
            // An archive of instrumented objects is not the user's, and must not be put back.
            if leftovers.contains(&library) && library.extension().is_some_and(|it| it == "a") {
                work::remove_file(&library)?;
            }
            backup.keep(&library)?;
        }
        if let Some(clean) = &self.clean {
            let mut clean = runner::shell(clean, &[]);
            let _session = self.begin(BuildMode::Plain, work, backup, &mut clean)?;
            runner.succeed(
                &mut clean,
                "the clean command",
                "make it succeed on a clean tree too",
            )?;
        }
        leftovers.extend(places);
        leftovers.iter().try_for_each(|path| work::remove_file(path))?;
        let start = journal.restart()?;
        if kind == Kind::Instrumented {
            work::remove_folder(&work.path("compilers").join(crate::gcc::CLAIMS))?;
        }

        backdate::apply(work, compiled())?;
        let mut command = runner::shell(&self.build, &[]);
        let session = self.begin(build_mode.clone(), work, backup, &mut command)?;
        // The build may run helpers that it has compiled, and those are no part of the training.
        let discarded = runner.aliases.plain(&work.empty_folder("discarded")?)?;
        command.env("LLVM_PROFILE_FILE", format!("{discarded}/%m.profraw"));
        command.env("GCOV_PREFIX", discarded);
        let hint = match self.clean {
            None if follows_another => {
                "correct what it reports above; if it kept files from an earlier phase, give \
                 --clean a command that removes them"
            }
            _ => "correct what it reports above",
        };
        let built = runner.succeed(&mut command, &format!("the {} build", kind.adjective()), hint);
        drop(session);
        let built = built.and_then(|()| self.linked_program(build_mode, work, backup, runner));
        if kind == Kind::Instrumented {
            journal.add_archives(compiled())?;
        }
        backdate::undo(work)?;
        let program = built?;

        let entries = journal.entries()?;
        let is_cleaned = self.clean.is_some();
        let gcc = Some(self.in_use()).filter(|it| it.is_gcc());
        let toolchain = gcc
            .and_then(|it| Some(it.c.program.canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let uncounted = links::Build {
            kind,
            program: &program,
            toolchain: toolchain.as_deref(),
            entries: &entries,
            start,
            here: &here,
            is_cleaned,
        }
        .check(runner)?;
        if kind == Kind::Instrumented {
            work::save(&work.path(work::UNCOUNTED), &uncounted)?;
        }
        if entries.iter().any(|entry| entry.is_swapped) {
            self.warn_of_swap(kind, runner);
        }
        let libraries = entries.iter().filter_map(|entry| entry.link.as_ref());
        let libraries = libraries.map(|link| PathBuf::from(&link.output));
        let mut files = Vec::from_iter(libraries.filter(|path| path.is_file()));
        if !kind.is_for_training() {
            let search = copies::Search { here: &here, program: &program, start };
            files.extend(search.forms_of(&link_names(build_mode, &files)?));
        }
        times::record(work, files.iter().chain([&program]))?;
        Ok((program, files))
    }

    /// Refuses what the compilers cannot do, before anything is changed.
    fn check_mode(&self, build_mode: &BuildMode) -> Result<(), Error> {
        let compilers = self.in_use();
        let flag = match build_mode {
            BuildMode::Plain | BuildMode::ForBolt(_) => return Ok(()),
            BuildMode::Instrument(it) if it.sampling.is_some() => Some("--sampling"),
            BuildMode::Instrument(it) if it.continuous => Some("--continuous"),
            BuildMode::Instrument(it) if it.first_pass.is_some() => Some("a second pass"),
            BuildMode::Instrument(_) | BuildMode::Apply(_) | BuildMode::Sample(_) => None,
        };
        if let Some(flag) = flag.filter(|_| compilers.is_gcc()) {
            return Err(Error::new(
                format!("{flag} needs clang, and the compiler is {}", compilers.name()),
                "leave it out, or set CC to a clang",
            ));
        }
        compilers.check_pgo().map_err(Error::of)
    }

    /// The file that the linker wrote, which libtool hides behind a script.
    fn linked_program(
        &self,
        build_mode: &BuildMode,
        work: &Work,
        backup: &Backup,
        runner: &mut Runner,
    ) -> Result<PathBuf, Error> {
        let Some(script) = libtool::script_of(&self.program) else {
            return Ok(self.program.clone());
        };
        if libtool::relinks(&script) {
            // With this flag the script links its copy, and does not go on to run it.
            let mut command = Command::new(&script);
            command.arg("--lt-dump-script").stdout(Stdio::null());
            backup.keep(&place::resolved(&libtool::program_of(&script)))?;
            let _session = self.begin(build_mode.clone(), work, backup, &mut command)?;
            runner.succeed(&mut command, "libtool's script", "correct what it reports above")?;
        }
        Ok(libtool::program_of(&script))
    }

    fn warn_of_swap(&self, kind: Kind, runner: &Runner) {
        let Some((language, default)) = &self.compilers.displaced else { return };
        let (variable, default) = (language.variable(), default.program.display());
        let name = self.compilers.name();
        runner.warn(match kind {
            Kind::Plain => format!(
                "the plain build has {name} in place of {default} too, since its folder keeps the \
                 compiler that it was configured with; set {variable} to choose"
            ),
            _ => format!(
                "{variable} is not set, and {default} cannot share a profile with {name}, so \
                 {name} takes its place in every build but the plain one; set {variable} to choose"
            ),
        });
    }

    pub(super) fn remove_objects(&self, work: &Work) -> Result<(), Error> {
        Journal::of(work).remove_objects()
    }

    /// Removes what is instrumented, and gives files their times back.
    pub(super) fn tidy(&self, work: &Work) -> Result<(), Error> {
        backdate::undo(work)?;
        Journal::of(work).tidy(self.keeps_instrumented_links)
    }
}

/// What the links of a build are known by. BOLT's notes also have those that it has since moved.
fn link_names(build_mode: &BuildMode, outputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    if let Some(bolt) = build_mode.for_bolt() {
        return bolt.copies().map_err(Error::file(&bolt.notes));
    }
    let links = outputs.iter().filter_map(|path| bolt_link::open(path).ok().flatten());
    Ok(links.map(|link| bolt_link::copy_name(&link)).collect())
}
