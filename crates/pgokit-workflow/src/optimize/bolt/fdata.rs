//! Turns an instrumented program's counts into BOLT's profile.
//!
//! Every branch has a counter, so nothing rests on a function's being left as often as it is
//! entered, which `fork`, `_exit` and signals make false.

use std::collections::BTreeMap;
use std::io::{self, Write};

use pgokit_bolt::Hits;
use pgokit_bolt::fdata::{Record, Site};

use super::counts::Counts;
use super::tables::{Branch, Entry, Function, Location, Tables};

/// Counts by source and destination. `None` is outside the instrumented code.
type Branches<'a> = BTreeMap<(Option<Location<'a>>, Option<Location<'a>>), u64>;

pub(super) fn write(tables: &Tables, counts: &Counts, out: &mut dyn Write) -> io::Result<()> {
    let site = |Location { function, offset }| Site::from_escaped(function, offset.into());
    let mut text = Vec::new();
    for ((from, to), count) in branches(tables, counts) {
        let hits = Hits { count, mispredicted: 0 };
        Record::Branch { from: from.map(site), to: to.map(site), hits }.write(&mut text);
    }
    out.write_all(&text)
}

fn add<K: Ord>(sums: &mut BTreeMap<K, u64>, key: K, count: u64) {
    let sum = sums.entry(key).or_default();
    *sum = sum.saturating_add(count);
}

fn branches<'a>(tables: &Tables<'a>, counts: &Counts) -> Branches<'a> {
    let mut branches = Branches::new();
    for function in &tables.functions {
        for branch in function.edges.iter().chain(&function.calls) {
            let count = counts.counters[branch.counter];
            if count > 0 {
                add(&mut branches, (Some(branch.from), Some(branch.to)), count);
            }
        }
    }
    let mut sites: BTreeMap<_, u64> = tables.sites.iter().map(|&site| (site, 0)).collect();
    for (&(site, target), &count) in &counts.indirect_calls {
        let (from, to) = (tables.sites[site], target.and_then(|it| tables.target_at(it)));
        add(&mut branches, (Some(from), to), count);
        add(&mut sites, from, count);
    }

    // What runs an entry block more often than known branches reach it is a caller from outside:
    // a library, the kernel with a signal, or code that BOLT could not instrument.
    let mut arrivals = BTreeMap::new();
    branches.iter().for_each(|(&(_, to), &count)| add(&mut arrivals, to, count));
    let mut counted_entries = BTreeMap::new();
    for (&address, &count) in &counts.entries {
        add(&mut counted_entries, tables.target_below(address).map(|target| target.1), count);
    }
    for function in &tables.functions {
        for entry in &function.entries {
            let Some(start) = tables.target_at(entry.address) else { continue };
            let runs = match counted_entries.get(&Some(start)) {
                Some(&count) => count,
                None => runs_of(entry, start, function, &sites, counts),
            };
            let unexplained = runs.saturating_sub(*arrivals.get(&Some(start)).unwrap_or(&0));
            if unexplained > 0 {
                branches.insert((None, Some(start)), unexplained);
            }
        }
    }
    branches
}

/// How often an entry block began, by its first counter: a call may return twice, or never.
fn runs_of(
    entry: &Entry,
    start: Location,
    function: &Function,
    sites: &BTreeMap<Location, u64>,
    counts: &Counts,
) -> u64 {
    let count = |branch: &Branch| counts.counters[branch.counter];
    let (mut runs, mut block, mut position) = (0u64, entry.block, start);
    loop {
        let is_ahead = |branch: &&Branch| branch.from >= position;
        let call = function.calls.iter().filter(is_ahead).min_by_key(|call| call.from);
        let edge = function.edges.iter().filter(is_ahead).map(|edge| edge.from).min();
        let is_before_edge = |place: Location| edge.is_none_or(|edge| place <= edge);
        let site = sites.range(position..).next().filter(|&(&site, _)| {
            site.function == start.function
                && is_before_edge(site)
                && call.is_none_or(|call| site < call.from)
        });
        let rest = match (site, call.filter(|call| is_before_edge(call.from))) {
            (Some((_, &calls)), _) => calls,
            (None, Some(call)) if call.block == block => count(call),
            // BOLT gives a conditional tail call a block of its own, and counts neither edge.
            (None, Some(call)) => {
                runs = runs.saturating_add(count(call));
                let Some(offset) = call.from.offset.checked_add(1) else { return runs };
                (block, position) = (block.wrapping_add(1), Location { offset, ..start });
                continue;
            }
            (None, None) => {
                let leaving = function.edges.iter().filter(|edge| edge.block == block);
                leaving.map(count).fold(0, u64::saturating_add)
            }
        };
        return runs.saturating_add(rest);
    }
}
