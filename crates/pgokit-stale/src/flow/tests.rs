//! Flows on graphs that are made in code.

use super::network::{Arc, circulate};
use super::{Counts, Edge, Evidence, Flow, Graph, infer};

fn graph(successors: &[&[usize]], unlikely: &[usize]) -> Graph {
    let edges = successors
        .iter()
        .zip(0..)
        .flat_map(|(all, from)| all.iter().map(move |&to| Edge { from, to }));
    Graph::new(
        edges.collect(),
        (0..successors.len()).map(|block| unlikely.contains(&block)).collect(),
    )
}

/// The count of each block, given those of some.
fn inferred(graph: &Graph, known: &[(usize, u64)]) -> Vec<u64> {
    let mut evidence = Evidence::none(graph);
    for &(block, count) in known {
        evidence.counts.blocks[block] = Some(count);
        evidence.is_new[block] = false;
    }
    let flow = infer(graph, &evidence).unwrap();
    assert_conserved(graph, &flow);
    flow.blocks
}

fn assert_conserved(graph: &Graph, flow: &Flow) {
    for (block, &count) in flow.blocks.iter().enumerate() {
        let entering: u64 = graph.incoming(block).map(|edge| flow.edges[edge]).sum();
        let leaving: u64 = graph.outgoing(block).map(|edge| flow.edges[edge]).sum();
        assert!(block == 0 || entering == count, "block {block}");
        assert!(graph.outgoing(block).is_empty() || leaving == count, "block {block}");
    }
}

/// A chain of blocks with short jumps both ways, and the counts of random walks through it.
fn walked(random: &mut fastrand::Rng, blocks: usize) -> (Graph, Flow) {
    let mut edges = Vec::new();
    for from in 0..blocks - 1 {
        edges.push(Edge { from, to: from + 1 });
        if random.bool() {
            let to = (from + random.usize(0..12)).saturating_sub(2).clamp(1, blocks - 1);
            edges.push(Edge { from, to });
        }
    }
    let graph = Graph::new(edges, vec![false; blocks]);
    let mut flow = Flow::filled(&graph, 0);
    for _ in 0..100 {
        let mut block = 0;
        flow.blocks[0] += 1;
        while let Some(edge) = random.choice(graph.outgoing(block)) {
            block = graph.edges[edge].to;
            flow.edges[edge] += 1;
            flow.blocks[block] += 1;
        }
    }
    (graph, flow)
}

#[test]
fn counters_outside_a_spanning_tree_give_every_count() {
    let mut random = fastrand::Rng::with_seed(1);
    for blocks in 2..60 {
        let (graph, flow) = walked(&mut random, blocks);
        let mut counters = Counts::filled(&graph, None);
        counters.blocks[0] = Some(flow.blocks[0]);
        for block in 0..blocks {
            graph
                .outgoing(block)
                .skip(1)
                .for_each(|edge| counters.edges[edge] = Some(flow.edges[edge]));
        }
        assert_eq!(counters.completed(&graph), flow);
    }
}

#[test]
fn counters_that_disagree_give_no_negative_count() {
    let graph = graph(&[&[1, 2], &[3], &[3], &[]], &[]);
    let mut counters = Counts::filled(&graph, None);
    (counters.blocks[0], counters.blocks[1]) = (Some(90), Some(100));
    assert_eq!(counters.completed(&graph).blocks, [90, 100, 0, 100]);
}

#[test]
fn a_new_branch_is_even_unless_one_way_fails() {
    let successors: [&[usize]; 5] = [&[1, 2], &[3], &[3, 4], &[], &[]];
    assert_eq!(
        inferred(&graph(&successors, &[4]), &[(0, 1000), (3, 1000)]),
        [1000, 500, 500, 1000, 0]
    );
}

#[test]
fn a_new_fast_path_is_not_cold_though_the_old_counts_explain_everything() {
    let graph = graph(&[&[1, 2], &[5], &[3, 4], &[5], &[5], &[]], &[]);
    let counts = inferred(&graph, &[(0, 6400), (1, 6400), (5, 6400)]);
    assert_eq!(counts, [6400, 6200, 200, 100, 100, 6400]);
}

#[test]
fn new_code_that_leads_to_cold_code_is_cold() {
    let graph = graph(&[&[1, 2], &[4], &[3], &[4], &[]], &[]);
    assert_eq!(inferred(&graph, &[(0, 6400), (3, 0), (4, 6400)]), [6400, 6400, 0, 0, 6400]);
}

#[test]
fn a_new_loop_goes_round() {
    let counts = inferred(&graph(&[&[1], &[2, 3], &[1], &[]], &[]), &[(0, 1000), (3, 1000)]);
    assert!((3900..=4000).contains(&counts[2]) && counts[3] == 1000, "{counts:?}");
}

#[test]
fn a_hot_loop_is_entered() {
    let graph = graph(&[&[1, 3], &[2], &[1, 3], &[]], &[]);
    let mut evidence = Evidence::none(&graph);
    evidence.counts.blocks = [10, 500, 500, 10].map(Some).into();
    evidence.counts.edges = [0, 10, 500, 500, 0].map(Some).into();
    let flow = infer(&graph, &evidence).unwrap();
    assert_conserved(&graph, &flow);
    assert_eq!(flow.edges, [1, 10, 501, 500, 1]);
}

#[test]
fn an_endless_loop_keeps_its_entry() {
    let graph = graph(&[&[1], &[1]], &[]);
    let mut evidence = Evidence::none(&graph);
    evidence.counts.blocks = vec![Some(1), Some(900)];
    assert_eq!(infer(&graph, &evidence).unwrap().blocks, [1, 900]);
}

#[test]
fn noisy_and_missing_counts_of_a_large_function_become_a_flow_near_the_true_one() {
    let mut random = fastrand::Rng::with_seed(2);
    let (graph, flow) = walked(&mut random, 3000);
    let mut evidence = Evidence::none(&graph);
    let mut sampled = |count: &u64| (random.u8(..10) > 0).then(|| count * random.u64(980..1020));
    evidence.counts.blocks = flow.blocks.iter().map(&mut sampled).collect();
    evidence.counts.edges = flow.edges.iter().map(&mut sampled).collect();
    evidence.counts.blocks[0] = Some(100_000);
    let found = infer(&graph, &evidence).unwrap();
    assert_conserved(&graph, &found);
    let errors =
        found.edges.iter().zip(&flow.edges).map(|(found, real)| found.abs_diff(real * 1000));
    assert!(errors.sum::<u64>() < 20 * flow.edges.iter().sum::<u64>());
}

#[test]
fn the_solver_finds_the_least_cost() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let arcs = [(0, 1), (1, 2), (2, 0), (1, 0)].map(|(from, to)| {
            let (more, less) = (random.i64(0..9), random.i64(0..9));
            Arc { from, to, wish: random.u64(..8), floor: 0, more, less }
        });
        let cost = |flows: &[u64]| -> i64 {
            let excesses =
                arcs.iter().zip(flows).map(|(arc, &flow)| (arc, flow as i64 - arc.wish as i64));
            excesses.map(|(arc, excess)| (excess * arc.more).max(-excess * arc.less)).sum()
        };
        let all =
            (0..16).flat_map(|long| (0..16).map(move |short| [long + short, long, long, short]));
        let found = circulate(3, &arcs).unwrap();
        assert_eq!((found[0], found[1]), (found[1] + found[3], found[2]));
        assert_eq!(Some(cost(&found)), all.map(|flows| cost(&flows)).min());
    }
}
