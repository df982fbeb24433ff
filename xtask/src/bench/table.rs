//! The parts of a report that all benchmarks share.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::merge::RIVAL;
use crate::measure::Cost;
use crate::process;

/// Wall time, CPU time and peak memory, as three cells.
pub(super) fn cells(cost: Cost) -> String {
    format!("{:.3} | {:.3} | {:.1}", cost.wall_seconds, cost.cpu_seconds, cost.peak_mib)
}

/// How much larger `value` is than `base`, in percent.
pub(super) fn extra(value: f64, base: f64) -> f64 {
    100.0 * (value / base - 1.0)
}

/// The heading of a table of [`race`]s.
pub(super) const RACES: &str = "| Set | Command | Wall s | CPU s | Peak MiB | Faster by |\n\
                                |---|---|--:|--:|--:|--:|";

/// The two rows of `pgokit merge` against its rival.
pub(super) fn race(set: &str, megabytes: f64, [ours, rival]: [Cost; 2]) -> String {
    let ratio = rival.wall_seconds / ours.wall_seconds;
    format!(
        "| `{set}`, {megabytes:.0} MB | `pgokit merge` | {} | {ratio:.1}x |\n\
         | | `{RIVAL} merge` | {} | |",
        cells(ours),
        cells(rival),
    )
}

pub(super) fn megabytes(files: &[impl AsRef<Path>]) -> Result<f64> {
    let sizes = files.iter().map(|file| Ok(file.as_ref().metadata()?.len()));
    Ok(sizes.sum::<Result<u64>>()? as f64 / 1e6)
}

/// The line in which `command` gives its program's version.
pub(super) fn version(command: &mut Command) -> Result<String> {
    let text = process::read(command.arg("--version"))?;
    let line = text.lines().find(|line| line.contains("version"));
    let name = command.get_program().display();
    Ok(line.with_context(|| format!("{name} printed no version"))?.trim().to_owned())
}
