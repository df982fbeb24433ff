//! What one run of a build script has compiled.
//!
//! Cargo does not know that a script's objects depend on the build mode, and neither do Make and
//! CMake inside it. So all that the script made is deleted when the mode changes.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::output;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::cargo::Error;
use crate::cargo::shims::Settings;

const FOLDER: &str = "build-scripts";
/// Beside that folder: the compilers that the user named for the last build.
const COMPILERS: &str = "named-compilers";
/// The stamp of the build, and the script's `OUT_DIR`.
const RUN: &str = "run.json";
/// A line for each file made: `+` if it is counted or else `-`, and its name.
const FILES: &str = "files";

pub(super) struct Journal {
    folder: PathBuf,
}

impl Journal {
    pub(super) fn of(build_folder: &Path, out_dir: &Path) -> Self {
        let hash = xxh3_64(out_dir.as_os_str().as_encoded_bytes());
        Self { folder: build_folder.join(format!("{FOLDER}/{hash:016x}")) }
    }

    pub(super) fn begin(settings: &Settings, out_dir: &Path) -> Result<Self, Error> {
        let journal = Self::of(&settings.build_folder, out_dir);
        fs::create_dir_all(&journal.folder).map_err(Error::file(&journal.folder))?;
        journal.once(RUN, |_| (settings.stamp.clone(), out_dir.to_owned()))?;
        Ok(journal)
    }

    /// The value kept under `name`. The first to ask makes it, with a folder to work in.
    pub(super) fn once<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        make: impl FnOnce(&Path) -> T,
    ) -> Result<T, Error> {
        let path = self.folder.join(name);
        let lock = File::create(self.folder.join("lock")).map_err(Error::file(&self.folder))?;
        // Cargo too carries on where the file system has no locks.
        let _ = lock.lock();
        if let Some(value) = read(&path) {
            return Ok(value);
        }
        let value = make(&self.folder);
        output::write(&path, |out| Ok(serde_json::to_writer(out, &value)?))
            .map_err(Error::file(&path))?;
        Ok(value)
    }

    pub(super) fn add(&self, files: &[PathBuf], is_counted: bool) -> Result<(), Error> {
        let mark = if is_counted { '+' } else { '-' };
        let names = files.iter().filter_map(|file| file.file_name());
        let lines: String = names.map(|name| format!("{mark}{}\n", name.display())).collect();
        let path = self.folder.join(FILES);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(Error::file(&path))
    }

    /// The names of the files that got counters or the profile. An archive has only a member's
    /// name, so one that two files share is here only if both did.
    pub(super) fn counted(&self) -> HashSet<String> {
        let text = fs::read_to_string(self.folder.join(FILES)).unwrap_or_default();
        let marked = |mark| text.lines().filter_map(move |line| line.strip_prefix(mark));
        let others: HashSet<_> = marked('-').collect();
        marked('+').filter(|name| !others.contains(name)).map(String::from).collect()
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Deletes the results of each script that compiled under other settings. `compilers` describes
/// those that the user has named.
pub(super) fn remove_outdated(settings: &Settings, compilers: &str) -> Result<(), Error> {
    let remove = |folder: &Path| match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::file(folder)(cause)),
        _ => Ok(()),
    };
    let entries = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()))
    };
    let (journals, path) =
        (settings.build_folder.join(FOLDER), settings.build_folder.join(COMPILERS));
    if fs::read_to_string(&path).is_ok_and(|earlier| earlier != compilers) {
        // A compiler that had no stand-in has left no journal, so any script may have used it.
        for target in &settings.target_folders {
            for profile in entries(settings.build_folder.join(target)).filter(|it| it.is_dir()) {
                remove(&profile.join("build"))?;
            }
        }
        remove(&journals)?;
    }
    output::write(&path, |out| out.write_all(compilers.as_bytes())).map_err(Error::file(&path))?;

    for folder in entries(journals) {
        match read::<(String, PathBuf)>(&folder.join(RUN)) {
            Some((stamp, out_dir)) if stamp != settings.stamp => {
                // Beside OUT_DIR is the script's output, without which Cargo runs it again.
                let run = out_dir.parent().filter(|_| settings.is_for_target(&out_dir));
                run.map_or(Ok(()), remove)?;
                remove(&folder)?;
            }
            _ => {}
        }
    }
    Ok(())
}
