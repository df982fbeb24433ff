//! `show --debug-info`: the functions that a binary describes for correlation.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use pgokit_binary::correlation::probes_yaml;
use pgokit_profdata::CorrelationSource;
use serde::Serialize;

use super::streamed::Streamed;
use super::{Args, ShowFormat};
use crate::output::diagnostics::Failure;
use crate::output::files;
use crate::output::naming::{self, JsonName};

/// These fields are a promise; docs/json.md lists them.
#[derive(Serialize)]
struct Json<'a> {
    kind: &'static str,
    counters_size: u64,
    functions: Streamed<'a, Function<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    #[serde(flatten)]
    name: JsonName,
    cfg_hash: String,
    counter_offset: u64,
    counter_count: u64,
    file: Option<&'a str>,
    line: Option<u64>,
}

pub(super) fn run(binary: &Path, format: ShowFormat, args: &Args) -> Result<(), Failure> {
    let max_warnings = args.max_debug_info_correlation_warnings;
    let binary = args.debug_files.open(binary)?;
    let correlation = files::read_correlation(&binary, CorrelationSource::DebugInfo, max_warnings)?;
    let mut offsets = HashSet::new();
    let distinct: Vec<_> =
        correlation.probes().iter().filter(|probe| offsets.insert(probe.counter_offset)).collect();
    match format {
        ShowFormat::Yaml => files::write(&args.output, |out| {
            out.write_all(probes_yaml(correlation.probes()).as_bytes())
        }),
        ShowFormat::Json => {
            let functions = distinct.iter().map(|probe| Function {
                name: args.naming().json(Some(&probe.name)),
                cfg_hash: naming::hash(probe.cfg_hash),
                counter_offset: probe.counter_offset,
                counter_count: probe.num_counters.into(),
                file: probe.file.as_deref(),
                line: probe.line,
            });
            let counters_size = correlation.counters_size();
            let object =
                Json { kind: "debug-info", counters_size, functions: Streamed::new(functions) };
            files::write_json(&args.output, &object)
        }
        ShowFormat::Text => files::write(&args.output, |out| {
            if args.show_prof_sym_list {
                for name in distinct.iter().map(|probe| &probe.name).collect::<BTreeSet<_>>() {
                    out.write_all(&args.naming().shown(name))?;
                    writeln!(out)?;
                }
            }
            if args.detailed_summary {
                writeln!(out, "Counters section size: {:#x} bytes", correlation.counters_size())?;
            }
            writeln!(out, "Found {} functions", distinct.len())
        }),
    }
}
