//! The fates of a profile's records, as text and as JSON.

use std::cmp::Reverse;
use std::io::{self, Write};

use pgokit_base::text::printable;
use pgokit_binary::Symbol;
use pgokit_profdata::Function;
use pgokit_profdata::rebase::{Fate, Mangling, Plan};
use serde_json::{Value, json};

use super::{Inputs, Percent};
use crate::diagnostics::{self, Failure};
use crate::naming::{self, Naming};

const LISTED_IN_TEXT: usize = 10;

/// Each fate's word in JSON and in text.
const FATES: [(&str, &str); 5] = [
    ("matched", "matched"),
    ("renamed", "renamed"),
    ("ambiguous", "ambiguous"),
    ("changed", "control flow changed"),
    ("gone", "gone"),
];
const MATCHED: usize = 0;
const RENAMED: usize = 1;

fn row(fate: Fate) -> usize {
    match fate {
        Fate::Matched => MATCHED,
        Fate::Renamed { .. } => RENAMED,
        Fate::Ambiguous(_) => 2,
        Fate::Changed => 3,
        Fate::Gone => 4,
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    functions: usize,
    count: u128,
}

pub(crate) struct Report<'a> {
    inputs: &'a Inputs,
    tallies: [Tally; 5],
    total: u128,
    pub(crate) matched: u128,
    /// The records that ran and do not match, the largest count first.
    lost: Vec<(Function<'a>, Fate<'a>, u64)>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(inputs: &'a Inputs, plan: &Plan<'a>) -> Result<Self, Failure> {
        let (mut tallies, mut lost) = ([Tally::default(); 5], Vec::new());
        for (function, fate) in plan.fates() {
            let (tally, count) = (&mut tallies[row(fate)], function.total_count());
            tally.functions += 1;
            tally.count += u128::from(count);
            if fate != Fate::Matched && count > 0 {
                lost.push((function, fate, count));
            }
        }
        lost.sort_by_key(|&(f, _, count)| (Reverse(count), f.name(), f.cfg_hash()));

        let (path, total) = (inputs.profile.display(), tallies.iter().map(|t| t.count).sum());
        if total == 0 {
            return Err(Failure::new(
                format_args!("{path}: it has no counts of the pass that the binary instruments"),
                "a context-sensitive profile needs a build with -fcs-profile-generate, and any \
                 other a build without",
            ));
        }
        if plan.left_out() > 0 {
            diagnostics::warning(format_args!(
                "{path}: {} records of its other pass are left out; to cover them, give both the \
                 ordinary and the context-sensitive build to --binary",
                plan.left_out()
            ));
        }
        if let Some(mangling) = plan.abandoned_mangling() {
            let (stored, built) = match mangling {
                Mangling::Legacy => ("legacy", "v0"),
                Mangling::V0 => ("v0", "legacy"),
            };
            diagnostics::warning(format_args!(
                "{path}: its Rust names have {stored} mangling and the build's have {built}, so \
                 they count as gone; build with the mangling that was trained, or train again"
            ));
        }
        Ok(Self { inputs, tallies, total, matched: tallies[MATCHED].count, lost })
    }

    pub(crate) fn share(&self, count: u128) -> Percent {
        Percent::of(count, self.total)
    }

    pub(crate) fn share_after_rebase(&self) -> Percent {
        self.share(self.matched + self.tallies[RENAMED].count)
    }

    pub(crate) fn table(&self, decimals: usize, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "\n{:20} {:>9} {:>16} {:>11}", "", "Functions", "Counts", "Share")?;
        for ((_, label), Tally { functions, count }) in FATES.into_iter().zip(self.tallies) {
            let share = self.share(count).shown(decimals);
            writeln!(out, "{label:20} {functions:>9} {count:>16} {share:>11}")?;
        }
        Ok(())
    }

    pub(crate) fn list(
        &self,
        title: &str,
        wanted: impl Fn(Fate) -> bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let lost = Vec::from_iter(self.lost.iter().filter(|&&(_, fate, _)| wanted(fate)));
        let shown = self.inputs.topn.unwrap_or(LISTED_IN_TEXT).min(lost.len());
        if shown > 0 {
            writeln!(out, "\n{title}, by count ({shown} of {} that ran):", lost.len())?;
        }
        for &&(function, fate, count) in &lost[..shown] {
            let share = self.share(count.into()).shown(0);
            writeln!(out, "{share:>7} {count:>14}  {}", readable(function.name()))?;
            let reason = match fate {
                // Demangled, the two names would mostly read the same.
                Fate::Renamed { name, copies: 1 } => format!("renamed to {}", printable(name)),
                Fate::Renamed { name, copies } => {
                    format!("renamed, and shared evenly by {copies} copies: {}", printable(name))
                }
                Fate::Ambiguous(1) => "ambiguous: other records fit the same function".to_owned(),
                Fate::Ambiguous(candidates) => format!("ambiguous: {candidates} functions fit"),
                other => FATES[row(other)].1.to_owned(),
            };
            writeln!(out, "{:24}  {reason}", "")?;
        }
        let lacks_arguments = |&&(function, fate, _): &&(Function, Fate, u64)| {
            let name = String::from_utf8_lossy(function.name());
            matches!(fate, Fate::Ambiguous(_)) && Symbol::split(&name).legacy().is_some()
        };
        if lost.iter().any(lacks_arguments) {
            writeln!(
                out,
                "\nLegacy Rust names do not tell the instances of a generic apart. Train and build \
                 with\n-Csymbol-mangling-version=v0 to avoid that."
            )?;
        }
        Ok(())
    }

    /// These fields are a promise; docs/json.md lists them. `own` has those of one command.
    pub(crate) fn json(&self, own: Value) -> Value {
        let count = |count: u128| u64::try_from(count).unwrap_or(u64::MAX);
        let binaries = self.inputs.binary.iter().map(|path| path.to_string_lossy());
        let mut object = json!({
            "profile": self.inputs.profile.to_string_lossy(),
            "binaries": Value::from_iter(binaries),
            "total_count": count(self.total),
            "share_after_rebase": self.share_after_rebase().fraction(),
        });
        for ((key, _), tally) in FATES.into_iter().zip(self.tallies) {
            object[key] = json!({
                "functions": tally.functions,
                "count": count(tally.count),
                "share": self.share(tally.count).fraction(),
            });
        }
        for (key, value) in own.as_object().into_iter().flatten() {
            object[key] = value.clone();
        }
        let lost = self.lost.iter().take(self.inputs.topn.unwrap_or(usize::MAX));
        object["functions"] = Value::from_iter(lost.map(|&(function, fate, count)| {
            let mut fields = json!({
                "cfg_hash": naming::hash(function.cfg_hash().0),
                "count": count,
                "share": self.share(count.into()).fraction(),
                "reason": FATES[row(fate)].0,
            });
            match fate {
                Fate::Renamed { name, copies } => {
                    fields["new_name"] = String::from_utf8_lossy(name).into();
                    fields["copies"] = copies.into();
                }
                Fate::Ambiguous(candidates) => fields["candidates"] = candidates.into(),
                _ => {}
            }
            Naming { demangle: true }.json(Some(function.name()), fields)
        }));
        object
    }
}

/// A demangled name. A source file helps the reader, but a codegen unit does not.
fn readable(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let symbol = Symbol::split(&text);
    let name = if symbol.is_rust() { symbol.mangled.as_bytes() } else { name };
    printable(&Naming { demangle: true }.shown(name))
}
