//! Shortening a list of callers, which is given outermost first.

use pgokit_sampleprof::{Frame, Location, MAX_DEPTH};

use crate::ContextOptions;

/// Collapses recursion, and then keeps the last `depth` callers.
pub(super) fn callers<T: Copy + Eq>(
    list: &mut Vec<T>,
    max_cycle: Option<usize>,
    depth: Option<usize>,
) {
    let mut cycle = 1;
    while cycle <= (list.len() / 2).min(max_cycle.unwrap_or(usize::MAX)) {
        drop_repeats(list, cycle);
        cycle += 1;
    }
    // There is room for the function itself, and for one that it calls.
    let depth = depth.unwrap_or(usize::MAX).min(MAX_DEPTH - 2);
    list.drain(..list.len().saturating_sub(depth));
}

/// The same for a context, whose last frame stays and loses its place.
pub(super) fn context(frames: &mut Vec<Frame>, options: &ContextOptions) {
    if let Some(leaf) = frames.pop() {
        callers(frames, options.max_cycle, options.max_depth);
        frames.push(Frame { at: Location::default(), ..leaf });
    }
}

/// Drops each run of `cycle` items that repeats the run before it.
fn drop_repeats<T: Copy + Eq>(list: &mut Vec<T>, cycle: usize) {
    let (mut kept, mut matched) = (0, 0);
    for index in 0..list.len() {
        let item = list[index];
        matched = if kept >= cycle && list[kept - cycle] == item { matched + 1 } else { 0 };
        list[kept] = item;
        kept += 1;
        if matched == cycle {
            (kept, matched) = (kept - cycle, 0);
        }
    }
    list.truncate(kept);
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_cycles_go_first_and_the_innermost_callers_stay() {
        for (before, max_cycle, depth, after) in [
            ("aabb", None, None, "ab"),
            ("abcbcbcd", None, None, "abcd"),
            ("abbcabcabd", None, None, "abcabd"),
            ("aababb", Some(1), None, "abab"),
            ("aab", Some(0), Some(2), "ab"),
        ] {
            let mut list = before.as_bytes().to_vec();
            super::callers(&mut list, max_cycle, depth);
            assert_eq!(list, after.as_bytes(), "{before}");
        }
    }
}
