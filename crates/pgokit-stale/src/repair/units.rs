//! Which copy of a function gets which counts, where rustc made one for each codegen unit.

use foldhash::HashMap;

use super::bag::{digest, unique_pairs};
use super::body;
use super::counted::Counted;
use super::functions::Partners;
use super::program::Program;
use super::{NEW, OLD};
use crate::copies::Move;

/// Copies call copies, so their shares are settled in this many rounds.
const ROUNDS: usize = 8;

/// The moves for one function. A copy is followed if it has the callers that it had, and the rest
/// are pooled.
pub(super) fn moves(
    programs: [&Program; 2],
    partners: &Partners,
    functions: [usize; 2],
) -> Vec<Move> {
    let mut left = [OLD, NEW].map(|side| programs[side].functions[functions[side]].copies.clone());
    let mut moves = Vec::new();
    for with_name in [true, false] {
        let keyed = |side: usize| {
            left[side].iter().map(move |&copy| {
                let record = &programs[side].records[copy];
                let today = |&caller: &usize| {
                    if side == OLD { partners[OLD][caller] } else { Some(caller) }
                };
                let mut callers = Vec::from_iter(record.callers.iter().map(today));
                callers.sort_unstable();
                (digest((callers, with_name.then_some(&record.shape.name))), copy)
            })
        };
        for (old, new) in unique_pairs(keyed(OLD), keyed(NEW)) {
            left[OLD].retain(|&copy| copy != old);
            left[NEW].retain(|&copy| copy != new);
            moves.push(Move { from: vec![old], to: vec![new] });
        }
    }
    let [from, to] = left;
    moves.extend((!from.is_empty() && !to.is_empty()).then_some(Move { from, to }));
    moves
}

/// How often a record calls each other record.
pub(super) fn calls(program: &Program, record: usize, counted: &Counted) -> Vec<(usize, u64)> {
    let shape = program.records[record].shape;
    let flow = counted.flow(shape, &body::graph(shape));
    let calls = shape.blocks.iter().zip(flow.blocks).flat_map(|(block, count)| {
        let callees =
            block.calls.iter().filter_map(|call| program.target(call.callee.as_ref()?).record);
        callees.map(move |callee| (callee, count))
    });
    calls.filter(|&(callee, _)| callee != record).collect()
}

/// The share of its pool's counts that each record gets, by how often it is called. `counts` has
/// the whole of a pool for each record in it.
pub(super) fn shares(
    program: &Program,
    pools: &[&[usize]],
    counts: &[Option<Counted>],
) -> Vec<f64> {
    let mut shares = vec![1.0; counts.len()];
    let mut callers = HashMap::<usize, Vec<(usize, u64)>>::default();
    for &copy in pools.iter().copied().flatten() {
        callers.insert(copy, Vec::new());
    }
    for (caller, counted) in counts.iter().enumerate().filter(|_| !pools.is_empty()) {
        for (callee, count) in counted.iter().flat_map(|counted| calls(program, caller, counted)) {
            callers.entry(callee).and_modify(|all| all.push((caller, count)));
        }
    }
    for &pool in pools.iter().cycle().take(ROUNDS * pools.len()) {
        let calls = |copy: &usize| {
            callers[copy].iter().map(|&(caller, count)| count as f64 * shares[caller]).sum::<f64>()
        };
        let even = (pool.iter().map(calls).sum::<f64>() / pool.len() as f64).max(1.0);
        // A copy that is called through a pointer, or by a function with no counts, may be hot too.
        let is_unknown = |copy: &usize| {
            let counted = |&caller: &usize| {
                callers[copy].iter().any(|it| program.records[it.0].function == caller)
            };
            callers[copy].is_empty() || !program.records[*copy].callers.iter().all(counted)
        };
        let weights = Vec::from_iter(
            pool.iter().map(|copy| calls(copy) + if is_unknown(copy) { even } else { 0.0 }),
        );
        let total: f64 = weights.iter().sum();
        for (&copy, weight) in pool.iter().zip(weights) {
            shares[copy] = if total > 0.0 { weight / total } else { 1.0 / pool.len() as f64 };
        }
    }
    shares
}
