//! The JSON object of a site.

use pgokit_types::store::Word;
use pgokit_types::{Certainty, Function, Site, Verdict};
use serde_json::{Value, json};

pub(super) fn site(function: &Function, site: &Site, verdict: Verdict) -> Value {
    let tally = &site.tally;
    let types = tally.types().iter().map(|seen| {
        json!({ "name": seen.name, "count": seen.count, "probability": tally.probability(seen.count) })
    });
    let exact = tally.not_recorded().map(|_| tally.certainty() == Certainty::Exact);
    json!({
        "function": function.name,
        "index": site.index,
        "types": types.collect::<Vec<_>>(),
        "not_recorded": tally.not_recorded(),
        "not_recorded_exact": exact,
        "null_seen": site.null_seen,
        "count": tally.total(),
        "kind": site.kind.word(),
        "source": site.source.word(),
        "symbol": function.symbol,
        "file": site.location.as_ref().map(|location| &location.file),
        "line": site.location.as_ref().map(|location| location.line),
        "width": site.width,
        "full": site.full,
        "verdict": verdict.label(),
        "remedy": verdict.remedy(site),
    })
}
