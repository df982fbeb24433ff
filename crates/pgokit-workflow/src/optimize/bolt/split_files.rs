//! The `.dwo` files that llvm-bolt writes into the build's folders, a set for each layout.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use crate::optimize::Error;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::work::{self, Work};

/// Lists those that were made since the last delivery.
const RECORD: &str = "split-files.json";

/// Names each by its content, and returns the paths by unit. Another program with the same object,
/// or another layout, would overwrite it otherwise.
pub(super) fn keep(work: &Work, units: &[(u64, PathBuf)]) -> Result<Vec<(u64, PathBuf)>, Error> {
    let (mut paths, mut made) = (Vec::new(), recorded(work)?);
    for (id, original) in units {
        let written = original.with_added_extension("dwo");
        // It writes none for a unit whose own file is missing.
        let Ok(content) = fs::read(&written) else { continue };
        let kept = original.with_extension(format!("{:016x}.dwo", xxh3_64(&content)));
        made.extend((!kept.exists()).then(|| kept.clone().into()));
        fs::rename(&written, &kept).map_err(Error::file(&kept))?;
        paths.push((*id, kept));
    }
    work::save(&work.path(RECORD), &made).map(|()| paths)
}

/// Removes those of the layouts that were discarded. The others are the user's from now on.
pub(in crate::optimize) fn remove_unused(work: &Work) -> Result<(), Error> {
    let mut made = BTreeSet::from_iter(recorded(work)?);
    for kind in [Kind::Bolt, Kind::BoltAlone, Kind::Tuned] {
        for path in Stage::find(work, kind)?.iter().flat_map(|it| &it.facts.bolt.split_files) {
            made.remove(path);
        }
    }
    made.iter().try_for_each(|path| work::remove_file(path.as_ref()))?;
    work::remove_file(&work.path(RECORD))
}

fn recorded(work: &Work) -> Result<Vec<OsString>, Error> {
    Ok(work::load(&work.path(RECORD))?.unwrap_or_default())
}
