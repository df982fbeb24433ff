//! Adding up BOLT's profiles. Their merge fails as a whole, so this looks for the files at fault.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use pgokit_bolt::merge::{self, Error, Merged, Warning};

use super::sum::{Checkpoint, Rejection, unusable_output};
use crate::diagnostics::{self, Failure};

const UNFINISHED: &str = "it is cut short, since its last line is incomplete or missing";

pub(super) fn add(
    earlier: Option<&Path>,
    files: Vec<PathBuf>,
    threads: usize,
) -> Result<Checkpoint, Failure> {
    let unfinished = |path: PathBuf| Rejection { path, cause: UNFINISHED.to_owned() };
    // A read that fails is reported by the merge.
    let (whole, cut): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|it| ends_a_line(it).unwrap_or(true));
    let mut rejections = Vec::from_iter(cut.into_iter().map(unfinished));
    let mut paths = Vec::from_iter(earlier.map(Path::to_owned).into_iter().chain(whole));
    let (merged, warnings) = loop {
        let found = match attempt(&paths, threads) {
            Ok((merged, warnings)) => {
                let cut = warnings.iter().filter_map(|warning| match warning {
                    Warning::Unfinished(path) => Some(unfinished(path.clone())),
                    _ => None,
                });
                match Vec::from_iter(cut) {
                    none if none.is_empty() => break (merged, warnings),
                    cut => cut,
                }
            }
            Err(error) => culprits(&paths, &error, threads)?,
        };
        if let Some(rejection) = found.iter().find(|it| Some(&*it.path) == earlier) {
            return Err(unusable_output(rejection));
        }
        paths.retain(|path| found.iter().all(|it| it.path != *path));
        rejections.extend(found);
    };
    warnings.into_iter().for_each(diagnostics::warning);
    let mut content = None;
    if let Some(merged) = merged.filter(|_| paths.len() > earlier.iter().len()) {
        merged.write(content.insert(Vec::new())).map_err(Failure::complete)?;
    }
    Ok(Checkpoint { content, rejections })
}

/// Every writer ends its last line. A number that is cut short would still be a number.
fn ends_a_line(path: &Path) -> io::Result<bool> {
    // In UTF-16 the line's end has two bytes.
    let (mut file, mut end) = (File::open(path)?, [0; 2]);
    file.seek(SeekFrom::End(-2))?;
    file.read_exact(&mut end)?;
    Ok(matches!(end, [_, b'\n' | b'\r'] | [b'\n', 0]))
}

fn attempt(paths: &[PathBuf], threads: usize) -> Result<(Option<Merged>, Vec<Warning>), Error> {
    let mut warnings = Vec::new();
    match merge::merge(paths, threads, &mut |warning| warnings.push(warning)) {
        Err(Error::Nothing) => Ok((None, warnings)),
        other => Ok((Some(other?), warnings)),
    }
}

/// At least one of the files that made a merge fail with `error`.
fn culprits(paths: &[PathBuf], error: &Error, threads: usize) -> Result<Vec<Rejection>, Failure> {
    let blame_last = |paths: &[PathBuf]| {
        let (error, path) = (attempt(paths, threads).err()?, paths.last()?.clone());
        Some(Rejection { path, cause: format!("{error}; {}", error.hint()) })
    };
    let found = if matches!(error, Error::Input { .. }) {
        Vec::from_iter(paths.chunks(1).filter_map(blame_last))
    } else {
        // The first that disagrees with those before it.
        let ends = Vec::from_iter(1..paths.len());
        let good = ends.partition_point(|&end| blame_last(&paths[..end]).is_none());
        Vec::from_iter(blame_last(&paths[..=good]))
    };
    if found.is_empty() { Err(Failure::new(error, error.hint())) } else { Ok(found) }
}
