//! `show --format json`. Its fields are a promise; docs/json.md lists them.

use pgokit_base::bytes::hex;
use pgokit_profdata::{Format, Function, NameHash, PseudoCount, Symbols, ValueCount, ValueKind};
use serde_json::{Value, json};

use super::View;
use crate::naming::{self, Naming};

pub(super) fn profile(view: &View) -> Value {
    let (args, summary, metadata) = (view.args, &view.summary, view.profile.metadata());
    let names = Names { naming: args.naming(), symbols: view.profile.symbols() };
    let (format, version) = match metadata.format {
        Format::Raw(version) => ("raw", Some(version)),
        Format::Indexed(version) => ("indexed", Some(version)),
        Format::Text => ("text", None),
    };
    let listed = view.functions.iter().copied().filter(|&function| {
        (!args.has_filter() || args.asks_for(function))
            && args.is_below_cutoff(function) == args.list_below_cutoff
            && (!args.covered || function.max_count() > 0)
    });
    let percentiles = view.percentiles().into_iter().map(|percentile| {
        json!({ "cutoff": percentile.cutoff, "min_count": percentile.min_count, "blocks": percentile.blocks })
    });
    let traces = metadata.traces.kept.iter().map(|trace| {
        let functions = trace.functions.iter().map(|&function| names.symbol(function, json!({})));
        json!({ "weight": trace.weight, "functions": Value::from_iter(functions) })
    });

    let mut object = json!({
        "kind": "instrumentation",
        "format": format,
        "version": version,
        "level": if metadata.kind.ir { "ir" } else { "front-end" },
        "context_sensitive": metadata.kind.context_sensitive,
        "entry_first": metadata.kind.entry_first,
        "loop_entries": metadata.kind.loop_entries,
        "single_byte_coverage": metadata.kind.single_byte,
        "function_entry_only": metadata.kind.entry_only,
        "binary_ids": Value::from_iter(metadata.binary_ids.iter().map(|id| hex(id))),
        "summary": {
            "functions": summary.functions,
            "blocks": summary.blocks,
            "max_function_count": summary.max_function_count,
            "max_internal_block_count": summary.max_internal_count,
            "total_count": summary.total_count,
            "hot_threshold": view.hot_threshold(),
            "percentiles": Value::from_iter(percentiles),
        },
        "temporal_traces_seen": metadata.traces.seen,
    });
    object["temporal_traces"] = traces.collect();
    object["functions"] = listed.map(|function| names.function(function)).collect();
    let ranking = view.ranking();
    let ranked = |&(function, count): &(Function, u64)| {
        names.naming.json(Some(function.name()), json!({ "max_count": count }))
    };
    if args.topn > 0 {
        object["top_functions"] = ranking.iter().take(args.topn).map(ranked).collect();
    }
    if args.hot_func_list {
        let threshold = view.hot_threshold();
        object["hot_functions"] =
            ranking.iter().filter(|entry| entry.1 >= threshold).map(ranked).collect();
    }
    object
}

struct Names<'a> {
    naming: Naming,
    symbols: Symbols<'a>,
}

impl Names<'_> {
    fn symbol(&self, hash: NameHash, mut rest: Value) -> Value {
        rest["name_hash"] = naming::hash(hash.0).into();
        self.naming.json(self.symbols.get(&hash).copied(), rest)
    }

    fn function(&self, function: Function) -> Value {
        let sites = |kind: ValueKind| {
            let entry = |&ValueCount { value, count }: &ValueCount| match kind.is_symbolic() {
                true => self.symbol(NameHash(value), json!({ "count": count })),
                false => json!({ "size": value, "count": count }),
            };
            Value::from_iter(
                function.sites(kind).map(|site| Value::from_iter(site.iter().map(entry))),
            )
        };
        let pseudo_count = function.pseudo_count().map(|pseudo| match pseudo {
            PseudoCount::Hot => "hot",
            PseudoCount::Warm => "warm",
        });
        let fields = json!({
            "name_hash": naming::hash(function.name_hash().0),
            "cfg_hash": naming::hash(function.cfg_hash().0),
            "pseudo_count": pseudo_count,
            "counters": function.counters(),
            "bitmap": function.bitmap(),
            "call_targets": sites(ValueKind::CallTarget),
            "memop_sizes": sites(ValueKind::MemOpSize),
            "vtables": sites(ValueKind::VTable),
        });
        self.naming.json(Some(function.name()), fields)
    }
}
