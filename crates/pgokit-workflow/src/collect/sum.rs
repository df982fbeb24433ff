//! Adding up files of which any may be bad.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Message;
use pgokit_base::input::Stream;
use pgokit_base::inputs::{self, Input};
use pgokit_base::kind::{Family, Kind};
use pgokit_profdata::Warning;
use pgokit_profdata::merge::{Merger, OutputFormat};

use super::error::{Error, at};
use super::{Event, Options, Rejection, Report, bolt};

/// A running sum of instrumentation profiles.
pub(super) struct Instrumentation<'a> {
    options: &'a Options,
    merger: Merger<'a>,
}

impl<'a> Instrumentation<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, merger: Merger::new(&options.merge) }
    }

    pub(super) fn add(
        &mut self,
        files: &[PathBuf],
        report: Report,
    ) -> Result<Vec<Rejection>, Error> {
        let (mut inputs, mut rejections) = (Vec::new(), Vec::new());
        for path in files {
            // A merge would take blank lines and comments for a text profile, and the file would be deleted.
            match kind_of(path) {
                Ok(kind) if kind.is_text() && kind != Kind::TextProfile => {
                    rejections.push(Rejection::new(path, kind.instead_of("a compiler's profile")));
                }
                _ => inputs.push(Input::new(path)),
            }
        }
        self.merger.add(&inputs, |event| match event {
            inputs::Event::Warning(Warning::Skipped { path, error }) => {
                rejections.push(Rejection::new(path, error));
            }
            inputs::Event::Warning(warning) => report(Event::Merge(warning)),
            inputs::Event::InputDone => {}
        })?;
        Ok(rejections)
    }

    /// Writes the sum so far, with every function and no warning.
    pub(super) fn write_snapshot(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut merged = self.merger.snapshot();
        // An older indexed version has no build ids, by which to find them later.
        self.options.shapes.prepare(&mut merged);
        merged.write(OutputFormat::Indexed(self.options.version), out, &mut drop)
    }

    /// Writes the final sum.
    pub(super) fn write(self, out: &mut dyn Write, report: Report) -> io::Result<()> {
        let warn = &mut |warning| report(Event::Merge(warning));
        let mut merged = self.merger.finish(warn).merged;
        self.options.shapes.prepare(&mut merged);
        if self.options.sparse {
            merged.make_sparse();
        }
        merged.write(OutputFormat::Indexed(self.options.version), out, warn)
    }
}

/// An earlier sum with more files added.
pub(super) struct Checkpoint {
    /// `None` if they added nothing.
    pub(super) content: Option<Vec<u8>>,
    pub(super) rejections: Vec<Rejection>,
}

/// The earlier sum decides whether the files must be a compiler's or BOLT's. Without one, they are
/// BOLT's if none is a compiler's.
pub(super) fn checkpoint(
    earlier: Option<&Path>,
    files: &[PathBuf],
    options: &Options,
    report: Report,
) -> Result<Checkpoint, Error> {
    let (for_bolt, others): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|it| is_for_bolt(it));
    let reject = |paths: Vec<PathBuf>, cause: &str| {
        let cause = || Message::new(cause, "collect each kind in a folder of its own");
        Vec::from_iter(paths.into_iter().map(|path| Rejection::new(path, cause())))
    };
    if earlier.is_some_and(is_for_bolt) {
        let mut sum = bolt::add(earlier, for_bolt, options, report)?;
        sum.rejections.extend(reject(others, "it is not a profile for BOLT, as the output is"));
        return Ok(sum);
    }
    let mut sum = add_instrumentation(earlier, &others, options, report)?;
    if earlier.is_some() || sum.content.is_some() {
        sum.rejections.extend(reject(for_bolt, "it is a profile for BOLT, and the output is not"));
        return Ok(sum);
    }
    let mut second = bolt::add(None, for_bolt, options, report)?;
    second.rejections.append(&mut sum.rejections);
    Ok(second)
}

fn kind_of(path: &Path) -> io::Result<Kind> {
    let mut stream = Stream::open(path)?;
    // The first line of a text may hold a long symbol.
    let size = if stream.kind().is_text() { 64 << 10 } else { 0 };
    stream.peek(size).map(Kind::of)
}

fn is_for_bolt(path: &Path) -> bool {
    kind_of(path).is_ok_and(|kind| kind.family() == Some(Family::Bolt))
}

fn add_instrumentation(
    earlier: Option<&Path>,
    files: &[PathBuf],
    options: &Options,
    report: Report,
) -> Result<Checkpoint, Error> {
    let mut sum = Instrumentation::new(options);
    if let Some(rejection) = sum.add(earlier.map(Path::to_owned).as_slice(), report)?.pop() {
        return Err(Error::UnusableOutput(rejection));
    }
    let (rejections, mut content) = (sum.add(files, report)?, None);
    if rejections.len() < files.len() {
        sum.write(content.insert(Vec::new()), report).map_err(at(&options.output))?;
    }
    Ok(Checkpoint { content, rejections })
}
