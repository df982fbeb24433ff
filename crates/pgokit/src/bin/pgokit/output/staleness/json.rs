//! What `check` and `rebase` print as JSON. These fields are a promise; docs/json.md lists them.

use std::borrow::Cow;

use pgokit_stale::{Fate, Status, Summary};
use serde::Serialize;

use super::Inputs;
use crate::output::naming;

#[derive(Serialize)]
pub(crate) struct Report<'a> {
    profile: Cow<'a, str>,
    binaries: Vec<Cow<'a, str>>,
    total_count: u64,
    share_after_rebase: f64,
    matched: Tally,
    renamed: Tally,
    ambiguous: Tally,
    changed: Tally,
    gone: Tally,
    exact: Tally,
    inferred: Tally,
    lost: Tally,
    profile_has_shapes: bool,
    build_has_shapes: bool,
    #[serde(flatten)]
    command: Command<'a>,
    functions: Vec<Function<'a>>,
}

/// The fields that only one of the commands has.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Command<'a> {
    Check { min_match: Option<f64>, passed: Option<bool> },
    Rebase { output: Cow<'a, str> },
}

#[derive(Serialize)]
struct Tally {
    functions: usize,
    count: u64,
    share: f64,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    demangled: Cow<'a, str>,
    cfg_hash: String,
    count: u64,
    share: f64,
    reason: &'static str,
    outcome: &'static str,
    carried_to: Option<Cow<'a, str>>,
    #[serde(flatten)]
    details: Option<Details<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details<'a> {
    Renamed { new_name: Cow<'a, str>, copies: usize },
    Ambiguous { candidates: usize },
}

impl<'a> Report<'a> {
    pub(crate) fn new(inputs: &'a Inputs, summary: &Summary<'a>, command: Command<'a>) -> Self {
        let saturated = |count: u128| u64::try_from(count).unwrap_or(u64::MAX);
        let tally = |pgokit_stale::Tally { functions, count }| Tally {
            functions,
            count: saturated(count),
            share: summary.share(count).fraction(),
        };
        let listed = summary.stale.iter().take(inputs.topn.unwrap_or(usize::MAX));
        let functions = listed.map(|&Fate { function, status, outcome, heir, .. }| {
            let (name, count) = (String::from_utf8_lossy(function.name()), function.total_count());
            Function {
                demangled: pgokit_binary::demangle(function.name()).map_or(name.clone(), Cow::from),
                name,
                cfg_hash: naming::hash(function.cfg_hash().0),
                count,
                share: summary.share(count).fraction(),
                reason: status.word(),
                outcome: outcome.word(),
                carried_to: heir.map(|(name, _)| String::from_utf8_lossy(name)),
                details: match status {
                    Status::Renamed { name, copies } => {
                        Some(Details::Renamed { new_name: String::from_utf8_lossy(name), copies })
                    }
                    Status::Ambiguous(candidates) => Some(Details::Ambiguous { candidates }),
                    _ => None,
                },
            }
        });
        Self {
            profile: inputs.profile.to_string_lossy(),
            binaries: inputs.binary.iter().map(|path| path.to_string_lossy()).collect(),
            total_count: saturated(summary.total()),
            share_after_rebase: summary.share_after_rebase().fraction(),
            matched: tally(summary.matched),
            renamed: tally(summary.renamed),
            ambiguous: tally(summary.ambiguous),
            changed: tally(summary.changed),
            gone: tally(summary.gone),
            exact: tally(summary.exact),
            inferred: tally(summary.inferred),
            lost: tally(summary.lost),
            profile_has_shapes: summary.profile_has_shapes,
            build_has_shapes: summary.build_has_shapes,
            command,
            functions: functions.collect(),
        }
    }
}
