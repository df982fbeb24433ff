//! Merging sample profiles.
//!
//! Threads read and check whole inputs, which are then added one at a time, in their given order.
//! So a rejected file adds nothing, and the result does not depend on the number of threads.

use std::path::Path;

use pgokit_base::input::Buffer;
use pgokit_base::inputs::{Event, Input, Tally};
use pgokit_base::ordered;
use pgokit_profdata::merge::Remapping;

use crate::error::{KindConflict, ReadError};
use crate::format::Format;
use crate::gcc::GccVersion;
use crate::model::Profile;
use crate::read::{self, ReadOptions};
use crate::total::Total;
use crate::warning::Warning;

/// How to merge.
#[derive(Default)]
pub struct MergeOptions {
    /// The number of threads; 0 for one on each core.
    pub threads: usize,
    /// How to read each input.
    pub read: ReadOptions,
    /// New names for functions.
    pub remapping: Remapping,
}

/// A finished merge. Whether too many inputs were skipped is for the caller to say.
#[derive(Debug)]
pub struct Outcome {
    /// The sum of the valid inputs.
    pub merged: Profile,
    /// How many inputs were added, and how many skipped.
    pub tally: Tally,
    /// The newest version among the inputs in GCC's format.
    pub gcc_version: Option<GccVersion>,
}

/// Merges profiles of any format. An input that is skipped adds nothing.
pub fn merge(
    inputs: &[Input],
    options: &MergeOptions,
    mut report: impl FnMut(Event<Warning>) + Send,
) -> Result<Outcome, KindConflict> {
    let mut total = Total::default();
    let mut first: Option<&Path> = None;
    let (mut tally, mut gcc_version) = (Tally::default(), None);
    ordered::for_each(
        inputs.len(),
        options.threads,
        |buffer: &mut Buffer, index| read::load(&inputs[index].path, buffer, options.read),
        |index, parsed| {
            let Input { path, weight } = &inputs[index];
            let mut warn = |warning| report(Event::Warning(warning));
            match parsed {
                Ok(parsed) => {
                    match first {
                        // A file without functions has no kind to disagree with.
                        Some(_) if parsed.is_empty() => {}
                        Some(first) => KindConflict::check(
                            "merge",
                            (first, total.traits),
                            (path, parsed.traits),
                        )?,
                        None => {
                            total.traits.contexts = parsed.traits.contexts;
                            total.traits.probes = parsed.traits.probes;
                            first = (!parsed.is_empty()).then_some(path.as_path());
                        }
                    }
                    if let Format::Gcc(version) = parsed.format {
                        gcc_version = gcc_version.max(Some(version));
                    }
                    tally.added += 1;
                    total.add(parsed, path, *weight, &options.remapping, &mut warn);
                }
                Err(error) => {
                    tally.skip(matches!(error, ReadError::Empty));
                    warn(Warning::Skipped { path: path.clone(), error });
                }
            }
            report(Event::InputDone);
            Ok(())
        },
    )?;
    Ok(Outcome { merged: total.finish(), tally, gcc_version })
}
