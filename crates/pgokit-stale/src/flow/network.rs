//! Minimum-cost circulation, where each arc has an amount that it would like to carry.
//!
//! Every arc starts at its wish, which costs nothing, and leaves a surplus or a deficit only at the
//! nodes where wishes disagree. Each surplus then goes to a deficit by successive shortest paths.
//! A search ends at the first deficit, so the work follows the size of the edit more than that of
//! the function.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What each unit below an arc's floor costs. It outweighs any path of the other costs.
const BELOW_FLOOR: i64 = 1 << 36;
/// The arcs that the searches may look at, for each arc of the network and besides.
const STEPS_PER_ARC: usize = 4000;
const SPARE_STEPS: usize = 1 << 20;

/// An arc, whose cost is convex in its flow.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) wish: u64,
    /// It carries less only if there is no other way. This is at most `wish`.
    pub(super) floor: u64,
    /// The cost of each unit above the wish, and of each below it. Neither is negative.
    pub(super) more: i64,
    pub(super) less: i64,
}

/// One direction of an arc.
#[derive(Clone, Copy)]
struct Step {
    arc: usize,
    is_forward: bool,
}

impl Arc {
    /// The cost of the next unit in a direction, and how many units have that cost.
    fn margin(&self, flow: i128, is_forward: bool) -> Option<(i64, i128)> {
        let (floor, wish) = (i128::from(self.floor), i128::from(self.wish));
        Some(match is_forward {
            true if flow < floor => (-BELOW_FLOOR, floor - flow),
            true if flow < wish => (-self.less, wish - flow),
            true => (self.more, i128::MAX),
            false if flow > wish => (-self.more, flow - wish),
            false if flow > floor => (self.less, flow - floor),
            false if flow > 0 => (BELOW_FLOOR, flow),
            false => return None,
        })
    }

    fn ends(&self, is_forward: bool) -> (usize, usize) {
        if is_forward { (self.from, self.to) } else { (self.to, self.from) }
    }
}

/// The flow of each arc, or `None` if finding it would take too long.
pub(super) fn circulate(nodes: usize, arcs: &[Arc]) -> Option<Vec<u64>> {
    let mut network = Network {
        arcs,
        flows: arcs.iter().map(|arc| arc.wish.into()).collect(),
        steps: vec![Vec::new(); nodes],
        surplus: vec![0; nodes],
        potentials: vec![0; nodes],
        reached: vec![None; nodes],
        budget: SPARE_STEPS + STEPS_PER_ARC * arcs.len(),
    };
    for (index, arc) in arcs.iter().enumerate() {
        network.steps[arc.from].push(Step { arc: index, is_forward: true });
        network.steps[arc.to].push(Step { arc: index, is_forward: false });
        network.surplus[arc.from] -= i128::from(arc.wish);
        network.surplus[arc.to] += i128::from(arc.wish);
    }
    for node in 0..nodes {
        while network.surplus[node] > 0 {
            network.drain(node)?;
        }
    }
    Some(network.flows.iter().map(|&flow| flow.try_into().unwrap_or(u64::MAX)).collect())
}

struct Network<'a> {
    arcs: &'a [Arc],
    flows: Vec<i128>,
    /// The ways out of each node.
    steps: Vec<Vec<Step>>,
    surplus: Vec<i128>,
    /// With these added, no step has a negative cost, which Dijkstra's search needs.
    potentials: Vec<i128>,
    /// During a search, each node's distance and the step that led to it.
    reached: Vec<Option<(i128, Option<Step>)>>,
    budget: usize,
}

impl Network<'_> {
    /// Sends some of a node's surplus along the cheapest path to a deficit.
    fn drain(&mut self, source: usize) -> Option<()> {
        let mut touched = vec![source];
        let (sink, length) = self.search(source, &mut touched)?;
        let mut path = Vec::new();
        let mut node = sink;
        while let Some((_, Some(step))) = self.reached[node] {
            path.push(step);
            node = self.arcs[step.arc].ends(step.is_forward).0;
        }
        let margins = path.iter().filter_map(|&step| self.margin(step)).map(|(_, units)| units);
        let amount = margins.fold(self.surplus[source].min(-self.surplus[sink]), i128::min);
        for step in path {
            self.flows[step.arc] += if step.is_forward { amount } else { -amount };
        }
        self.surplus[source] -= amount;
        self.surplus[sink] += amount;
        for node in touched {
            let (distance, _) = self.reached[node].take()?;
            self.potentials[node] += (distance - length).min(0);
        }
        Some(())
    }

    fn margin(&self, step: Step) -> Option<(i64, i128)> {
        self.arcs[step.arc].margin(self.flows[step.arc], step.is_forward)
    }

    /// The nearest deficit and its distance. There is one, as flow can always go back.
    fn search(&mut self, source: usize, touched: &mut Vec<usize>) -> Option<(usize, i128)> {
        self.reached[source] = Some((0, None));
        // Among equal distances the earliest comes first, so that a search stays near its source.
        let mut queue = BinaryHeap::from([Reverse((0, 0, source))]);
        while let Some(Reverse((distance, _, node))) = queue.pop() {
            if self.reached[node].is_some_and(|(best, _)| best < distance) {
                continue;
            }
            if self.surplus[node] < 0 {
                return Some((node, distance));
            }
            self.budget = self.budget.checked_sub(self.steps[node].len())?;
            for &step in &self.steps[node] {
                let Some((cost, _)) = self.margin(step) else { continue };
                let next = self.arcs[step.arc].ends(step.is_forward).1;
                let total =
                    distance + i128::from(cost) + self.potentials[node] - self.potentials[next];
                match self.reached[next] {
                    Some((best, _)) if best <= total => continue,
                    Some(_) => {}
                    None => touched.push(next),
                }
                self.reached[next] = Some((total, Some(step)));
                queue.push(Reverse((total, touched.len(), next)));
            }
        }
        None
    }
}
