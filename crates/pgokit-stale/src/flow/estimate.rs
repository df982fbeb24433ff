//! A first idea of the counts that nothing is known of. It need not conserve flow.
//!
//! A branch shares its count among its edges by how much each can take further on, so that little
//! goes towards code that is known to be cold.

use super::{Counts, Graph};

/// How much more often a new loop is taken to go round than to end.
const LOOP_ODDS: f64 = 4.0;
/// Passes over a graph that has unknown loops. Each brings a loop's count a fifth closer.
const LOOP_PASSES: usize = 24;
/// Each pass carries the room after a loop one level further into its nest.
const ROOM_PASSES: usize = 4;

/// `shares` has, for some edges, the share of their source's count that they used to carry.
pub(super) fn estimate(
    graph: &Graph,
    known: &Counts<Option<u64>>,
    shares: &[Option<f64>],
) -> Counts<f64> {
    let order = graph.reverse_postorder();
    let loops = unknown_loops(graph, known, &order);
    let is_in_loop = |edge: usize| {
        let (from, to) = (loops[graph.edges[edge].from], loops[graph.edges[edge].to]);
        from.is_some() && from == to
    };
    let passes = if (0..graph.edges.len()).any(is_in_loop) { LOOP_PASSES } else { 2 };
    let room = room(graph, known);

    let mut counts = known.map(|count| count.unwrap_or(0) as f64);
    for &block in order.iter().cycle().take(passes * order.len()) {
        if known.blocks[block].is_none() {
            counts.blocks[block] = graph.incoming(block).map(|edge| counts.edges[edge]).sum();
        }
        let taken: f64 =
            graph.outgoing(block).filter_map(|e| known.edges[e]).map(|n| n as f64).sum();
        let open = graph.outgoing(block).filter(|&edge| known.edges[edge].is_none());
        let mut rest = (counts.blocks[block] - taken).max(0.0);
        if open.clone().any(is_in_loop) {
            // What is known to leave the loop says how often it is entered.
            rest = rest.max(LOOP_ODDS * taken);
        }
        let has_shares = open.clone().all(|edge| shares[edge].is_some());
        let by_share = |edge: usize| shares[edge].filter(|_| has_shares).unwrap_or(0.0);
        let by_room =
            |edge: usize| room[edge].min(rest) * if is_in_loop(edge) { LOOP_ODDS } else { 1.0 };
        let by_kind = |edge: usize| f64::from(!graph.is_unlikely[graph.edges[edge].to]);
        let weights: [&dyn Fn(usize) -> f64; 4] = [&by_share, &by_room, &by_kind, &|_| 1.0];
        let mut totals = weights.into_iter().map(|weight| (weight, open.clone().map(weight).sum()));
        if let Some((weight, total)) = totals.find(|&(_, total): &(_, f64)| total > 0.0) {
            open.for_each(|edge| counts.edges[edge] = rest * weight(edge) / total);
        }
    }
    counts
}

/// The most that each edge can carry without exceeding the known counts that it leads to.
pub(super) fn room(graph: &Graph, known: &Counts<Option<u64>>) -> Vec<f64> {
    let order = graph.reverse_postorder();
    let mut blocks = Vec::from_iter((0..graph.len()).map(|block| {
        let entering = graph.incoming(block).filter_map(|edge| known.edges[edge]);
        match known.blocks[block] {
            Some(count) => entering.fold(count, u64::saturating_sub) as f64,
            None if graph.is_unlikely[block] || !graph.outgoing(block).is_empty() => 0.0,
            None => known.blocks[0].unwrap_or(0) as f64,
        }
    }));
    let of_edge = |edge: usize, blocks: &[f64]| {
        known.edges[edge].map_or(blocks[graph.edges[edge].to], |count| count as f64)
    };
    for &block in order.iter().rev().cycle().take(ROOM_PASSES * order.len()) {
        if known.blocks[block].is_none() && !graph.is_unlikely[block] {
            let onward = graph.outgoing(block).map(|edge| of_edge(edge, &blocks));
            blocks[block] = onward.fold(blocks[block], f64::max);
        }
    }
    (0..graph.edges.len()).map(|edge| of_edge(edge, &blocks)).collect()
}

/// For each unknown block, the first block of the outermost loop of such blocks that holds it, or
/// else itself.
fn unknown_loops(
    graph: &Graph,
    known: &Counts<Option<u64>>,
    order: &[usize],
) -> Vec<Option<usize>> {
    let mut headers = vec![None; graph.len()];
    for &header in order {
        let mut pending = vec![header];
        while let Some(block) = pending.pop() {
            if headers[block].is_none() && known.blocks[block].is_none() {
                headers[block] = Some(header);
                pending.extend(graph.predecessors(block));
            }
        }
    }
    headers
}
