//! Makes objects and libraries look older than their sources, for the length of one build.
//!
//! They cannot be deleted, since some may be prebuilt. One that the build has a rule for is made
//! again, and any other gets its time back.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use walkdir::{DirEntry, WalkDir};

use crate::optimize::place;

const EXTENSIONS: [&str; 8] = ["o", "obj", "lo", "a", "so", "dylib", "pch", "gch"];
/// Files at the top of a build folder.
const BUILD_MARKS: [&str; 3] = ["CMakeCache.txt", "build.ninja", "config.status"];
/// Files at the top of a folder that another tool manages.
const FOREIGN_MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

pub(super) struct Backdated(Vec<(PathBuf, SystemTime)>);

/// Ninja takes a time of zero to mean that there is no file.
fn long_ago() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1)
}

impl Backdated {
    /// Covers the working folder, and the build folder of `program` if that is elsewhere.
    /// A file that cannot be changed is left for the check of the links to find.
    pub(super) fn under(here: &Path, program: &Path) -> Self {
        let program = place::resolved(program);
        let build = program.ancestors().skip(1).find(|folder| has_any(folder, &BUILD_MARKS));
        let roots = [here].into_iter().chain(build.filter(|build| !build.starts_with(here)));
        let entries =
            roots.flat_map(|root| WalkDir::new(root).into_iter().filter_entry(is_searched));
        let files = entries.flatten().filter(is_compiled).filter_map(|entry| {
            let modified = place::modified(entry.path()).filter(|&time| time != long_ago())?;
            place::set_modified(entry.path(), long_ago()).ok()?;
            Some((entry.into_path(), modified))
        });
        Self(files.collect())
    }
}

impl Drop for Backdated {
    fn drop(&mut self) {
        for (path, modified) in &self.0 {
            if place::modified(path) == Some(long_ago()) {
                // If this fails, the worst is that the user's next build makes the file again.
                let _ = place::set_modified(path, *modified);
            }
        }
    }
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

fn is_compiled(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    // A shared library may have a version after its extension.
    let name = name.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit());
    entry.file_type().is_file()
        && name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}
