//! Adding up files of which any may be bad.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pgokit_base::text;
use pgokit_profdata::merge::{Event, Input, MergeOptions, Merger, OutputFormat};
use pgokit_profdata::{CorrelationSource, Correlator, IndexedVersion, Warning};
use pgokit_receivers::native;

use super::{Args, bolt};
use crate::diagnostics::{Failure, Warnings};
use crate::{files, indexed_version};

/// As many as `merge` prints by default.
const CORRELATION_WARNINGS: usize = 5;

/// A file that added nothing.
pub(super) struct Rejection {
    pub(super) path: PathBuf,
    pub(super) cause: String,
}

pub(super) struct Settings {
    options: MergeOptions,
    version: Option<IndexedVersion>,
    sparse: bool,
}

impl Settings {
    pub(super) fn new(args: &Args) -> Result<Self, Failure> {
        let source = match (&args.debug_info, &args.binary_file) {
            (Some(path), _) => Some((path, CorrelationSource::DebugInfo)),
            (_, path) => path.as_ref().map(|path| (path, CorrelationSource::Binary)),
        };
        let correlation = source
            .map(|(path, source)| files::read_correlation(path, source, CORRELATION_WARNINGS));
        let options = MergeOptions {
            threads: args.num_threads,
            correlator: correlation
                .transpose()?
                .map_or(Correlator::None, |it| Correlator::Fixed(it.into())),
            keep_vtable_names: args.keep_vtable_symbols,
            // The order in which files arrive is chance.
            shardable: true,
            skip_other_kinds: true,
            ..MergeOptions::default()
        };
        let version = match args.indexed_version {
            None => indexed_version::for_compiler(args.for_compiler.as_deref())?,
            chosen => chosen,
        };
        Ok(Self { options, version, sparse: args.sparse })
    }
}

/// A running sum of instrumentation profiles.
pub(super) struct Instrumentation<'a> {
    settings: &'a Settings,
    merger: Merger<'a>,
    warnings: Warnings,
}

impl<'a> Instrumentation<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self { settings, merger: Merger::new(&settings.options), warnings: Warnings::default() }
    }

    pub(super) fn add(&mut self, files: &[PathBuf]) -> Result<Vec<Rejection>, Failure> {
        // A merge would take blank lines and comments for a text profile, and the file would be deleted.
        let is_profile = |path: &&PathBuf| head(path).map_or(true, |head| native::recognise(&head));
        let (profiles, others): (Vec<_>, Vec<_>) = files.iter().partition(is_profile);
        let inputs =
            Vec::from_iter(profiles.into_iter().map(|it| Input { path: it.clone(), weight: 1 }));
        let cause = || "it does not start as a compiler's profile does".to_owned();
        let mut rejections = Vec::from_iter(
            others.into_iter().map(|it| Rejection { path: it.clone(), cause: cause() }),
        );
        let added = self.merger.add(&inputs, |event| match event {
            Event::Warning(Warning::Skipped { path, error }) => {
                let hint = crate::advice::hint(&error).unwrap_or_default();
                rejections.push(Rejection { path, cause: format!("{error}; {hint}") });
            }
            Event::Warning(warning) => self.warnings.print(&warning),
            Event::InputDone => {}
        });
        Ok(added.map(|()| rejections)?)
    }

    /// The bytes of the indexed profile.
    pub(super) fn finish(mut self) -> Result<Vec<u8>, Failure> {
        let warn = &mut |warning| self.warnings.print(&warning);
        let mut merged = self.merger.finish(warn).merged;
        if self.settings.sparse {
            merged.make_sparse();
        }
        let mut bytes = Vec::new();
        let format = OutputFormat::Indexed(self.settings.version);
        merged.write(format, &mut bytes, warn).map_err(Failure::complete)?;
        Ok(bytes)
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
    settings: &Settings,
) -> Result<Checkpoint, Failure> {
    let (for_bolt, others): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|it| is_for_bolt(it));
    let reject = |paths: Vec<PathBuf>, cause: &str| {
        Vec::from_iter(paths.into_iter().map(|path| Rejection { path, cause: cause.to_owned() }))
    };
    if earlier.is_some_and(is_for_bolt) {
        let mut sum = bolt::add(earlier, for_bolt, settings.options.threads)?;
        sum.rejections.extend(reject(others, "it is not a profile for BOLT, as the output is"));
        return Ok(sum);
    }
    let mut sum = add_instrumentation(earlier, &others, settings)?;
    if earlier.is_some() || sum.content.is_some() {
        sum.rejections.extend(reject(for_bolt, "it is a profile for BOLT, and the output is not"));
        return Ok(sum);
    }
    let mut second = bolt::add(None, for_bolt, settings.options.threads)?;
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

pub(super) fn unusable_output(Rejection { path, cause }: &Rejection) -> Failure {
    let message = format!("{}: the output cannot be added to: {cause}", path.display());
    Failure::new(message, "move it away to start a new sum")
}

fn add_instrumentation(
    earlier: Option<&Path>,
    files: &[PathBuf],
    settings: &Settings,
) -> Result<Checkpoint, Failure> {
    let mut sum = Instrumentation::new(settings);
    if let Some(rejection) = sum.add(&Vec::from_iter(earlier.map(Path::to_owned)))?.first() {
        return Err(unusable_output(rejection));
    }
    let rejections = sum.add(files)?;
    let content = (rejections.len() < files.len()).then(|| sum.finish()).transpose()?;
    Ok(Checkpoint { content, rejections })
}
