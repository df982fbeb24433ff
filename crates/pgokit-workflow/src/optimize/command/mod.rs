//! Builds with Make, CMake and the like, through the compilers in `CC` and `CXX`.
//!
//! Such a build does not know that a profile changes its objects. Three things keep one phase's
//! objects out of the next:
//!
//! - what the compilers made in an earlier phase is deleted, by their [journal];
//! - any other object or library is [made to look old](backdate), so that the build remakes it;
//! - the links are then checked for inputs that were not remade.

mod backdate;
mod compilers;
mod journal;
mod shim;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::backdate::Backdated;
use self::compilers::Compilers;
use self::journal::{Entry, Journal};
pub(super) use self::shim::Session;
pub use self::shim::run_as_compiler;
use super::backup::Backup;
use super::runner::{self, Runner};
use super::stage::{self, Kind, Stage};
use super::work::{self, Work};
use super::{Error, place};
use crate::treatment::Treatment;

pub(super) struct Project {
    build: String,
    clean: Option<String>,
    /// Absolute, but perhaps a link.
    program: PathBuf,
    compilers: Compilers,
    /// The files that stay even if they are instrumented.
    pub(super) delivered: Vec<PathBuf>,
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
        if program.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0) {
            stage::has_counters(&program)?;
        }
        Ok(Self { build, clean, program, compilers: Compilers::find()?, delivered: Vec::new() })
    }

    pub(super) fn program_name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn compiler(&self) -> PathBuf {
        self.compilers.c.program.clone()
    }

    /// Gives `command` the compilers, which apply `treatment` while the session lasts.
    pub(super) fn begin(
        &self,
        treatment: Treatment,
        work: &Work,
        backup: &Backup,
        command: &mut Command,
    ) -> Result<Session, Error> {
        Session::begin(work, &self.compilers, treatment, backup, command)
    }

    pub(super) fn build(
        &self,
        kind: Kind,
        treatment: &Treatment,
        work: &Work,
        backup: &Backup,
        runner: &mut Runner,
    ) -> Result<(PathBuf, Vec<PathBuf>), Error> {
        let journal = Journal::of(work);
        let mut leftovers = journal.leftovers(false)?;
        let follows_another = !leftovers.is_empty();
        let place = place::resolved(&self.program);
        // The libraries of an earlier run are part of its result.
        let previous = Stage::find(work, Kind::Pgo)?.filter(|it| it.facts.invoked == self.program);
        previous.iter().flat_map(Stage::libraries).try_for_each(|library| backup.keep(library))?;
        backup.keep(&place)?;
        if let Some(clean) = &self.clean {
            let mut clean = runner::shell(clean, &[]);
            let _session = self.begin(Treatment::Plain, work, backup, &mut clean)?;
            runner.succeed(
                &mut clean,
                "the clean command",
                "make it succeed on a clean tree too",
            )?;
        }
        leftovers.insert(place);
        leftovers.iter().try_for_each(|path| work::remove_file(path))?;
        let start = journal.restart()?;

        let here = env::current_dir().map_err(Error::file(Path::new(".")))?;
        let backdated = Backdated::under(&here, &self.program);
        let mut command = runner::shell(&self.build, &[]);
        let session = self.begin(treatment.clone(), work, backup, &mut command)?;
        // The build may run helpers that it has compiled, and those are no part of the training.
        let discarded = runner.aliases.plain(&work.empty_folder("discarded")?)?;
        command.env("LLVM_PROFILE_FILE", format!("{discarded}/%m.profraw"));
        let hint = match self.clean {
            None if follows_another => {
                "correct what it reports above; if it kept files from an earlier phase, give \
                 --clean a command that removes them"
            }
            _ => "correct what it reports above",
        };
        runner.succeed(&mut command, &format!("the {} build", kind.adjective()), hint)?;
        drop((session, backdated));

        let entries = journal.entries()?;
        self.check(&entries, start, &here, runner)?;
        let libraries = entries.iter().filter_map(|entry| entry.link.as_ref());
        let libraries =
            libraries.filter(|link| link.shared).map(|link| PathBuf::from(&link.output));
        Ok((self.program.clone(), libraries.filter(|path| path.is_file()).collect()))
    }

    /// Checks that the program is made of what this build compiled.
    fn check(
        &self,
        entries: &[Entry],
        start: std::time::SystemTime,
        here: &Path,
        runner: &Runner,
    ) -> Result<(), Error> {
        let program = place::resolved(&self.program);
        let links: Vec<_> = entries.iter().filter_map(|entry| entry.link.as_ref()).collect();
        if !program.exists() {
            let made = links.iter().map(|link| Path::new(&link.output)).filter(|it| it.is_file());
            let made = journal::list(made, here).map(|list| format!("; it linked {list}"));
            return Err(Error::new(
                format!("the build did not make {}", self.program.display()),
                format!("give --bin the path of the program{}", made.unwrap_or_default()),
            ));
        }
        if entries.iter().all(|entry| entry.optimised.is_empty()) {
            return Err(Error::new(
                "the build compiled nothing with $CC or $CXX",
                "pass them on, as in 'make CC=\"$CC\" CXX=\"$CXX\"'; CMake and Meson read them only \
                 when they configure a new folder, so let the command configure one",
            ));
        }
        if !entries.iter().any(|entry| entry.optimised.contains(&true)) {
            runner.warn(
                "nothing was compiled with optimisation, so a profile can do little; add -O2, or \
                 -DCMAKE_BUILD_TYPE=Release",
            );
        }

        // A program that the build copies or renames could come from any of the links.
        let is_traced = links.iter().any(|link| link.output == program);
        let links = links.iter().filter(|it| !is_traced || it.shared || it.output == program);
        let is_stale = |path: &&Path| place::modified(path).is_some_and(|time| time < start);
        let objects = links.clone().flat_map(|link| &link.objects).map(Path::new);
        match (journal::list(objects.filter(is_stale), here), &self.clean) {
            (None, _) => {}
            (Some(list), Some(_)) => runner
                .warn(format_args!("no profile reaches {list}, which the build does not compile")),
            (Some(list), None) => {
                return Err(Error::new(
                    format!("the build linked {list} without compiling that again"),
                    "give --clean a command that removes the objects, or `true` if they are prebuilt",
                ));
            }
        }
        let libraries = links.flat_map(|link| &link.libraries).map(Path::new);
        let libraries = libraries.filter(|path| path.starts_with(here)).filter(is_stale);
        if let Some(list) = journal::list(libraries, here) {
            runner.warn(format_args!(
                "the build linked {list} without making that again; unless it is prebuilt, give \
                 --clean a command that removes it"
            ));
        }
        Ok(())
    }

    pub(super) fn tidy(&self, work: &Work) -> Result<(), Error> {
        let journal = Journal::of(work);
        let files = journal.leftovers(true)?;
        let files = files.iter().filter(|path| !self.delivered.contains(path));
        // A program without counters is one that the user has built since.
        let mut files = files.filter(|path| stage::has_counters(path).unwrap_or(true));
        files.try_for_each(|path| work::remove_file(path))?;
        journal.keep_only_objects()
    }
}
