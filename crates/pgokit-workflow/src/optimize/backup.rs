//! The user's own programs and libraries, kept while a run has others in their places.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use super::work::{self, Work};
use super::{Error, counters, place, stage};

const FOLDER: &str = "backup";

/// Each place has a record `HASH.json`, and a copy `HASH` if a file was there.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Backup {
    work: PathBuf,
}

impl Backup {
    /// Also undoes what a run that was killed outright left undone.
    pub(super) fn open(work: &Work) -> Result<Self, Error> {
        let backup = Self { work: work.root().to_owned() };
        // Anything else that is there by now, the user may have built since.
        backup.restore_where(|place| {
            !place.exists()
                || counters::has_counters(place).unwrap_or(false)
                || backup.is_stood(place)
        })?;
        Ok(backup)
    }

    /// Whether `place` holds one of the stages' files.
    fn is_stood(&self, place: &Path) -> bool {
        let length = |path: &Path| fs::metadata(path).ok().map(|it| it.len());
        let files = WalkDir::new(self.work.join(stage::FOLDER)).into_iter().flatten();
        let mut alike = files.filter(|it| {
            Some(it.file_name()) == place.file_name() && length(it.path()) == length(place)
        });
        alike.any(|it| {
            fs::read(it.path()).is_ok_and(|kept| fs::read(place).is_ok_and(|it| it == kept))
        })
    }

    /// Notes what is at `place`, unless this run has done so already.
    pub(super) fn keep(&self, place: &Path) -> Result<(), Error> {
        self.keep_by(place, |copy, modified| place::copy(place, copy, modified))
    }

    /// The same for a file that nothing will write to, and that is to come back with its owner,
    /// attributes and other links.
    pub(super) fn keep_itself(&self, place: &Path) -> Result<(), Error> {
        self.keep_by(place, |copy, modified| {
            fs::hard_link(place, copy).or_else(|_| place::copy(place, copy, modified))
        })
    }

    fn keep_by(
        &self,
        place: &Path,
        make: impl FnOnce(&Path, SystemTime) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let folder = self.work.join(FOLDER);
        let copy = self.copy_of(place);
        let record = copy.with_extension("json");
        if place.starts_with(&self.work) || record.exists() {
            return Ok(());
        }
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        if let Some(modified) = place::modified(place) {
            make(&copy, modified)?;
        }
        work::save(&record, &place.as_os_str())
    }

    /// Puts back the files that there were, apart from `kept`, and leaves any new ones.
    pub(super) fn restore_earlier(&self, kept: &[PathBuf]) -> Result<(), Error> {
        self.restore_where(|place| {
            self.copy_of(place).exists() && !kept.iter().any(|it| it == place)
        })
    }

    fn copy_of(&self, place: &Path) -> PathBuf {
        let hash = xxh3_64(place.as_os_str().as_encoded_bytes());
        self.work.join(FOLDER).join(format!("{hash:016x}"))
    }

    pub(super) fn restore(&self) -> Result<(), Error> {
        self.restore_where(|_| true)
    }

    /// One file that cannot be put back does not stop the others, and stays for the next run.
    fn restore_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<(), Error> {
        let restore = |record: &PathBuf| {
            let place = work::load::<std::ffi::OsString>(record)?.map(PathBuf::from);
            let Some(place) = place.filter(|place| is_wanted(place)) else { return Ok(()) };
            let copy = record.with_extension("");
            match place::modified(&copy) {
                Some(modified) if place::modified(&place) == Some(modified) => {}
                Some(modified) => put_back(&copy, &place, modified)?,
                None if place.is_file() => work::remove_file(&place)?,
                None => {}
            }
            work::remove_file(record)
        };
        let entries = work::entries(&self.work.join(FOLDER))?;
        let records = entries.iter().filter(|path| path.extension().is_some());
        Vec::from_iter(records.map(restore)).into_iter().collect::<Result<(), _>>()?;
        self.discard()
    }

    pub(super) fn discard(&self) -> Result<(), Error> {
        let folder = self.work.join(FOLDER);
        // Records go first, since one without its copy says that the place was empty.
        let entries = work::entries(&folder)?;
        entries
            .iter()
            .filter(|it| it.extension().is_some())
            .try_for_each(|it| work::remove_file(it))?;
        work::remove_folder(&folder)
    }
}

/// Needs no room on the disk, if the work folder is on the same one.
fn put_back(copy: &Path, place: &Path, modified: SystemTime) -> Result<(), Error> {
    if fs::rename(copy, place).is_ok() || place::copy(copy, place, modified).is_ok() {
        return Ok(());
    }
    // The file that is there is this run's, and its room may be enough.
    work::remove_file(place)?;
    place::copy(copy, place, modified).map_err(|cause| {
        let kept = format!(
            "the earlier file is kept as {}, and the next run puts it back",
            copy.display()
        );
        Error::new(format!("{cause}; {kept}"), "free some space")
    })
}
