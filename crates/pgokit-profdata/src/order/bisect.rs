//! Recursive bisection of the functions.

use super::exchange::{Cut, Entropy, Side};
use super::graph::Function;

/// Groups this far down the tree keep their starting order.
const MAX_DEPTH: u32 = 18;

/// Puts `functions` in their final order.
pub(super) fn arrange(functions: &mut [Function]) {
    arrange_group(functions, 1, &Entropy::up_to(functions.len()));
}

/// Groups are numbered as in a binary heap, and the number seeds the group's
/// search, so no group depends on the work done for another.
fn arrange_group(group: &mut [Function], number: u32, entropy: &Entropy) {
    group.sort_unstable_by_key(|function| function.rank);
    if group.len() < 2 || number.ilog2() >= MAX_DEPTH {
        return;
    }
    let windows = keep_dividing_windows(group);
    if windows == 0 {
        // No exchange can gain anything, here or further down.
        return;
    }

    let sides = Cut::in_the_middle(group, windows, entropy).improve(number);
    let mut placed: Vec<_> = group.iter().map(|function| function.rank).zip(sides).collect();
    placed.retain(|&(_, side)| side == Side::Left);
    let on_left = |rank| placed.binary_search_by_key(&rank, |&(rank, _)| rank).is_ok();
    group.sort_by_cached_key(|function| !on_left(function.rank));

    let (left, right) = group.split_at_mut(placed.len());
    arrange_group(left, 2 * number, entropy);
    arrange_group(right, 2 * number + 1, entropy);
}

/// Drops the windows that hold one function of the group or all of them, numbers
/// the others from zero, and returns how many those are.
fn keep_dividing_windows(group: &mut [Function]) -> usize {
    let edges = || group.iter().flat_map(|function| &function.windows);
    let mut sizes = vec![0; edges().max().map_or(0, |last| last + 1)];
    edges().for_each(|&window| sizes[window] += 1);

    let mut kept = 0;
    let renumbered: Vec<Option<usize>> = sizes
        .iter()
        .map(|size| {
            (2..group.len()).contains(size).then(|| {
                kept += 1;
                kept - 1
            })
        })
        .collect();
    for function in group {
        function.windows.retain_mut(|window| renumbered[*window].map(|n| *window = n).is_some());
    }
    kept
}
