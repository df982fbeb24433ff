use super::super::floors::Floors;
use super::*;

fn plan_of(graph: &Graph, facts: &[Facts]) -> Plan {
    let loops: Vec<_> = graph.loops().into_iter().map(|natural| (natural, Shape::Other)).collect();
    plan(graph, facts, dead_ends(graph, facts), &loops, true)
}

/// The nodes that follow `start` with no edge on the way for which `ends` holds.
fn reached(graph: &Graph, plan: &Plan, start: Node, ends: fn(Steps) -> bool) -> BTreeSet<Node> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(from) = pending.pop() {
        for &to in &graph.successors[from] {
            if !ends(plan.steps((from, to))) && reached.insert(to) {
                pending.push(to);
            }
        }
    }
    reached
}

fn random_functions() -> impl Iterator<Item = (Graph, Vec<Facts>)> {
    let mut random = fastrand::Rng::with_seed(4);
    (0..3000).map(move |_| {
        let count = random.usize(2..12);
        let mut targets = |_| (0..random.usize(0..4)).map(|_| random.usize(1..count)).collect();
        let graph = Graph::new((0..count).map(&mut targets).collect());
        let facts = (0..count).map(|node| Facts {
            cost: random.usize(1..60) / random.usize(1..20),
            updates: random.bool(),
            calls: random.u8(..4) == 0,
            unlikely: random.u8(..4) == 0,
            returns: graph.successors[node].is_empty() && random.bool(),
            fixed_entry: node > 0 && random.u8(..8) == 0,
            ..Facts::default()
        });
        let facts = facts.collect();
        (graph, facts)
    })
}

#[test]
fn no_update_repeats_without_a_tick_or_lacks_a_counted_copy() {
    for (case, (graph, facts)) in random_functions().enumerate() {
        let plan = plan_of(&graph, &facts);
        let counted = |&&node: &&Node| facts[node].updates && !plan.exact[node];
        for &node in graph.order.iter().filter(counted) {
            assert!(plan.copied[node], "case {case}");
            let silent = reached(&graph, &plan, node, |steps| steps.checks || steps.ticks);
            assert!(!silent.contains(&node), "case {case}");
        }
        // Without a check at the entry, a call starts in the uncounted copy.
        if !plan.copied[0] {
            let start = reached(&graph, &plan, 0, |steps| steps.checks).into_iter().chain([0]);
            assert_eq!(start.filter(|node| counted(&node)).count(), 0, "case {case}");
        }
        for (&(from, to), steps) in &plan.edges {
            assert!(!facts[to].fixed_entry, "case {case}");
            let comes_back = reached(&graph, &plan, to, |_| false).contains(&from);
            assert!(!(steps.resets && comes_back), "case {case}");
        }
    }
}

#[test]
fn the_floors_of_a_segment_pass_every_node_that_it_can_reach() {
    for (case, (graph, facts)) in random_functions().enumerate() {
        let plan = plan_of(&graph, &facts);
        let floors = Floors::new(&graph, &facts, &plan);
        let edges = graph.edges_from(&graph.order).filter(|&edge| {
            let steps = plan.steps(edge);
            steps.checks || steps.ticks || steps.leaves.is_some()
        });
        let starts = edges.map(|edge| (plan.region_around(edge), edge.1));
        for (region, start) in starts.chain([(None, 0)]).filter(|&(_, node)| plan.copied[node]) {
            let (mut added, mut pending) = (BTreeSet::new(), vec![floors.of(region, start)]);
            while let Some(floor) = pending.pop() {
                pending.extend(floors.all[floor].others.iter().filter(|_| !added.contains(&floor)));
                added.insert(floor);
            }
            let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
            while let Some(from) = pending.pop() {
                if plan.exact[from] || !plan.holds(region, from) || !seen.insert(from) {
                    continue;
                }
                let passes = |&floor: &usize| floors.all[floor].passes.contains_key(&from);
                assert!(added.iter().any(passes), "case {case}: {from} from {start}");
                let onward = graph.successors[from].iter();
                pending.extend(onward.filter(|&&to| !plan.steps((from, to)).checks));
            }
        }
    }
}

#[test]
fn a_check_that_would_count_nothing_is_left_out() {
    // An entry, a loop of one block, a return, and an abort.
    let graph = Graph::new(vec![vec![1], vec![1, 2, 3], vec![], vec![]]);
    let plain = Facts { cost: 30, ..Facts::default() };
    let counting = Facts { updates: true, ..plain };
    let checks = |exit: Facts| {
        let plan = plan_of(&graph, &[plain, counting, Facts { returns: true, ..exit }, counting]);
        assert_eq!(plan.exact, [false, false, false, true]);
        plan.edges.into_keys().collect::<Vec<_>>()
    };
    assert_eq!(checks(counting), [(0, 1), (1, 1), (1, 2)]);
    assert_eq!(checks(plain), [(0, 1), (1, 1)]);
}
