//! Moving finished files out of a drop folder.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::input::companion;
use pgokit_base::output;

use super::error::{Error, at};
use super::writers::is_held;

/// The subfolder that holds the collector's own files.
pub(super) const STATE: &str = ".pgokit-collect";
/// The most files that are taken at once.
const MAX_BATCH: usize = 1000;

/// A folder that only this process takes files from.
pub(super) struct DropFolder {
    root: PathBuf,
    pub(super) batch: PathBuf,
    pub(super) journal: PathBuf,
    /// The collector's own output, which may be in the folder.
    output: Option<PathBuf>,
    _lock: File,
}

/// Why a file stays where it is.
#[derive(Debug, thiserror::Error)]
pub enum NotTaken {
    /// A process has it open or mapped for writing.
    #[error("it is still being written")]
    Open,
    /// An instrumented program makes its file when it starts, and fills it when it exits.
    #[error("it is empty, so its program is still running or was killed")]
    Empty,
    /// The system does not say who has it open.
    #[error("there is no telling whether it is complete: {0}")]
    Unknown(io::Error),
    /// It cannot be renamed.
    #[error("it cannot be moved: {0}")]
    Unmovable(io::Error),
    /// Taking a link would leave its file behind.
    #[error("it is not a regular file")]
    NotAFile,
}

/// What one look at the folder found.
#[derive(Debug, Default)]
pub(super) struct Batch {
    /// The files that have been taken, by name. Each must be deleted, put back or set aside.
    pub(super) files: Vec<PathBuf>,
    /// The others.
    pub(super) left: Vec<(PathBuf, NotTaken)>,
    /// Whether more may be waiting.
    pub(super) has_more: bool,
}

impl DropFolder {
    /// Fails if another process has the folder.
    pub(super) fn open(root: &Path, output: &Path) -> Result<Self, Error> {
        let real = root.canonicalize().map_err(at(root))?;
        let state = root.join(STATE);
        let (batch, lock) = (state.join("batch"), state.join("lock"));
        fs::create_dir_all(&batch).map_err(at(&batch))?;
        let file = File::create(&lock).map_err(at(&lock))?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Taken(root.to_owned()),
            TryLockError::Error(cause) => at(&lock)(cause),
        })?;
        // A run that was killed may have been writing its journal.
        for entry in fs::read_dir(&state).map_err(at(&state))?.flatten() {
            if output::is_temporary(&entry.file_name()) {
                fs::remove_file(entry.path()).map_err(at(&state))?;
            }
        }
        let output =
            output::destination(output).and_then(|it| Some(root.join(it.strip_prefix(real).ok()?)));
        Ok(Self {
            root: root.to_owned(),
            batch,
            journal: state.join("journal"),
            output,
            _lock: file,
        })
    }

    /// Takes the files that are complete, with any that a killed run had taken. Where writers cannot
    /// be seen, a file is taken only with `assume_complete`.
    pub(super) fn take(
        &self,
        assume_complete: bool,
        passed_over: &HashSet<PathBuf>,
    ) -> Result<Batch, Error> {
        let why_not = |path: &Path| match is_held(path) {
            Ok(is_held) => is_held.then_some(NotTaken::Open),
            Err(error) => (!assume_complete).then_some(NotTaken::Unknown(error)),
        };
        let (mut batch, mut taken) = (Batch::default(), 0);
        for entry in fs::read_dir(&self.root).map_err(at(&self.root))? {
            let entry = entry.map_err(at(&self.root))?;
            let (name, path) = (entry.file_name(), entry.path());
            let is_unfinished =
                matches!(name.as_encoded_bytes(), [b'.', ..] | [.., b'.', b't', b'm', b'p']);
            if is_unfinished || self.output.as_ref() == Some(&path) || passed_over.contains(&path) {
                continue;
            }
            let claimed = self.batch.join(name);
            let found = match entry.metadata() {
                Ok(metadata) if metadata.is_dir() => continue,
                // A killed run has taken an earlier file of this name. Or the file waits for the
                // next batch, since a merge reads a profile's companion along with it.
                Ok(_) if claimed.exists() || has_partner(&claimed) => {
                    batch.has_more = true;
                    continue;
                }
                Ok(metadata) if !metadata.is_file() => Some(NotTaken::NotAFile),
                // It only holds the name, while the counts are in its companion.
                Ok(metadata) if metadata.len() == 0 && companion::exists(&path) => continue,
                Ok(metadata) if metadata.len() == 0 => Some(NotTaken::Empty),
                Ok(_) => why_not(&path).or_else(|| {
                    let moved =
                        fs::create_dir_all(&self.batch).and_then(|()| fs::rename(&path, claimed));
                    moved.err().map(NotTaken::Unmovable)
                }),
                Err(error) => Some(NotTaken::Unmovable(error)),
            };
            match found {
                // Its writer has renamed it meanwhile.
                Some(_)
                    if path
                        .symlink_metadata()
                        .is_err_and(|it| it.kind() == io::ErrorKind::NotFound) => {}
                Some(found) => batch.left.push((path, found)),
                None => taken += 1,
            }
            if taken == MAX_BATCH {
                batch.has_more = true;
                break;
            }
        }
        // A writer may have opened a file between the first look and the rename.
        for path in self.claimed()? {
            match why_not(&path) {
                Some(found) => batch.left.push((self.put_back(&path)?, found)),
                None => {
                    self.remove_placeholder(&path);
                    batch.files.push(path);
                }
            }
        }
        Ok(batch)
    }

    /// Removes the empty profile of a companion that has been taken.
    fn remove_placeholder(&self, taken: &Path) {
        let profile = companion::profile_of(taken);
        let profile = profile.and_then(|it| Some(self.root.join(it.file_name()?)));
        let is_idle = |path: &PathBuf| {
            matches!(is_held(path), Ok(false)) && path.metadata().is_ok_and(|it| it.len() == 0)
        };
        if let Some(path) = profile.filter(is_idle) {
            let _ = fs::remove_file(path);
        }
    }

    pub(super) fn claimed(&self) -> Result<Vec<PathBuf>, Error> {
        let entries = fs::read_dir(&self.batch);
        let mut paths = match entries.and_then(|all| all.map(|it| Ok(it?.path())).collect()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(at(&self.batch))?,
        };
        paths.sort();
        Ok(paths)
    }

    /// Returns a file that was taken and not counted, and gives its path.
    pub(super) fn put_back(&self, path: &Path) -> Result<PathBuf, Error> {
        move_into(path, &self.root).map_err(at(path))
    }

    /// Deletes all that was taken, once it has been counted.
    pub(super) fn discard(&self) -> Result<(), Error> {
        self.claimed()?.iter().try_for_each(|path| fs::remove_file(path).map_err(at(path)))
    }

    /// Makes the renames and deletions so far outlast a power failure.
    pub(super) fn sync(&self) {
        // The batch, the folder of the journal, and the root.
        self.batch.ancestors().take(3).for_each(sync_folder);
    }
}

fn has_partner(path: &Path) -> bool {
    companion::profile_of(path).map_or_else(|| companion::exists(path), |it| it.exists())
}

/// Not every system can, and a mere kill needs no such care.
pub(super) fn sync_folder(path: &Path) {
    let _ = File::open(path).and_then(|folder| folder.sync_all());
}

/// Moves a file into `folder`, which is made if need be, and gives its new path.
pub(super) fn set_aside(path: &Path, folder: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(folder).and_then(|()| move_into(path, folder)).map_err(at(folder))
}

/// Keeps the file's name unless that is taken, since no file may be replaced.
fn move_into(path: &Path, folder: &Path) -> io::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default();
    let mut target = folder.join(name);
    for number in 2.. {
        let moved = match rename_new(path, &target) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => copy_new(path, &target),
            other => other,
        };
        match moved {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                // The cut leaves room for the number.
                let name = String::from_iter(name.to_string_lossy().chars().take(60));
                target = folder.join(format!("{number}-{name}"));
            }
            Err(error) => return Err(error),
            Ok(()) => break,
        }
    }
    Ok(target)
}

fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // The file system lacks the flag.
            Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOSYS) => {}
            other => return Ok(other?),
        }
    }
    match to.symlink_metadata() {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    }
}

fn copy_new(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::create_new(to)?)?;
    fs::remove_file(from)
}
