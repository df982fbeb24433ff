//! The copy on disk of a sum that is kept in memory.
//!
//! ```text
//! FOLDER/.pgokit-collect/backup-1/40.profdata   the sum of the first 40 files
//!                                 41.profraw    the files since, in any format
//!                                 42.profraw
//! ```
//!
//! A new sum appears by one rename, and from then on every lower number is obsolete. So whenever the
//! process is killed, the highest sum and the files above it count everything exactly once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pgokit_base::output;

use super::error::{Error, at};
use super::folder::{STATE, sync_folder};

/// The number is the version of the layout, which later releases must still read.
const NAME: &str = "backup-1";
const SUM: &str = "profdata";
const FILE: &str = "profraw";
/// A sum is saved once this many times the cost of the last save has passed.
const PAUSE_FACTOR: u32 = 30;
/// It is saved sooner once the files take this share of all so far, within these bounds. A short run
/// then needs little room, and a long one little time.
const SHARE_DIVISOR: u64 = 64;
const MIN_BYTES: u64 = 8 << 20;
const MAX_BYTES: u64 = 32 << 20;
/// The least room that a file takes.
const BLOCK: u64 = 4096;

pub(super) struct Backup {
    folder: PathBuf,
    /// How many files it counts.
    pub(super) count: usize,
    /// The room taken by all the files, by those since the last attempt to save, and by the last sum.
    total_bytes: u64,
    file_bytes: u64,
    sum_bytes: u64,
    next_save: Instant,
}

impl Backup {
    pub(super) fn exists_in(root: &Path) -> bool {
        root.join(STATE).join(NAME).exists()
    }

    /// Opens or starts the backup in a locked folder, and gives the profiles that make up its sum.
    pub(super) fn open(root: &Path) -> Result<(Self, Vec<PathBuf>), Error> {
        let folder = root.join(STATE).join(NAME);
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        let next_save = Instant::now();
        let mut backup =
            Self { folder, count: 0, total_bytes: 0, file_bytes: 0, sum_bytes: 0, next_save };
        let entries = backup.delete_obsolete().map_err(at(&backup.folder))?;
        backup.count = entries.last().map_or(0, |entry| entry.0);
        Ok((backup, entries.into_iter().map(|(_, _, path)| path).collect()))
    }

    /// Moves in a file that has been added to the sum in memory.
    pub(super) fn keep(&mut self, path: &Path) -> Result<(), Error> {
        let bytes = path.metadata().map_err(at(path))?.len().next_multiple_of(BLOCK);
        // A test may clear out temporary files.
        fs::create_dir_all(&self.folder)
            .and_then(|()| fs::rename(path, self.path(self.count + 1, FILE)))
            .map_err(at(&self.folder))?;
        self.count += 1;
        self.file_bytes += bytes;
        self.total_bytes += bytes;
        Ok(())
    }

    /// Whether it is time to replace the files by their sum.
    pub(super) fn is_due(&self) -> bool {
        let share = (self.total_bytes / SHARE_DIVISOR).clamp(MIN_BYTES, MAX_BYTES);
        let limit = share.max(2 * self.sum_bytes).min(free_bytes(&self.folder) / 8);
        self.file_bytes > 0 && (self.file_bytes >= limit || Instant::now() >= self.next_save)
    }

    /// Stores the sum of all that was kept, and only then deletes those files.
    pub(super) fn save(
        &mut self,
        sum: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let (start, path) = (Instant::now(), self.path(self.count, SUM));
        let saved = fs::create_dir_all(&self.folder).and_then(|()| output::write(&path, sum));
        let saved = saved.and_then(|()| {
            self.sum_bytes = path.metadata()?.len();
            sync_folder(&self.folder);
            self.delete_obsolete()
        });
        self.file_bytes = 0;
        self.next_save =
            Instant::now() + (start.elapsed() * PAUSE_FACTOR).min(Duration::from_secs(10));
        saved.map(drop).map_err(at(&path))
    }

    /// Whether it has every file that was kept, by itself or in a sum.
    pub(super) fn is_whole(&self) -> bool {
        let is_there = |number, extension| self.path(number, extension).exists();
        let mut numbers = (1..=self.count).rev();
        let stop = numbers.find(|&number| is_there(number, SUM) || !is_there(number, FILE));
        stop.is_none_or(|number| is_there(number, SUM))
    }

    /// Gives up the backup in one step, since a part of it would pass for the whole.
    pub(super) fn discard(&self) -> Result<(), Error> {
        let discarded = self.folder.with_file_name("discarded");
        match fs::rename(&self.folder, &discarded).and_then(|()| fs::remove_dir_all(discarded)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other.map_err(at(&self.folder)),
        }
    }

    fn path(&self, number: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{number}.{extension}"))
    }

    /// Gives the rest in order, each with its number and whether it is a sum.
    fn delete_obsolete(&self) -> io::Result<Vec<(usize, bool, PathBuf)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            let parts = name.to_str().and_then(|name| name.split_once('.'));
            match parts.and_then(|(number, extension)| Some((number.parse().ok()?, extension))) {
                Some((number, extension)) => entries.push((number, extension == SUM, path)),
                None if output::is_temporary(&name) => fs::remove_file(path)?,
                None => {}
            }
        }
        entries.sort();
        let obsolete = entries.iter().rposition(|&(_, is_sum, _)| is_sum).unwrap_or(0);
        entries.drain(..obsolete).try_for_each(|(_, _, path)| fs::remove_file(path))?;
        Ok(entries)
    }
}

/// The files that wait here must not take the room that programs need for theirs.
fn free_bytes(folder: &Path) -> u64 {
    #[cfg(unix)]
    if let Ok(disk) = rustix::fs::statvfs(folder) {
        return disk.f_bavail.saturating_mul(disk.f_frsize);
    }
    let _ = folder;
    u64::MAX
}
