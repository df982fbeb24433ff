//! The flame graph: a tree of frames, from real stacks or estimated from a call graph.
//!
//! An adapter fills a [`CallTree`]. With real stacks that is the graph already. Without them, each
//! root is a function with what was inlined into it, and its calls say where else it belongs.

mod estimate;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::Hash;

use foldhash::HashMap;
use serde::Serialize;

use self::estimate::Graph;
use crate::model::Label;

/// The graph keeps this many frames, the heaviest, which bounds the size of the page.
const MAX_FRAMES: usize = 20_000;

/// What the page draws.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Flame {
    unit: &'static str,
    is_estimate: bool,
    total: f64,
    /// Whether frames were left out for being too light.
    is_pruned: bool,
    pub(crate) labels: Vec<Label>,
    /// A frame comes after its parent, and after its heavier siblings.
    frames: Vec<Drawn>,
}

/// Its parent, its label, its weight with and without the frames below, and whether it is inlined.
#[derive(Serialize)]
struct Drawn(Option<usize>, usize, f64, f64, bool);

/// Stacks of functions, each known by a `Key`.
pub(crate) struct CallTree<Key> {
    /// A frame comes after its parent.
    frames: Vec<Frame<Key>>,
    indexes: HashMap<(Option<usize>, Key, bool), usize>,
    /// How often a frame called a function.
    calls: BTreeMap<(usize, Key), f64>,
}

struct Frame<Key> {
    parent: Option<usize>,
    key: Key,
    is_inlined: bool,
    weight: f64,
    /// For a root, how often it was called from anywhere, or 0 if that is not known.
    entries: f64,
}

/// A frame that is drawn below another, and the share of its weight that belongs there.
type Below = (usize, f64);

impl<Key: Copy + Ord + Hash> CallTree<Key> {
    pub(crate) fn new() -> Self {
        Self { frames: Vec::new(), indexes: HashMap::default(), calls: BTreeMap::new() }
    }

    /// The frame of a function under `parent`, which is made if it is new.
    pub(crate) fn frame(&mut self, parent: Option<usize>, key: Key, is_inlined: bool) -> usize {
        let is_inlined = is_inlined && parent.is_some();
        *self.indexes.entry((parent, key, is_inlined)).or_insert_with(|| {
            self.frames.push(Frame { parent, key, is_inlined, weight: 0.0, entries: 0.0 });
            self.frames.len() - 1
        })
    }

    /// Adds to the weight of the stack that ends at `frame`.
    pub(crate) fn add(&mut self, frame: usize, weight: u128) {
        self.frames[frame].weight += weight as f64;
    }

    pub(crate) fn add_calls(&mut self, frame: usize, callee: Key, count: u64) {
        if count > 0 {
            *self.calls.entry((frame, callee)).or_default() += count as f64;
        }
    }

    /// Says how often a root was called. Calls that the tree lacks keep a part of it at the top.
    pub(crate) fn add_entries(&mut self, root: usize, count: u64) {
        self.frames[root].entries += count as f64;
    }

    /// `None` if nothing has any weight. Calls count only in an estimate.
    pub(crate) fn into_flame(
        self,
        unit: &'static str,
        is_estimate: bool,
        label_of: impl Fn(Key) -> Label,
    ) -> Option<Flame> {
        let Layout { tops, below, totals } = self.layout(is_estimate);
        let total: f64 = self.frames.iter().map(|frame| frame.weight).sum();
        let (mut labels, mut codes, mut frames) = (Vec::new(), HashMap::default(), Vec::new());

        // The bits of positive numbers have their order.
        let candidate = |parent: Option<usize>, frame: usize, share: f64| {
            let weight = totals[frame] * share;
            (weight >= 0.5).then(|| (weight.to_bits(), Reverse((parent, frame)), share.to_bits()))
        };
        let mut candidates = BinaryHeap::from_iter(
            tops.iter().filter_map(|&(frame, share)| candidate(None, frame, share)),
        );
        while frames.len() < MAX_FRAMES
            && let Some((weight, Reverse((parent, index)), share)) = candidates.pop()
        {
            let (frame, share) = (&self.frames[index], f64::from_bits(share));
            let label = *codes.entry(frame.key).or_insert_with(|| {
                labels.push(label_of(frame.key));
                labels.len() - 1
            });
            let drawn = Some(frames.len());
            let children = below[index].iter();
            candidates.extend(children.filter_map(|it| candidate(drawn, it.0, share * it.1)));
            let (weight, own) = (f64::from_bits(weight).round(), (frame.weight * share).round());
            frames.push(Drawn(parent, label, weight, own, frame.is_inlined));
        }
        let is_pruned = !candidates.is_empty();
        (!frames.is_empty()).then_some(Flame {
            unit,
            is_estimate,
            total,
            is_pruned,
            labels,
            frames,
        })
    }

    fn layout(&self, is_estimate: bool) -> Layout {
        let count = self.frames.len();
        let mut below = vec![Vec::new(); count];
        // The functions are the roots, numbered in order.
        let (mut roots, mut function_of) = (Vec::new(), Vec::with_capacity(count));
        for (index, frame) in self.frames.iter().enumerate() {
            match frame.parent {
                Some(parent) => below[parent].push((index, 1.0)),
                None => roots.push(index),
            }
            function_of.push(frame.parent.map_or(roots.len() - 1, |parent| function_of[parent]));
        }
        let calls = self.calls.iter().filter(|_| is_estimate);
        let calls = Vec::from_iter(calls.filter_map(|(&(frame, callee), &count)| {
            Some((frame, *self.indexes.get(&(None, callee, false))?, count))
        }));
        let graph = Graph::new(
            roots.iter().map(|&root| self.frames[root].entries),
            calls.iter().map(|&(from, to, count)| (function_of[from], function_of[to], count)),
        );
        let shares = graph.shares();
        for (&(frame, callee, _), &share) in calls.iter().zip(&shares.of_calls) {
            below[frame].extend((share > 0.0).then_some((callee, share)));
        }

        // Callees before their callers, and a function's frames before their parents.
        let mut order = Vec::from_iter(0..count);
        order.sort_unstable_by_key(|&frame| Reverse((shares.ranks[function_of[frame]], frame)));
        let mut totals = vec![0.0; count];
        for frame in order {
            let under: f64 = below[frame].iter().map(|&(it, share)| totals[it] * share).sum();
            totals[frame] = self.frames[frame].weight + under;
        }
        Layout { tops: roots.into_iter().zip(shares.at_top).collect(), below, totals }
    }
}

struct Layout {
    tops: Vec<Below>,
    /// For each frame.
    below: Vec<Vec<Below>>,
    /// The weight of each frame with all that is below it.
    totals: Vec<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame's stack and weight, for functions with their weights, entries and calls.
    fn estimate(
        functions: &[(char, u128, u64)],
        calls: &[(char, char, u64)],
    ) -> Vec<(String, f64)> {
        let mut tree = CallTree::new();
        for &(name, weight, entries) in functions {
            let root = tree.frame(None, name, false);
            tree.add(root, weight);
            tree.add_entries(root, entries);
        }
        for &(caller, callee, count) in calls {
            let frame = tree.frame(None, caller, false);
            tree.add_calls(frame, callee, count);
        }
        let flame = tree.into_flame("", true, |name| Label::new(name, None)).unwrap();
        let mut stacks = Vec::<(String, f64)>::new();
        for Drawn(parent, label, weight, ..) in flame.frames {
            let above = parent.map(|it| stacks[it].0.clone()).unwrap_or_default();
            stacks.push((above + &flame.labels[label].text, weight));
        }
        stacks
    }

    #[track_caller]
    fn assert_stacks(actual: &[(String, f64)], expected: &[(&str, f64)]) {
        assert_eq!(Vec::from_iter(actual.iter().map(|it| (&*it.0, it.1))), expected);
    }

    #[test]
    fn a_function_is_shared_among_its_callers_by_their_calls() {
        let functions = [('m', 10, 1), ('a', 20, 1), ('b', 30, 1), ('x', 1000, 10)];
        let calls = [('m', 'a', 1), ('m', 'b', 1), ('a', 'x', 6), ('b', 'x', 3), ('b', '?', 9)];
        let expected =
            [("m", 960.), ("ma", 620.), ("max", 600.), ("mb", 330.), ("mbx", 300.), ("x", 100.)];
        assert_stacks(&estimate(&functions, &calls), &expected);
    }

    #[test]
    fn recursion_is_folded_and_loses_no_weight() {
        let functions = [('x', 1000, 100), ('b', 200, 100), ('a', 30, 1100), ('m', 4, 1)];
        let calls = [
            ('m', 'a', 1),
            ('a', 'a', 1000),
            ('a', 'b', 100),
            ('b', 'a', 99),
            ('b', 'x', 40),
            ('m', 'x', 60),
        ];
        let expected = [("m", 1234.), ("ma", 630.), ("mx", 600.), ("mab", 600.), ("mabx", 400.)];
        assert_stacks(&estimate(&functions, &calls), &expected);
        let ring = estimate(&[('a', 1, 0), ('b', 2, 0)], &[('a', 'b', 5), ('b', 'a', 5)]);
        assert_stacks(&ring, &[("a", 3.), ("ab", 2.)]);
    }

    #[test]
    fn a_graph_with_too_many_paths_keeps_the_heaviest() {
        let names = Vec::from_iter(('\u{100}'..).take(60));
        let functions = Vec::from_iter(names.iter().map(|&name| (name, 1 << 50, 0)));
        let pairs = names.iter().flat_map(|&a| names.iter().map(move |&b| (a, b, 1)));
        let stacks = estimate(&functions, &Vec::from_iter(pairs.filter(|it| it.0 < it.1)));
        assert_eq!(stacks.len(), MAX_FRAMES);
        assert!(stacks.is_sorted_by(|a, b| a.1 >= b.1));
    }
}
