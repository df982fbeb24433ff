//! The conserved flow that agrees best with what is known of a function.
//!
//! Each block is an arc between two nodes, and each edge an arc between blocks. One more node leads
//! from the exits back to the entry. It is dear to depart from a known count and cheap to depart
//! from an estimate, so a count that contradicts many others gives way.

use std::collections::VecDeque;

use super::estimate::{estimate, room};
use super::network::{self, Arc};
use super::{Counts, Flow, Graph};

/// The cost of a unit of difference from an estimate, and from a known count of weight 1.
const ESTIMATED: i64 = 1;
const KNOWN: i64 = 1000;
/// The entry's count is known best: no change within the function alters it.
const ENTRY_WEIGHT: i64 = 32;
/// New code gets at least one part in this many of an even share of the branch that leads to it.
/// Otherwise a new fast path would be cold, since the old counts explain all of the flow without it.
const NEW_CODE_PARTS: f64 = 16.0;

/// What the old counts say of a new graph.
#[derive(Clone)]
pub(crate) struct Evidence {
    pub(crate) counts: Counts<Option<u64>>,
    /// How far each block's count, and those of the edges from it, can be trusted: 1 or more.
    pub(crate) weights: Vec<u8>,
    /// For an edge with no count, the share of its source's count that it used to carry.
    pub(crate) shares: Vec<Option<f64>>,
    /// The blocks that the old function did not have.
    pub(crate) is_new: Vec<bool>,
}

impl Evidence {
    pub(crate) fn none(graph: &Graph) -> Self {
        Self {
            counts: Counts::filled(graph, None),
            weights: vec![1; graph.len()],
            shares: vec![None; graph.edges.len()],
            is_new: vec![true; graph.len()],
        }
    }
}

/// Returns `None` if the solver gives up, which takes a graph that is made for that.
pub(crate) fn infer(graph: &Graph, evidence: &Evidence) -> Option<Flow> {
    let mut flow = solve(graph, evidence)?;
    let is_unknown = |block: usize| evidence.counts.blocks[block].is_none();
    if (0..graph.len()).any(|block| is_unknown(block) && graph.outgoing(block).len() > 1) {
        // The solver corrects an estimate along one path. Now that it is settled how much enters
        // each unknown part, spread that again.
        let mut settled = evidence.clone();
        for block in (0..graph.len()).filter(|&block| !is_unknown(block)) {
            settled.counts.blocks[block] = Some(flow.blocks[block]);
            graph
                .outgoing(block)
                .for_each(|edge| settled.counts.edges[edge] = Some(flow.edges[edge]));
        }
        flow = solve(graph, &settled)?;
    }
    connect(graph, &mut flow);
    Some(flow)
}

fn solve(graph: &Graph, evidence: &Evidence) -> Option<Flow> {
    let known = &evidence.counts;
    let estimated = estimate(graph, &known.deduced(graph), &evidence.shares);
    let room = room(graph, known);
    let arc = |from, to, known: Option<u64>, estimate: f64, weight: i64, is_unlikely: bool| {
        let (wish, more, less) = match known {
            Some(0) => (0, 2 * weight * KNOWN, 0),
            Some(count) => (count, weight * KNOWN, weight * KNOWN),
            None => {
                (estimate.round() as u64, if is_unlikely { KNOWN } else { ESTIMATED }, ESTIMATED)
            }
        };
        Arc { from, to, wish, floor: 0, more, less }
    };
    let (start, end, outside) = (|block| 2 * block, |block| 2 * block + 1, 2 * graph.len());

    let mut arcs = Vec::from_iter((0..graph.len()).map(|block| {
        let weight = if block == 0 { ENTRY_WEIGHT } else { evidence.weights[block].into() };
        let (known, estimate) = (known.blocks[block], estimated.blocks[block]);
        arc(start(block), end(block), known, estimate, weight, graph.is_unlikely[block])
    }));
    for (index, edge) in graph.edges.iter().enumerate() {
        let (known, estimate) = (known.edges[index], estimated.edges[index]);
        let weight = evidence.weights[edge.from].into();
        let mut arc = arc(end(edge.from), start(edge.to), known, estimate, weight, false);
        let ways = graph.outgoing(edge.from).len();
        if known.is_none()
            && evidence.shares[index].is_none()
            && evidence.is_new[edge.to]
            && ways > 1
        {
            let most = room[index].min(estimated.blocks[edge.from]);
            arc.floor = (most / (NEW_CODE_PARTS * ways as f64)) as u64;
            arc.wish = arc.wish.max(arc.floor);
        }
        arcs.push(arc);
    }
    let free = |from, to, wish, more| Arc { from, to, wish, floor: 0, more, less: 0 };
    arcs.push(free(outside, start(0), arcs[0].wish, 0));
    let to_exit = paths(graph, Direction::ToExit, |_| true);
    let mut is_earlier = vec![false; graph.len()];
    for block in graph.reverse_postorder() {
        is_earlier[block] = true;
        if graph.outgoing(block).is_empty() {
            arcs.push(free(end(block), outside, arcs[block].wish, 0));
        } else if to_exit[block].is_none() && graph.successors(block).any(|next| is_earlier[next]) {
            // An endless loop is left by `exit` or `longjmp` in something that it calls.
            arcs.push(free(end(block), outside, 0, KNOWN));
        }
    }
    let mut blocks = network::circulate(outside + 1, &arcs)?;
    blocks.truncate(graph.len() + graph.edges.len());
    let edges = blocks.split_off(graph.len());
    Some(Flow { blocks, edges })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToEntry,
    ToExit,
}

/// For each block, the next edge of a path to the entry or to an exit, with the fewest edges that
/// are not `preferred`, and how many those are.
fn paths(
    graph: &Graph,
    direction: Direction,
    is_preferred: impl Fn(usize) -> bool,
) -> Vec<Option<(Option<usize>, usize)>> {
    let is_goal = |&block: &usize| match direction {
        Direction::ToEntry => block == 0,
        Direction::ToExit => graph.outgoing(block).is_empty(),
    };
    let goals = (0..graph.len()).filter(is_goal);
    let (unlikely, likely): (Vec<_>, Vec<_>) = goals.partition(|&block| graph.is_unlikely[block]);
    let likely = likely.into_iter().map(|block| (block, None, 0));
    let mut queue =
        VecDeque::from_iter(likely.chain(unlikely.into_iter().map(|block| (block, None, 1))));
    let mut paths = vec![None; graph.len()];
    while let Some((block, edge, detours)) = queue.pop_front() {
        if paths[block].is_some() {
            continue;
        }
        paths[block] = Some((edge, detours));
        let mut visit = |edge, next| match is_preferred(edge) {
            true => queue.push_front((next, Some(edge), detours)),
            false => queue.push_back((next, Some(edge), detours + 1)),
        };
        match direction {
            Direction::ToEntry => graph.outgoing(block).for_each(|e| visit(e, graph.edges[e].to)),
            Direction::ToExit => graph.incoming(block).for_each(|e| visit(e, graph.edges[e].from)),
        }
    }
    paths
}

/// A loop conserves flow even if nothing enters it, but a compiler would take it for dead. So one
/// run is added through each such loop.
fn connect(graph: &Graph, flow: &mut Flow) {
    let to_entry = paths(graph, Direction::ToEntry, |edge| flow.edges[edge] > 0);
    let to_exit = paths(graph, Direction::ToExit, |edge| flow.edges[edge] > 0);
    let mut is_entered =
        Vec::from_iter(to_entry.iter().map(|path| path.is_none_or(|it| it.1 == 0)));
    for island in graph.reverse_postorder() {
        if is_entered[island] || flow.blocks[island] == 0 {
            continue;
        }
        let mut pending = vec![island];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_entered[block], true) {
                let taken = graph.outgoing(block).filter(|&edge| flow.edges[edge] > 0);
                pending.extend(taken.map(|edge| graph.edges[edge].to));
            }
        }
        let add = |count: &mut u64| *count = count.saturating_add(1);
        add(&mut flow.blocks[island]);
        for (paths, direction) in [(&to_entry, Direction::ToEntry), (&to_exit, Direction::ToExit)] {
            let mut block = island;
            while let Some((Some(edge), _)) = paths[block] {
                let ends = graph.edges[edge];
                block = if direction == Direction::ToEntry { ends.from } else { ends.to };
                add(&mut flow.edges[edge]);
                add(&mut flow.blocks[block]);
                is_entered[block] = true;
            }
        }
    }
}
