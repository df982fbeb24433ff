//! The counts that keep code which may have run uncounted from reading as zero.
//!
//! Before a check skips its first segment, it adds a *floor* to the counters that such a segment
//! could reach. Adding one to each would not do: the compiler counts only some edges, and finds the
//! others by subtraction. A floor is what a few whole trips would add that together take every
//! edge: from the entry to a return, or from a loop's header back to it.
//!
//! A loop that ticks has a floor of its own, and so has the code behind a check that every pass
//! makes. What has only run counted therefore stays exact.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::body::Facts;
use super::graph::{Edge, Graph, Node};
use super::plan::Plan;

#[derive(Default)]
pub(super) struct Floor {
    /// How often the trips pass each node.
    pub(super) passes: BTreeMap<Node, u32>,
    /// The other floors that its segments can run into.
    pub(super) others: BTreeSet<usize>,
}

pub(super) struct Floors {
    /// The first is that of the function's entry.
    pub(super) all: Vec<Floor>,
    owners: HashMap<(Option<usize>, Node), usize>,
}

impl Floors {
    pub(super) fn new(graph: &Graph, facts: &[Facts], plan: &Plan) -> Self {
        let mut members = vec![Vec::new(); plan.regions.len()];
        for &node in &graph.order {
            plan.outwards(plan.region_of[node]).for_each(|region| members[region].push(node));
        }
        let mut floors = Self { all: Vec::new(), owners: HashMap::new() };
        floors.cover(&Trips::new(graph, facts, plan, None, &graph.order), &graph.order);
        for (region, nodes) in members.iter().enumerate() {
            floors.cover(&Trips::new(graph, facts, plan, Some(region), nodes), nodes);
        }
        for (index, region) in plan.regions.iter().enumerate() {
            let [outer, inner] =
                [region.parent, Some(index)].map(|it| floors.of(it, region.header));
            floors.all[outer].others.insert(inner);
        }
        floors
    }

    /// The floor of a segment that starts at `node`, and ends when it leaves `region`.
    pub(super) fn of(&self, region: Option<usize>, node: Node) -> usize {
        self.owners.get(&(region, node)).copied().unwrap_or(0)
    }

    /// Gives each of a region's nodes to the floor of the first segment that reaches it.
    fn cover(&mut self, trips: &Trips, nodes: &[Node]) {
        let Trips { graph, plan, region, .. } = *trips;
        // The nodes of an inner region have floors of their own, but its header is also a way in.
        let is_own = |node: Node| {
            let inner = plan.region_of[node].filter(|&it| plan.regions[it].header == node);
            plan.region_of[node] == region
                || inner.is_some_and(|it| plan.regions[it].parent == region)
        };
        for &root in nodes.iter().filter(|&&node| is_own(node) && !plan.exact[node]) {
            if self.owners.contains_key(&(region, root)) {
                continue;
            }
            let (index, mut floor) = (self.all.len(), Floor::default());
            let (mut wanted, mut pending) = (BTreeSet::new(), vec![root]);
            self.owners.insert((region, root), index);
            while let Some(from) = pending.pop() {
                for &to in &graph.successors[from] {
                    if !trips.holds(to) || plan.steps((from, to)).checks {
                        continue;
                    }
                    if plan.region_around((from, to)) == region {
                        wanted.insert((from, to));
                    }
                    let owner = *self.owners.entry((region, to)).or_insert_with(|| {
                        pending.push(to);
                        index
                    });
                    floor.others.extend((owner != index).then_some(owner));
                }
            }
            trips.add(root, &mut wanted, &mut floor);
            while let Some(&edge) = wanted.first() {
                trips.add(edge.0, &mut wanted, &mut floor);
            }
            self.all.push(floor);
        }
    }
}

/// The ways through a region, or through the whole function.
struct Trips<'a> {
    graph: &'a Graph,
    facts: &'a [Facts],
    plan: &'a Plan,
    region: Option<usize>,
    start: Node,
    /// For each node, the one before it on a way from the start.
    before: HashMap<Node, Node>,
    /// For each node that has a way to the end, the next on that way.
    after: HashMap<Node, Node>,
}

impl<'a> Trips<'a> {
    fn new(
        graph: &'a Graph,
        facts: &'a [Facts],
        plan: &'a Plan,
        region: Option<usize>,
        nodes: &[Node],
    ) -> Self {
        let start = region.map_or(0, |region| plan.regions[region].header);
        let (before, after) = (HashMap::new(), HashMap::new());
        let mut trips = Self { graph, facts, plan, region, start, before, after };
        trips.before = trips.search(vec![start], &graph.successors, |from, to| (from, to));
        let ends = nodes.iter().copied().filter(|&node| trips.is_end(node)).collect();
        trips.after = trips.search(ends, &graph.predecessors, |to, from| (from, to));
        trips
    }

    fn holds(&self, node: Node) -> bool {
        !self.plan.exact[node] && self.plan.holds(self.region, node)
    }

    fn is_end(&self, node: Node) -> bool {
        if self.region.is_some() { node == self.start } else { self.facts[node].returns }
    }

    /// For each node that `first` lead to, the one that it is reached from. The ways are short, and
    /// pass a check only where they must.
    fn search(
        &self,
        first: Vec<Node>,
        neighbours: &[Vec<Node>],
        edge: fn(Node, Node) -> Edge,
    ) -> HashMap<Node, Node> {
        let mut found = HashMap::new();
        let mut pending: VecDeque<_> = first.into_iter().map(|node| (node, node)).collect();
        let mut checked = VecDeque::new();
        while let Some((node, from)) = pending.pop_front().or_else(|| checked.pop_front()) {
            if found.contains_key(&node) {
                continue;
            }
            found.insert(node, from);
            for &next in neighbours[node].iter().filter(|&&next| self.holds(next)) {
                let checks = self.plan.steps(edge(node, next)).checks;
                if checks { &mut checked } else { &mut pending }.push_back((next, node));
            }
        }
        found
    }

    /// Adds a trip by way of `node`, which takes `wanted` edges from there on for as long as it can.
    fn add(&self, mut node: Node, wanted: &mut BTreeSet<Edge>, floor: &mut Floor) {
        let mut pass = |node| *floor.passes.entry(node).or_default() += 1;
        let mut earlier = node;
        while let Some(&from) = self.before.get(&earlier).filter(|_| earlier != self.start) {
            wanted.remove(&(from, earlier));
            pass(from);
            earlier = from;
        }
        // With no way to the end, the function ends in a loop that only a jump or an exit leaves.
        loop {
            pass(node);
            let next = wanted.range((node, 0)..(node + 1, 0)).next().map(|&(_, to)| to);
            let Some(next) = next.or(self.after.get(&node).copied().filter(|&to| to != node))
            else {
                return;
            };
            wanted.remove(&(node, next));
            if self.region.is_some() && next == self.start {
                return;
            }
            node = next;
        }
    }
}
