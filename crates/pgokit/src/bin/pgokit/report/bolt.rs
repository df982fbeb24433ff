//! Reads BOLT's profiles for a report.

use std::path::{Path, PathBuf};

use pgokit_binary::Error;
use pgokit_binary::code::Program;
use pgokit_binary::lines::LineSections;
use pgokit_bolt::binary::BOLT_NOTE;
use pgokit_bolt::merge::{self, Warning};
use pgokit_report::bolt::{self, Binary};
use pgokit_report::{Remarks, Report};

use crate::diagnostics::Failure;

pub(super) fn describe(
    paths: &[PathBuf],
    binary: Option<&Path>,
    remarks: &mut Remarks,
) -> Result<Report, Failure> {
    let merged = merge::merge(paths, 0, &mut |warning| match warning {
        // The page has a warning of its own for these.
        Warning::Saturated { .. } => {}
        warning => remarks.add_text(warning.to_string()),
    })
    .map_err(|error| Failure::new(&error, error.hint()))?;
    match binary {
        None => bolt::describe(&merged, None).map_err(Failure::complete),
        Some(path) => describe_with(&merged, path),
    }
}

fn describe_with(merged: &merge::Merged, path: &Path) -> Result<Report, Failure> {
    let unusable = |error: Error| Failure::complete(format_args!("{}: {error}", path.display()));
    let program = Program::open(path).map_err(unusable)?;
    if program.section(BOLT_NOTE).map_err(unusable)?.is_some() {
        return Err(Failure::new(
            format_args!("{}: llvm-bolt has rewritten it", path.display()),
            "name the original binary, which even a profile of the rewritten one describes",
        ));
    }
    // Reading a large file whole is needless where it has no lines.
    let file = match program.has_section(".debug_line") {
        true => Some(std::fs::read(path).map_err(Error::Unreadable).map_err(unusable)?),
        false => None,
    };
    let sections = file.as_deref().map_or(Ok(None), LineSections::parse).map_err(unusable)?;
    let lines = sections.as_ref().map(LineSections::table).transpose().map_err(unusable)?;
    bolt::describe(merged, Some(Binary { program, lines })).map_err(unusable)
}
