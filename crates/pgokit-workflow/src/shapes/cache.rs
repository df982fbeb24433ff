//! Keeps the shapes of each program that is linked here, under its build id.
//!
//! A raw profile holds that id, so a merge finds the shapes with no flag, even after the program
//! has been stripped, moved or built again.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pgokit_base::bytes::hex;
use pgokit_base::output;
use pgokit_binary::Binary;
use pgokit_shapes::{Error, Stored, container};

use crate::logged;
use crate::runtime::user_cache_path;

/// Beyond either limit, the oldest files go.
const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 512 << 20;

fn folder() -> Option<PathBuf> {
    Some(user_cache_path()?.join("shapes"))
}

/// Keeps the shapes of a program or a shared library that has some, and a build id.
pub(crate) fn remember(program: &Path) {
    let keep = || -> Result<(), Error> {
        let shapes = container::stored_in(program)?.to_bytes();
        let binary = Binary::open(program).map_err(io::Error::other)?;
        let id = binary.build_id().map_err(io::Error::other)?;
        let Some((id, folder)) = id.zip(folder()).filter(|_| !shapes.is_empty()) else {
            return Ok(());
        };
        fs::create_dir_all(&folder)?;
        output::write(&folder.join(hex(id)), |out| out.write_all(&shapes))?;
        Ok(prune(&folder, MAX_FILES, MAX_BYTES)?)
    };
    logged(program, keep());
}

/// The shapes of those of the programs that are remembered.
pub(super) fn recall(build_ids: &[Vec<u8>]) -> Stored {
    let mut all = Stored::default();
    for path in build_ids.iter().filter_map(|id| Some(folder()?.join(hex(id)))) {
        let stored = fs::read(&path).ok().and_then(|bytes| logged(&path, Stored::parse(&bytes)));
        all.merge(stored.unwrap_or_default());
    }
    all
}

/// The newest file always stays.
fn prune(folder: &Path, max_files: usize, max_bytes: u64) -> io::Result<()> {
    let files = fs::read_dir(folder)?.filter_map(|entry| {
        let (entry, metadata) = entry.and_then(|it| it.metadata().map(|data| (it, data))).ok()?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    });
    let mut files: Vec<_> = files.collect();
    files.sort_unstable();
    let mut bytes = 0;
    for (newer, (_, size, path)) in files.into_iter().enumerate() {
        bytes += size;
        if newer >= max_files || newer > 0 && bytes > max_bytes {
            // Another link may have removed it already.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_files_go_first() {
        let folder = tempfile::tempdir().unwrap();
        for time in 1..=5 {
            let file = fs::File::create(folder.path().join(time.to_string())).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(time)).unwrap();
        }
        for (files, bytes, kept) in [(4, 100, "2345"), (4, 25, "45"), (4, 1, "5")] {
            prune(folder.path(), files, bytes).unwrap();
            let left = "12345".chars().filter(|name| folder.path().join(name.to_string()).exists());
            assert_eq!(String::from_iter(left), kept);
        }
    }
}
