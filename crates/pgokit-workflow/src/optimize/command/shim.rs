//! The compilers that a build is given, which are links to pgokit.
//!
//! Their path is the same in every phase, because CMake keeps it. It keeps it afterwards too, so
//! outside a [`Session`] they are the user's compilers and nothing more.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::journal::{Entry, Journal};
use crate::build_mode::BuildMode;
use crate::cc;
use crate::optimize::backup::Backup;
use crate::optimize::work::{self, Work};
use crate::optimize::{Error, place, runner, shell};
use crate::process::{self, exit_code};
use crate::toolchain::{self, C_STAND_IN, CXX_STAND_IN, Compilers};

const SETTINGS: &str = "settings.json";
/// Locked for the length of a session, which thus ends even if pgokit is killed.
const LOCK: &str = "session.lock";

#[derive(Serialize, Deserialize)]
struct Settings {
    compilers: Compilers,
    /// Those of the recipe, for every command of the build but its probes.
    flags: Vec<OsString>,
    build_mode: BuildMode,
    journal: Journal,
    backup: Backup,
}

pub(in crate::optimize) struct Session {
    _lock: File,
}

impl Session {
    pub(super) fn begin(
        work: &Work,
        compilers: &Compilers,
        flags: Vec<OsString>,
        build_mode: BuildMode,
        backup: &Backup,
        command: &mut Command,
    ) -> Result<Self, Error> {
        let folder = work.path("compilers");
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        // sccache would otherwise take the same command in another phase for the same work.
        let buster = format!("{build_mode:?} {flags:?}");
        let (compilers, journal, backup) = (compilers.clone(), Journal::of(work), backup.clone());
        work::save(
            &folder.join(SETTINGS),
            &Settings { compilers, flags, build_mode, journal, backup },
        )?;
        let path = folder.join(LOCK);
        let lock = File::create(&path).and_then(|it| it.lock().map(|()| it));
        let lock = lock.map_err(Error::file(&path))?;

        let pgokit = runner::own_path()?;
        for (variable, name) in [("CC", C_STAND_IN), ("CXX", CXX_STAND_IN)] {
            let path = folder.join(name);
            if fs::read_link(&path).ok().as_ref() != Some(&pgokit) {
                place::symlink(&pgokit, &path)?;
            }
            // Make hands `$(CC)` to a shell unquoted.
            command.env(variable, shell::as_plain(&path).unwrap_or(name));
        }
        if shell::as_plain(&folder).is_none() {
            let old = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths([folder.clone()].into_iter().chain(env::split_paths(&old)));
            let hint = "give --work-dir a path without one";
            let path =
                path.map_err(|_| Error::new(format!("{} has a colon", folder.display()), hint))?;
            command.env("PATH", path);
        }
        command.env("CCACHE_DISABLE", "1").env("SCCACHE_RECACHE", "1");
        command.env("SCCACHE_C_CUSTOM_CACHE_BUSTER", buster);
        Ok(Self { _lock: lock })
    }
}

/// Compiles, if `program`, this process's name, is that of a build's compiler, and returns the
/// status to exit with. An error that concerns one source goes to `report`.
pub fn run_as_compiler(
    program: &Path,
    arguments: impl Iterator<Item = OsString>,
    report: &mut dyn FnMut(cc::Error),
) -> Option<Result<u8, Error>> {
    toolchain::is_stand_in(program).then(|| compile(program, arguments, report))
}

fn compile(
    program: &Path,
    arguments: impl Iterator<Item = OsString>,
    report: &mut dyn FnMut(cc::Error),
) -> Result<u8, Error> {
    let found = toolchain::locate(program);
    let program = found.as_deref().unwrap_or(program);
    let path = program.with_file_name(SETTINGS);
    let Settings { compilers, flags, build_mode, journal, backup } = work::load(&path)?
        .ok_or_else(|| {
            let hint = "configure the build again, or run `pgokit optimize`";
            Error::new(format!("{} is missing", path.display()), hint)
        })?;
    let compiler = if program.ends_with(CXX_STAND_IN) { compilers.cxx } else { compilers.c };
    let (name, mut words) = (compiler.program.as_os_str(), compiler.flags);
    words.extend(arguments);
    let run = |words: &[OsString]| {
        let status = process::status(Command::new(name).args(words));
        Ok(exit_code(status.map_err(|error| cc::Error::Run { program: name.into(), error })?))
    };
    let lock = File::open(program.with_file_name(LOCK));
    let in_session =
        lock.is_ok_and(|it| matches!(it.try_lock_shared(), Err(TryLockError::WouldBlock)));
    if !in_session || words.iter().any(|word| word == "-cc1" || word == "-cc1as") {
        return run(&words);
    }

    let description = cc::describe(name, &words)?;
    if description.outputs.is_empty() && description.link.is_none() {
        return run(&words);
    }
    if let Some(link) = &description.link {
        backup.keep(&place::resolved(&link.output))?;
    }
    // Before the compiler runs, so that no kill can leave an output that the journal lacks.
    journal.add(&Entry::new(&description, matches!(build_mode, BuildMode::Instrument(_))))?;
    let words = [flags, words].concat();
    match build_mode {
        BuildMode::Plain => run(&words),
        BuildMode::ForBolt(bolt) => match &description.link {
            Some(link) => {
                run(&bolt.for_compiler(&link.output, &words).map_err(Error::file(&bolt.notes))?)
            }
            None => run(&words),
        },
        BuildMode::Instrument(instrumentation) => {
            Ok(cc::run(&instrumentation, name, &words, report)?)
        }
        BuildMode::Apply(application) => Ok(cc::apply(&application, &description, name, &words)?),
    }
}
