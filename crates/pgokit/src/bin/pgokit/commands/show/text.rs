//! `show` in llvm-profdata's words.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use pgokit_base::bytes::hex;
use pgokit_profdata::summary::{CUTOFF_SCALE, Percentile};
use pgokit_profdata::{
    Format, Function, NameHash, PseudoCount, Symbols, ValueKind, write_function,
};

use super::{Args, View};
use crate::output::{naming, printf};

pub(super) fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let symbols = view.profile.symbols();
    let mut printer =
        Printer { view, args: view.args, symbols, out, shown: Vec::new(), below_cutoff: 0 };
    printer.functions()?;
    if view.args.text || view.args.covered {
        return Ok(());
    }
    printer.totals()?;
    printer.rankings()?;
    printer.site_statistics()?;
    printer.detailed_summary()?;
    printer.metadata()
}

struct Printer<'a> {
    view: &'a View<'a>,
    args: &'a Args,
    symbols: Symbols<'a>,
    out: &'a mut dyn Write,
    shown: Vec<Function<'a>>,
    below_cutoff: u64,
}

impl<'a> Printer<'a> {
    /// Prints a line that has a name in it. Names need not be UTF-8.
    fn named(&mut self, before: impl Display, name: &[u8], after: impl Display) -> io::Result<()> {
        write!(self.out, "{before}")?;
        self.out.write_all(&self.args.naming().shown(name))?;
        writeln!(self.out, "{after}")
    }

    fn symbol(&self, hash: NameHash) -> &'a [u8] {
        self.symbols.get(&hash).copied().unwrap_or_default()
    }

    fn functions(&mut self) -> io::Result<()> {
        let args = self.args;
        if args.text && self.view.profile.metadata().kind.ir {
            writeln!(self.out, ":ir")?;
        } else if !args.text && args.list_below_cutoff {
            let cutoff = args.value_cutoff;
            writeln!(
                self.out,
                "The list of functions with the maximum counter less than {cutoff}:"
            )?;
        }
        for &function in &self.view.functions {
            let asked_for = args.asks_for(function);
            let has_counts = function.pseudo_count().is_none();
            if asked_for && args.text {
                write_function(function, &self.symbols, self.out)?;
            } else if args.covered {
                if function.max_count() > 0 {
                    self.named("", function.name(), "")?;
                }
            } else if has_counts && args.is_below_cutoff(function) {
                self.below_cutoff += 1;
                if args.list_below_cutoff {
                    let sum =
                        function.counters().iter().fold(0, |sum: u64, &n| sum.saturating_add(n));
                    let max = function.max_count();
                    self.named("  ", function.name(), format_args!(": (Max = {max} Sum = {sum})"))?;
                }
            } else if asked_for && !(has_counts && args.list_below_cutoff) {
                self.function(function)?;
            }
        }
        Ok(())
    }

    fn function(&mut self, function: Function<'a>) -> io::Result<()> {
        if self.shown.is_empty() {
            writeln!(self.out, "Counters:")?;
        }
        self.shown.push(function);
        self.named("  ", function.name(), ":")?;
        let (args, counters, out) = (self.args, function.counters(), &mut *self.out);
        writeln!(out, "    Hash: {}", naming::hash(function.cfg_hash().0))?;
        write!(out, "    Counters: {}", counters.len())?;
        match function.pseudo_count() {
            Some(PseudoCount::Hot) => return writeln!(out, "    <PseudoHot>"),
            Some(PseudoCount::Warm) => return writeln!(out, "    <PseudoWarm>"),
            None => writeln!(out)?,
        }

        let ir = self.view.profile.metadata().kind.ir;
        let sites = |kind| function.sites(kind).len();
        let has_sizes = args.memop_sizes && sites(ValueKind::MemOpSize) > 0;
        if !ir {
            writeln!(out, "    Function count: {}", counters[0])?;
        }
        if args.ic_targets {
            writeln!(out, "    Indirect Call Site Count: {}", sites(ValueKind::CallTarget))?;
        }
        if args.show_vtables {
            writeln!(out, "    Number of instrumented vtables: {}", sites(ValueKind::VTable))?;
        }
        if has_sizes {
            writeln!(
                out,
                "    Number of Memory Intrinsics Calls: {}",
                sites(ValueKind::MemOpSize)
            )?;
        }
        if args.counts {
            writeln!(out, "    Block counts: {:?}", &counters[usize::from(!ir)..])?;
        }
        let results = [
            (args.ic_targets, ValueKind::CallTarget, "Indirect Target"),
            (args.show_vtables, ValueKind::VTable, "VTable"),
            (has_sizes, ValueKind::MemOpSize, "Memory Intrinsic Size"),
        ];
        for (_, kind, title) in results.into_iter().filter(|&(wanted, ..)| wanted) {
            writeln!(self.out, "    {title} Results:")?;
            self.values(function, kind)?;
        }
        Ok(())
    }

    fn values(&mut self, function: Function, kind: ValueKind) -> io::Result<()> {
        for (index, site) in function.sites(kind).enumerate() {
            let total = site.iter().map(|entry| u128::from(entry.count)).sum::<u128>().max(1);
            for entry in site {
                let share = entry.count as f64 * 100.0 / total as f64;
                let before = format_args!("\t[ {index:2}, ");
                let after = format_args!(", {:10} ] ({share:.2}%)", entry.count);
                if kind.is_symbolic() {
                    self.named(before, self.symbol(NameHash(entry.value)), after)?;
                } else {
                    writeln!(self.out, "{before}{:4}{after}", entry.value)?;
                }
            }
        }
        Ok(())
    }

    fn totals(&mut self) -> io::Result<()> {
        let (args, summary, out) = (self.args, &self.view.summary, &mut *self.out);
        let kind = self.view.profile.metadata().kind;
        if kind.ir {
            write!(out, "Instrumentation level: IR  entry_first = {}", u8::from(kind.entry_first))?;
            writeln!(out, "  instrument_loop_entries = {}", u8::from(kind.loop_entries))?;
        } else {
            writeln!(out, "Instrumentation level: Front-end")?;
        }
        if args.all_functions || args.has_filter() {
            writeln!(out, "Functions shown: {}", self.shown.len())?;
        }
        writeln!(out, "Total functions: {}", summary.functions)?;
        writeln!(out, "Maximum function count: {}", summary.max_function_count)?;
        writeln!(out, "Maximum internal block count: {}", summary.max_internal_count)?;
        writeln!(out, "Total number of blocks: {}", summary.blocks)?;
        writeln!(out, "Total count: {}", summary.total_count)?;
        if args.value_cutoff > 0 {
            let (cutoff, below) = (args.value_cutoff, self.below_cutoff);
            for (relation, count) in [("<", below), (">=", summary.functions - below)] {
                writeln!(
                    out,
                    "Number of functions with maximum count ({relation} {cutoff}): {count}"
                )?;
            }
        }
        Ok(())
    }

    fn rankings(&mut self) -> io::Result<()> {
        let (ranking, top) = (self.view.ranking(), self.args.topn);
        if top > 0 {
            writeln!(self.out, "Top {top} functions with the largest internal block counts: ")?;
            for (function, count) in ranking.iter().take(top) {
                self.named("  ", function.name(), format_args!(", max count = {count}"))?;
            }
        }
        if self.args.hot_func_list {
            let threshold = self.view.hot_threshold();
            writeln!(self.out, "# Hot count threshold: {threshold}")?;
            for (function, _) in ranking.iter().take_while(|&&(_, count)| count >= threshold) {
                self.named("", function.name(), "")?;
            }
        }
        Ok(())
    }

    fn site_statistics(&mut self) -> io::Result<()> {
        let (args, out) = (self.args, &mut *self.out);
        let kinds = [
            (args.ic_targets, ValueKind::CallTarget, "indirect call sites"),
            (args.show_vtables, ValueKind::VTable, "vtable"),
            (args.memop_sizes, ValueKind::MemOpSize, "memory intrinsic calls sizes"),
        ];
        for (_, kind, title) in kinds.into_iter().filter(|kind| kind.0 && !self.shown.is_empty()) {
            let counted = self.shown.iter().filter(|function| function.pseudo_count().is_none());
            let mut sites_by_size = BTreeMap::<usize, usize>::new();
            for site in counted.flat_map(|function| function.sites(kind)) {
                *sites_by_size.entry(site.len()).or_default() += 1;
            }
            writeln!(out, "Statistics for {title} profile:")?;
            writeln!(out, "  Total number of sites: {}", sites_by_size.values().sum::<usize>())?;
            sites_by_size.remove(&0);
            let values: usize = sites_by_size.iter().map(|(size, sites)| size * sites).sum();
            writeln!(
                out,
                "  Total number of sites with values: {}",
                sites_by_size.values().sum::<usize>()
            )?;
            writeln!(out, "  Total number of profiled values: {values}")?;
            writeln!(out, "  Value sites histogram:\n\tNumTargets, SiteCount")?;
            for (size, sites) in sites_by_size {
                writeln!(out, "\t{size}, {sites}")?;
            }
        }
        Ok(())
    }

    fn detailed_summary(&mut self) -> io::Result<()> {
        if !self.args.detailed_summary {
            return Ok(());
        }
        percentiles(&self.view.percentiles(), self.view.summary.blocks, self.out)
    }

    fn metadata(&mut self) -> io::Result<()> {
        let metadata = self.view.profile.metadata();
        let indexed_version = match metadata.format {
            Format::Indexed(version) => Some(u64::from(version)),
            _ => None,
        };
        if self.args.binary_ids && (indexed_version.is_some() || !metadata.binary_ids.is_empty()) {
            writeln!(self.out, "Binary IDs: ")?;
            metadata.binary_ids.iter().try_for_each(|id| writeln!(self.out, "{}", hex(id)))?;
        }
        if self.args.profile_version {
            // For a raw profile LLVM prints the whole word, flags and all.
            writeln!(
                self.out,
                "Profile version: {}",
                indexed_version.unwrap_or(metadata.version_word)
            )?;
        }
        if self.args.temporal_profile_traces {
            let (kept, seen) = (&metadata.traces.kept, metadata.traces.seen);
            writeln!(self.out, "Temporal Profile Traces (samples={} seen={seen}):", kept.len())?;
            for (index, trace) in kept.iter().enumerate() {
                let (weight, count) = (trace.weight, trace.functions.len());
                writeln!(
                    self.out,
                    "  Temporal Profile Trace {index} (weight={weight} count={count}):"
                )?;
                for &function in &trace.functions {
                    self.named("    ", self.symbol(function), "")?;
                }
            }
        }
        Ok(())
    }
}

/// The detailed summary of a profile with this many blocks.
pub(super) fn percentiles(all: &[Percentile], blocks: u64, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "Detailed summary:")?;
    for percentile in all {
        // Single precision, as in LLVM: it shows in the last digit.
        let share = 100.0 * percentile.blocks as f32 / blocks.max(1) as f32;
        let cutoff = percentile.cutoff as f32 / CUTOFF_SCALE as f32 * 100.0;
        writeln!(
            out,
            "{} blocks ({share:.2}%) with count >= {} account for {}% of the total counts.",
            percentile.blocks,
            percentile.min_count,
            printf::general(cutoff.into()),
        )?;
    }
    Ok(())
}
