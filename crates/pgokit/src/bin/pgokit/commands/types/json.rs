//! What `--format json` prints. A large profile has too many sites to build a tree of values.

use pgokit_receivers::store::Word;
use pgokit_receivers::{Certainty, Function, Verdict};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Sites<'a> {
    pub(super) sites: Vec<Site<'a>>,
}

#[derive(Serialize)]
pub(super) struct Changes<'a> {
    pub(super) changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
pub(super) struct Change<'a> {
    pub(super) old: Option<Site<'a>>,
    pub(super) new: Option<Site<'a>>,
    pub(super) became_megamorphic: bool,
}

#[derive(Serialize)]
pub(super) struct Site<'a> {
    function: &'a str,
    index: u32,
    types: Vec<Type<'a>>,
    not_recorded: Option<f64>,
    not_recorded_exact: Option<bool>,
    null_seen: Option<bool>,
    count: u64,
    unattributed: f64,
    kind: &'static str,
    target: Option<&'a str>,
    source: &'static str,
    symbol: Option<&'a str>,
    fingerprint: Option<String>,
    file: Option<&'a str>,
    line: Option<u32>,
    width: Option<u32>,
    full: bool,
    verdict: &'static str,
    remedy: Option<&'static str>,
}

#[derive(Serialize)]
struct Type<'a> {
    name: &'a str,
    count: u64,
    probability: f64,
}

impl<'a> Site<'a> {
    pub(super) fn of(function: &'a Function, site: &'a pgokit_receivers::Site) -> Self {
        let (tally, location) = (&site.tally, site.location.as_ref());
        let verdict = Verdict::of(site);
        let types = tally.types().iter().map(|seen| Type {
            name: &seen.name,
            count: seen.count,
            probability: tally.probability(seen.count),
        });
        Self {
            function: &function.name,
            index: site.index,
            types: types.collect(),
            not_recorded: tally.not_recorded(),
            not_recorded_exact: tally.not_recorded().map(|_| tally.certainty() == Certainty::Exact),
            null_seen: site.null_seen,
            count: tally.total(),
            unattributed: tally.probability(tally.unattributed()),
            kind: site.kind.word(),
            target: site.target.as_deref(),
            source: site.source.word(),
            symbol: function.symbol.as_deref(),
            fingerprint: function.fingerprint.map(|hash| format!("{hash:#018x}")),
            file: location.map(|location| location.file.as_str()),
            line: location.map(|location| location.line),
            width: site.width,
            full: site.full,
            verdict: verdict.label(),
            remedy: verdict.remedy(site),
        }
    }
}
