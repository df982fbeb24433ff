//! The pre-inliner: deciding which contexts are hot enough, for their size, to be inlined.
//!
//! A compiler sees one module at a time, and cannot give a context that it does not inline back to
//! a function in another. Deciding here, for the whole program, gives each function its full counts.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use pgokit_sampleprof::{Attributes, Summary};

use super::order::{call_count, callers_first};
use super::promote::{Promoter, SHOULD_BE_INLINED};
use super::sizes::Sizes;
use crate::names::Names;
use crate::tree::{NodeId, ROOT, Tree};
use crate::{Preinliner, Thresholds};

/// The share of all counts, in millionths, whose calls are as hot as can be.
const HOTTEST_CUTOFF: u32 = 100_000;

/// The counts between which a call goes from cold to as hot as can be.
#[derive(Clone, Copy)]
pub(super) struct Heat {
    cold: u64,
    hottest: u64,
}

impl Heat {
    pub(super) fn new(summary: &Summary, thresholds: &Thresholds) -> Self {
        Self {
            cold: thresholds.cold(summary),
            hottest: summary.threshold(HOTTEST_CUTOFF).unwrap_or(0),
        }
    }
}

/// A call that might be inlined.
struct Candidate {
    node: NodeId,
    count: u64,
    size: u64,
    name_hash: u64,
}

/// The greatest is tried first. Ties are left to the heap, which takes them in the order that
/// LLVM's does.
impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| (it.size == 0, it.count, Reverse(it.size), it.name_hash);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate {}

/// Leaves counts only in each function's own node, and in the contexts that are to be inlined.
pub(super) fn run(
    tree: &mut Tree,
    names: &Names,
    sizes: Option<&Sizes>,
    heat: Heat,
    limits: &Preinliner,
) {
    let size_of = |tree: &Tree, node: NodeId| match sizes {
        Some(sizes) => sizes.of(tree, node, names),
        None => tree[node].value.as_ref().map_or(0, |body| body.lines.len() as u64),
    };
    let order = callers_first(tree, names, heat.cold);
    let mut promoter = Promoter::new(tree, names);
    for function in order {
        let Some(own) = promoter.fold(function) else { continue };
        let Promoter { tree, inlined, .. } = &mut promoter;
        let mut size = size_of(tree, own);
        let limit = size.saturating_mul(limits.growth.into()).min(limits.most_limit.into());
        let limit = limit.max(limits.least_limit.into());

        let (mut queue, mut opened) = (BinaryHeap::new(), Some(own));
        while size < limit {
            for &node in opened.take().iter().flat_map(|&node| tree[node].children.values()) {
                let Some(count) = call_count(tree, node) else { continue };
                let (size, name_hash) = (size_of(tree, node), names.hash(tree[node].name));
                queue.push(Candidate { node, count, size, name_hash });
            }
            let Some(candidate) = queue.pop() else { break };
            let attributes = &mut tree.value(candidate.node).attributes;
            if is_worthwhile(&candidate, attributes.has(Attributes::WAS_INLINED), heat, limits) {
                attributes.0 |= SHOULD_BE_INLINED.0;
                inlined.insert(candidate.node);
                size += candidate.size;
                opened = Some(candidate.node);
            }
        }
    }
    let Promoter { tree, inlined, .. } = promoter;
    for node in tree.breadth_first() {
        if tree[node].parent != ROOT && !inlined.contains(&node) {
            tree[node].value = None;
        }
    }
}

fn is_worthwhile(call: &Candidate, was_inlined: bool, heat: Heat, limits: &Preinliner) -> bool {
    if limits.replay {
        return was_inlined;
    }
    let mut largest = u64::from(limits.cold_size);
    if call.count > heat.cold {
        let share = (call.count - heat.cold) as f64 / heat.hottest.saturating_sub(heat.cold) as f64;
        largest =
            (f64::from(limits.hot_size) * share.min(1.0) * 100.0 + largest as f64 + 1.0) as u64;
        if was_inlined {
            largest = largest.saturating_mul(limits.inlined_before_factor.into());
        }
    }
    call.size < largest
}
