//! The tables that `check` and `rebase` print.

use std::io::{self, Write};

use pgokit_base::symbol::Symbol;
use pgokit_base::text::printable;
use pgokit_stale::{Fate, Outcome, Status, Summary, Tally};

const LISTED: usize = 10;
const CHANGED: &str = "control flow changed";

pub(crate) fn table(summary: &Summary, decimals: usize, out: &mut dyn Write) -> io::Result<()> {
    let rows = |rows: &[(&str, Tally)], out: &mut dyn Write| {
        rows.iter().try_for_each(|&(label, Tally { functions, count })| {
            let share = summary.share(count).shown(decimals);
            writeln!(out, "{label:20} {functions:>9} {count:>16} {share:>11}")
        })
    };
    writeln!(out, "\n{:20} {:>9} {:>16} {:>11}", "", "Functions", "Counts", "Share")?;
    let Summary { matched, renamed, ambiguous, changed, gone, exact, inferred, lost, .. } =
        *summary;
    rows(
        &[
            ("matched", matched),
            ("renamed", renamed),
            ("ambiguous", ambiguous),
            (CHANGED, changed),
            ("gone", gone),
        ],
        out,
    )?;
    writeln!(out, "\nAfter rebasing")?;
    rows(&[("exact", exact), ("inferred", inferred), ("lost", lost)], out)
}

/// The hottest of the stale functions that rebasing recovers, and then of those that it does not.
pub(crate) fn lists(
    summary: &Summary,
    titles: [&str; 2],
    most: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (lost, recovered): (Vec<&Fate>, _) =
        summary.stale.iter().partition(|fate| fate.outcome == Outcome::Lost);
    for (title, fates) in titles.into_iter().zip([&recovered, &lost]) {
        let shown = most.unwrap_or(LISTED).min(fates.len());
        if shown > 0 {
            writeln!(out, "\n{title}, by count ({shown} of {} that ran):", fates.len())?;
        }
        for fate in &fates[..shown] {
            let count = fate.function.total_count();
            let share = summary.share(count).shown(0);
            writeln!(out, "{share:>7} {count:>14}  {}", readable(fate.function.name()))?;
            writeln!(out, "{:24}  {}", "", reason(fate))?;
        }
    }
    advice(summary, &lost).map_or(Ok(()), |advice| writeln!(out, "\n{advice}"))
}

fn reason(fate: &Fate) -> String {
    let heir = fate.heir.map(|(name, _)| name);
    match (fate.status, heir) {
        // Demangled, the two names would mostly read the same.
        (Status::Renamed { name, copies: 1 }, _) => format!("renamed to {}", printable(name)),
        (Status::Renamed { name, copies }, _) => {
            format!("renamed, and shared by {copies} copies: {}", printable(name))
        }
        (Status::Ambiguous(1), _) => "ambiguous: other records fit the same function".to_owned(),
        (Status::Ambiguous(candidates), _) => format!("ambiguous: {candidates} functions fit"),
        (Status::Changed, None) if fate.is_too_different => {
            format!("{CHANGED}: too different to infer")
        }
        (Status::Changed, None) => CHANGED.to_owned(),
        (Status::Changed, Some(name)) if readable(name) != readable(fate.function.name()) => {
            format!("{CHANGED}: {}, and now {}", fate.outcome.word(), readable(name))
        }
        (Status::Changed, Some(_)) => format!("{CHANGED}: {}", fate.outcome.word()),
        (Status::Gone, Some(name)) => format!("inlined into {}", readable(name)),
        (other, _) => other.word().to_owned(),
    }
}

/// What would recover more of the `lost` functions.
fn advice(summary: &Summary, lost: &[&Fate]) -> Option<&'static str> {
    let is_legacy_instance = |fate: &&Fate| {
        let name = String::from_utf8_lossy(fate.function.name());
        matches!(fate.status, Status::Ambiguous(_)) && Symbol::split(&name).legacy().is_some()
    };
    if summary.profile_has_shapes && !summary.build_has_shapes && !lost.is_empty() {
        Some(
            "The profile has shapes, but this build has none, so only names are followed. To repair\n\
              control flow too, build with `pgokit cc` or `pgokit cargo`.",
        )
    } else if lost.iter().any(is_legacy_instance) {
        Some(
            "Legacy Rust names do not tell the instances of a generic apart. Train and build with\n\
              -Csymbol-mangling-version=v0 to avoid that.",
        )
    } else if !summary.profile_has_shapes && lost.iter().any(|fate| fate.status == Status::Changed)
    {
        Some(
            "The profile has no shapes, so only names are followed. One that `pgokit optimize` trains\n\
              has them, and can be repaired when control flow changes.",
        )
    } else {
        None
    }
}

/// A demangled name. A source file helps the reader, but a codegen unit does not.
fn readable(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let symbol = Symbol::split(&text);
    let name = if symbol.is_rust() { symbol.mangled.as_bytes() } else { name };
    printable(pgokit_binary::demangle(name).as_ref().map_or(name, String::as_bytes))
}
