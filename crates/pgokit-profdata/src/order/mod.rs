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

use crate::hash::NameHash;
use crate::model::Trace;

/// Profiles hold no function sizes, so a page is taken to hold this many.
const FUNCTIONS_PER_PAGE: usize = 32;

/// An order of functions, and how good it is.
pub struct Order {
    /// Each function of the traces that the order was made from, once.
    pub functions: Vec<NameHash>,
    /// The area under the curve of page faults in the other traces, if there are any. Lower is better.
    pub page_fault_area: Option<u64>,
}

impl Order {
    /// Orders functions by all but the last `held_out` traces, and scores the order against those.
    pub fn of(traces: &[Trace], held_out: usize) -> Self {
        let hashes = |trace: &Trace| Vec::from_iter(trace.functions.iter().map(|name| name.0));
        let traces = Vec::from_iter(traces.iter().map(hashes));
        let traces = Vec::from_iter(traces.iter().map(Vec::as_slice));
        let (training, test) = traces.split_at(traces.len().saturating_sub(held_out));
        let functions = order(training);
        let page_fault_area = (!test.is_empty()).then(|| page_fault_area(&functions, test));
        Self { functions: functions.into_iter().map(NameHash).collect(), page_fault_area }
    }
}

/// Returns each function of `traces` once, in the order to lay them out.
///
/// A trace lists function name hashes in the order of their first calls. The
/// order of the traces affects the result; their weights do not.
fn order(traces: &[&[u64]]) -> Vec<u64> {
    let mut functions = graph::functions(traces);
    bisect::arrange(&mut functions);
    functions.iter().map(|function| function.name_hash).collect()
}

/// Scores `order` against traces that it was not made from. Lower is better.
///
/// Each call in a trace adds the number of pages that the trace has touched so
/// far. Calls to functions that `order` lacks add nothing.
fn page_fault_area(order: &[u64], test_traces: &[&[u64]]) -> u64 {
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
