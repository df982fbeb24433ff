//! Decides where the checks go.
//!
//! A run is cut into *segments* at the checks that it passes. Each check counts one in so many of
//! the segments that start there, and weights it to stand for the rest. That is unbiased wherever
//! the checks are. It is accurate if segments are short, and if code that runs seldom does not
//! share a segment with code that runs often. It is cheap if checks are few.
//!
//! Most loops end after a few rounds, so a round only *ticks*: it counts down a variable of the
//! function's own, in either copy. Every [`TICKS`] ticks there is a check. A loop that has had one
//! has another on its way out, since what follows may run once where it ran millions of times.

use std::collections::{BTreeMap, BTreeSet};

use super::body::Facts;
use super::graph::{Edge, Graph, Loop, Node};

/// The ticks in a segment. It is a prime, so that segments do not fall into step with a loop.
pub(super) const TICKS: u32 = 31;

/// A bounded loop of at most this many rounds is a part of the segment around it.
pub(super) const SHORT_ROUNDS: u64 = 64;

/// From this [cost](Facts::cost) a loop is large, and has many values in flight.
const LARGE_LOOP: usize = 100;

/// A tight loop is unrolled up to this cost between ticks, in at most [`MOST_COPIES`] copies. A
/// tick in every round would be a large part of the round.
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

/// What happens on an edge, in this order. A check is the end of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Steps {
    /// The way into a bounded loop, with a check if it is going to be long. There is none inside,
    /// so the loop can still be vectorised.
    pub(super) enters_bounded: bool,
    /// A check on every pass.
    pub(super) checks: bool,
    /// The way out of this region, and perhaps of others within it. There is a check if the
    /// segment began inside.
    pub(super) leaves: Option<usize>,
    /// A back edge of an unrolled loop, which ticks only after its last copy.
    pub(super) repeats: bool,
    pub(super) ticks: bool,
    /// The way into an outermost region, where the ticks start afresh.
    pub(super) resets: bool,
    pub(super) enters_unrolled: bool,
    /// The way into a large outermost loop, where both copies meet. The values from before the loop are then
    /// merged once, instead of at every check inside it.
    pub(super) is_gate: bool,
}

/// A loop that ticks.
pub(super) struct Region {
    pub(super) header: Node,
    pub(super) parent: Option<usize>,
    /// Whether it is small and makes no calls, so that it has a register to spare.
    pub(super) is_light: bool,
    is_large: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) edges: BTreeMap<Edge, Steps>,
    /// The same for the nodes whose edges cannot be changed, whichever way they are entered.
    pub(super) heads: BTreeMap<Node, Steps>,
    /// Each before any that holds it.
    pub(super) regions: Vec<Region>,
    /// Each node's innermost region.
    pub(super) region_of: Vec<Option<usize>>,
    /// Whether the ticks start afresh only at the function's entry.
    pub(super) resets_at_entry: bool,
    /// For the nodes of each unrolled loop, how many uncounted copies there are.
    pub(super) unrolled: BTreeMap<Node, usize>,
    /// The headers of the loops that are sampled as a whole.
    pub(super) bounded: BTreeSet<Node>,
    /// The [`dead_ends`]. They have one copy, which counts exactly.
    pub(super) exact: Vec<bool>,
    /// The nodes that have a counted copy. From the others, no update comes before the next check.
    pub(super) copied: Vec<bool>,
}

impl Plan {
    pub(super) fn steps(&self, edge: Edge) -> Steps {
        self.heads.get(&edge.1).or(self.edges.get(&edge)).copied().unwrap_or_default()
    }

    /// Whether a call that starts in one copy stays in it.
    pub(super) fn is_one_segment(&self) -> bool {
        self.edges.is_empty() && self.heads.is_empty()
    }

    /// A region, and then those around it.
    pub(super) fn outwards(&self, region: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(region, |&region| self.regions[region].parent)
    }

    pub(super) fn outermost(&self, region: Option<usize>) -> Option<&Region> {
        self.outwards(region).last().map(|region| &self.regions[region])
    }

    /// The innermost region that holds both ends of an edge.
    pub(super) fn region_around(&self, (from, to): Edge) -> Option<usize> {
        self.outwards(self.region_of[to]).find(|&region| self.holds(Some(region), from))
    }

    /// `None` is the whole function.
    pub(super) fn holds(&self, region: Option<usize>, node: Node) -> bool {
        region.is_none_or(|region| self.outwards(self.region_of[node]).any(|it| it == region))
    }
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
    let plan = Plan { exact: dead_ends, region_of: vec![None; graph.len()], ..Plan::default() };
    let mut planner = Planner { graph, facts, plan, sealed: BTreeMap::new() };
    let mut back_edges = BTreeSet::new();
    for (natural, shape) in loops {
        back_edges.extend(natural.latches.iter().map(|&from| (from, natural.header)));
        planner.cut_loop(natural, shape, unroll);
    }
    // One check would cost a function without loops the whole gain of being one segment.
    let heeds_hints = !planner.plan.is_one_segment();
    for edge in graph.edges_from(&graph.order) {
        if graph.retreats(edge) && !back_edges.contains(&edge) {
            planner.plan.resets_at_entry = true;
            planner.add(edge, |steps| steps.ticks = true);
        }
        if facts[edge.1].landing_pad || heeds_hints && planner.is_rare(edge) {
            planner.add(edge, |steps| steps.checks = true);
        }
    }
    planner.enter_outermost();
    planner.plan.copied = planner.reach_updates();
    planner.drop_idle_steps();
    planner.plan
}

struct Planner<'a> {
    graph: &'a Graph,
    facts: &'a [Facts],
    plan: Plan,
    /// The header of each node in a bounded or an unrolled loop. Those take no further steps.
    sealed: BTreeMap<Node, Node>,
}

impl Planner<'_> {
    fn add(&mut self, edge: Edge, change: impl FnOnce(&mut Steps)) {
        let (from, to) = edge;
        let is_sealed = self.sealed.get(&from).is_some_and(|l| self.sealed.get(&to) == Some(l));
        if self.plan.exact[to] || is_sealed {
            return;
        }
        change(match self.facts[to].fixed_entry {
            true => self.plan.heads.entry(to).or_default(),
            false => self.plan.edges.entry(edge).or_default(),
        });
    }

    fn seal(&mut self, natural: &Loop, entry: impl Fn(&mut Steps)) {
        natural.entries(self.graph).for_each(|edge| self.add(edge, &entry));
        self.sealed.extend(natural.body.iter().map(|&node| (node, natural.header)));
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
        let is_light = cost < LARGE_LOOP && facts().all(|facts| !facts.calls && !facts.fixed_entry);
        let copies = (UNROLLED_COST / cost.max(1)).min(MOST_COPIES);
        match shape {
            Shape::Short if innermost => return,
            Shape::Bounded if innermost && is_light => {
                self.plan.bounded.insert(header);
                return self.seal(natural, |steps| steps.enters_bounded = true);
            }
            Shape::Interpreter(jumps) => {
                jumps.iter().for_each(|&edge| self.add(edge, |steps| steps.ticks = true));
            }
            _ if innermost && is_light && unroll && copies > 1 => {
                for &latch in &natural.latches {
                    self.add((latch, header), |steps| (steps.repeats, steps.ticks) = (true, true));
                }
                self.seal(natural, |steps| steps.enters_unrolled = true);
                self.plan.unrolled.extend(natural.body.iter().map(|&node| (node, copies)));
            }
            _ => {
                let silent = self.reached_without_tick(natural);
                for &latch in natural.latches.iter().filter(|latch| silent.contains(latch)) {
                    self.add((latch, header), |steps| steps.ticks = true);
                }
            }
        }
        self.add_region(
            natural,
            Region { header, parent: None, is_light, is_large: cost >= LARGE_LOOP },
        );
    }

    fn add_region(&mut self, natural: &Loop, new: Region) {
        let region = self.plan.regions.len();
        self.plan.regions.push(new);
        for &node in &natural.body {
            match self.plan.outwards(self.plan.region_of[node]).last() {
                None => self.plan.region_of[node] = Some(region),
                Some(inner) if inner != region => self.plan.regions[inner].parent = Some(region),
                Some(_) => {}
            }
        }
        for edge in natural.exits(self.graph) {
            self.add(edge, |steps| steps.leaves = Some(region));
        }
    }

    /// The nodes of a loop that its header reaches with no tick on the way.
    fn reached_without_tick(&self, natural: &Loop) -> BTreeSet<Node> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![natural.header]);
        while let Some(from) = pending.pop() {
            if natural.contains(from) && reached.insert(from) {
                let onward = self.graph.successors[from].iter();
                pending.extend(onward.filter(|&&to| !self.plan.steps((from, to)).ticks));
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
        facts.unlikely && facts.updates && only_way && is_choice()
    }

    /// Adds the resets and the gates.
    ///
    /// A reset must come before every tick, and never on a cycle. With a computed goto or a loop
    /// that has two ways in, only the function's entry is such a place.
    fn enter_outermost(&mut self) {
        let outermost = self.plan.regions.iter().filter(|region| region.parent.is_none());
        let outermost: Vec<_> = outermost.map(|region| (region.header, region.is_large)).collect();
        self.plan.resets_at_entry |= self.plan.heads.values().any(|steps| !steps.checks)
            || outermost.iter().any(|&(header, _)| self.facts[header].fixed_entry);
        let resets = !self.plan.resets_at_entry;
        let facts = self.facts;
        for (to, is_gate) in outermost.into_iter().filter(|&(to, _)| !facts[to].fixed_entry) {
            for &from in &self.graph.predecessors[to] {
                if self.plan.region_around((from, to)).is_none() {
                    self.add((from, to), |steps| (steps.resets, steps.is_gate) = (resets, is_gate));
                }
            }
        }
    }

    /// The nodes from which a segment can still reach an update.
    fn reach_updates(&self) -> Vec<bool> {
        let mut reach = vec![false; self.graph.len()];
        let mut pending = self.graph.order.clone();
        pending.retain(|&node| self.facts[node].updates && !self.plan.exact[node]);
        while let Some(to) = pending.pop() {
            if !std::mem::replace(&mut reach[to], true) {
                let before = self.graph.predecessors[to].iter();
                pending.extend(before.filter(|&&from| !self.plan.steps((from, to)).checks));
            }
        }
        reach
    }

    /// Removes the checks whose segments never count anything.
    fn drop_idle_steps(&mut self) {
        let Plan { heads, edges, copied, .. } = &mut self.plan;
        heads.retain(|&node, _| copied[node]);
        edges.retain(|&(_, to), steps| {
            if !copied[to] {
                *steps = Steps { resets: steps.resets, ..Steps::default() };
            }
            *steps != Steps::default()
        });
    }
}

#[cfg(test)]
mod tests;
