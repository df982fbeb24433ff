//! Orders functions so that a program touches few pages while it starts.
//!
//! The traces become a graph (`graph`), which is cut in half again and again
//! (`bisect`) so that functions needed at about the same time stay together.
//! The result is the order that `llvm-profdata order` prints when it is built
//! with libstdc++. The search is a randomised heuristic, so that takes the same
//! random numbers, tie-breaks and single-precision roundings.

mod bisect;
mod exchange;
mod graph;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

/// Profiles hold no function sizes, so a page is taken to hold this many.
const FUNCTIONS_PER_PAGE: usize = 32;

/// Returns each function of `traces` once, in the order to lay them out.
///
/// A trace lists function name hashes in the order of their first calls. The
/// order of the traces affects the result; their weights do not.
pub fn order(traces: &[&[u64]]) -> Vec<u64> {
    let mut functions = graph::functions(traces);
    bisect::arrange(&mut functions);
    functions.iter().map(|function| function.name_hash).collect()
}

/// Scores `order` against traces that it was not made from. Lower is better.
///
/// Each call in a trace adds the number of pages that the trace has touched so
/// far. Calls to functions that `order` lacks add nothing.
pub fn page_fault_area(order: &[u64], test_traces: &[&[u64]]) -> u64 {
    let page_of: HashMap<u64, usize> =
        order.iter().enumerate().map(|(at, &hash)| (hash, at / FUNCTIONS_PER_PAGE)).collect();
    let mut area = 0u64;
    for trace in test_traces {
        let mut touched = vec![false; order.len().div_ceil(FUNCTIONS_PER_PAGE)];
        let mut faults = 0;
        for &page in trace.iter().filter_map(|hash| page_of.get(hash)) {
            faults += u64::from(!touched[page]);
            touched[page] = true;
            area = area.saturating_add(faults);
        }
    }
    area
}
