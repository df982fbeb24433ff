//! Counts the instructions of a run, which repeat where times do not.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

/// Runs what `command` makes of a launcher's words, and returns its instructions and its output.
pub(super) fn count(command: impl FnOnce(&[&str]) -> Command) -> Result<(f64, String)> {
    let counts = tempfile::NamedTempFile::new()?;
    let to_file = format!("--cachegrind-out-file={}", counts.path().display());
    let launcher =
        ["valgrind", "--log-file=/dev/null", "--tool=cachegrind", "--cache-sim=no", &to_file];
    let output = process::read(&mut command(&launcher))?;
    let counts = fs::read_to_string(counts.path())?;
    let total = counts.lines().find_map(|line| line.strip_prefix("summary: ")?.trim().parse().ok());
    Ok((total.context("cachegrind wrote no total")?, output))
}
