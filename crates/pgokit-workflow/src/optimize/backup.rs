//! The user's own programs and libraries, kept while a run has others in their places.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::work::{self, Work};
use super::{Error, counters, place};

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
            !place.exists() || counters::has_counters(place).unwrap_or(false)
        })?;
        Ok(backup)
    }

    /// Notes what is at `place`, unless this run has done so already.
    pub(super) fn keep(&self, place: &Path) -> Result<(), Error> {
        let folder = self.work.join(FOLDER);
        let copy = self.copy_of(place);
        let record = copy.with_extension("json");
        if place.starts_with(&self.work) || record.exists() {
            return Ok(());
        }
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        if let Some(modified) = place::modified(place) {
            place::copy(place, &copy, modified)?;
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

    fn restore_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<(), Error> {
        let entries = work::entries(&self.work.join(FOLDER))?;
        for record in entries.iter().filter(|path| path.extension().is_some()) {
            let place = work::load::<std::ffi::OsString>(record)?.map(PathBuf::from);
            let Some(place) = place.filter(|place| is_wanted(place)) else { continue };
            let copy = record.with_extension("");
            match place::modified(&copy) {
                Some(modified) if place::modified(&place) == Some(modified) => {}
                Some(modified) => place::copy(&copy, &place, modified)?,
                None if place.is_file() => work::remove_file(&place)?,
                None => {}
            }
        }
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
