//! Turns traces into a bipartite graph of functions and windows.
//!
//! A window (LLVM's "utility node") is a prefix of one trace: its first 1, 2,
//! 4, 8, ... calls, and then all of it. Functions that share many windows are
//! wanted on the same pages.

use std::collections::HashMap;

/// A function, and the windows that it falls in.
pub(super) struct Function {
    pub(super) name_hash: u64,
    /// Its place when sorted by earliest call, which is the order to start from.
    pub(super) rank: usize,
    /// Gains are summed in this order, and rounding makes the order matter.
    pub(super) windows: Vec<usize>,
}

/// Returns the functions of `traces`, by rank.
pub(super) fn functions(traces: &[&[u64]]) -> Vec<Function> {
    let mut seen: HashMap<u64, (usize, Vec<usize>)> = HashMap::new();
    let mut sizes: Vec<usize> = Vec::new();
    for trace in traces.iter().filter(|trace| !trace.is_empty()) {
        let first = sizes.len();
        let last = first + smallest_window(trace.len() - 1);
        sizes.resize(last + 1, 0);
        for (time, &hash) in trace.iter().enumerate() {
            let (earliest, windows) = seen.entry(hash).or_insert((time, Vec::new()));
            *earliest = time.min(*earliest);
            let repeated_in_trace = windows.last() == Some(&last);
            if !repeated_in_trace {
                let own = first + smallest_window(time)..=last;
                sizes[own.clone()].iter_mut().for_each(|size| *size += 1);
                windows.extend(own);
            }
        }
    }

    // A window of one function, or of most of them, says little about neighbours.
    let useful = 2..=seen.len() / 2;
    let mut sorted: Vec<_> = seen.into_iter().collect();
    sorted.sort_unstable_by_key(|&(hash, (earliest, _))| (earliest, hash));
    sorted
        .into_iter()
        .enumerate()
        .map(|(rank, (name_hash, (_, mut windows)))| {
            windows.retain(|&window| useful.contains(&sizes[window]));
            Function { name_hash, rank, windows }
        })
        .collect()
}

/// The first of a trace's windows to hold the call at position `time`.
fn smallest_window(time: usize) -> usize {
    (usize::BITS - time.leading_zeros()) as usize
}
