//! One function as an adapter describes it, with its inlined copies still apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use pgokit_base::symbol::{split_file, without_hashed_suffixes};
use pgokit_binary::demangle_or_keep;

use crate::{Branch, Call, Function, Line, Place, Symbol, Target};

pub(crate) fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

pub(crate) fn total(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

/// A symbol's readable name, without its file or a hash.
pub(crate) fn name_of(symbol: &[u8]) -> String {
    // BOLT calls a local function `name/1` or `name/file.c/1`.
    let mut parts = symbol.split(|&byte| byte == b'/');
    let first = parts.next().unwrap_or(symbol);
    let is_bolts = parts.next_back().is_some_and(|last| last.iter().all(u8::is_ascii_digit));
    let symbol = if is_bolts { first } else { crate::tag::split(symbol).0 };
    let mangled = Some(split_file(symbol).1).filter(|it| !it.is_empty()).unwrap_or(symbol);
    demangle_or_keep(&without_hashed_suffixes(&String::from_utf8_lossy(mangled)))
}

/// The function itself, in one calling context, or one copy of a function that was inlined.
#[derive(Clone, Default)]
pub(crate) struct Instance {
    /// The instance that it was inlined in, which is earlier, and the line of the call.
    pub(crate) caller: Option<(usize, Option<Place>)>,
    /// For a calling context, the frame of its caller.
    pub(crate) context: Option<usize>,
    pub(crate) symbol: Symbol,
    pub(crate) start: Option<Place>,
    pub(crate) entries: Option<u64>,
}

/// One line of one instance, or its code that has no line.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell {
    pub(crate) count: u64,
    pub(crate) weight: u64,
    /// Lines of one group always run equally often.
    pub(crate) group: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Draft {
    /// All but its name, start, weight and lines.
    pub(crate) function: Function,
    /// The first is the function itself.
    pub(crate) instances: Vec<Instance>,
    pub(crate) cells: BTreeMap<(usize, Option<Place>), Cell>,
    pub(crate) branches: Vec<(usize, Place, Branch)>,
    pub(crate) calls: Vec<(usize, Place, Call)>,
}

impl Draft {
    /// Adds code that ran `count` times. A line ran as often as its most frequent code.
    pub(crate) fn count(&mut self, instance: usize, at: Option<Place>, count: u64, weight: u64) {
        let cell = self.cells.entry((instance, at)).or_default();
        cell.count = cell.count.max(count);
        add(&mut cell.weight, weight);
    }

    /// Counts each instance's entries on its first line, and on the line of its call.
    pub(crate) fn count_entries(&mut self) {
        for index in 0..self.instances.len() {
            let Instance { caller, start, entries, .. } = self.instances[index];
            let Some(entries) = entries else { continue };
            for (instance, at) in [(index, start)].into_iter().chain(caller) {
                self.count(instance, at, entries, 0);
            }
        }
    }

    /// An instance with a line of it, and then each of its callers with the line of the call.
    pub(crate) fn chain(
        &self,
        instance: usize,
        at: Option<Place>,
    ) -> impl Iterator<Item = (usize, Option<Place>)> {
        std::iter::successors(Some((instance, at)), |&(it, _)| self.instances[it].caller)
    }

    /// The line of `outer` that stands for some code. `None` if that code is not within `outer`.
    pub(crate) fn lift(&self, code: (usize, Option<Place>), outer: usize) -> Option<Option<Place>> {
        self.chain(code.0, code.1).find(|it| it.0 == outer).map(|it| it.1)
    }

    /// Each instance's weight, with that of the copies in it.
    pub(crate) fn weights(&self) -> Vec<u64> {
        let mut weights = vec![0; self.instances.len()];
        self.cells.iter().for_each(|(key, cell)| add(&mut weights[key.0], cell.weight));
        for (index, instance) in self.instances.iter().enumerate().rev() {
            if let Some((caller, _)) = instance.caller {
                weights[caller] = weights[caller].saturating_add(weights[index]);
            }
        }
        weights
    }

    /// Where the function starts, or else its first line that is known.
    pub(crate) fn start(&self) -> Option<Place> {
        let calls = self.instances.iter().filter_map(|it| it.caller);
        let lines = self.cells.keys().copied().chain(calls).filter_map(|(it, at)| Some((it, at?)));
        self.instances.first()?.start.or_else(|| lines.min().map(|it| it.1))
    }

    /// Adds up the copies of each line. Those in `least` may have run more often.
    pub(crate) fn finish(self, start: Place, least: &BTreeSet<Place>) -> Function {
        // For each inlined copy, the line of the function's own text that it came through.
        let mut hosts = Vec::<Option<Place>>::new();
        for instance in &self.instances {
            hosts.push(
                instance.caller.and_then(|(caller, at)| hosts[caller].or(at).or(Some(start))),
            );
        }
        let mut lines = Lines { hosts, lines: BTreeMap::new() };
        // The counts of code that was inlined at its own line, as a closure often is.
        let mut nested = BTreeMap::new();
        let mut calls = Vec::new();
        for (&(instance, at), cell) in &self.cells {
            calls.clear();
            calls.extend(self.chain(instance, at).skip(1).filter_map(|(it, at)| Some((it, at?))));
            if let Some(at) = at {
                let is_nested =
                    self.instances[instance].entries.is_some() && calls.iter().any(|it| it.1 == at);
                let line = lines.get(instance, at, cell.weight);
                add(&mut line.weight, cell.weight);
                add(
                    if is_nested { nested.entry(at).or_default() } else { &mut line.count },
                    cell.count,
                );
            }
            // A line gains this weight once, however often the chain of calls passes it.
            calls.sort_unstable_by_key(|&(caller, call)| (call, caller));
            calls.dedup_by_key(|call| call.1);
            for &(caller, call) in calls.iter().filter(|it| Some(it.1) != at && cell.weight > 0) {
                add(&mut lines.get(caller, call, cell.weight).inlined_weight, cell.weight);
            }
        }
        for (at, count) in nested {
            lines.lines.entry(at).and_modify(|(line, _)| line.count = line.count.max(count));
        }
        for (instance, at, branch) in join(self.branches, branch_key, add_branch) {
            lines.get(instance, at, 0).branches.push(branch);
        }
        for (instance, at, mut call) in join(self.calls, call_key, add_call) {
            call.targets = sum_of_targets(call.targets);
            call.receivers = sum_of_targets(call.receivers);
            call.is_indirect |= call.targets.len() > 1;
            lines.get(instance, at, 0).calls.push(call);
        }
        let weight = total(self.cells.values().map(|cell| cell.weight));
        let lines = lines
            .lines
            .into_values()
            .map(|(line, _)| Line { is_least: least.contains(&line.at), ..line })
            .collect();
        Function { start, weight, lines, ..self.function }
    }
}

struct Lines {
    hosts: Vec<Option<Place>>,
    /// Each with the weight of the copy that has decided its host.
    lines: BTreeMap<Place, (Line, u64)>,
}

impl Lines {
    fn get(&mut self, instance: usize, at: Place, weight: u64) -> &mut Line {
        let inlined_at = self.hosts[instance];
        let new = || (Line { at, inlined_at, ..Line::default() }, weight);
        let (line, heaviest) = self.lines.entry(at).or_insert_with(new);
        if inlined_at.is_none() || line.inlined_at.is_some() && weight > *heaviest {
            (line.inlined_at, *heaviest) = (inlined_at, weight);
        }
        line
    }
}

/// Adds up the items that are the same one in different copies of a line: the first with a given
/// key in each copy, the second, and so on.
pub(crate) fn join<T, K: std::hash::Hash + Eq + Clone>(
    items: Vec<(usize, Place, T)>,
    key: impl Fn(&T) -> K,
    add: impl Fn(&mut T, T),
) -> Vec<(usize, Place, T)> {
    let (mut seen, mut indexes) = (HashMap::<_, usize>::default(), HashMap::default());
    let mut joined = Vec::<(usize, Place, T)>::new();
    for (instance, at, item) in items {
        let key = key(&item);
        let nth = *seen.entry((instance, at, key.clone())).and_modify(|n| *n += 1).or_default();
        let index = *indexes.entry((at, key, nth)).or_insert(joined.len());
        match joined.get_mut(index) {
            Some((.., sum)) => add(sum, item),
            None => joined.push((instance, at, item)),
        }
    }
    joined
}

pub(crate) fn branch_key(branch: &Branch) -> impl std::hash::Hash + Eq + Clone + use<> {
    (branch.is_select, Vec::from_iter(branch.arms.iter().map(|arm| (arm.when, arm.to))))
}

pub(crate) fn add_branch(sum: &mut Branch, branch: Branch) {
    sum.arms.iter_mut().zip(branch.arms).for_each(|(sum, arm)| add(&mut sum.count, arm.count));
}

fn call_key(call: &Call) -> (Option<usize>, Option<Symbol>) {
    let callee = call.targets.first().filter(|_| !call.is_indirect);
    (call.target_site, callee.map(|it| it.symbol.clone()))
}

fn add_call(sum: &mut Call, call: Call) {
    add(&mut sum.count, call.count);
    sum.targets.extend(call.targets);
    sum.receivers.extend(call.receivers);
}

fn sum_of_targets(targets: Vec<Target>) -> Vec<Target> {
    let mut sums = BTreeMap::new();
    targets.into_iter().for_each(|it| add(sums.entry(it.symbol).or_default(), it.count));
    let mut sums = Vec::from_iter(sums.into_iter().map(|(symbol, count)| Target { symbol, count }));
    sums.sort_by_key(|target| Reverse(target.count));
    sums
}
