//! Runs one command of a build script's compiler.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Output};
use std::{env, iter};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::merge::{Input, merge_files};

use super::choice::{self, Clang};
use super::journal::Journal;
use super::{Original, PREFIX, SETTINGS_VARIABLE};
use crate::build_mode::{Application, BuildMode};
use crate::cargo::Error;
use crate::cargo::shims::{Settings, Shims};
use crate::process::{self, exit_code};
use crate::{cc, toolchain};

/// Set where the stand-in runs itself, so that it can hold back what a failed clang printed.
const ATTEMPT_VARIABLE: &str = "PGOKIT_CARGO_ATTEMPT";

/// With these, clang's objects would need other libraries or another linker than GCC's do.
const TIED_TO_COMPILER: [&str; 5] = ["-fopenmp", "-fopenacc", "-flto", "-fsanitize=", "--coverage"];

/// The path of the stand-in that `program` names.
pub(super) fn recognise(program: &Path) -> Option<PathBuf> {
    program.file_name()?.to_str()?.starts_with(PREFIX).then(|| toolchain::locate(program))?
}

/// Compiles, if `program`, this process's name, is that of a stand-in.
pub(in crate::cargo) fn run_as_tool(
    program: &Path,
    arguments: &[OsString],
) -> Option<Result<u8, Error>> {
    recognise(program).map(|stand_in| compile(&stand_in, arguments))
}

fn compile(stand_in: &Path, arguments: &[OsString]) -> Result<u8, Error> {
    let original = Original::of(stand_in)?;
    let plainly = || Ok(process::become_program(original.command().args(arguments))?);
    let shims = env::var_os(SETTINGS_VARIABLE).and_then(|it| Shims::open(it.as_ref()).ok());
    let Some((Shims { settings, .. }, out_dir)) = shims.zip(script_folder()) else {
        return plainly();
    };
    if !settings.is_for_target(&out_dir) {
        return plainly();
    }
    let journal = Journal::begin(&settings, &out_dir)?;
    let is_profiled = matches!(settings.build_mode, BuildMode::Instrument(_) | BuildMode::Apply(_));
    // A source on standard input can be read only once.
    if !is_profiled || arguments.iter().any(|word| word == "-E" || word == "-") {
        return plainly();
    }
    let name = stand_in.file_name().unwrap_or_default().to_string_lossy();
    let clang = journal.once(&name, |scratch| choice::clang_for(&original, scratch))?;
    let is_tied = |word: &OsString| {
        TIED_TO_COMPILER.iter().any(|flag| word.as_encoded_bytes().starts_with(flag.as_bytes()))
    };
    let may_substitute = settings.may_substitute_clang && !arguments.iter().any(is_tied);
    let Some(clang) = clang.filter(|it| may_substitute || !it.is_substitute) else {
        return plainly();
    };

    // A script chose its warnings for the original, which prints them.
    let quiet = clang.is_substitute.then(|| "-w".into());
    let words: Vec<_> =
        clang.flags.iter().cloned().chain(quiet).chain(arguments.to_vec()).collect();
    let Ok(description) = cc::describe(clang.program.as_os_str(), &words) else {
        return plainly();
    };
    // No object with counters may stay among the user's sources, where nothing would remove it.
    let is_inside = |file: &PathBuf| is_inside(file, &out_dir);
    let has_code = !description.optimised.is_empty() || description.link.is_some();
    if !has_code || description.outputs.is_empty() || !description.outputs.iter().all(is_inside) {
        return plainly();
    }
    if env::var_os(ATTEMPT_VARIABLE).is_some() {
        return Ok(with_clang(&settings, &clang, &description, &words));
    }

    let by_original =
        |extra: Option<&str>| process::capture(original.command().args(arguments).args(extra));
    let by_clang =
        || process::capture(Command::new(stand_in).args(arguments).env(ATTEMPT_VARIABLE, "1"));
    let succeeded = |output: &Output| output.status.success();
    let output = if description.link.as_ref().is_some_and(|link| !link.shared) {
        // A program is a trial or a tool. It needs clang only for objects that have counters.
        let own = by_original(None)?;
        if succeeded(&own) { own } else { Some(by_clang()?).filter(succeeded).unwrap_or(own) }
    } else {
        // The original has the last word on what compiles, so that trials end as they always did.
        let is_checked = clang.is_substitute && description.link.is_none();
        let verdict = is_checked.then(|| by_original(Some("-fsyntax-only"))).transpose()?;
        let attempt = verdict.as_ref().is_none_or(succeeded).then(by_clang).transpose()?;
        let attempt = attempt.filter(succeeded);
        journal.add(&description.outputs, attempt.is_some())?;
        match attempt {
            Some(attempt) => verdict.unwrap_or(attempt),
            None => return plainly(),
        }
    };
    // If the script no longer listens, there is nobody to tell.
    let _ = io::stdout().write_all(&output.stdout);
    let _ = io::stderr().write_all(&output.stderr);
    Ok(exit_code(output.status))
}

/// `OUT_DIR`, inside a build script. `cargo run` sets that too, but not the other variable.
fn script_folder() -> Option<PathBuf> {
    env::var_os("CARGO_CFG_TARGET_ARCH").and(env::var_os("OUT_DIR")).map(PathBuf::from)
}

fn is_inside(file: &Path, folder: &Path) -> bool {
    let parent = path::absolute(file).ok().and_then(|it| it.parent()?.canonicalize().ok());
    parent.is_some_and(|parent| parent.starts_with(folder))
}

/// Returns the status. The caller falls back on the original, so an error is only logged.
fn with_clang(
    settings: &Settings,
    clang: &Clang,
    description: &cc::Description,
    words: &[OsString],
) -> u8 {
    let program = clang.program.as_os_str();
    let failed = |error: &dyn Diagnostic| {
        log::debug!("{program:?}: {error}");
        1
    };
    let status = match &settings.build_mode {
        BuildMode::Instrument(instrumentation) => {
            cc::run(instrumentation, program, words, &mut |error| _ = failed(&error))
        }
        BuildMode::Apply(application) => match readable_by(clang, application) {
            Ok(application) => {
                let compile = |words: &[_]| cc::apply(&application, description, program, words);
                let remarks = application.remarks.as_deref();
                crate::remarks::commands::compiler(remarks, false, description, words, compile)
                    .unwrap_or_else(|error| Err(cc::Error::Scratch(error)))
            }
            Err(error) => return failed(&*error),
        },
        BuildMode::Plain | BuildMode::ForBolt(_) | BuildMode::Sample(_) => return 1,
    };
    status.unwrap_or_else(|error| failed(&error))
}

/// The application, with a copy of the profile if that is too new for `clang`.
fn readable_by(
    clang: &Clang,
    application: &Application,
) -> Result<Application, pgokit_base::diagnostic::Boxed> {
    let mut application = Application { for_bolt: None, ..application.clone() };
    if let Some(version) = clang.older_version {
        let copy = application.profile.with_extension(format!("{version}.profdata"));
        if !copy.exists() {
            let input = iter::once(Input { path: application.profile, weight: 1 });
            merge_files(input, &copy, IndexedVersion::new(version), &mut |_| ())?;
        }
        application.profile = copy;
    }
    Ok(application)
}
