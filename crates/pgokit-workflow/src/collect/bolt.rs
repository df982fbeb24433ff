//! Adding up BOLT's profiles. Their merge fails as a whole, so the files at fault are left out first.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::slice;

use pgokit_base::diagnostic::{Diagnostic, Message};
use pgokit_base::input::Stream;
use pgokit_bolt::merge::{self, Kind, Merged, Warning};

use super::error::{Error, at};
use super::sum::Checkpoint;
use super::{Event, Options, Rejection, Report};

pub(super) fn add(
    earlier: Option<&Path>,
    files: Vec<PathBuf>,
    options: &Options,
    report: Report,
) -> Result<Checkpoint, Error> {
    // A read that fails is reported by the merge.
    let (whole, cut): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|it| ends_a_line(it).unwrap_or(true));
    let mut rejections = Vec::from_iter(cut.into_iter().map(cut_short));
    let mut paths = Vec::from_iter(earlier.map(Path::to_owned).into_iter().chain(whole));
    let mut has_checked_each = false;
    let (merged, warnings) = loop {
        let found = match attempt(&paths, options.merge.threads)? {
            Ok(sum) => break sum,
            // Only YAML profiles of different builds still disagree after that check.
            Err(rejection) if has_checked_each => vec![rejection],
            Err(_) => check_each(&paths)?,
        };
        has_checked_each = true;
        for rejection in found {
            if Some(&*rejection.path) == earlier {
                return Err(Error::UnusableOutput(rejection));
            }
            paths.retain(|path| *path != rejection.path);
            rejections.push(rejection);
        }
    };
    warnings.into_iter().for_each(|warning| report(Event::Bolt(warning)));
    let mut content = None;
    if let Some(merged) = merged.filter(|_| paths.len() > earlier.iter().len()) {
        merged.write(content.insert(Vec::new())).map_err(at(&options.output))?;
    }
    Ok(Checkpoint { content, rejections })
}

/// Every writer ends its last line. A number that is cut short would still be a number.
fn ends_a_line(path: &Path) -> io::Result<bool> {
    let mut stream = Stream::open(path)?;
    let mut last = [0];
    if let Some((mut file, _)) = stream.file() {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    } else {
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = stream.read(&mut buffer)? {
            last = [buffer[count - 1]];
        }
    }
    Ok(matches!(last, [b'\n' | b'\r']))
}

/// The sum, unless it has no counts, and its warnings; or the first file that cannot be added.
type Attempt = Result<(Option<Merged>, Vec<Warning>), Rejection>;

fn attempt(paths: &[PathBuf], threads: usize) -> Result<Attempt, Error> {
    let mut warnings = Vec::new();
    let merged = match merge::merge(paths, threads, &mut |warning| warnings.push(warning)) {
        Ok(merged) => Some(merged),
        Err(merge::Error::Nothing) => None,
        Err(error) => {
            // Of two that disagree, the earlier stays.
            let path = paths.iter().rfind(|path| error.paths().contains(path));
            return path.map(|path| Err(rejection(path, &error))).ok_or(error.into());
        }
    };
    let cut = warnings.iter().find_map(|warning| match warning {
        Warning::Unfinished(path) => Some(cut_short(path.clone())),
        _ => None,
    });
    Ok(cut.map_or(Ok((merged, warnings)), Err))
}

/// Reads each file by itself, and rejects those that are bad or of another kind than the first.
fn check_each(paths: &[PathBuf]) -> Result<Vec<Rejection>, Error> {
    let (mut first, mut rejections) = (None::<(PathBuf, Kind)>, Vec::new());
    for path in paths {
        match attempt(slice::from_ref(path), 1)? {
            Err(rejection) => rejections.push(rejection),
            Ok((None, _)) => {}
            Ok((Some(merged), _)) => {
                let this = (path.clone(), merged.kind());
                let first = first.get_or_insert_with(|| this.clone());
                if first.1 != this.1 {
                    rejections.push(rejection(path, &merge::Error::Mixed([first.clone(), this])));
                }
            }
        }
    }
    Ok(rejections)
}

fn rejection(path: &Path, error: &merge::Error) -> Rejection {
    Rejection::new(path, Message::new(error, error.hint().unwrap_or_default()))
}

fn cut_short(path: PathBuf) -> Rejection {
    let cause = "it is cut short, since its last line is incomplete or missing";
    Rejection::new(path, Message::new(cause, "write or copy it again"))
}
