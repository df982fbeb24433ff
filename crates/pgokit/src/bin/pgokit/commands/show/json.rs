//! `show --format json`. Its fields are a promise; docs/json.md lists them.

use pgokit_base::bytes::hex;
use pgokit_profdata::{self as profdata, Format, NameHash, PseudoCount, ValueCount, ValueKind};
use serde::Serialize;

use super::View;
use super::streamed::Streamed;
use crate::output::diagnostics::Failure;
use crate::output::files;
use crate::output::naming::{self, JsonName};

#[derive(Serialize)]
struct Profile<'a> {
    kind: &'static str,
    format: &'static str,
    version: Option<u32>,
    level: &'static str,
    context_sensitive: bool,
    entry_first: bool,
    loop_entries: bool,
    single_byte_coverage: bool,
    function_entry_only: bool,
    binary_ids: Vec<String>,
    summary: Summary,
    temporal_traces_seen: u64,
    temporal_traces: Streamed<'a, Trace<'a>>,
    functions: Streamed<'a, Function<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_functions: Option<Streamed<'a, Ranked>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hot_functions: Option<Streamed<'a, Ranked>>,
}

#[derive(Serialize)]
struct Summary {
    functions: u64,
    blocks: u64,
    max_function_count: u64,
    max_internal_block_count: u64,
    total_count: u64,
    hot_threshold: u64,
    percentiles: Vec<Percentile>,
}

#[derive(Serialize)]
struct Percentile {
    cutoff: u32,
    min_count: u64,
    blocks: u64,
}

#[derive(Serialize)]
struct Trace<'a> {
    weight: u64,
    functions: Streamed<'a, Symbol>,
}

#[derive(Serialize)]
struct Function<'a> {
    #[serde(flatten)]
    name: JsonName,
    name_hash: String,
    cfg_hash: String,
    pseudo_count: Option<&'static str>,
    counters: &'a [u64],
    bitmap: &'a [u8],
    call_targets: Vec<Vec<Symbol>>,
    memop_sizes: Vec<Vec<Size>>,
    vtables: Vec<Vec<Symbol>>,
}

/// What a site or a trace refers to by hash.
#[derive(Serialize)]
struct Symbol {
    #[serde(flatten)]
    name: JsonName,
    /// Not in a trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    name_hash: String,
}

#[derive(Serialize)]
struct Size {
    size: u64,
    count: u64,
}

#[derive(Serialize)]
struct Ranked {
    #[serde(flatten)]
    name: JsonName,
    max_count: u64,
}

/// Holds the JSON of one function in memory at a time.
pub(super) fn write<'a>(view: &View<'a>) -> Result<(), Failure> {
    let (args, summary, metadata) = (view.args, &view.summary, view.profile.metadata());
    let (naming, symbols) = (args.naming(), view.profile.symbols());
    let symbol = |hash: NameHash, count| Symbol {
        name: naming.json(symbols.get(&hash).copied()),
        count,
        name_hash: naming::hash(hash.0),
    };
    let target = |entry: &ValueCount| symbol(NameHash(entry.value), Some(entry.count));
    let function = |function: profdata::Function<'a>| Function {
        name: naming.json(Some(function.name())),
        name_hash: naming::hash(function.name_hash().0),
        cfg_hash: naming::hash(function.cfg_hash().0),
        pseudo_count: function.pseudo_count().map(|pseudo| match pseudo {
            PseudoCount::Hot => "hot",
            PseudoCount::Warm => "warm",
        }),
        counters: function.counters(),
        bitmap: function.bitmap(),
        call_targets: sites(function, ValueKind::CallTarget, target),
        memop_sizes: sites(function, ValueKind::MemOpSize, |it| Size {
            size: it.value,
            count: it.count,
        }),
        vtables: sites(function, ValueKind::VTable, target),
    };
    let listed = view.functions.iter().copied().filter(|&function| {
        (!args.has_filter() || args.asks_for(function))
            && args.is_below_cutoff(function) == args.list_below_cutoff
            && (!args.covered || function.max_count() > 0)
    });
    let percentiles = view.percentiles().into_iter().map(|it| Percentile {
        cutoff: it.cutoff,
        min_count: it.min_count,
        blocks: it.blocks,
    });
    let traces = metadata.traces.kept.iter().map(|trace| Trace {
        weight: trace.weight,
        functions: Streamed::new(
            trace.functions.iter().map(move |&function| symbol(function, None)),
        ),
    });
    let ranking = if args.topn > 0 || args.hot_func_list { view.ranking() } else { Vec::new() };
    let hot_threshold = view.hot_threshold();
    let ranked = |&(function, max_count): &(profdata::Function, u64)| Ranked {
        name: naming.json(Some(function.name())),
        max_count,
    };
    let hot = ranking.iter().take_while(|entry| entry.1 >= hot_threshold);
    let (format, version) = match metadata.format {
        Format::Raw(version) => ("raw", Some(version)),
        Format::Indexed(version) => ("indexed", Some(version)),
        Format::Text => ("text", None),
    };
    let json = Profile {
        kind: "instrumentation",
        format,
        version,
        level: if metadata.kind.ir { "ir" } else { "front-end" },
        context_sensitive: metadata.kind.context_sensitive,
        entry_first: metadata.kind.entry_first,
        loop_entries: metadata.kind.loop_entries,
        single_byte_coverage: metadata.kind.single_byte,
        function_entry_only: metadata.kind.entry_only,
        binary_ids: metadata.binary_ids.iter().map(|id| hex(id)).collect(),
        summary: Summary {
            functions: summary.functions,
            blocks: summary.blocks,
            max_function_count: summary.max_function_count,
            max_internal_block_count: summary.max_internal_count,
            total_count: summary.total_count,
            hot_threshold,
            percentiles: percentiles.collect(),
        },
        temporal_traces_seen: metadata.traces.seen,
        temporal_traces: Streamed::new(traces),
        functions: Streamed::new(listed.map(function)),
        top_functions: (args.topn > 0)
            .then(|| Streamed::new(ranking.iter().take(args.topn).map(ranked))),
        hot_functions: args.hot_func_list.then(|| Streamed::new(hot.map(ranked))),
    };
    files::write_json(&args.output, &json)
}

fn sites<T>(
    function: profdata::Function,
    kind: ValueKind,
    entry: impl Fn(&ValueCount) -> T,
) -> Vec<Vec<T>> {
    function.sites(kind).map(|site| site.iter().map(&entry).collect()).collect()
}
