//! The tables that `check` and `rebase` print.

use std::io::{self, Write};

use pgokit_base::symbol::Symbol;
use pgokit_base::text::printable;
use pgokit_stale::{Status, Summary, Tally};

const LISTED: usize = 10;
const CHANGED: &str = "control flow changed";

pub(crate) fn table(summary: &Summary, decimals: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n{:20} {:>9} {:>16} {:>11}", "", "Functions", "Counts", "Share")?;
    for (label, Tally { functions, count }) in [
        ("matched", summary.matched),
        ("renamed", summary.renamed),
        ("ambiguous", summary.ambiguous),
        (CHANGED, summary.changed),
        ("gone", summary.gone),
    ] {
        let share = summary.share(count).shown(decimals);
        writeln!(out, "{label:20} {functions:>9} {count:>16} {share:>11}")?;
    }
    Ok(())
}

/// The hottest of the stale functions whose status is `wanted`.
pub(crate) fn list(
    summary: &Summary,
    title: &str,
    wanted: impl Fn(Status) -> bool,
    most: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let stale = Vec::from_iter(summary.stale.iter().filter(|&&(_, status)| wanted(status)));
    let shown = most.unwrap_or(LISTED).min(stale.len());
    if shown > 0 {
        writeln!(out, "\n{title}, by count ({shown} of {} that ran):", stale.len())?;
    }
    for &&(function, status) in &stale[..shown] {
        let count = function.total_count();
        let share = summary.share(count).shown(0);
        writeln!(out, "{share:>7} {count:>14}  {}", readable(function.name()))?;
        let reason = match status {
            // Demangled, the two names would mostly read the same.
            Status::Renamed { name, copies: 1 } => format!("renamed to {}", printable(name)),
            Status::Renamed { name, copies } => {
                format!("renamed, and shared evenly by {copies} copies: {}", printable(name))
            }
            Status::Ambiguous(1) => "ambiguous: other records fit the same function".to_owned(),
            Status::Ambiguous(candidates) => format!("ambiguous: {candidates} functions fit"),
            Status::Changed => CHANGED.to_owned(),
            other => other.word().to_owned(),
        };
        writeln!(out, "{:24}  {reason}", "")?;
    }
    let mut ambiguous = stale.iter().filter(|(_, status)| matches!(status, Status::Ambiguous(_)));
    if ambiguous
        .any(|(it, _)| Symbol::split(&String::from_utf8_lossy(it.name())).legacy().is_some())
    {
        writeln!(
            out,
            "\nLegacy Rust names do not tell the instances of a generic apart. Train and build \
             with\n-Csymbol-mangling-version=v0 to avoid that."
        )?;
    }
    Ok(())
}

/// A demangled name. A source file helps the reader, but a codegen unit does not.
fn readable(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let symbol = Symbol::split(&text);
    let name = if symbol.is_rust() { symbol.mangled.as_bytes() } else { name };
    printable(pgokit_binary::demangle(name).as_ref().map_or(name, String::as_bytes))
}
