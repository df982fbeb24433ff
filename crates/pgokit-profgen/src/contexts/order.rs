//! An order of the functions in which callers come before their callees.
//!
//! Within a cycle of calls no such order exists. There the heaviest calls that form no cycle decide.
//! Ties are broken as in LLVM, since they change what is inlined.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use pgokit_sampleprof::NameId;

use crate::counts::add;
use crate::names::Names;
use crate::tree::{NodeId, ROOT, Tree};

/// For each function, its callees in the order of their names, with the weight of each.
type Graph = Vec<Vec<(usize, u64)>>;

/// How often a context was called. `None` if it or its caller has no counts.
pub(super) fn call_count(tree: &Tree, node: NodeId) -> Option<u64> {
    let callee = &tree[node];
    let (body, caller) = callee.value.as_ref().zip(tree[callee.parent].value.as_ref())?;
    Some(caller.calls.get(&(callee.at, callee.name)).copied().unwrap_or(0).max(body.entries()))
}

/// Calls that are no more frequent than `cold` are left out, unless that is 0.
pub(super) fn callers_first(tree: &Tree, names: &Names, cold: u64) -> Vec<NameId> {
    let nodes = tree.breadth_first();
    let mut functions: Vec<_> = nodes.iter().map(|&node| tree[node].name).collect();
    functions.sort_unstable();
    functions.dedup();
    functions.sort_unstable_by_key(|&name| names.text(name));
    let index: HashMap<NameId, usize> = functions.iter().copied().zip(0..).collect();

    let mut weights: BTreeMap<(usize, usize), u64> = BTreeMap::new();
    for &node in nodes.iter().filter(|&&node| tree[node].parent != ROOT) {
        let edge = (index[&tree[tree[node].parent].name], index[&tree[node].name]);
        add(weights.entry(edge).or_default(), call_count(tree, node).unwrap_or(0));
    }
    let mut graph: Graph = vec![Vec::new(); functions.len()];
    for ((caller, callee), weight) in weights.into_iter().filter(|it| cold == 0 || it.1 > cold) {
        graph[caller].push((callee, weight));
    }
    let cycles = components(&graph).into_iter().rev();
    cycles.flat_map(|cycle| untangle(&graph, cycle)).map(|index| functions[index]).collect()
}

/// Tarjan's strongly connected components, callees first.
fn components(graph: &Graph) -> Vec<Vec<usize>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    let (mut numbers, mut count) = (vec![UNSEEN; graph.len()], 0);
    let (mut all, mut waiting) = (Vec::new(), Vec::new());
    // Each function that is being visited, its next callee, and the lowest number that it reaches.
    let mut visits: Vec<(usize, usize, usize)> = Vec::new();
    for start in 0..graph.len() {
        let mut entered = (numbers[start] == UNSEEN).then_some(start);
        loop {
            if let Some(function) = entered.take() {
                count += 1;
                numbers[function] = count;
                waiting.push(function);
                visits.push((function, 0, count));
            }
            let Some((function, next, lowest)) = visits.last_mut() else { break };
            if let Some(&(callee, _)) = graph[*function].get(*next) {
                *next += 1;
                match numbers[callee] {
                    UNSEEN => entered = Some(callee),
                    number => *lowest = number.min(*lowest),
                }
                continue;
            }
            let (function, lowest) = (*function, *lowest);
            visits.pop();
            visits.last_mut().into_iter().for_each(|caller| caller.2 = caller.2.min(lowest));
            if lowest == numbers[function] {
                let first = waiting.iter().rposition(|&it| it == function).unwrap_or(0);
                let members: Vec<_> = waiting.drain(first..).rev().collect();
                members.iter().for_each(|&member| numbers[member] = DONE);
                all.push(members);
            }
        }
    }
    all
}

/// Orders a component along its maximum spanning tree.
fn untangle(graph: &Graph, members: Vec<usize>) -> Vec<usize> {
    if members.len() == 1 {
        return members;
    }
    let index: HashMap<usize, usize> = members.iter().copied().zip(0..).collect();
    let mut edges = Vec::new();
    for (caller, &function) in members.iter().enumerate() {
        let inside =
            graph[function].iter().filter_map(|(it, weight)| Some((*index.get(it)?, *weight)));
        edges.extend(inside.map(|(callee, weight)| (caller, callee, weight)));
    }
    edges.sort_by_key(|&(.., weight)| Reverse(weight));

    let mut groups = Vec::from_iter(0..members.len());
    let (mut callees, mut callers) = (vec![Vec::new(); members.len()], vec![0; members.len()]);
    for &(caller, callee, _) in &edges {
        let [a, b] = [caller, callee].map(|mut member| {
            while groups[member] != member {
                groups[member] = groups[groups[member]];
                member = groups[member];
            }
            member
        });
        if a != b {
            groups[a] = b;
            callees[caller].push(callee);
            callers[callee] += 1;
        }
    }

    let mut is_start: Vec<_> = callers.iter().map(|&count| count == 0).collect();
    let starts = edges.iter().map(|edge| edge.0).filter(|&it| std::mem::take(&mut is_start[it]));
    let (mut queue, mut order) = (VecDeque::from_iter(starts), Vec::new());
    while let Some(member) = queue.pop_front() {
        order.push(members[member]);
        callees[member].sort_unstable_by_key(|&callee| members[callee]);
        for &callee in &callees[member] {
            callers[callee] -= 1;
            queue.extend((callers[callee] == 0).then_some(callee));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_cut_at_its_lightest_call() {
        // 3 calls into the cycle 0, 1, 2, whose call from 0 to 1 is rare. 2 also calls 4.
        let graph = vec![vec![(1, 1)], vec![(2, 9)], vec![(0, 8), (4, 1)], vec![(0, 1)], vec![]];
        let cycles = components(&graph).into_iter().rev();
        assert_eq!(Vec::from_iter(cycles.flat_map(|it| untangle(&graph, it))), [3, 1, 2, 0, 4]);
    }
}
