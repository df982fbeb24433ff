//! Lifts the ways out of a long loop that no sample took.
//!
//! If such an edge has no counter, the compiler subtracts two estimates that are equal. It gets zero,
//! and gives that edge's passes to another way out. One pass is moved back, by changing only counts
//! that are estimates. So what was counted exactly stays exact, and a zero that follows from it stays.

use std::collections::{BTreeSet, VecDeque};

use crate::flow::{Counts, Graph};

/// A counter above this may be an estimate: a check counts that many segments in full.
const EXACT_PASSES: u64 = 256;
/// A loop with fewer rounds has skipped none at its own checks, which are 31 rounds apart.
const EXACT_ROUNDS: u64 = 31 * EXACT_PASSES;

/// A block, an edge or a return. Block `b` leads from point `2 * b` to point `2 * b + 1`.
struct Link {
    ends: [usize; 2],
    count: u64,
    is_measured: bool,
}

impl Link {
    /// Whether it can gain a pass if followed forward, or else lose one. No counter is lowered.
    fn can_change(&self, is_forward: bool) -> bool {
        match self.is_measured {
            true => is_forward && self.count > EXACT_PASSES,
            false => is_forward || self.count > 1,
        }
    }
}

/// Adds to `added` what the `measured` counts must gain.
pub(super) fn lift(graph: &Graph, measured: &Counts<Option<u64>>, added: &mut Counts<u64>) {
    if measured.blocks.iter().chain(&measured.edges).flatten().all(|&it| it < EXACT_ROUNDS) {
        return;
    }
    let flow = measured.completed(graph);
    let mut links = Vec::from_iter((0..graph.len()).map(|block| Link {
        ends: [2 * block, 2 * block + 1],
        count: flow.blocks[block],
        is_measured: measured.blocks[block].is_some(),
    }));
    links.extend(graph.edges.iter().enumerate().map(|(index, edge)| Link {
        ends: [2 * edge.from + 1, 2 * edge.to],
        count: flow.edges[index],
        is_measured: measured.edges[index].is_some(),
    }));
    let returns = (0..graph.len()).filter(|&block| graph.outgoing(block).is_empty());
    links.extend(returns.map(|block| Link {
        ends: [2 * block + 1, 0],
        count: flow.blocks[block],
        is_measured: false,
    }));
    let mut steps = vec![Vec::new(); 2 * graph.len()];
    for (index, link) in links.iter().enumerate() {
        steps[link.ends[0]].push((index, true));
        steps[link.ends[1]].push((index, false));
    }

    for exit in loop_exits(graph) {
        let (index, edge) = (graph.len() + exit, graph.edges[exit]);
        let is_unseen = links[index].count == 0 && !links[index].is_measured;
        if !is_unseen || flow.blocks[edge.from] < EXACT_ROUNDS {
            continue;
        }
        for (link, is_forward) in cycle(&links, &steps, index).unwrap_or_default() {
            links[link].count =
                links[link].count.saturating_add_signed(if is_forward { 1 } else { -1 });
            if links[link].is_measured {
                let sum = match link.checked_sub(graph.len()) {
                    Some(edge) => &mut added.edges[edge],
                    None => &mut added.blocks[link],
                };
                *sum = sum.saturating_add(1);
            }
        }
    }
}

/// The edges that leave a loop. Those within one have the program's own floor.
fn loop_exits(graph: &Graph) -> BTreeSet<usize> {
    let (order, mut rank) = (graph.reverse_postorder(), vec![None; graph.len()]);
    order.iter().enumerate().for_each(|(place, &block)| rank[block] = Some(place));
    let mut exits = BTreeSet::new();
    for header in order {
        let (mut body, mut pending) = (BTreeSet::new(), Vec::from_iter(graph.predecessors(header)));
        while let Some(block) = pending.pop() {
            if rank[block] >= rank[header] && body.insert(block) {
                pending.extend(graph.predecessors(block));
            }
        }
        let edges = body.iter().flat_map(|&block| graph.outgoing(block));
        exits.extend(edges.filter(|&edge| !body.contains(&graph.edges[edge].to)));
    }
    exits
}

/// A link, and whether it is followed forward.
type Step = (usize, bool);

/// The shortest cycle through a link along which every count can change. `steps` has those from
/// each point.
fn cycle(links: &[Link], steps: &[Vec<Step>], through: usize) -> Option<Vec<Step>> {
    let [goal, start] = links[through].ends;
    let mut came_by = vec![None; steps.len()];
    came_by[start] = Some((through, true));
    let mut queue = VecDeque::from([start]);
    while came_by[goal].is_none() {
        for &(link, is_forward) in &steps[queue.pop_front()?] {
            let next = links[link].ends[usize::from(is_forward)];
            if came_by[next].is_none() && links[link].can_change(is_forward) {
                came_by[next] = Some((link, is_forward));
                queue.push_back(next);
            }
        }
    }
    let mut cycle = vec![came_by[goal]?];
    while let Some(&(link, is_forward)) = cycle.last().filter(|(link, _)| *link != through) {
        cycle.push(came_by[links[link].ends[usize::from(!is_forward)]]?);
    }
    Some(cycle)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::Edge;

    /// The edges out of a loop with two exits, which has been entered `calls` times. Neither exit
    /// has a counter.
    fn exits(calls: u64) -> [u64; 2] {
        let edges = [(0, 1), (1, 2), (1, 3), (2, 1), (2, 3)].map(|(from, to)| Edge { from, to });
        let graph = Graph::new(edges.into(), vec![false; 4]);
        let mut measured = Counts::filled(&graph, None);
        measured.blocks = [calls, 90_000, 90_000, calls].map(Some).into();
        let mut added = Counts::filled(&graph, 0);
        lift(&graph, &measured, &mut added);
        assert_eq!([added.blocks[0], added.blocks[3]], [0, 0]);
        for (count, more) in measured.blocks.iter_mut().zip(added.blocks) {
            *count = count.map(|count| count + more);
        }
        let flow = measured.completed(&graph);
        [flow.edges[2], flow.edges[4]]
    }

    #[test]
    fn a_pass_moves_to_the_unseen_exit_if_another_can_spare_it() {
        assert_eq!(exits(5), [1, 4]);
        assert_eq!(exits(1), [0, 1]);
    }
}
