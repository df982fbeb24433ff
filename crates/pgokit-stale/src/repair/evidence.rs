//! What the counts of an old function say of the new one, given which blocks are the same.
//!
//! A matched block keeps its count, and so does an edge between matched blocks or one of an
//! unchanged branch. The exception is a branch that still decides the same thing but now leads
//! elsewhere: its edges keep their counts, and the code behind them keeps only its proportions.

use std::collections::BTreeMap;

use super::blocks::Matching;
use super::body::Body;
use super::{NEW, OLD};
use crate::flow::{Evidence, Flow};

/// How alike two blocks must be for their equal endings to be the same branch.
const SAME_BRANCH: f32 = 0.5;

struct Carrier<'a> {
    old: &'a Body,
    new: &'a Body,
    matching: &'a Matching,
    flow: &'a Flow,
    evidence: Evidence,
    /// New blocks that an unchanged decision now reaches more or less often.
    redirected: Vec<usize>,
}

pub(super) fn gather([old, new]: [&Body; 2], matching: &Matching, flow: &Flow) -> Evidence {
    let evidence = Evidence::none(&new.graph);
    let mut carrier = Carrier { old, new, matching, flow, evidence, redirected: Vec::new() };
    for (before, after) in matching.pairs() {
        carrier.evidence.counts.blocks[after] = Some(flow.blocks[before]);
        carrier.evidence.is_new[after] = false;
        carrier.evidence.weights[after] = 1 + (2.0 * matching.likeness[after]) as u8;
        if !carrier.by_position(before, after) {
            carrier.by_destination(before, after);
        }
    }
    carrier.release();
    carrier.evidence.counts.blocks[0] = Some(flow.blocks[0]);
    carrier.evidence
}

impl Carrier<'_> {
    fn keep(&mut self, old_edge: usize, new_edge: usize) {
        self.evidence.counts.edges[new_edge] = Some(self.flow.edges[old_edge]);
    }

    /// Carries over a branch that has not changed, and says whether this is one.
    fn by_position(&mut self, before: usize, after: usize) -> bool {
        let (old, new) = (&self.old.nodes[before], &self.new.nodes[after]);
        let (old_edges, new_edges) =
            (self.old.graph.outgoing(before), self.new.graph.outgoing(after));
        let is_same = old.ending == new.ending && self.matching.likeness[after] >= SAME_BRANCH;
        if !is_same || (old_edges.len(), new_edges.len()) != (2, 2) {
            return false;
        }
        let expected = |edge: usize| self.matching.partners[OLD][self.old.graph.edges[edge].to];
        let found = |edge: usize| Some(self.new.graph.edges[edge].to);
        let crossed = old_edges
            .clone()
            .zip(new_edges.clone().rev())
            .filter(|&(a, b)| expected(a) == found(b));
        match crossed.count() {
            0 => {}
            // The arms were exchanged under a condition that is the same.
            2 if old.content == new.content && new.computes_condition => {
                self.redirected.extend(self.new.graph.successors(after));
            }
            _ => return false,
        }
        old_edges.zip(new_edges).for_each(|(old, new)| self.keep(old, new));
        true
    }

    /// The value of a case counts for less than where it leads, since enums are renumbered.
    fn by_destination(&mut self, before: usize, after: usize) {
        let (old, new) = (self.old, self.new);
        let mut groups = BTreeMap::<usize, [Vec<usize>; 2]>::new();
        for edge in old.graph.outgoing(before) {
            if let Some(to) = self.matching.partners[OLD][old.graph.edges[edge].to] {
                groups.entry(to).or_default()[OLD].push(edge);
            }
        }
        for edge in new.graph.outgoing(after) {
            groups.entry(new.graph.edges[edge].to).or_default()[NEW].push(edge);
        }
        if self.by_case(before, after, &groups) {
            return;
        }
        for [from, to] in groups.into_values().filter(|[from, _]| !from.is_empty()) {
            if from.len() == to.len() {
                from.into_iter().zip(to).for_each(|(old, new)| self.keep(old, new));
                continue;
            }
            let total =
                from.iter().fold(0u64, |sum, &edge| sum.saturating_add(self.flow.edges[edge]));
            let ways = to.len() as u64;
            for (edge, index) in to.into_iter().zip(0..) {
                self.evidence.counts.edges[edge] =
                    Some(total / ways + u64::from(index < total % ways));
            }
        }
    }

    /// Carries over a switch whose values still mean the same, and says whether this is one.
    fn by_case(
        &mut self,
        before: usize,
        after: usize,
        groups: &BTreeMap<usize, [Vec<usize>; 2]>,
    ) -> bool {
        let (old, new) = (self.old, self.new);
        let cases = |body: &Body, block| {
            BTreeMap::from_iter(body.graph.outgoing(block).map(|edge| (body.cases[edge], edge)))
        };
        let (old_cases, new_cases) = (cases(old, before), cases(new, after));
        if old_cases.len() < 2 || new_cases.len() < 2 {
            return false;
        }
        let expected = |edge: usize| self.matching.partners[OLD][old.graph.edges[edge].to];
        let kept = |[from, to]: &[Vec<usize>; 2]| {
            let is_kept = |&edge: &usize| {
                old_cases.get(&new.cases[edge]).is_some_and(|it| from.binary_search(it).is_ok())
            };
            from.is_empty() || to.is_empty() || to.iter().any(is_kept)
        };
        let is_default_only = groups
            .values()
            .all(|[from, to]| to.is_empty() || from.iter().all(|&edge| old.cases[edge].is_none()));
        let is_same = old_cases.keys().eq(new_cases.keys());
        if !groups.values().all(kept) || (is_default_only && !is_same) {
            return false;
        }
        for (case, &edge) in &new_cases {
            let Some(&twin) = old_cases.get(case) else { continue };
            let to = new.graph.edges[edge].to;
            if let Some(former) =
                expected(twin).filter(|&it| it != to && !groups[&it][NEW].is_empty())
            {
                self.redirected.extend([former, to]);
            }
            // The default has lost what the new cases take, and gained what the old ones took.
            if case.is_some() || is_same || self.flow.edges[twin] == 0 {
                self.keep(twin, edge);
            }
        }
        true
    }

    /// Leaves only the proportions of the code that can be reached through no other way than a
    /// redirected block.
    fn release(&mut self) {
        if self.redirected.is_empty() {
            return;
        }
        let (graph, evidence) = (&self.new.graph, &mut self.evidence);
        let (mut owners, mut is_earlier) = (vec![None; graph.len()], vec![false; graph.len()]);
        self.redirected.sort_unstable();
        for block in graph.reverse_postorder() {
            let sources = Vec::from_iter(graph.predecessors(block).filter(|&it| is_earlier[it]));
            is_earlier[block] = true;
            let Some(&first) = sources.first() else { continue };
            owners[block] = if sources.iter().all(|&it| it == first)
                && self.redirected.binary_search(&block).is_ok()
            {
                owners[first].or(Some(block))
            } else {
                owners[first].filter(|_| sources.iter().all(|&it| owners[it] == owners[first]))
            };
            let Some(count) = evidence.counts.blocks[block].take_if(|_| owners[block].is_some())
            else {
                continue;
            };
            for edge in graph.outgoing(block) {
                let taken = evidence.counts.edges[edge].take().filter(|_| count > 0);
                evidence.shares[edge] = taken.map(|taken| taken as f64 / count as f64);
            }
        }
    }
}
