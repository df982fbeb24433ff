//! Compiles pgokit's profile runtime for a build's target, once for each compiler and setting.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, ReadCache};
use pgokit_instrument::runtime::{self, FILES, REPLACED};
use xxhash_rust::xxh3::xxh3_128;

use crate::instrumentation::Instrumentation;
use crate::process;

/// What a link says when it has to do with LLVM's runtime alone. The cause follows.
pub(crate) const MISSING: &str = "pgokit's profile runtime could not be compiled, so this program \
    writes its profile only when it exits normally; install a C compiler and the C library's \
    headers for its target";

/// The folder in which builds that have none of their own keep the object.
pub(crate) fn user_cache() -> Option<PathBuf> {
    let folder = user_cache_path()?;
    fs::create_dir_all(&folder).ok()?;
    tempfile::tempfile_in(&folder).is_ok().then_some(folder)
}

/// Where that folder is, if it exists.
pub(crate) fn user_cache_path() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("pgokit"))
}

/// Whether a word of a link may make its output a shared library. It errs towards yes, since a
/// runtime that is compiled for a program cannot be linked into one.
pub(crate) fn may_ask_for_library(word: &OsStr) -> bool {
    let mut parts = word.as_encoded_bytes().split(|byte| b", =".contains(byte));
    parts.any(|part| matches!(part, b"-shared" | b"--shared" | b"-Bshareable" | b"-G" | [b'@', ..]))
}

/// Whether an object or archive of the user's defines a name that the runtime for a program does.
/// The linker would take the runtime's definition, and never look for the archive's.
pub(crate) fn defines_replaced_name(input: &Path) -> bool {
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    let is_toolchains = ["libc.a", "libpthread.a"].contains(&&*name) || name.contains("clang_rt.");
    let Some(file) = (!is_toolchains).then(|| fs::File::open(input).ok()).flatten() else {
        return false;
    };
    let is_replaced = |name: &[u8]| REPLACED.iter().any(|it| it.as_bytes() == name);
    let data = ReadCache::new(file);
    if let Ok(archive) = ArchiveFile::parse(&data) {
        let symbols = archive.symbols().ok().flatten().into_iter().flatten();
        return symbols.map_while(Result::ok).any(|symbol| is_replaced(symbol.name()));
    }
    object::File::parse(&data).is_ok_and(|file| {
        let mut defined = file.symbols().filter(|it| it.is_global() && !it.is_undefined());
        defined.any(|symbol| symbol.name_bytes().is_ok_and(is_replaced))
    })
}

/// Returns the object in `folder`. `compile` lacks only `-o OBJECT SOURCE`.
pub(crate) fn object(
    instrumentation: &Instrumentation,
    compile: Command,
    folder: &Path,
) -> io::Result<PathBuf> {
    let settings = runtime::settings(instrumentation.continuous, &instrumentation.training_files);
    object_of(FILES, &settings, compile, folder)
}

/// The same for any runtime: `settings`, followed by the first of these names and texts.
pub(crate) fn object_of(
    files: &[(&str, &str)],
    settings: &str,
    mut compile: Command,
    folder: &Path,
) -> io::Result<PathBuf> {
    let key = xxh3_128(format!("{compile:?} {settings} {files:?}").as_bytes());
    let object = folder.join(format!("pgokit-runtime-{key:032x}.o"));
    if object.is_file() {
        return Ok(object);
    }
    let scratch = tempfile::Builder::new().prefix(".pgokit-").tempdir_in(folder)?;
    files.iter().try_for_each(|(name, text)| fs::write(scratch.path().join(name), text))?;
    let [source, new] = ["pgokit.c", "pgokit.o"].map(|name| scratch.path().join(name));
    fs::write(&source, format!("{settings}#include \"{}\"\n", files[0].0))?;
    let output = process::output(compile.arg("-o").arg(&new).arg(source))?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    // The object outlives a crash of the system, and must not be empty after one.
    fs::File::open(&new)?.sync_all()?;
    fs::rename(new, &object).map(|()| object)
}
