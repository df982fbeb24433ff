//! Keeps the errors of sampled counts from reading as "never runs".
//!
//! A compiler has counters on some edges, and finds the others by subtraction. The ways into and out
//! of a long loop are sampled apart, so a rare edge beside them can come out below zero, which the
//! compiler takes for zero. Such an edge is lifted to 1 by adding flow round a cycle through it.
//! That lowers no other edge, and raises none by more than the error that was there.

use std::collections::VecDeque;

use pgokit_profdata::merge::Merged;
use pgokit_shapes::{Counter, Shape};

use crate::flow::{Counts, Graph};
use crate::repair;

/// Lifts the edges below zero in each function whose shape says that its counts are estimates.
pub fn settle(merged: &mut Merged) {
    let (shapes, _) = merged.profile().metadata().shapes.decode_readable();
    let estimated = merged.profile().functions().enumerate().filter_map(|(index, function)| {
        let shape = shapes.get(function.name(), function.cfg_hash(), function.counters().len())?;
        // A shape without the lines of its instructions may be too old to say.
        let is_estimate = !shape.is_exact && shape.has_lines();
        let has_counts = function.max_count() > 0 && function.pseudo_count().is_none();
        (is_estimate && has_counts).then_some((index, shape))
    });
    for (index, shape) in Vec::from_iter(estimated) {
        lift(shape, merged.counters_mut(index));
    }
}

fn lift(shape: &Shape, counters: &mut [u64]) {
    let graph = repair::graph(shape);
    let mut edges = signed_edges(&graph, &repair::measured(shape, &graph, counters));
    let mut added = Counts::filled(&graph, 0_u64);
    for low in 0..edges.len() {
        let Some(count @ ..0) = edges[low] else { continue };
        let amount = u64::try_from(1 - count).unwrap_or(u64::MAX);
        for (block, edge) in cycle(&graph, &edges, low).unwrap_or_default() {
            added.blocks[block] = added.blocks[block].saturating_add(amount);
            if let Some(edge) = edge {
                added.edges[edge] = added.edges[edge].saturating_add(amount);
                edges[edge] = edges[edge].map(|count| count + i128::from(amount));
            }
        }
    }
    for (counter, count) in shape.counters.iter().zip(counters) {
        *count = count.saturating_add(match *counter {
            Counter::Block(block) => added.blocks[block as usize],
            Counter::Edge { from, successor } => {
                added.edges[graph.outgoing(from as usize).start + successor as usize]
            }
            Counter::Select(_) => 0,
        });
    }
}

/// The edges that follow from `measured` by conservation, where a difference may be below zero.
fn signed_edges(graph: &Graph, measured: &Counts<Option<u64>>) -> Vec<Option<i128>> {
    let Counts { mut blocks, mut edges } = measured.map(|count| count.map(i128::from));
    let mut pending = Vec::from_iter(0..graph.len());
    while let Some(block) = pending.pop() {
        // Calls come into the entry, and returns leave a block with no successors.
        let sides = [Vec::from_iter(graph.outgoing(block)), graph.incoming(block).collect()];
        let sides = sides.iter().take(if block == 0 { 1 } else { 2 }).filter(|it| !it.is_empty());
        let sum = |side: &Vec<usize>| side.iter().map(|&edge| edges[edge]).sum::<Option<i128>>();
        blocks[block] = blocks[block].or_else(|| sides.clone().find_map(sum));
        let Some(count) = blocks[block] else { continue };
        for side in sides {
            if let [open] = Vec::from_iter(side.iter().filter(|&&it| edges[it].is_none()))[..] {
                edges[*open] = Some(count - side.iter().filter_map(|&it| edges[it]).sum::<i128>());
                pending.extend([graph.edges[*open].from, graph.edges[*open].to]);
            }
        }
    }
    edges
}

/// The shortest cycle through an edge that avoids what never ran, as each block with the edge that
/// leaves it. A return has no edge, and leads to the entry.
fn cycle(
    graph: &Graph,
    edges: &[Option<i128>],
    through: usize,
) -> Option<Vec<(usize, Option<usize>)>> {
    let (goal, start) = (graph.edges[through].from, graph.edges[through].to);
    let mut came_by = vec![None; graph.len()];
    came_by[start] = Some((goal, Some(through)));
    let mut queue = VecDeque::from([start]);
    while came_by[goal].is_none() {
        let block = queue.pop_front()?;
        let taken = graph.outgoing(block).filter(|&edge| edges[edge].is_some_and(|it| it != 0));
        let returns = graph.outgoing(block).is_empty().then_some((0, None));
        for (next, edge) in taken.map(|edge| (graph.edges[edge].to, Some(edge))).chain(returns) {
            if came_by[next].is_none() {
                came_by[next] = Some((block, edge));
                queue.push_back(next);
            }
        }
    }
    let mut steps = vec![came_by[goal]?];
    while let Some(&(block, _)) = steps.last().filter(|(block, _)| *block != goal) {
        steps.push(came_by[block]?);
    }
    Some(steps)
}
