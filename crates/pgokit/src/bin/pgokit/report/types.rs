//! Reads receiver-type profiles for a report.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pgokit_report::Report;

use super::Remarks;
use crate::diagnostics::Failure;
use crate::types;

pub(super) fn describe(
    paths: &[PathBuf],
    binary: Option<&Path>,
    classpath: Option<OsString>,
) -> Result<Report, Failure> {
    let mut remarks = Remarks::default();
    let (profile, formats, program) =
        types::load(paths, binary, classpath, &mut |it| remarks.add(it))?;
    let mut report = pgokit_report::types::describe(&profile, &formats, program.as_ref());
    if let Some(path) = binary {
        report.group_by_files_of(path);
    }
    remarks.put_in(&mut report);
    Ok(report)
}
