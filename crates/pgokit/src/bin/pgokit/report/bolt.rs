//! Reads BOLT's profiles for a report.

use std::path::{Path, PathBuf};

use pgokit_report::Report;

use crate::diagnostics::Failure;

pub(super) fn recognise(_text: &[u8]) -> bool {
    false
}

pub(super) fn describe(_paths: &[PathBuf], _binary: Option<&Path>) -> Result<Report, Failure> {
    Err(Failure::complete("BOLT's profiles are not shown yet"))
}
