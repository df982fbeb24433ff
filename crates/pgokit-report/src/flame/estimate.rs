//! Shares each function out among its callers, in proportion to their calls.
//!
//! That needs a graph without cycles. The functions are put in an order, callers first, and a call
//! that goes back in it is ignored. Only a call within a cycle can go back, and within one the next
//! function is that which has the largest part of its calls from those before it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Functions are numbered from 0.
pub(super) struct Graph {
    /// For each function, its calls from code that is not in the graph.
    outside: Vec<f64>,
    /// The caller, the callee and the count.
    calls: Vec<(usize, usize, f64)>,
}

/// The shares of one function add up to 1.
pub(super) struct Shares {
    /// Each function's place in the order.
    pub(super) ranks: Vec<usize>,
    /// The share of each function that has no caller.
    pub(super) at_top: Vec<f64>,
    /// The share of its callee that each call has.
    pub(super) of_calls: Vec<f64>,
}

impl Graph {
    /// `entries` says how often each function was called from anywhere, or is 0.
    pub(super) fn new(
        entries: impl Iterator<Item = f64>,
        calls: impl Iterator<Item = (usize, usize, f64)>,
    ) -> Self {
        let (mut outside, calls) = (Vec::from_iter(entries), Vec::from_iter(calls));
        for &(_, callee, count) in &calls {
            outside[callee] = (outside[callee] - count).max(0.0);
        }
        Self { outside, calls }
    }

    pub(super) fn shares(&self) -> Shares {
        let ranks = self.ranks();
        let counts = Vec::from_iter(self.calls.iter().map(|&(caller, callee, count)| {
            if ranks[caller] < ranks[callee] { count } else { 0.0 }
        }));
        let mut wholes = self.outside.clone();
        self.calls.iter().zip(&counts).for_each(|(call, count)| wholes[call.1] += count);
        let at_top = self.outside.iter().zip(&wholes);
        let at_top =
            at_top.map(|(outside, &whole)| if whole > 0.0 { outside / whole } else { 1.0 });
        let of_calls = self.calls.iter().zip(counts);
        let of_calls = of_calls.map(|(call, count)| count / wholes[call.1].max(1.0));
        Shares { ranks, at_top: at_top.collect(), of_calls: of_calls.collect() }
    }

    fn ranks(&self) -> Vec<usize> {
        let count = self.outside.len();
        let (mut callees, mut callers) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let (mut from_ranked, mut from_all) = (self.outside.clone(), self.outside.clone());
        for &(caller, callee, calls) in self.calls.iter().filter(|call| call.0 != call.1) {
            callees[caller].push((callee, calls));
            callers[callee].push((caller, calls));
            from_all[callee] += calls;
        }
        let (mut ranks, mut next) = (vec![None; count], 0);
        let mut cycle_of = vec![usize::MAX; count];
        for_each_cycle(&callees, &callers, |members| {
            members.iter().for_each(|&member| cycle_of[member] = members[0]);
            // The bits of positive numbers have their order.
            let candidate = |function: usize, from_ranked: &[f64]| {
                ((from_ranked[function] / from_all[function].max(1.0)).to_bits(), Reverse(function))
            };
            let mut candidates =
                BinaryHeap::from_iter(members.iter().map(|&it| candidate(it, &from_ranked)));
            while let Some((_, Reverse(function))) = candidates.pop() {
                if ranks[function].is_some() {
                    continue;
                }
                (ranks[function], next) = (Some(next), next + 1);
                for &(callee, calls) in &callees[function] {
                    from_ranked[callee] += calls;
                    if cycle_of[callee] == members[0] {
                        candidates.push(candidate(callee, &from_ranked));
                    }
                }
            }
        });
        ranks.into_iter().flatten().collect()
    }
}

/// For each function, its neighbours and the counts of those calls.
type Edges = [Vec<(usize, f64)>];

/// Visits the strongly connected components, callers first, by Kosaraju's method.
fn for_each_cycle(callees: &Edges, callers: &Edges, mut visit: impl FnMut(&[usize])) {
    let (mut finished, mut is_seen) = (Vec::new(), vec![false; callees.len()]);
    (0..callees.len()).for_each(|start| search(callees, start, &mut is_seen, &mut finished));
    is_seen.fill(false);
    let mut members = Vec::new();
    for start in finished.into_iter().rev() {
        members.clear();
        search(callers, start, &mut is_seen, &mut members);
        if !members.is_empty() {
            visit(&members);
        }
    }
}

/// Adds what is newly reached from `start` to `finished`, each function after all that it reaches.
fn search(edges: &Edges, start: usize, is_seen: &mut [bool], finished: &mut Vec<usize>) {
    if std::mem::replace(&mut is_seen[start], true) {
        return;
    }
    let mut path = vec![(start, edges[start].iter())];
    while let Some((function, rest)) = path.last_mut() {
        match rest.find(|&&(next, _)| !std::mem::replace(&mut is_seen[next], true)) {
            Some(&(next, _)) => path.push((next, edges[next].iter())),
            None => {
                finished.push(*function);
                path.pop();
            }
        }
    }
}
