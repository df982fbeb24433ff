//! The compilers that a build is given, which are links to pgokit.
//!
//! A build folder keeps their paths, so outside a [`Session`](super::Session) they are the user's
//! compilers and nothing more.

use std::env;
use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::process::Command;

use super::journal::Entry;
use super::probes;
use super::session::{self, Idle, Settings};
use crate::autofdo::compiler::Call;
use crate::build_mode::BuildMode;
use crate::optimize::autofdo::per_source;
use crate::optimize::{Error, place, work};
use crate::process::{self, exit_code};
use crate::remarks::commands;
use crate::toolchain::stand_in::{self, LOCK, ON_PATH, SETTINGS};
use crate::toolchain::{self, Compiler};
use crate::{cc, gcc};

/// Compiles, if `program`, this process's name, is that of a build's compiler, and returns the
/// status to exit with. An error that concerns one source goes to `report`.
///
/// It changes the environment, so no other thread may have started.
pub fn run_as_compiler(
    program: &Path,
    arguments: impl Iterator<Item = OsString>,
    report: &mut dyn FnMut(cc::Error),
) -> Option<Result<u8, Error>> {
    if program.ends_with(gcc::PASS) {
        return Some(gcc::run_as_pass(arguments).map_err(Error::of));
    }
    if let Some(folder) = program.parent().filter(|_| program.ends_with(per_source::WRAPPER)) {
        return Some(per_source::run_as_wrapper(folder, arguments));
    }
    let program = toolchain::locate(program).filter(|_| !program.ends_with("pgokit"))?;
    let folder = stand_in::folder_of(&program)?;
    leave_path(&folder.join(ON_PATH));
    Some(compile(&program, folder, arguments, report))
}

/// A compiler may be a script that runs another by its name.
fn leave_path(stand_ins: &Path) {
    let path = env::var_os("PATH").unwrap_or_default();
    if let Ok(path) = env::join_paths(env::split_paths(&path).filter(|it| it != stand_ins)) {
        // SAFETY: the program has no other thread yet.
        unsafe { env::set_var("PATH", path) };
    }
}

fn compile(
    program: &Path,
    folder: &Path,
    arguments: impl Iterator<Item = OsString>,
    report: &mut dyn FnMut(cc::Error),
) -> Result<u8, Error> {
    let path = folder.join(SETTINGS);
    let missing = || {
        let hint = "configure the build again, or run `pgokit optimize`";
        Error::new(format!("{} is missing", path.display()), hint)
    };
    let called = program.file_name().unwrap_or_default().to_string_lossy();
    let is_on_path = program.parent().is_some_and(|folder| folder.ends_with(ON_PATH));
    let lock = File::open(folder.join(LOCK));
    let in_session =
        lock.is_ok_and(|it| matches!(it.try_lock_shared(), Err(TryLockError::WouldBlock)));
    if !in_session {
        let compiler =
            work::load::<Idle>(&path)?.ok_or_else(missing)?.compiler(&called, is_on_path);
        return run(
            &compiler.program,
            &Vec::from_iter(compiler.flags.into_iter().chain(arguments)),
        );
    }
    let settings = work::load::<Settings>(&path)?.ok_or_else(missing)?;
    let choice = Choice::of(&called, is_on_path, &settings);
    let name = &*choice.compiler.program;
    let words = Vec::from_iter(choice.compiler.flags.iter().cloned().chain(arguments));
    if words.iter().any(|word| word == "-cc1" || word == "-cc1as") {
        return run(name, &words);
    }

    let description = match choice.is_gcc {
        true => gcc::describe(name, &words).map_err(Error::of)?,
        false => cc::describe(name.as_os_str(), &words)?,
    };
    let makes_nothing = description.outputs.is_empty() && description.link.is_none();
    if makes_nothing || probes::is_probe(&description, settings.root.as_ref()) {
        return run(name, &words);
    }
    let Settings { compilers, flags, build_mode, journal, backup, .. } = settings;
    if let Some(link) = &description.link {
        backup.keep(&place::resolved(&link.output))?;
    }
    // Before the compiler runs, so that no kill can leave an output that the journal lacks.
    let mut entry = Entry::new(&description, matches!(build_mode, BuildMode::Instrument(_)));
    entry.is_swapped = choice.is_swapped;
    journal.add(&entry)?;
    let mut words = [flags, words].concat();
    let bolt = build_mode.for_bolt();
    let output = description.link.as_ref().map(|link| &*link.output);
    // `cc::apply` does this itself.
    let is_clangs = !choice.is_gcc && matches!(build_mode, BuildMode::Apply(_));
    if let Some((bolt, output)) = bolt.zip(output).filter(|_| !is_clangs) {
        words = bolt.for_compiler(output, &words).map_err(Error::file(&bolt.notes))?;
    }
    let driver = gcc::Driver { program: name, pass: folder.join(gcc::PASS) };
    let compile = |words: &[OsString]| -> Result<u8, Error> {
        Ok(match (&build_mode, &compilers.gcc) {
            (BuildMode::Plain | BuildMode::ForBolt(_), _) => run(name, words)?,
            (BuildMode::Sample(sampled), gcc) => {
                let (is_gcc, description) = (gcc.is_some(), &description);
                let status =
                    Call { program: name, is_gcc, arguments: words, description }.run(sampled);
                exit_code(status.map_err(|error| cc::Error::Run { program: name.into(), error })?)
            }
            (BuildMode::Instrument(instrumentation), Some(gcc)) => {
                gcc::instrument::run_driver(&driver, gcc, instrumentation, output, words)
                    .map_err(Error::of)?
            }
            (BuildMode::Apply(application), Some(_)) => {
                gcc::apply::run_driver(&driver, &application.reports, words).map_err(Error::of)?
            }
            (BuildMode::Instrument(instrumentation), None) => {
                cc::run(instrumentation, name.as_os_str(), words, report)?
            }
            (BuildMode::Apply(application), None) => {
                cc::apply(application, &description, name.as_os_str(), words)?
            }
        })
    };
    let remarks = build_mode.remarks();
    // The recipe's flags may have made this a link with LTO.
    let with_recipe = remarks.filter(|_| !choice.is_gcc && output.is_some());
    let with_recipe = with_recipe.map(|_| cc::describe(name.as_os_str(), &words)).transpose()?;
    let whole = with_recipe.as_ref().unwrap_or(&description);
    let status = commands::compiler(remarks, choice.is_gcc, whole, &words, compile)
        .map_err(cc::Error::Scratch)??;
    if let Some((bolt, output)) = bolt.zip(output).filter(|_| status == 0) {
        bolt.finish(output).map_err(Error::file(output))?;
    }
    if status != 0 && choice.is_gcc && called.contains("clang") {
        return Err(Error::new(
            format!("{} failed, in a folder that was configured for clang", name.display()),
            "set CC to that clang, or give --clean a command that deletes the folder",
        ));
    }
    Ok(status)
}

/// The compiler that a stand-in stands for.
struct Choice {
    compiler: Compiler,
    is_gcc: bool,
    /// Whether the build would have used another by itself.
    is_swapped: bool,
}

impl Choice {
    fn of(name: &str, is_on_path: bool, settings: &Settings) -> Self {
        let Settings { compilers, aliases, .. } = settings;
        let (language, is_gcc) = (session::language_of(name), compilers.is_gcc());
        if let Some(hidden) = aliases.get(name).filter(|_| is_on_path) {
            let compiler = Compiler { program: hidden.clone(), flags: Vec::new() };
            return Self { compiler, is_gcc, is_swapped: false };
        }
        // A folder that was configured for the other compiler keeps that one's name, and its flags.
        if let Some(default) =
            settings.default_for(language).filter(|it| session::stands_for(name, it))
        {
            let found = toolchain::indexed_version_for(&default.program);
            let is_gcc = matches!(found, Err(toolchain::Error::Gcc));
            return Self { compiler: default.clone(), is_gcc, is_swapped: false };
        }
        let is_swapped = compilers.displaced.as_ref().is_some_and(|(it, _)| *it == language);
        Self { compiler: compilers.get(language).clone(), is_gcc, is_swapped }
    }
}

fn run(compiler: &Path, words: &[OsString]) -> Result<u8, Error> {
    let status = process::status(Command::new(compiler).args(words));
    Ok(exit_code(status.map_err(|error| cc::Error::Run { program: compiler.into(), error })?))
}
