//! Reads instrumentation profiles for a report.

use std::path::PathBuf;

use pgokit_profdata::Warning;
use pgokit_profdata::merge::{self, Event, Input, MergeOptions};
use pgokit_receivers::native::Binary;
use pgokit_report::Report;
use pgokit_report::instrumentation::{self, Program};

use super::Remarks;
use crate::diagnostics::Failure;
use crate::staleness;

pub(super) fn describe(paths: &[PathBuf], binaries: &[PathBuf]) -> Result<Report, Failure> {
    let inputs = Vec::from_iter(paths.iter().map(|path| Input { path: path.clone(), weight: 1 }));
    let options = MergeOptions { keep_vtable_names: true, ..MergeOptions::default() };
    let (mut remarks, mut refusal) = (Remarks::default(), None);
    let outcome = merge::merge(&inputs, &options, |event| match event {
        Event::Warning(Warning::Skipped { path, error })
            if !matches!(error, pgokit_profdata::ReadError::Empty) =>
        {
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

    let build = staleness::read_build(binaries, outcome.merged.profile().metadata().kind)?;
    // Lines are read only from ELF, and the stale share needs none.
    let lines = Vec::from_iter(binaries.iter().filter_map(|path| Binary::open(path).ok()));
    let program = (!binaries.is_empty()).then_some(Program { build: &build, binaries: &lines });
    let formats = Vec::from_iter(outcome.formats.iter().map(ToString::to_string)).join(", ");
    let mut report = instrumentation::describe(&outcome.merged, &formats, program.as_ref());
    binaries.iter().for_each(|path| report.group_by_files_of(path));
    remarks.put_in(&mut report);
    Ok(report)
}
