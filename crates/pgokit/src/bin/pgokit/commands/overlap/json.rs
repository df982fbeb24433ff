//! `overlap --format json`. Its fields are a promise; docs/json.md lists them.

use pgokit_profdata::overlap as counts;
use pgokit_sampleprof::{Profile, overlap as samples};
use serde::Serialize;

use super::Args;
use crate::output::naming::{self, JsonName, Naming};

#[derive(Serialize)]
pub(super) struct Instrumentation {
    base: String,
    test: String,
    matched_functions: usize,
    #[serde(flatten)]
    comparison: Comparison,
    mismatched: Unmatched,
    only_in_test: Unmatched,
    functions: Vec<Function>,
}

#[derive(Serialize)]
struct Function {
    #[serde(flatten)]
    name: JsonName,
    cfg_hash: String,
    counter_count: usize,
    #[serde(flatten)]
    comparison: Comparison,
}

#[derive(Serialize)]
struct Comparison {
    overlap: ByKind<f64>,
    base_sum: ByKind<u64>,
    test_sum: ByKind<u64>,
}

#[derive(Serialize)]
struct Unmatched {
    functions: usize,
    share: ByKind<f64>,
}

#[derive(Serialize)]
struct ByKind<T> {
    edges: T,
    call_targets: T,
    memop_sizes: T,
    vtables: T,
}

fn by_kind<T>(figures: counts::Figures, number: fn(f64) -> T) -> ByKind<T> {
    let [call_targets, memop_sizes, vtables] = figures.values.map(number);
    ByKind { edges: number(figures.edges), call_targets, memop_sizes, vtables }
}

pub(super) fn instrumentation(
    args: &Args,
    naming: Naming,
    result: &counts::Overlap,
) -> Instrumentation {
    // Rounding errors can take a sum of shares just past the whole.
    let shares = |figures| by_kind(figures, |share| share.min(1.0));
    let sums = |figures| by_kind(figures, |sum| sum as u64);
    let unmatched =
        |it: counts::Unmatched| Unmatched { functions: it.functions, share: shares(it.share) };
    let comparison = |it: &counts::Comparison| Comparison {
        overlap: shares(it.overlap),
        base_sum: sums(it.base),
        test_sum: sums(it.test),
    };
    let functions = result.functions.iter().map(|(function, compared)| Function {
        name: naming.json(Some(function.name())),
        cfg_hash: naming::hash(function.cfg_hash().0),
        counter_count: compared.compared,
        comparison: comparison(compared),
    });
    Instrumentation {
        base: args.base.display().to_string(),
        test: args.test.display().to_string(),
        matched_functions: result.program.compared,
        comparison: comparison(&result.program),
        mismatched: unmatched(result.program.mismatched),
        only_in_test: unmatched(result.program.only_in_test),
        functions: functions.collect(),
    }
}

#[derive(Serialize)]
pub(super) struct Samples {
    #[serde(flatten)]
    measures: Measures,
    kind: &'static str,
    base: String,
    test: String,
    all_functions: Census,
    hot_functions: Census,
    hot_blocks: Census,
    functions: Vec<SampledFunction>,
}

#[derive(Serialize)]
struct SampledFunction {
    #[serde(flatten)]
    name: JsonName,
    #[serde(flatten)]
    measures: Measures,
    base_weight: f64,
    test_weight: f64,
    in_base: bool,
    context: Option<String>,
}

#[derive(Serialize)]
struct Measures {
    similarity: f64,
    overlap: f64,
    base_samples: u64,
    test_samples: u64,
    base_unique: f64,
    test_unique: f64,
}

#[derive(Serialize)]
struct Census {
    overlap: Option<f64>,
    both: u64,
    only_in_base: u64,
    only_in_test: u64,
}

pub(super) fn samples(
    args: &Args,
    naming: Naming,
    test: &Profile,
    result: &samples::Overlap,
) -> Samples {
    let measures = |similarity, sums: &samples::Sums| {
        let [base_samples, test_samples] =
            sums.samples.map(|sum| sum.try_into().unwrap_or(u64::MAX));
        let ([base_unique, test_unique], overlap) = (sums.unique_shares(), sums.overlap());
        Measures { similarity, overlap, base_samples, test_samples, base_unique, test_unique }
    };
    let census = |it: samples::Census| Census {
        overlap: it.overlap(),
        both: it.both,
        only_in_base: it.only_in_base,
        only_in_test: it.only_in_test,
    };
    let functions = result.details.iter().map(|detail| SampledFunction {
        name: naming.json(Some(&test.names.get(detail.function.name()).bytes())),
        measures: measures(detail.similarity, &detail.sums),
        base_weight: detail.weights[0],
        test_weight: detail.weights[1],
        in_base: detail.is_matched,
        context: (test.traits.contexts)
            .then(|| String::from_utf8_lossy(&test.context_text(&detail.function.context)).into()),
    });
    Samples {
        measures: measures(result.similarity, &result.sums),
        kind: "sample",
        base: args.base.display().to_string(),
        test: args.test.display().to_string(),
        all_functions: census(result.functions),
        hot_functions: census(result.hot_functions),
        hot_blocks: census(result.hot_blocks),
        functions: functions.collect(),
    }
}
