use super::*;

fn plan_of(graph: &Graph, facts: &[Facts]) -> Plan {
    let loops: Vec<_> = graph.loops().into_iter().map(|natural| (natural, Shape::Other)).collect();
    plan(graph, facts, dead_ends(graph, facts), &loops, true)
}

/// The nodes that a segment reaches from the successors of `start`.
fn segment(graph: &Graph, plan: &Plan, start: Node) -> BTreeSet<Node> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(from) = pending.pop() {
        for &to in &graph.successors[from] {
            let cut = matches!(plan.edges.get(&(from, to)), Some(Step::Check(_) | Step::Repeat));
            if !cut && !plan.heads.contains(&to) && reached.insert(to) {
                pending.push(to);
            }
        }
    }
    reached
}

#[test]
fn no_update_repeats_within_a_segment_or_lacks_a_counted_copy() {
    let mut random = fastrand::Rng::with_seed(4);
    for case in 0..3000 {
        let count = random.usize(2..12);
        let mut targets = |_| (0..random.usize(0..4)).map(|_| random.usize(1..count)).collect();
        let graph = Graph::new((0..count).map(&mut targets).collect());
        let facts: Vec<_> = (0..count)
            .map(|node| Facts {
                cost: random.usize(1..60) / random.usize(1..20),
                updates: random.bool(),
                calls: random.u8(..4) == 0,
                unlikely: random.u8(..4) == 0,
                returns: graph.successors[node].is_empty() && random.bool(),
                fixed_entry: node > 0 && random.u8(..8) == 0,
                landing_pad: false,
            })
            .collect();
        let plan = plan_of(&graph, &facts);

        let counted = |&&node: &&Node| facts[node].updates && !plan.exact[node];
        for &node in graph.order.iter().filter(counted) {
            assert!(plan.copied[node], "case {case}");
            assert!(!segment(&graph, &plan, node).contains(&node), "case {case}");
        }
        // Without a check at the entry, a call starts in the uncounted copy.
        if !plan.heads.contains(&0) {
            let start = segment(&graph, &plan, 0).into_iter().chain([0]);
            assert_eq!(start.filter(|node| counted(&node)).count(), 0, "case {case}");
        }
        assert!(plan.edges.keys().all(|&(_, to)| !facts[to].fixed_entry), "case {case}");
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
    assert_eq!(checks(counting), [(1, 1), (1, 2)]);
    assert_eq!(checks(plain), [(1, 1)]);
}
