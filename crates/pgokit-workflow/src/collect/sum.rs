//! Adding up files of which any may be bad.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use pgokit_base::text;
use pgokit_profdata::Warning;
use pgokit_profdata::merge::{self, Input, Merger, OutputFormat};
use pgokit_receivers::native;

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
        // A merge would take blank lines and comments for a text profile, and the file would be deleted.
        let is_profile = |path: &&PathBuf| head(path).map_or(true, |head| native::recognise(&head));
        let (profiles, others): (Vec<_>, Vec<_>) = files.iter().partition(is_profile);
        let inputs =
            Vec::from_iter(profiles.into_iter().map(|it| Input { path: it.clone(), weight: 1 }));
        let cause = || "it does not start as a compiler's profile does".to_owned();
        let mut rejections = Vec::from_iter(
            others.into_iter().map(|it| Rejection { path: it.clone(), cause: cause() }),
        );
        self.merger.add(&inputs, |event| match event {
            merge::Event::Warning(Warning::Skipped { path, error }) => {
                rejections.push(Rejection { path, cause: format!("{error}; {}", error.hint()) });
            }
            merge::Event::Warning(warning) => report(Event::Merge(warning)),
            merge::Event::InputDone => {}
        })?;
        Ok(rejections)
    }

    /// Writes the sum so far, with every function and no warning.
    pub(super) fn write_snapshot(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.merger.snapshot().write(OutputFormat::Indexed(self.options.version), out, &mut drop)
    }

    /// Writes the final sum.
    pub(super) fn write(self, out: &mut dyn Write, report: Report) -> io::Result<()> {
        let warn = &mut |warning| report(Event::Merge(warning));
        let mut merged = self.merger.finish(warn).merged;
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
        Vec::from_iter(paths.into_iter().map(|path| Rejection { path, cause: cause.to_owned() }))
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

/// The start of a file, with room for a long symbol in its first line.
fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(64 << 10).read_to_end(&mut head)?;
    Ok(text::decode(&head).into_owned())
}

fn is_for_bolt(path: &Path) -> bool {
    head(path).is_ok_and(|head| pgokit_bolt::merge::recognise(&head))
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
