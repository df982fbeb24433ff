//! Adds up the instances and the inlined copies of each function of the source.
//!
//! A copy often has no code for a line that ran, such as a `return`. Where the function also exists
//! by itself, that shows which lines always run together, and so fills the gap.

use std::collections::{BTreeMap, BTreeSet};

use crate::draft::{Cell, Draft, total};
use crate::{Definition, Place, Symbol};

/// One instance or inlined copy.
struct Counted {
    symbol: Symbol,
    is_inlined: bool,
    entries: u64,
    lines: BTreeMap<Place, Cell>,
}

/// The copies of each function, by its start.
#[derive(Default)]
pub(crate) struct Definitions(BTreeMap<Place, Vec<Counted>>);

impl Definitions {
    pub(crate) fn add(&mut self, draft: &Draft, start: Place) {
        for (index, instance) in draft.instances.iter().enumerate() {
            let cells = draft.cells.range((index, None)..(index + 1, None));
            let lines = BTreeMap::from_iter(cells.filter_map(|(key, cell)| Some((key.1?, *cell))));
            let is_inlined = instance.caller.is_some();
            let start = if is_inlined { instance.start } else { Some(start) };
            let Some(start) = lines.keys().next().map(|&first| start.unwrap_or(first)) else {
                continue;
            };
            let entries = instance.entries.unwrap_or(total(lines.values().map(|it| it.count)));
            let copy = Counted { symbol: instance.symbol.clone(), is_inlined, entries, lines };
            self.0.entry(start).or_default().push(copy);
        }
    }

    pub(crate) fn finish(self) -> Vec<Definition> {
        self.0.into_iter().filter_map(|(start, copies)| sum(start, &copies)).collect()
    }
}

fn sum(start: Place, copies: &[Counted]) -> Option<Definition> {
    let first = copies.iter().min_by_key(|copy| (copy.is_inlined, &copy.symbol))?;
    let mut groups = BTreeMap::<usize, Vec<Place>>::new();
    for (&at, cell) in first.lines.iter().filter(|_| !first.is_inlined) {
        cell.group.into_iter().for_each(|group| groups.entry(group).or_default().push(at));
    }
    let count_in = |copy: &Counted, at: Place| {
        let count = |at: &Place| Some(copy.lines.get(at)?.count);
        let together = || groups.get(&first.lines.get(&at)?.group?)?.iter().filter_map(count).max();
        count(&at).or_else(|| if copy.is_inlined { together() } else { Some(0) })
    };
    let ran = |copy: &&Counted| copy.entries > 0 || copy.lines.values().any(|it| it.count > 0);
    let ran = Vec::from_iter(copies.iter().filter(ran));
    let places = BTreeSet::from_iter(copies.iter().flat_map(|copy| copy.lines.keys().copied()));
    let mut least = Vec::new();
    let lines = places.into_iter().filter_map(|at| {
        let counts = Vec::from_iter(ran.iter().map(|copy| count_in(copy, at)));
        let sum = total(counts.iter().flatten().copied());
        let is_whole = !counts.contains(&None);
        least.extend((sum > 0 && !is_whole).then_some(at));
        // To say "never" of a line, every copy must agree.
        (sum > 0 || is_whole).then_some((at, sum))
    });
    let lines = lines.collect();
    let entries = total(copies.iter().map(|copy| copy.entries));
    Some(Definition { symbol: first.symbol.clone(), start, entries, lines, least })
}
