//! The folder in which the phases leave things for each other. One run has it at a time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::output;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;

/// The profiles of a training run that has not yet succeeded.
pub(super) const TRAINING: &str = "training";
/// The profiles of the last training run that did.
pub(super) const RAW: &str = "raw";
/// The merged profile for LLVM, and that for GCC. A merge leaves only one of them.
pub(super) const PROFDATA: &str = "merged.profdata";
pub(super) const BUNDLE: &str = "merged.bundle";
/// The inputs without counters of the last instrumented `--build`.
pub(super) const UNCOUNTED: &str = "uncounted.json";
/// The compilers' copy of the profile, and their reports on it.
pub(super) const APPLIED: &str = "applied";

/// Marks the folder as one whose contents may be replaced, and is the lock.
pub(super) const MARK: &str = "pgokit-optimize.lock";

pub(super) struct Work {
    root: PathBuf,
    /// The settings that decide which program is built. A stage from any others is not this one's.
    pub(super) subject: String,
    _lock: File,
}

impl Work {
    pub(super) fn open(folder: &Path, subject: String) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let root = folder.canonicalize().map_err(Error::file(folder))?;
        let refuse = |cause, hint| Err(Error::new(format!("{}: {cause}", root.display()), hint));
        let mark = root.join(MARK);
        if root.to_str().is_none() {
            return refuse("its path is not UTF-8", "name another folder with --work-dir");
        }
        if !mark.exists() && !entries(&root)?.is_empty() {
            let hint = "give --work-dir a new or empty folder, since its contents are replaced";
            return refuse("it holds files that `pgokit optimize` did not make", hint);
        }
        let lock = File::create(&mark).map_err(Error::file(&mark))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return refuse("another `pgokit optimize` is using it", "wait for that run to end");
            }
            Err(TryLockError::Error(cause)) => return Err(Error::file(&mark)(cause)),
        }
        let ignore = root.join(".gitignore");
        fs::write(&ignore, "*\n").map_err(Error::file(&ignore))?;
        Ok(Self { root, subject, _lock: lock })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// The merged profile of counters, whichever compiler it is for. It may not exist.
    pub(super) fn merged(&self) -> PathBuf {
        Some(self.path(BUNDLE)).filter(|it| it.exists()).unwrap_or_else(|| self.path(PROFDATA))
    }

    pub(super) fn remove_merged(&self) -> Result<(), Error> {
        [PROFDATA, BUNDLE].into_iter().try_for_each(|name| remove_file(&self.path(name)))
    }

    pub(super) fn empty_folder(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = self.path(name);
        remove_folder(&folder)?;
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        Ok(folder)
    }
}

fn unless_missing<T: Default>(path: &Path, result: io::Result<T>) -> Result<T, Error> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        other => other.map_err(Error::file(path)),
    }
}

pub(super) fn remove_folder(folder: &Path) -> Result<(), Error> {
    unless_missing(folder, fs::remove_dir_all(folder))
}

pub(super) fn remove_file(path: &Path) -> Result<(), Error> {
    unless_missing(path, fs::remove_file(path))
}

/// Puts a finished folder in the place of an earlier one.
pub(super) fn replace_folder(new: &Path, old: &Path) -> Result<(), Error> {
    // Half a deleted folder must not pass for a whole one.
    let aside = old.with_extension("old");
    remove_folder(&aside)?;
    unless_missing(old, fs::rename(old, &aside))?;
    fs::rename(new, old).map_err(Error::file(old))?;
    remove_folder(&aside)
}

/// Sorted, and without unfinished outputs. A missing folder has none.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listed = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = unless_missing(folder, listed)?;
    paths.retain(|path| !path.file_name().is_some_and(output::is_temporary));
    paths.sort();
    Ok(paths)
}

pub(super) fn save(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    output::write(path, |out| Ok(serde_json::to_writer(out, value)?)).map_err(Error::file(path))
}

/// `None` if there is no such file.
pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let text = unless_missing(path, fs::read(path).map(Some))?;
    text.map(|text| serde_json::from_slice(&text)).transpose().map_err(|cause| {
        let hint = "delete the work folder, and run every phase again";
        Error::new(format_args!("{}: {cause}", path.display()), hint)
    })
}
