//! Putting a program in a place, atomically, even while the one that is there still runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use pgokit_base::output;

use super::Error;

/// Has `make` create a file beside `target`, and renames that over it.
fn replace(target: &Path, mut make: impl FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let staging = tempfile::Builder::new().prefix(".pgokit-").suffix(".tmp").tempdir_in(folder)?;
    let file = staging.path().join("new");
    make(&file)?;
    fs::rename(file, target)
}

/// The copy has the source's mode, and the time `modified`.
pub(super) fn copy(source: &Path, target: &Path, modified: SystemTime) -> Result<(), Error> {
    File::open(source).map_err(Error::file(source))?;
    let copied = replace(target, |file| {
        fs::copy(source, file)?;
        let file = File::open(file)?;
        file.set_modified(modified)?;
        file.sync_data()
    });
    copied.map_err(Error::file(target))
}

/// Like a copy made now, but quick where a hard link will do.
pub(super) fn link(source: &Path, target: &Path) -> Result<(), Error> {
    let now = SystemTime::now();
    let linked = replace(target, |file| {
        fs::hard_link(source, file)?;
        set_modified(file, now)
    });
    linked.or_else(|_| copy(source, target, now))
}

pub(super) fn symlink(source: &Path, target: &Path) -> Result<(), Error> {
    #[cfg(unix)]
    let linked = replace(target, |file| std::os::unix::fs::symlink(source, file));
    #[cfg(not(unix))]
    let linked = replace(target, |file| fs::hard_link(source, file));
    linked.map_err(Error::file(target))
}

/// `None` for anything but a regular file.
pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?.modified().ok()
}

pub(super) fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(time)
}

/// The one name of a file, or of one that is yet to be made in an existing folder.
pub(super) fn resolved(path: &Path) -> PathBuf {
    output::destination(path).or_else(|| std::path::absolute(path).ok()).unwrap_or(path.into())
}

/// Copies a profile into `folder`, under a name that no earlier build has seen.
pub(super) fn unique_copy(profile: &Path, folder: &Path) -> Result<PathBuf, Error> {
    let now = SystemTime::now();
    let nanoseconds = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let target = folder.join(format!("{nanoseconds:x}-{}.profdata", std::process::id()));
    copy(profile, &target, now).map(|()| target)
}

pub(super) fn names_folder(output: &Path) -> bool {
    output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/")
}

pub(super) fn check_output(output: &Path) -> Result<(), Error> {
    let is_special = fs::metadata(output).is_ok_and(|it| !it.is_file() && !it.is_dir());
    if is_special || output == "-" {
        let message = format!("{}: it is not a file or a folder", output.display());
        return Err(Error::new(message, "give the path that the result is to have"));
    }
    let absolute = std::path::absolute(output).map_err(Error::file(output))?;
    // Missing folders are made only when there is something to put in them.
    let mut folders = absolute.ancestors().skip(usize::from(!names_folder(output)));
    let nearest = folders.find(|folder| folder.exists()).unwrap_or(&absolute);
    tempfile::tempfile_in(nearest).map(drop).map_err(Error::file(output))
}

/// Copies a result to a file or into a folder, and returns the copy's path.
pub(super) fn deliver(source: &Path, output: &Path) -> Result<PathBuf, Error> {
    let path = match source.file_name().filter(|_| names_folder(output)) {
        Some(name) => output.join(name),
        None => output.to_owned(),
    };
    check_output(&path)?;
    copy(source, &resolved(&path), SystemTime::now()).map(|()| path)
}
