//! Keeps the errors of sampled counts from reading as "never runs".
//!
//! A compiler has counters on some edges, and finds the others by subtraction. The ways into and out
//! of a long loop are sampled apart, so a rare edge beside them can come out below zero, which the
//! compiler takes for zero. Such an edge is lifted to 1 by adding flow round a cycle through it.
//! That lowers no other edge, and raises none by more than the error that was there.
//!
//! An edge can also come out as exactly zero, which `unseen` deals with.

mod unseen;

use std::collections::VecDeque;

use pgokit_profdata::Function;
use pgokit_profdata::merge::Merged;
use pgokit_shapes::{Counter, Shape};

use crate::flow::{Counts, Graph};
use crate::repair;

/// Lifts the edges below zero in each function whose shape says that it was sampled adaptively. What
/// earlier merges added is taken out first.
pub fn settle(merged: &mut Merged) {
    let mut shapes = merged.decode_shapes();
    shapes.retain(|shape| shape.is_adaptive);
    if shapes.is_empty() {
        return;
    }
    let shape_of = |it: Function| shapes.get(it.name(), it.cfg_hash(), it.counters().len());
    merged.unlift(|function| shape_of(function).is_some());
    let lifts = merged.profile().functions().enumerate().filter_map(|(index, function)| {
        let has_counts = function.max_count() > 0 && function.pseudo_count().is_none();
        Some((index, lifts(shape_of(function).filter(|_| has_counts)?, function.counters())))
    });
    for (index, amounts) in Vec::from_iter(lifts) {
        merged.lift(index, &amounts);
    }
}

/// What to add to each counter.
fn lifts(shape: &Shape, counters: &[u64]) -> Vec<u64> {
    let graph = repair::graph(shape);
    let measured = repair::measured(shape, &graph, counters);
    let mut edges = measured.map(|count| count.map(i128::from)).deduced(&graph).edges;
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
    let amounts = |added: &Counts<u64>| {
        Vec::from_iter(shape.counters.iter().map(|counter| match *counter {
            Counter::Block(block) => added.blocks[block as usize],
            Counter::Edge { from, successor } => {
                added.edges[graph.outgoing(from as usize).start + successor as usize]
            }
            Counter::Select(_) => 0,
        }))
    };
    let sums = counters.iter().zip(amounts(&added)).map(|(count, more)| count.saturating_add(more));
    unseen::lift(&graph, &repair::measured(shape, &graph, &Vec::from_iter(sums)), &mut added);
    amounts(&added)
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
