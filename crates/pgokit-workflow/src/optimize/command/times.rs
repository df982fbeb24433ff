//! Gives the delivered files the times that the last build gave them.
//!
//! A newer library would make `make install` link its programs again, without BOLT. A newer
//! generator would make it compile the generated sources again, without their profile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::optimize::work::{self, Work};
use crate::optimize::{Error, place};

const RECORD: &str = "built.json";

type Times = Vec<(SystemTime, OsString)>;

/// Notes the times of a build's programs and libraries.
pub(super) fn record<'a>(
    work: &Work,
    files: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Error> {
    let time = |file: &PathBuf| Some((place::modified(file)?, place::resolved(file).into()));
    work::save(&work.path(RECORD), &files.filter_map(time).collect::<Times>())
}

/// Sets them again, for those that are among `places`.
pub(in crate::optimize) fn restore(work: &Work, places: &[PathBuf]) -> Result<(), Error> {
    for (modified, path) in work::load::<Times>(&work.path(RECORD))?.unwrap_or_default() {
        let path = Path::new(&path);
        if places.iter().any(|place| place == path) {
            place::set_modified(path, modified).map_err(Error::file(path))?;
        }
    }
    Ok(())
}
