//! Adds up the profiles that are to be shown. An empty one is passed over, and a bad one is an error.

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::{Event, Input, Skipped};

type Warn<'a> = &'a mut (dyn FnMut(&dyn Diagnostic) + Send);

/// The sum of instrumentation profiles. A page has its own warning of overflow, and wants no other.
pub fn counters(
    inputs: &[Input],
    options: &pgokit_profdata::merge::MergeOptions,
    warns_of_overflow: bool,
    warn: Warn,
) -> Result<pgokit_profdata::merge::Outcome, Boxed> {
    use pgokit_profdata::{ReadError, Warning, merge};
    let mut skipped = Skipped::default();
    let outcome = merge::merge(inputs, options, |event| match event {
        Event::Warning(Warning::Skipped { path, error }) => {
            let is_empty = matches!(error, ReadError::Empty);
            skipped.add(error.in_file(path), is_empty);
        }
        Event::Warning(Warning::Overflow { .. }) if !warns_of_overflow => {}
        Event::Warning(warning) => warn(&warning),
        Event::InputDone => {}
    })?;
    skipped.settle(inputs.len(), warn).map(|()| outcome)
}

/// The same for sample profiles.
pub fn samples(
    inputs: &[Input],
    warns_of_overflow: bool,
    warn: Warn,
) -> Result<pgokit_sampleprof::Profile, Boxed> {
    use pgokit_sampleprof::{ReadError, Warning, merge};
    let mut skipped = Skipped::default();
    let outcome = merge::merge(inputs, &merge::MergeOptions::default(), |event| match event {
        Event::Warning(Warning::Skipped { path, error }) => {
            let is_empty = matches!(error, ReadError::Empty);
            skipped.add(error.in_file(path), is_empty);
        }
        Event::Warning(Warning::Overflow { .. }) if !warns_of_overflow => {}
        Event::Warning(warning) => warn(&warning),
        Event::InputDone => {}
    })?;
    skipped.settle(inputs.len(), warn).map(|()| outcome.merged)
}
