//! Reads sample profiles for a report.

use std::path::PathBuf;

use pgokit_profdata::merge::{Event, Input};
use pgokit_report::{Report, sample};
use pgokit_sampleprof::merge::{self, MergeOptions};
use pgokit_sampleprof::{Profile, ReadError, ReadOptions, Warning};

use super::Remarks;
use crate::diagnostics::Failure;

pub(super) fn describe(paths: &[PathBuf]) -> Result<Report, Failure> {
    // A merge does not keep the format of its inputs.
    if let [path] = paths {
        let profile = Profile::read(path, ReadOptions::default());
        return Ok(sample::describe(&profile.map_err(|error| Failure::reading(path, error))?));
    }
    let inputs = Vec::from_iter(paths.iter().map(|path| Input { path: path.clone(), weight: 1 }));
    let (mut remarks, mut refusal) = (Remarks::default(), None);
    let outcome = merge::merge(&inputs, &MergeOptions::default(), |event| match event {
        Event::Warning(Warning::Skipped { path, error }) if !matches!(error, ReadError::Empty) => {
            refusal.get_or_insert(Failure::reading(&path, error));
        }
        // The page has a warning of its own for these.
        Event::Warning(Warning::Overflow { .. }) | Event::InputDone => {}
        Event::Warning(warning) => {
            remarks.advise(&warning, crate::advice::hint(&warning).as_deref())
        }
    });
    refusal.map_or(Ok(()), Err)?;
    let outcome = outcome?;
    let mut report = sample::describe(&outcome.merged);
    remarks.put_in(&mut report);
    Ok(report)
}
