//! Exact counters with pgokit's runtime, as `optimize` trains with, beside the stock compiler's.

use anyhow::{Result, ensure};

use super::workloads::{Build, Variant, WORKLOADS};
use crate::bench::Bench;
use crate::bench::table::extra;
use crate::tools::{self, Package};

pub(in crate::bench) const SET: &str = "exact";

pub(in crate::bench) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    tools::install_packages(&Package::for_sampling_benchmarks())?;
    let mut rows = String::from("| Workload | Stock | pgokit | Difference |\n|---|--:|--:|--:|");
    for workload in WORKLOADS {
        let [stock, ours] =
            [("full", Variant::Full), ("exact", Variant::Exact)].map(|(label, variant)| {
                workload.build(bench, Build::new(label, variant))?.count(workload.rounds)
            });
        let (stock, ours) = (stock?, ours?);
        ensure!(stock.output == ours.output, "the outputs differ");
        rows += &format!(
            "\n| `{}` | {:.2} G | {:.2} G | {:+.1}% |",
            workload.name,
            stock.instructions / 1e9,
            ours.instructions / 1e9,
            extra(ours.instructions, stock.instructions)
        );
    }
    println!("\n## Exact training\n\n{rows}");
    Ok(())
}
