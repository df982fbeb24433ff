//! The files in which the processes of a training run keep their counts.
//!
//! Their paths are built into the program, so it needs no environment and no working folder. It
//! never creates them: outside a training run they do not exist.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Error;
use super::work::{self, Work};

const PRIVATE: &str = "counts";
/// Holds the random names of the shared file and its folder.
const SHARED_NAME: &str = "counts.name";

pub(super) struct Destination {
    private: PathBuf,
    /// For processes of other users, who may be unable to enter the work folder. They can write
    /// to this one file only if they know its name, since they cannot list its folder.
    shared: PathBuf,
}

/// The files exist until this is dropped.
pub(super) struct Opened<'a>(&'a Destination);

impl Destination {
    /// The same for every run in one work folder.
    pub(super) fn of(work: &Work) -> Result<Self, Error> {
        let record = work.path(SHARED_NAME);
        let [folder, file] = match work::load::<[u64; 2]>(&record)? {
            Some(numbers) => numbers,
            None => choose_names(&record).map_err(Error::file(&record))?,
        };
        // Not TMPDIR, which is often closed to other users.
        let shared = format!("/tmp/pgokit-{folder:016x}/{file:016x}").into();
        Ok(Self { private: work.path(PRIVATE), shared })
    }

    /// In the order in which a program tries them.
    pub(super) fn paths(&self) -> [PathBuf; 2] {
        [self.private.clone(), self.shared.clone()]
    }

    /// Creates the files, empty.
    pub(super) fn open(&self) -> Result<Opened<'_>, Error> {
        self.remove();
        let opened = Opened(self);
        create(&self.private, 0o600).map_err(Error::file(&self.private))?;
        let folder = self.shared_folder();
        let created = fs::create_dir(folder).and_then(|()| {
            set_mode(folder, 0o711)?;
            create(&self.shared, 0o666)
        });
        match created {
            // A sandbox with no /tmp to write in has no other users either.
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists && !folder.exists() => {}
            other => other.map_err(Error::file(folder))?,
        }
        Ok(opened)
    }

    /// Also clears up after a run that was killed.
    pub(super) fn remove(&self) {
        // A file that stays makes the next `open` fail, which reports it.
        let _ = fs::remove_file(&self.private);
        let _ = fs::remove_dir_all(self.shared_folder());
    }

    fn shared_folder(&self) -> &Path {
        self.shared.parent().unwrap_or(&self.shared)
    }
}

impl Drop for Opened<'_> {
    fn drop(&mut self) {
        self.0.remove();
    }
}

fn choose_names(record: &Path) -> io::Result<[u64; 2]> {
    let numbers = [getrandom::u64()?, getrandom::u64()?];
    // A temporary file is readable only by its owner, and keeps that mode.
    let mut file = tempfile::NamedTempFile::new_in(record.parent().unwrap_or(record))?;
    serde_json::to_writer(&mut file, &numbers)?;
    file.persist(record)?;
    Ok(numbers)
}

fn create(path: &Path, mode: u32) -> io::Result<()> {
    File::create_new(path)?;
    set_mode(path, mode)
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
