//! What pgokit keeps beside a crate's rlib: how to optimise the crate, its converted archive, and its shapes.
//!
//! A store holds at most one archive, so the stores grow only as Cargo's own files do.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use pgokit_base::output;

use super::Error;
use super::convert::Recipe;

const RECIPE: &str = "recipe.json";

pub(super) struct CrateStore {
    folder: PathBuf,
    pub(super) recipe: Recipe,
}

/// What to do when another process is converting the same crate.
#[derive(Clone, Copy)]
pub(super) enum IfBusy {
    Skip,
    Wait,
}

/// The folder and the stem of a crate's library.
fn place_of(library: &Path) -> Option<(&Path, &str)> {
    Some((library.parent()?, library.file_stem()?.to_str()?.strip_prefix("lib")?))
}

impl CrateStore {
    pub(super) fn folder(parent: &Path, stem: &str) -> PathBuf {
        parent.join(format!("{stem}.pgokit"))
    }

    pub(super) fn create(parent: &Path, stem: &str, recipe: &Recipe) -> Result<(), Error> {
        let folder = Self::folder(parent, stem);
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        let path = folder.join(RECIPE);
        // Nothing reads this before rustc has succeeded, so it need not appear atomically.
        let text = serde_json::to_vec(recipe).map_err(Into::into);
        text.and_then(|text| fs::write(&path, text)).map_err(Error::file(&path))
    }

    /// `None` for a crate that the wrapper did not compile, such as a doctest.
    pub(super) fn open(parent: &Path, stem: &str) -> Result<Option<Self>, Error> {
        let folder = Self::folder(parent, stem);
        let path = folder.join(RECIPE);
        if !path.exists() {
            return Ok(None);
        }
        let text = fs::read(&path).map_err(Error::file(&path))?;
        let recipe = serde_json::from_slice(&text).map_err(|e| Error::damaged(&path, e))?;
        Ok(Some(Self { folder, recipe }))
    }

    pub(super) fn beside(rlib: &Path) -> Result<Option<Self>, Error> {
        place_of(rlib).map_or(Ok(None), |(parent, stem)| Self::open(parent, stem))
    }

    /// The folder of the store of a crate, from the path of any of its libraries.
    pub(super) fn folder_beside(library: &Path) -> Option<PathBuf> {
        place_of(library).map(|(parent, stem)| Self::folder(parent, stem))
    }

    /// The archive with this `key`, which `make` provides if it is not stored. `None` if skipped.
    pub(super) fn archive(
        &self,
        key: u128,
        if_busy: IfBusy,
        make: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Option<PathBuf>, Error> {
        let folder = self.folder.join("converted");
        let path = folder.join(format!("{key:032x}.rlib"));
        if path.exists() {
            return Ok(Some(path));
        }

        let lock_path = folder.with_extension("lock");
        let lock = File::create(&lock_path).map_err(Error::file(&lock_path))?;
        match (lock.try_lock(), if_busy) {
            (Err(TryLockError::WouldBlock), IfBusy::Skip) => return Ok(None),
            (Err(TryLockError::WouldBlock), IfBusy::Wait) => {
                lock.lock().map_err(Error::file(&lock_path))?;
            }
            // Cargo too carries on where the file system has no locks.
            _ => {}
        }
        if !path.exists() {
            // What is here was made from an earlier rlib, or left by a killed run.
            let _ = fs::remove_dir_all(&folder);
            let bytes = make()?;
            fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
            output::write(&path, |out| out.write_all(&bytes)).map_err(Error::file(&path))?;
        }
        Ok(Some(path))
    }
}
