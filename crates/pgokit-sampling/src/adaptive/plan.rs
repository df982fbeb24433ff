//! Decides where the checks go.
//!
//! A run of a function is cut into *segments* at the checks that it passes. Each check counts one
//! in so many of the segments that start there, and weights it to stand for the rest. That is
//! unbiased wherever the checks are. It is accurate if segments are short, and if code that runs
//! seldom does not share a segment with code that runs often. It is cheap if checks are few.

use std::collections::{BTreeMap, BTreeSet};

use super::body::Facts;
use super::graph::{Edge, Graph, Loop, Node};
use super::knob;

/// A counted loop of at most this many rounds is a part of the segment around it.
pub(super) const SHORT_ROUNDS: u64 = 64;

/// What is known of a loop's variables.
pub(super) enum Shape {
    /// It ends within [`SHORT_ROUNDS`].
    Short,
    /// The number of its rounds can be computed on the way in.
    Counted,
    /// It is an interpreter's, and jumps on these edges.
    Interpreter(Vec<Edge>),
    Other,
}

/// What happens on an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Check,
    /// The way into this counted loop, with a check if it is going to be long.
    EnterCounted(usize),
    /// The way into this unrolled loop.
    EnterUnrolled(usize),
    /// A back edge of this unrolled loop, with a check after its last copy.
    Repeat(usize),
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) edges: BTreeMap<Edge, Step>,
    /// The nodes that start with a check, whichever way they are entered.
    pub(super) heads: BTreeSet<Node>,
    /// For the nodes of each unrolled loop, how many uncounted copies there are.
    pub(super) unrolled: BTreeMap<Node, usize>,
    /// The counted loops.
    pub(super) counted: Vec<usize>,
    /// The nodes that can only end in a throw, an exit or an abort. They have one copy, which
    /// counts exactly.
    pub(super) exact: Vec<bool>,
    /// The nodes that have a counted copy besides the uncounted one.
    pub(super) copied: Vec<bool>,
}

/// The nodes from which no path returns or loops.
pub(super) fn dead_ends(graph: &Graph, facts: &[Facts]) -> Vec<bool> {
    let mut dead = vec![false; graph.len()];
    for &node in graph.order.iter().rev() {
        dead[node] = !facts[node].returns && graph.successors[node].iter().all(|&to| dead[to]);
    }
    dead
}

pub(super) struct Planner<'a> {
    graph: &'a Graph,
    facts: &'a [Facts],
    plan: Plan,
}

impl<'a> Planner<'a> {
    /// `loops` has inner loops first. `unroll` is whether size may be spent on speed.
    pub(super) fn plan(
        graph: &'a Graph,
        facts: &'a [Facts],
        loops: &[Loop],
        shapes: &[Shape],
        unroll: bool,
    ) -> Plan {
        let plan = Plan { exact: dead_ends(graph, facts), ..Plan::default() };
        let mut planner = Self { graph, facts, plan };
        planner.plan.heads.insert(0);
        for (index, (natural, shape)) in loops.iter().zip(shapes).enumerate() {
            planner.cut_loop(index, natural, shape, unroll);
        }
        let natural: BTreeSet<Edge> =
            loops.iter().flat_map(|l| l.latches.iter().map(|&from| (from, l.header))).collect();
        for edge in graph.edges_from(&graph.order) {
            let irreducible = graph.retreats(edge) && !natural.contains(&edge);
            if irreducible || facts[edge.1].landing_pad {
                planner.check(edge);
            }
        }
        planner.isolate_costly_branches();
        planner.drop_idle_checks();
        planner.plan.copied = planner.reach_updates();
        if knob("SHARE", 1) == 0 {
            planner.plan.copied = planner.plan.exact.iter().map(|exact| !exact).collect();
        }
        planner.plan
    }

    fn check(&mut self, (from, to): Edge) {
        if self.plan.exact[to] {
            return;
        }
        if self.facts[to].fixed_entry {
            self.plan.heads.insert(to);
        } else {
            self.plan.edges.insert((from, to), Step::Check);
        }
    }

    /// A check on the same edge, as the exit of another loop, does the same work.
    fn enter(&mut self, natural: &Loop, step: Step) {
        for edge in natural.entries(self.graph) {
            self.plan.edges.entry(edge).or_insert(step);
        }
    }

    fn is_checked(&self, edge: Edge) -> bool {
        self.plan.heads.contains(&edge.1) || self.plan.edges.get(&edge) == Some(&Step::Check)
    }

    fn cut_loop(&mut self, index: usize, natural: &Loop, shape: &Shape, unroll: bool) {
        let (graph, facts) = (self.graph, self.facts);
        if !natural.body.iter().any(|&node| facts[node].updates) {
            return;
        }
        let cost: usize = natural.body.iter().map(|&node| facts[node].cost).sum();
        let simple = natural.is_innermost(graph)
            && natural.body.iter().all(|&node| !facts[node].calls && !facts[node].fixed_entry);
        let copies = (knob("RING", 64) / cost.max(1)).min(knob("RINGMAX", 4));
        match shape {
            Shape::Short if natural.is_innermost(graph) => return,
            Shape::Counted if simple && cost <= knob("COUNTED", 100) => {
                self.plan.counted.push(index);
                self.enter(natural, Step::EnterCounted(index));
                return;
            }
            Shape::Interpreter(jumps) if knob("INTERP", 1) == 1 => {
                jumps.iter().for_each(|&edge| self.check(edge));
            }
            _ if simple && unroll && copies > 1 => {
                self.enter(natural, Step::EnterUnrolled(index));
                let header = natural.header;
                let back =
                    natural.latches.iter().map(|&from| ((from, header), Step::Repeat(index)));
                self.plan.edges.extend(back);
                self.plan.unrolled.extend(natural.body.iter().map(|&node| (node, copies)));
            }
            _ => {
                let unchecked = self.reached_unchecked(natural);
                for &latch in natural.latches.iter().filter(|latch| unchecked.contains(latch)) {
                    self.check((latch, natural.header));
                }
            }
        }
        // What follows a loop may run once where the loop ran millions of times.
        if knob("EXITS", 1) == 1 {
            natural.exits(graph).for_each(|edge| self.check(edge));
        }
    }

    /// The nodes of a loop that its header reaches with no check on the way.
    fn reached_unchecked(&self, natural: &Loop) -> BTreeSet<Node> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![natural.header]);
        while let Some(from) = pending.pop() {
            if natural.contains(from) && reached.insert(from) {
                let onward = self.graph.successors[from].iter();
                pending.extend(onward.filter(|&&to| !self.is_checked((from, to))));
            }
        }
        reached
    }

    fn isolate_costly_branches(&mut self) {}

    /// The nodes from which a segment can still reach an update.
    fn reach_updates(&self) -> Vec<bool> {
        let mut reach = vec![false; self.graph.len()];
        let mut pending = self.graph.order.clone();
        pending.retain(|&node| self.facts[node].updates && !self.plan.exact[node]);
        while let Some(to) = pending.pop() {
            if !std::mem::replace(&mut reach[to], true) {
                let before = self.graph.predecessors[to].iter();
                pending.extend(before.filter(|&&from| !self.is_checked((from, to))));
            }
        }
        reach
    }

    /// Removes the checks whose segments never count anything.
    fn drop_idle_checks(&mut self) {
        let reach = self.reach_updates();
        let heads = &mut self.plan.heads;
        heads.retain(|&node| reach[node]);
        self.plan
            .edges
            .retain(|(_, to), step| *step != Step::Check || reach[*to] && !heads.contains(to));
    }
}
