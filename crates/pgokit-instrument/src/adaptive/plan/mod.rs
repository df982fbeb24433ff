//! Decides where the checks go.
//!
//! A run of a function is cut into *segments* at the checks that it passes. Each check counts one
//! in so many of the segments that start there, and weights it to stand for the rest. That is
//! unbiased wherever the checks are. It is accurate if segments are short, and if code that runs
//! seldom does not share a segment with code that runs often. It is cheap if checks are few.

use std::collections::{BTreeMap, BTreeSet};

use super::body::Facts;
use super::graph::{Edge, Graph, Loop, Node};

/// A bounded loop of at most this many rounds is a part of the segment around it.
pub(super) const SHORT_ROUNDS: u64 = 64;

/// From this [cost](Facts::cost) a loop is large: a check adds little to it, and it has many values
/// in flight.
const LARGE_LOOP: usize = 100;

/// A tight loop is unrolled up to this cost between checks, in at most [`MOST_COPIES`] copies. A
/// check in every round would take longer than the round itself.
const UNROLLED_COST: usize = 24;
const MOST_COPIES: usize = 4;

/// What is known of a loop's variables.
pub(super) enum Shape {
    /// It ends within [`SHORT_ROUNDS`].
    Short,
    /// The number of its rounds can be computed on the way in.
    Bounded,
    /// It is an interpreter's, and jumps on these edges.
    Interpreter(Vec<Edge>),
    Other,
}

/// The checks of one kind that lead to one node share a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Check {
    Plain,
    /// The way into a large loop, where both copies meet. The values from before the loop are then
    /// merged once, instead of at every check inside it.
    Gate,
    /// An interpreter's jump from this node. Each stays apart, as their dispatches do.
    Jump(Node),
}

/// What happens on an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Check(Check),
    /// The way into a bounded loop, with a check if it is going to be long. There is none inside,
    /// so the loop can still be vectorised.
    EnterBounded,
    /// The way into an unrolled loop.
    EnterUnrolled,
    /// A back edge of an unrolled loop, with a check after its last copy.
    Repeat,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) edges: BTreeMap<Edge, Step>,
    /// The nodes that start with a check, whichever way they are entered.
    pub(super) heads: BTreeSet<Node>,
    /// For the nodes of each unrolled loop, how many uncounted copies there are.
    pub(super) unrolled: BTreeMap<Node, usize>,
    /// The headers of the loops that are sampled as a whole.
    pub(super) bounded: BTreeSet<Node>,
    /// The [`dead_ends`]. They have one copy, which counts exactly.
    pub(super) exact: Vec<bool>,
    /// The nodes that have a counted copy. From the others, no update comes before the next check.
    pub(super) copied: Vec<bool>,
}

/// The nodes from which no path returns or loops: each ends in a throw, an exit or an abort.
pub(super) fn dead_ends(graph: &Graph, facts: &[Facts]) -> Vec<bool> {
    let mut dead = vec![false; graph.len()];
    for &node in graph.order.iter().rev() {
        dead[node] = !facts[node].returns && graph.successors[node].iter().all(|&to| dead[to]);
    }
    dead
}

/// `loops` has inner loops first. `unroll` is whether size may be spent on speed.
pub(super) fn plan(
    graph: &Graph,
    facts: &[Facts],
    dead_ends: Vec<bool>,
    loops: &[(Loop, Shape)],
    unroll: bool,
) -> Plan {
    let plan = Plan { exact: dead_ends, heads: [0].into(), ..Plan::default() };
    let mut planner = Planner { graph, facts, plan, sealed: BTreeMap::new() };
    let mut back_edges = BTreeSet::new();
    for (natural, shape) in loops {
        back_edges.extend(natural.latches.iter().map(|&from| (from, natural.header)));
        planner.cut_loop(natural, shape, unroll);
    }
    for edge in graph.edges_from(&graph.order) {
        let irreducible = graph.retreats(edge) && !back_edges.contains(&edge);
        if irreducible || planner.is_rare(edge) {
            planner.check(edge, Check::Plain);
        }
    }
    planner.drop_idle_checks();
    Plan { copied: planner.reach_updates(), ..planner.plan }
}

struct Planner<'a> {
    graph: &'a Graph,
    facts: &'a [Facts],
    plan: Plan,
    /// The header of each node in a bounded or an unrolled loop. Those take no further checks.
    sealed: BTreeMap<Node, Node>,
}

impl Planner<'_> {
    fn check(&mut self, edge: Edge, check: Check) {
        let (from, to) = edge;
        let is_sealed = self.sealed.get(&from).is_some_and(|l| self.sealed.get(&to) == Some(l));
        if self.plan.exact[to] || is_sealed || self.is_checked(edge) && check == Check::Plain {
            return;
        }
        if self.facts[to].fixed_entry {
            self.plan.heads.insert(to);
        } else {
            self.plan.edges.insert(edge, Step::Check(check));
        }
    }

    fn is_checked(&self, edge: Edge) -> bool {
        self.plan.heads.contains(&edge.1)
            || matches!(self.plan.edges.get(&edge), Some(Step::Check(_)))
    }

    /// A check on a way in, as the exit of another loop, does the work of `entry` too.
    fn seal(&mut self, natural: &Loop, entry: Step) {
        self.sealed.extend(natural.body.iter().map(|&node| (node, natural.header)));
        for edge in natural.entries(self.graph) {
            self.plan.edges.entry(edge).or_insert(entry);
        }
    }

    /// Bounds the work that a loop does between checks.
    fn cut_loop(&mut self, natural: &Loop, shape: &Shape, unroll: bool) {
        let (graph, header) = (self.graph, natural.header);
        let facts = || natural.body.iter().map(|&node| self.facts[node]);
        if !facts().any(|facts| facts.updates) {
            return;
        }
        let cost: usize = facts().map(|facts| facts.cost).sum();
        let innermost = natural.is_innermost(graph);
        let simple = innermost && facts().all(|facts| !facts.calls && !facts.fixed_entry);
        let copies = (UNROLLED_COST / cost.max(1)).min(MOST_COPIES);
        match shape {
            Shape::Short if innermost => return,
            Shape::Bounded if simple && cost < LARGE_LOOP => {
                self.plan.bounded.insert(header);
                return self.seal(natural, Step::EnterBounded);
            }
            Shape::Interpreter(jumps) => {
                jumps.iter().for_each(|&edge| self.check(edge, Check::Jump(edge.0)));
            }
            _ if simple && unroll && copies > 1 => {
                self.seal(natural, Step::EnterUnrolled);
                let back_edges = natural.latches.iter().map(|&from| (from, header));
                self.plan.edges.extend(back_edges.map(|edge| (edge, Step::Repeat)));
                self.plan.unrolled.extend(natural.body.iter().map(|&node| (node, copies)));
            }
            _ => {
                let unchecked = self.reached_unchecked(natural);
                for &latch in natural.latches.iter().filter(|latch| unchecked.contains(latch)) {
                    self.check((latch, header), Check::Plain);
                }
            }
        }
        if cost >= LARGE_LOOP {
            natural.entries(graph).for_each(|edge| self.check(edge, Check::Gate));
        }
        // What follows a loop may run once where the loop ran millions of times.
        natural.exits(graph).for_each(|edge| self.check(edge, Check::Plain));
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

    /// Whether an edge is expected to be taken so seldom that samples from before it would miss
    /// it. A check there costs next to nothing, and counts its first passes exactly.
    fn is_rare(&self, (from, to): Edge) -> bool {
        let (facts, graph) = (self.facts[to], self.graph);
        let ordinary = |&&to: &&Node| !self.plan.exact[to] && !self.facts[to].landing_pad;
        let is_choice = || graph.successors[from].iter().filter(ordinary).nth(1).is_some();
        let only_way = graph.predecessors[to].len() == 1;
        facts.landing_pad || facts.unlikely && facts.updates && only_way && is_choice()
    }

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
        let Plan { heads, edges, .. } = &mut self.plan;
        heads.retain(|&node| reach[node]);
        edges.retain(|(_, to), step| match step {
            Step::Check(check) => *check == Check::Gate || reach[*to] && !heads.contains(to),
            _ => true,
        });
    }
}

#[cfg(test)]
mod tests;
