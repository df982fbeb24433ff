//! Makes objects and libraries look older than their sources, for the length of one build.
//!
//! They cannot be deleted, since some may be prebuilt. One that the build has a rule for is made
//! again, and any other gets its time back.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use walkdir::{DirEntry, WalkDir};

use crate::optimize::work::{self, Work};
use crate::optimize::{Error, place};

const OBJECTS: [&str; 5] = ["o", "obj", "lo", "pch", "gch"];
const LIBRARIES: [&str; 3] = ["a", "so", "dylib"];
/// Files at the top of a build folder.
const BUILD_MARKS: [&str; 3] = ["CMakeCache.txt", "build.ninja", "config.status"];
/// Files at the top of a folder that another tool manages.
const FOREIGN_MARKS: [&str; 4] = [work::MARK, "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

/// Holds the [`Times`], so that the next run can undo the work of one that was killed.
const RECORD: &str = "backdated.json";

type Times = Vec<(SystemTime, OsString)>;

/// Ninja takes a time of zero to mean that there is no file.
fn long_ago() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1)
}

/// Those in the working folder, and in the build folder of `program` if that is elsewhere.
pub(super) fn compiled_files(here: &Path, program: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let program = place::resolved(program);
    let build = program.ancestors().skip(1).find(|folder| has_any(folder, &BUILD_MARKS));
    let roots = [here].into_iter().chain(build.filter(|build| !build.starts_with(here)));
    let walks =
        Vec::from_iter(roots.map(|root| WalkDir::new(root).into_iter().filter_entry(is_searched)));
    let files = walks.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_file());
    files.map(DirEntry::into_path).filter(|path| is_library(path) || has_extension(path, &OBJECTS))
}

/// A file that cannot be changed is left for the check of the links to find.
pub(super) fn apply(work: &Work, files: impl Iterator<Item = PathBuf>) -> Result<(), Error> {
    let times: Times = files.filter_map(|it| Some((place::modified(&it)?, it.into()))).collect();
    work::save(&work.path(RECORD), &times)?;
    for (_, path) in times {
        let _ = place::set_modified(path.as_ref(), long_ago());
    }
    Ok(())
}

pub(super) fn undo(work: &Work) -> Result<(), Error> {
    let record = work.path(RECORD);
    for (modified, path) in work::load::<Times>(&record)?.unwrap_or_default() {
        if place::modified(path.as_ref()) == Some(long_ago()) {
            // If this fails, the worst is that the user's next build makes the file again.
            let _ = place::set_modified(path.as_ref(), modified);
        }
    }
    work::remove_file(&record)
}

fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).exists())
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_foreign = || {
        (name.starts_with('.') && !name.starts_with(".obj") && name != ".libs")
            || name == "node_modules"
            || has_any(entry.path(), &FOREIGN_MARKS)
    };
    entry.depth() == 0
        || !entry.file_type().is_dir()
        || has_any(entry.path(), &BUILD_MARKS)
        || !is_foreign()
}

pub(super) fn is_library(path: &Path) -> bool {
    has_extension(path, &LIBRARIES)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A shared library may have a version after its extension.
    let name = name.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit());
    name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}
