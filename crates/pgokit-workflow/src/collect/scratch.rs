//! The temporary folder in which a command's programs write their profiles.
//!
//! ```text
//! TMPDIR/pgokit-collect-OUTPUT-RANDOM/     other users can pass through it, but not list it
//!        pgokit-collect-SECRET/            anyone who knows its name can write in it
//! ```
//!
//! So a program that the command starts as another user is counted, and no stranger can add a file.

use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use tempfile::{Builder, TempDir};

use super::error::Error;

const PREFIX: &str = "pgokit-collect-";
const OUTER_MODE: u32 = 0o711;
/// With the sticky bit, no other user can replace the collector's own files, or another's profile.
const INNER_MODE: u32 = 0o1733;

/// Returns the outer folder and the inner one. Their paths are absolute, since programs change their
/// folder. The outer has the output's name, so that it can be found after a kill.
pub(super) fn create(output: &Path) -> Result<(TempDir, PathBuf), Error> {
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric() && !"._-".contains(it), "_");
    let made = path::absolute(env::temp_dir()).and_then(fs::canonicalize).and_then(|parent| {
        if parent.as_os_str().as_encoded_bytes().contains(&b'%') {
            let message = "LLVM_PROFILE_FILE cannot name a folder with '%' in its path";
            return Err(io::Error::other(message));
        }
        let outer = Builder::new().prefix(&format!("{PREFIX}{name:.60}-")).tempdir_in(parent)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)?;
        let inner = outer.path().join(format!("{PREFIX}{:032x}", u128::from_le_bytes(secret)));
        set_mode(outer.path(), OUTER_MODE);
        fs::create_dir(&inner)?;
        set_mode(&inner, INNER_MODE);
        Ok((outer, inner))
    });
    made.map_err(|cause| Error::TemporaryFolder { path: env::temp_dir(), cause })
}

/// Whether it is the outer folder or the inner one.
pub(super) fn is_one(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
}

/// The folder that receives the profiles: the inner one if this is an outer one, or else itself.
pub(super) fn inner(folder: &Path) -> PathBuf {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut inner = entries.filter(|path| is_one(folder) && is_one(path) && path.is_dir());
    inner.next().unwrap_or_else(|| folder.to_owned())
}

fn outer(inner: &Path) -> Option<&Path> {
    inner.parent().filter(|outer| is_one(outer))
}

/// Makes the folders again, if a test has cleared out temporary files.
pub(super) fn restore(inner: &Path) {
    if inner.exists() {
        return;
    }
    let Some(outer) = outer(inner) else { return drop(fs::create_dir_all(inner)) };
    if !outer.exists() && fs::create_dir_all(outer).is_ok() {
        set_mode(outer, OUTER_MODE);
    }
    if fs::create_dir(inner).is_ok() {
        set_mode(inner, INNER_MODE);
    }
}

/// Removes both folders, as far as it can.
pub(super) fn remove(inner: &Path) {
    let _ = fs::remove_dir_all(inner);
    let _ = outer(inner).map(fs::remove_dir);
}

/// A file system that has no modes has no other users either.
fn set_mode(folder: &Path, mode: u32) {
    #[cfg(unix)]
    let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = (folder, mode);
}
