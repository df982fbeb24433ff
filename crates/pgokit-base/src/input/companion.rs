//! The companion of a raw profile: a file beside it, in which pgokit's runtime keeps the counts
//! that have yet to be written to the profile. A path of a raw profile stands for both.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::inputs::Input;

/// What a companion adds to the name of its profile.
const EXTENSION: &str = "pgokit-live";

/// Where the companion of `profile` would be. That of a link is beside its target.
pub fn path(profile: &Path) -> PathBuf {
    let target = profile.is_symlink().then(|| profile.canonicalize().ok()).flatten();
    target.as_deref().unwrap_or(profile).with_added_extension(EXTENSION)
}

/// The path of the profile, if `path` has the name of a companion.
pub fn profile_of(path: &Path) -> Option<PathBuf> {
    (path.extension()? == EXTENSION).then(|| path.with_extension(""))
}

/// Whether `profile` has a companion.
pub fn exists(profile: &Path) -> bool {
    !super::is_standard_stream(profile) && path(profile).is_file()
}

/// Opens the companion of `profile`. Until it is closed, no counts move from one to the other.
pub fn open(profile: &Path) -> io::Result<Option<File>> {
    while exists(profile) {
        match File::open(path(profile)) {
            Ok(file) if lock(&file)? => return Ok(Some(file)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            // The last process has moved its counts, and deleted it.
            _ => {}
        }
    }
    Ok(None)
}

/// Shares the lock that a writer takes on the first byte. False if the file has since been deleted.
#[cfg(target_os = "linux")]
fn lock(file: &File) -> io::Result<bool> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    // SAFETY: all zeros is a valid flock.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    (range.l_type, range.l_len) = (libc::F_RDLCK as libc::c_short, 1);
    // No process counts on a file system that has no locks, so other errors do not matter.
    // SAFETY: the descriptor is open, and the call only reads the range.
    while unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLKW, &raw const range) } != 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    Ok(file.metadata()?.nlink() > 0)
}

#[cfg(not(target_os = "linux"))]
fn lock(_: &File) -> io::Result<bool> {
    Ok(true)
}

/// Leaves out each companion whose profile is listed too, since it is read with that.
pub fn pair_up(inputs: &mut Vec<Input>) {
    let is_companion = |input: &Input| profile_of(&input.path).is_some();
    if !inputs.iter().any(is_companion) {
        return;
    }
    // A program that exits may have deleted a companion since it was listed.
    let real = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_real_folder)
    };
    let profiles = inputs.iter().filter(|it| !is_companion(it));
    let paired = HashSet::<_>::from_iter(profiles.filter_map(|it| real(&path(&it.path))));
    inputs.retain(|it| !is_companion(it) || real(&it.path).is_none_or(|it| !paired.contains(&it)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_companion_that_has_gone_is_still_left_to_its_profile() {
        let folder = tempfile::tempdir().unwrap();
        let input = |name| Input { path: folder.path().join(name), weight: 1 };
        let mut inputs = Vec::from(["a", "a.pgokit-live", "b.pgokit-live"].map(input));
        pair_up(&mut inputs);
        let names = Vec::from_iter(inputs.iter().map(|it| it.path.file_name().unwrap()));
        assert_eq!(names, ["a", "b.pgokit-live"]);
    }
}
