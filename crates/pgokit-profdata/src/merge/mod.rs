//! Merging instrumentation profiles.
//!
//! Threads read and check inputs (`load`), and hand them in their given order to
//! the running result (`total`, `table`). Runs of a binary that was met before
//! skip nearly all of that work (`shared`), and functions that were met before skip much of it
//! (`known`, `patterns`). The result is that of adding the inputs one by one, whatever the number of threads.

mod additions;
mod adjust;
mod directory;
mod known;
mod lift;
mod load;
mod merged;
mod patterns;
mod remap;
mod rename;
mod replace;
mod reservoir;
mod shapes;
mod shared;
mod sites;
mod subtract;
mod table;
mod total;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::{Boxed, Diagnostic};
pub use pgokit_base::inputs::Input;
use pgokit_base::inputs::{self, Policy, Tally};
use pgokit_base::ordered;
use pgokit_base::output::{self, WriteError};

pub use self::adjust::Adjustment;
use self::load::Loader;
pub use self::merged::{Merged, OutputFormat};
pub use self::remap::Remapping;
pub use self::rename::Rename;
pub use self::replace::NewRecord;
pub use self::subtract::NotEarlier;
use self::total::Total;
use crate::error::ReadError;
use crate::indexed::IndexedVersion;
use crate::memprof::ProfiledBinary;
use crate::model::{Format, KindConflict};
use crate::raw::Correlator;
use crate::warning::Warning;

/// How to merge.
pub struct MergeOptions {
    /// The number of threads; 0 for one on each core.
    pub threads: usize,
    /// Where profiles that hold only counters find their functions.
    pub correlator: Correlator,
    /// Where raw MemProf profiles find their frames.
    pub profiled_binary: Option<ProfiledBinary>,
    /// New names for functions.
    pub remapping: Remapping,
    /// Whether the result names its vtables.
    pub keep_vtable_names: bool,
    /// How many temporal traces are kept.
    pub max_traces: usize,
    /// How many functions of a trace are kept.
    pub max_trace_length: usize,
    /// Whether an absurd counter costs only its function, not its file.
    pub drop_corrupt_records: bool,
    /// Whether to parse every input in full. The result is the same.
    pub plain: bool,
    /// Whether the result must not depend on how inputs are grouped, where LLVM's does: in how repeats
    /// of an unknown call target pair off, and in the order of vtable names and of one name's records.
    pub shardable: bool,
    /// Whether a site keeps its values beyond the 255 most frequent, for a later merge. That gives
    /// them back exactly if both merges are `shardable`.
    pub keep_all_values: bool,
    /// Whether an input of another kind than the first is skipped, not an error.
    pub skip_other_kinds: bool,
}

impl Default for MergeOptions {
    fn default() -> Self {
        Self {
            threads: 0,
            correlator: Correlator::None,
            profiled_binary: None,
            remapping: Remapping::default(),
            keep_vtable_names: false,
            max_traces: 100,
            max_trace_length: 10_000,
            drop_corrupt_records: false,
            plain: false,
            shardable: false,
            keep_all_values: false,
            skip_other_kinds: false,
        }
    }
}

/// What a merge reports while it runs, in the order of the inputs.
pub type Event<W = Warning> = inputs::Event<W>;

/// A finished merge. Whether too many inputs were skipped is for the caller to say.
#[derive(Debug)]
pub struct Outcome {
    /// The sum of the valid inputs.
    pub merged: Merged,
    /// The formats of those inputs.
    pub formats: BTreeSet<Format>,
    /// How many inputs were added, and how many skipped.
    pub tally: Tally,
}

/// Why inputs that are each valid cannot be merged.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// Their counters mean different things.
    #[error(
        "cannot merge {}, which has {}, with {}, which has {}",
        first.display(), conflict.first, second.display(), conflict.second
    )]
    Kinds {
        /// The first input of one kind.
        first: PathBuf,
        /// The first input of the other.
        second: PathBuf,
        /// How they differ.
        conflict: KindConflict,
    },
    /// The same, between the profiles of one file.
    #[error("{}: {error}", path.display())]
    Within {
        /// The file.
        path: PathBuf,
        /// How its profiles differ.
        error: ReadError,
    },
}

impl Diagnostic for MergeError {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Kinds { .. } => Some(
                "merge each kind by itself, or delete the profiles left from an earlier build"
                    .into(),
            ),
            Self::Within { error, .. } => error.hint(),
        }
    }
}

/// Merges profiles into an indexed one at `output`, unless an input is invalid.
///
/// Folders among the `inputs` stand for their files. Without a `version`, one that suits the inputs
/// is written. This is what `pgokit merge` does by default.
pub fn merge_files(
    inputs: impl IntoIterator<Item = Input>,
    output: &Path,
    version: Option<IndexedVersion>,
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Tally, Boxed> {
    merge_files_with(inputs, output, version, &mut |_| {}, warn)
}

/// The same, with a last change to the sum before it is written.
pub fn merge_files_with(
    inputs: impl IntoIterator<Item = Input>,
    output: &Path,
    version: Option<IndexedVersion>,
    change: &mut dyn FnMut(&mut Merged),
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Tally, Boxed> {
    let inputs = inputs::files_under(inputs, output, &mut |warning| warn(&warning))?;
    let Outcome { mut merged, tally, .. } = merge(&inputs, &MergeOptions::default(), |event| {
        if let Event::Warning(warning) = event {
            warn(&warning);
        }
    })?;
    Policy::default().judge(tally)?;
    change(&mut merged);
    let format = OutputFormat::Indexed(version);
    output::write(output, |out| merged.write(format, out, &mut |warning| warn(&warning)))
        .map_err(|error| WriteError(error).in_file(output))?;
    Ok(tally)
}

/// Merges raw, indexed, text and MemProf profiles. An input that is skipped adds nothing.
pub fn merge(
    inputs: &[Input],
    options: &MergeOptions,
    mut report: impl FnMut(Event) + Send,
) -> Result<Outcome, MergeError> {
    let mut merger = Merger::new(options);
    merger.add(inputs, &mut report)?;
    Ok(merger.finish(&mut |warning| report(Event::Warning(warning))))
}

/// A merge whose inputs come a few at a time.
pub struct Merger<'a> {
    options: &'a MergeOptions,
    loader: Loader<'a>,
    total: Total<'a>,
    tally: Tally,
}

impl<'a> Merger<'a> {
    /// Starts with nothing.
    pub fn new(options: &'a MergeOptions) -> Self {
        Self {
            options,
            loader: Loader::new(options),
            total: Total::new(options),
            tally: Tally::default(),
        }
    }

    /// Adds inputs, which are not read again. After an error the sum is of no use.
    pub fn add(
        &mut self,
        inputs: &[Input],
        mut report: impl FnMut(Event) + Send,
    ) -> Result<(), MergeError> {
        let Self { options, loader, total, tally } = self;
        let threads = ordered::thread_count(options.threads);
        loader.known.update(total.table());
        ordered::for_each(
            inputs.len(),
            threads,
            |scratch, index| loader.load(&inputs[index], scratch),
            |index, loaded| {
                let Input { path, weight } = &inputs[index];
                let mut warn = |warning| report(Event::Warning(warning));
                // Its layouts are then never bound, so the counters that they have gathered stay out.
                let loaded = loaded.and_then(|loaded| {
                    let mut parts = loaded.parts.iter().filter(|_| options.skip_other_kinds);
                    match parts.find_map(|part| total.conflict(part)) {
                        Some((_, conflict)) => Err(ReadError::OtherKind(conflict)),
                        None => Ok(loaded),
                    }
                });
                match loaded {
                    Ok(loaded) => {
                        tally.added += 1;
                        for (function, value) in loaded.dropped {
                            warn(Warning::DroppedRecord { path: path.clone(), function, value });
                        }
                        for part in loaded.parts {
                            total.add(path, *weight, part, &mut warn)?;
                        }
                        // The last inputs are being read already.
                        if index + threads < inputs.len() {
                            loader.known.update(total.table());
                        }
                    }
                    Err(error) => {
                        tally.skip(matches!(error, ReadError::Empty));
                        warn(Warning::Skipped { path: path.clone(), error });
                    }
                }
                report(Event::InputDone);
                Ok(())
            },
        )
    }

    /// The sum so far, for a later merge: each site keeps all its values. More can be added
    /// afterwards, with the same result as if this were not called.
    pub fn snapshot(&mut self) -> Merged {
        self.total.snapshot()
    }

    /// The sum of all that was added.
    pub fn finish(self, warn: &mut dyn FnMut(Warning)) -> Outcome {
        let Self { loader, total, tally, .. } = self;
        drop(loader);
        let formats = total.formats();
        Outcome { merged: total.finish(warn), formats, tally }
    }
}
