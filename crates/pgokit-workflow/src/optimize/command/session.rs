//! Gives a command the [stand-ins](super::shim) for its compilers.
//!
//! They have the compilers' own names, which build systems go by. `CC` and `CXX` have their paths,
//! which are the same in every phase, because CMake keeps them. A Makefile that names the compiler
//! itself, as one that `configure` wrote does, finds a stand-in on `PATH`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::journal::Journal;
use crate::build_mode::BuildMode;
use crate::gcc;
use crate::optimize::backup::Backup;
use crate::optimize::work::{self, Work};
use crate::optimize::{Error, place, runner, shell};
use crate::toolchain::stand_in::{LOCK, ON_PATH, SETTINGS};
use crate::toolchain::{Compiler, Compilers, Language, locate_compiler};

const LANGUAGES: [Language; 2] = [Language::C, Language::Cxx];
/// Before the name of a stand-in that goes on `PATH` and hides no compiler.
const PREFIX: &str = "pgokit-";
const ARCHIVERS: [&str; 4] = ["gcc-ar", "gcc-ranlib", "llvm-ar", "llvm-ranlib"];
const USUAL_NAMES: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];

/// All that a stand-in knows.
#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    pub(super) compilers: Compilers,
    /// The user's own, which a recipe does not change.
    own: Compilers,
    /// Those of the recipe, for every command of the build but its probes.
    #[serde(default)]
    pub(super) flags: Vec<OsString>,
    /// The names on `PATH` that stand for the same compilers, each with the program that it hides.
    #[serde(default)]
    pub(super) aliases: BTreeMap<String, PathBuf>,
    /// The folder in which the command starts.
    #[serde(default)]
    pub(super) root: OsString,
    pub(super) build_mode: BuildMode,
    pub(super) journal: Journal,
    pub(super) backup: Backup,
}

/// What a stand-in needs between builds, which a folder keeps calling after pgokit is upgraded.
#[derive(Deserialize)]
pub(super) struct Idle {
    compilers: Compilers,
    own: Option<Compilers>,
    #[serde(default)]
    aliases: BTreeMap<String, PathBuf>,
}

impl Idle {
    /// The compiler that a folder was configured for, if it calls a stand-in of this name.
    pub(super) fn compiler(&self, name: &str, is_on_path: bool) -> Compiler {
        if let Some(hidden) = self.aliases.get(name).filter(|_| is_on_path) {
            return Compiler { program: hidden.clone(), flags: Vec::new() };
        }
        let language = language_of(name);
        let own = self.own.as_ref().map(|own| own.get(language));
        let own = own.filter(|own| stands_for(name, own));
        own.unwrap_or(self.compilers.get(language)).clone()
    }
}

impl Settings {
    /// The default compiler that a build without a profile has, where the others have another.
    pub(super) fn default_for(&self, language: Language) -> Option<&Compiler> {
        let (displaced, default) = self.compilers.displaced.as_ref()?;
        let is_plain = matches!(self.build_mode, BuildMode::Plain | BuildMode::ForBolt(_));
        (is_plain && *displaced == language).then_some(default)
    }
}

pub(in crate::optimize) struct Session {
    _lock: File,
}

impl Session {
    pub(super) fn begin(
        work: &Work,
        compilers: &Compilers,
        own: &Compilers,
        flags: Vec<OsString>,
        build_mode: BuildMode,
        backup: &Backup,
        command: &mut Command,
    ) -> Result<Self, Error> {
        let folder = work.path("compilers");
        let on_path = folder.join(ON_PATH);
        fs::create_dir_all(&on_path).map_err(Error::file(&on_path))?;
        // sccache would otherwise take the same command in another phase for the same work.
        let buster = format!("{build_mode:?} {flags:?}");
        let settings = Settings {
            compilers: compilers.clone(),
            own: own.clone(),
            flags,
            aliases: aliases(compilers),
            root: env::current_dir().map_err(Error::file(Path::new(".")))?.into(),
            build_mode,
            journal: Journal::of(work),
            backup: backup.clone(),
        };
        work::save(&folder.join(SETTINGS), &settings)?;
        let path = folder.join(LOCK);
        let lock = File::create(&path).and_then(|it| it.lock().map(|()| it));
        let lock = lock.map_err(Error::file(&path))?;

        let pgokit = runner::own_path()?;
        let link = |path: &Path| match fs::read_link(path) {
            Ok(target) if target == pgokit => Ok(()),
            _ => place::symlink(&pgokit, path),
        };
        // A build folder keeps the stand-in that it was configured with, wherever pgokit is now.
        for path in work::entries(&on_path)? {
            let is_kept =
                path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(PREFIX));
            if is_kept { link(&path) } else { work::remove_file(&path) }?;
        }
        let earlier = work::entries(&folder)?.into_iter().filter(|it| it.is_symlink());
        earlier.filter(|it| !is_archiver(it)).try_for_each(|it| link(&it))?;
        link(&folder.join(gcc::PASS))?;
        settings.aliases.keys().try_for_each(|name| link(&on_path.join(name)))?;
        for language in LANGUAGES {
            let compiler = settings.default_for(language).unwrap_or(compilers.get(language));
            let name = stand_in_name(compiler, language);
            // Make hands `$(CC)` to a shell unquoted.
            if let Some(path) = shell::as_plain(&folder.join(&name)) {
                link(path.as_ref())?;
                command.env(language.variable(), path);
            } else {
                let name = format!("{PREFIX}{name}");
                link(&on_path.join(&name))?;
                command.env(language.variable(), name);
            }
        }
        archivers(compilers)
            .try_for_each(|(name, tool)| place::symlink(&tool, &folder.join(name)))?;
        let old = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([on_path].into_iter().chain(env::split_paths(&old)));
        let hint = "give --work-dir a path without one";
        let path =
            path.map_err(|_| Error::new(format!("{} has a colon", folder.display()), hint))?;
        command.env("PATH", path).env("CCACHE_DISABLE", "1").env("SCCACHE_RECACHE", "1");
        command.env("SCCACHE_C_CUSTOM_CACHE_BUSTER", buster);
        Ok(Self { _lock: lock })
    }
}

/// The name shows the language, so that one from an earlier run still works.
fn stand_in_name(compiler: &Compiler, language: Language) -> String {
    let name = compiler.program.file_name().unwrap_or_default();
    let name = shell::as_plain(name.as_ref()).unwrap_or("cc");
    match language {
        _ if language_of(name) == language => name.into(),
        Language::C => name
            .replace("g++", if name.contains("clang++") { "g" } else { "gcc" })
            .replace("++", "c"),
        Language::Cxx if name.contains("clang") => name.replacen("clang", "clang++", 1),
        Language::Cxx => format!("{name}++"),
    }
}

/// Whether a stand-in of this name was made for `compiler`.
pub(super) fn stands_for(name: &str, compiler: &Compiler) -> bool {
    name.trim_start_matches(PREFIX) == stand_in_name(compiler, language_of(name))
}

pub(super) fn language_of(name: &str) -> Language {
    if name.contains("++") { Language::Cxx } else { Language::C }
}

fn aliases(compilers: &Compilers) -> BTreeMap<String, PathBuf> {
    let programs = LANGUAGES.map(|language| compilers.get(language).program.clone());
    let files = Vec::from_iter(programs.iter().filter_map(|path| path.canonicalize().ok()));
    let release = compilers.gcc.as_ref().map(|gcc| gcc.major());
    let numbered = release.iter().flat_map(|it| [format!("gcc-{it}"), format!("g++-{it}")]);
    let own = LANGUAGES.map(|language| stand_in_name(compilers.get(language), language));
    let real = files.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    let names = USUAL_NAMES.map(String::from).into_iter().chain(numbered).chain(own).chain(real);
    let same = |name: String| {
        let program = locate_compiler(name.as_ref()).filter(|it| it.to_str().is_some())?;
        files.contains(&program.canonicalize().ok()?).then_some((name, program))
    };
    names.filter_map(same).collect()
}

fn is_archiver(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ARCHIVERS.iter().any(|tool| name.contains(tool))
}

/// For LTO, CMake looks beside the compiler for the `ar` and `ranlib` that go with it.
fn archivers(compilers: &Compilers) -> impl Iterator<Item = (OsString, PathBuf)> {
    let tools = if compilers.is_gcc() { &ARCHIVERS[..2] } else { &ARCHIVERS[2..] };
    let beside = compilers.c.program.parent().and_then(|folder| folder.read_dir().ok());
    let entries = beside.into_iter().flatten().flatten().map(|it| (it.file_name(), it.path()));
    entries.filter(move |(name, _)| tools.iter().any(|tool| name.to_string_lossy().contains(tool)))
}
