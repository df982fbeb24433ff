//! Tells which of a build's programs and libraries a training run has used.
//!
//! One that was only loaded, and none of whose code ran, does not count.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};
use pgokit_profdata::Profile;

use crate::gcc;
use crate::optimize::counters::COUNTERS;
use crate::optimize::stage::Stage;
use crate::optimize::{Error, work};

fn places(stage: &Stage, has_run: impl Fn(&[u8]) -> bool) -> Result<Vec<PathBuf>, Error> {
    let mut found = Vec::new();
    for (place, file) in stage.files() {
        let bytes = fs::read(&file).map_err(Error::file(&file))?;
        found.extend(has_run(&bytes).then(|| place.to_owned()));
    }
    Ok(found)
}

/// By the names of the links that have counted.
pub(super) fn by_links(stage: &Stage, links: &[Vec<u8>]) -> Result<Vec<PathBuf>, Error> {
    places(stage, |file| links.iter().any(|link| gcc::instrument::is_from(file, link)))
}

/// What a raw profile says of the file that wrote it.
#[derive(PartialEq, Eq, Hash)]
struct Writer {
    build_ids: Vec<Vec<u8>>,
    /// The name hash and the CFG hash of each function.
    functions: Vec<[u64; 2]>,
}

/// By the raw profiles in `folder`.
pub(super) fn by_profiles(stage: &Stage, folder: &Path) -> Result<Vec<PathBuf>, Error> {
    // The merge reports a profile that cannot be read.
    let profiles = work::entries(folder)?.into_iter().filter_map(|path| Profile::read(&path).ok());
    let counted = profiles.filter(|profile| profile.functions().any(|it| it.max_count() > 0));
    let writers = HashSet::<_>::from_iter(counted.map(|profile| Writer {
        build_ids: profile.metadata().binary_ids.clone(),
        functions: profile.functions().map(|it| [it.name_hash().0, it.cfg_hash().0]).collect(),
    }));
    places(stage, |file| wrote_any(file, &writers).unwrap_or(false))
}

fn wrote_any(file: &[u8], writers: &HashSet<Writer>) -> Option<bool> {
    let file = object::File::parse(file).ok()?;
    COUNTERS.iter().find_map(|name| file.section_by_name(name))?;
    let build_id = file.build_id().ok()?;
    let records = ["__llvm_prf_data", ".lprfd"].iter().find_map(|name| file.section_by_name(name));
    let decode = if file.is_little_endian() { u64::from_le_bytes } else { u64::from_be_bytes };
    let records = records.and_then(|section| section.data().ok()).unwrap_or_default();
    let words = Vec::from_iter(records.as_chunks().0.iter().map(|word| decode(*word)));
    // A record starts with the two hashes in every release, whatever its size.
    let pairs = HashSet::<_>::from_iter(words.windows(2));
    Some(writers.iter().any(|writer| match build_id {
        Some(id) if !writer.build_ids.is_empty() => writer.build_ids.iter().any(|it| it == id),
        // A file with more records than the profile has the same objects, and others too.
        _ => {
            writer.functions.iter().all(|function| pairs.contains(&function[..]))
                && words.len() <= writer.functions.len() * writer.record_size(&words)
        }
    }))
}

impl Writer {
    /// The least distance between two of its records in `words`, or a bound if it has only one.
    fn record_size(&self, words: &[u64]) -> usize {
        const LONGEST: usize = 9;
        let own = HashSet::<_>::from_iter(self.functions.iter().map(|function| &function[..]));
        let starts = words.windows(2).enumerate().filter(|(_, pair)| own.contains(pair));
        let starts = Vec::from_iter(starts.map(|(index, _)| index));
        starts.windows(2).map(|pair| pair[1] - pair[0]).fold(LONGEST, usize::min)
    }
}
