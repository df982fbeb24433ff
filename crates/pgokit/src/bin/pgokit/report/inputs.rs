//! Which files a report is of, and their kind.

use std::path::{Path, PathBuf};

use pgokit_base::kind::{self, Family};
use pgokit_base::{input, text};
use pgokit_receivers::{hotspot, iprof, native, store};

use super::bolt;
use crate::diagnostics::Failure;
use crate::merge::files_under;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Instrumentation,
    Sample,
    Bolt,
    Types,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Instrumentation => "an instrumentation profile",
            Self::Sample => "a sample profile",
            Self::Bolt => "a profile for BOLT",
            Self::Types => "a type profile",
        }
    }
}

fn is_page(path: &Path) -> bool {
    let mut head = input::Buffer::default();
    path.is_file() && head.read(path, |_| false).is_ok() && head.starts_with(b"<!doctype html>")
}

/// The files that `inputs` name, without the earlier pages in their folders.
pub(super) fn files(inputs: &[PathBuf], output: &Path) -> Result<Vec<PathBuf>, Failure> {
    if let Ok(real) = output.canonicalize()
        && inputs.iter().any(|it| it.canonicalize().is_ok_and(|folder| real.starts_with(folder)))
        && real.metadata().is_ok_and(|file| file.len() > 0)
        && !is_page(&real)
    {
        let message = format!("{}: the page would replace one of its inputs", output.display());
        return Err(Failure::new(message, "give another name to --output"));
    }
    let mut paths = files_under(inputs.iter().cloned(), output)?;
    paths.retain(|path| inputs.contains(path) || !is_page(path));
    Ok(paths)
}

pub(super) fn kind_of(paths: &[PathBuf]) -> Result<Kind, Failure> {
    let (mut found, mut has_content) = (None::<(&PathBuf, Kind)>, false);
    let mut bytes = input::Buffer::default();
    for path in paths {
        read(path, &mut bytes)?;
        has_content |= !text::decode(&bytes).is_empty();
        let Some(kind) = recognise(&bytes) else { continue };
        found = match found {
            None => Some((path, kind)),
            Some((_, first)) if first == kind => found,
            // The types of C++ and Rust are in instrumentation profiles.
            Some((_, Kind::Instrumentation)) if kind == Kind::Types => Some((path, kind)),
            Some((_, Kind::Types)) if kind == Kind::Instrumentation => found,
            Some((other, first)) => {
                let [a, b] = [(other, first), (path, kind)]
                    .map(|(path, kind)| format!("{} is {}", path.display(), kind.name()));
                return Err(Failure::new(format!("{a}, but {b}"), "make a report of each kind"));
            }
        };
    }
    if !has_content {
        let first = paths.first().map_or("the folder".into(), |path| path.to_string_lossy());
        return Err(Failure::new(
            format_args!("{first}: it is empty"),
            "collect the profile again",
        ));
    }
    // A text profile needs no mark, and its reader says what is wrong with any other file.
    Ok(found.map_or(Kind::Instrumentation, |(_, kind)| kind))
}

/// Reads as much of a file as it takes to tell its kind.
fn read(path: &Path, bytes: &mut input::Buffer) -> Result<(), Failure> {
    if input::is_standard_stream(path) || path.metadata().is_ok_and(|it| !it.is_file()) {
        let message =
            format!("{}: a report reads its inputs twice, and this is no file", path.display());
        return Err(Failure::new(message, "save the profile to a file first"));
    }
    // A binary file shows its kind at once, while a JVM's dump may follow any output.
    let is_text = |head: &[u8]| !native::recognise(head) && !head.starts_with(b"PERFILE2");
    bytes.read(path, is_text).map_err(|error| Failure::reading(path, error))?;
    if bytes.starts_with(b"PERFILE2") {
        let hint = "convert it first: pgokit perf2bolt PROGRAM -p perf.data -o app.fdata";
        return Err(Failure::new(format_args!("{}: it is a perf recording", path.display()), hint));
    }
    Ok(())
}

fn recognise(bytes: &[u8]) -> Option<Kind> {
    let is_types = [store::recognise, hotspot::recognise, iprof::recognise];
    match &*text::decode(bytes) {
        [] => None,
        text if native::recognise(text) => Some(Kind::Instrumentation),
        text if bolt::recognise(text) => Some(Kind::Bolt),
        text if is_types.iter().any(|recognise| recognise(text)) => Some(Kind::Types),
        // After the JVM's dump, which may follow a line such as `12:30:45`.
        text => (kind::Kind::of(text).family() == Some(Family::Samples)).then_some(Kind::Sample),
    }
}
