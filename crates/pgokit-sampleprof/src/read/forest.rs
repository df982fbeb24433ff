//! The trees of one file, in a few flat arrays. A vector for each node would double the time of a merge.
//!
//! Lists are in the file's order, repeats and all. Adding them to a sum is what sorts them.

use std::ops::Range;

use crate::add::{Own, Tree};
use crate::model::{Attributes, Frame, Line, Location, Target};
use crate::names::NameId;

/// One copy of a function.
#[derive(Clone)]
pub(super) struct Node {
    at: Location,
    name: NameId,
    pub(super) total: u64,
    pub(super) head: u64,
    pub(super) checksum: u64,
    pub(super) attributes: Attributes,
    is_described: bool,
    lines: Range<u32>,
    calls: Range<u32>,
    vtables: Range<u32>,
    inlined: Range<u32>,
}

#[derive(Default)]
pub(super) struct Lists {
    pub(super) lines: Vec<Line>,
    pub(super) calls: Vec<Target>,
    pub(super) vtables: Vec<Target>,
    nodes: Vec<Node>,
}

#[derive(Default)]
pub(crate) struct Forest {
    /// The lists of the nodes that are open, the innermost last. A reader pushes onto these.
    pub(super) pending: Lists,
    /// Those nodes. Their ranges start in `pending`, and have no end yet.
    pub(super) open: Vec<Node>,
    done: Lists,
    /// The frames of all contexts.
    pub(super) frames: Vec<Frame>,
    /// Each function's context, and its node.
    roots: Vec<(Range<usize>, usize)>,
    /// The context of the function that is open.
    context: Range<usize>,
}

fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

#[inline]
fn move_tail<T: Clone>(range: &mut Range<u32>, from: &mut Vec<T>, to: &mut Vec<T>) {
    let (tail, start) = (range.start as usize, to.len() as u32);
    if tail < from.len() {
        to.extend_from_slice(&from[tail..]);
        from.truncate(tail);
    }
    *range = start..to.len() as u32;
}

impl Forest {
    /// Starts a function whose context is in `frames`, and gives its number.
    pub(super) fn open_context(&mut self, context: Range<usize>, total: u64, head: u64) -> usize {
        self.open_call(Location::default(), self.frames[context.end - 1].name, total);
        self.open[0].head = head;
        self.context = context;
        self.roots.len()
    }

    /// The same, for a function without callers.
    pub(super) fn open_function(&mut self, name: NameId, total: u64, head: u64) -> usize {
        self.frames.push(Frame::last(name));
        self.open_context(self.frames.len() - 1..self.frames.len(), total, head)
    }

    /// Starts a call that is inlined in the innermost open node.
    #[inline]
    pub(super) fn open_call(&mut self, at: Location, name: NameId, total: u64) {
        let from = |length: usize| length as u32..length as u32;
        self.open.push(Node {
            at,
            name,
            total,
            head: 0,
            checksum: 0,
            attributes: Attributes::default(),
            is_described: false,
            lines: from(self.pending.lines.len()),
            calls: from(self.pending.calls.len()),
            vtables: from(self.pending.vtables.len()),
            inlined: from(self.pending.nodes.len()),
        });
    }

    /// Ends the innermost open node.
    #[inline]
    pub(super) fn close(&mut self) {
        let Self { pending, done, .. } = self;
        let Some(mut node) = self.open.pop() else { return };
        move_tail(&mut node.lines, &mut pending.lines, &mut done.lines);
        move_tail(&mut node.calls, &mut pending.calls, &mut done.calls);
        move_tail(&mut node.vtables, &mut pending.vtables, &mut done.vtables);
        move_tail(&mut node.inlined, &mut pending.nodes, &mut done.nodes);
        if self.open.is_empty() {
            self.roots.push((self.context.clone(), done.nodes.len()));
            done.nodes.push(node);
        } else {
            pending.nodes.push(node);
        }
    }

    /// The functions with their contexts, in the file's order.
    pub(crate) fn functions(&self) -> impl ExactSizeIterator<Item = (&[Frame], NodeRef<'_>)> {
        self.roots.iter().map(|(context, node)| {
            (&self.frames[context.clone()], NodeRef(&self.done, &self.done.nodes[*node]))
        })
    }

    /// The node of the function with this number, unless it has had its metadata.
    pub(super) fn undescribed_function(&self, number: usize) -> Option<usize> {
        Some(self.roots[number].1).filter(|&node| !self.done.nodes[node].is_described)
    }

    /// Gives a node its metadata, after which its calls can be looked up.
    pub(super) fn describe(&mut self, node: usize, checksum: u64, attributes: Attributes) {
        let node = &mut self.done.nodes[node];
        (node.checksum, node.attributes, node.is_described) = (checksum, attributes, true);
        let calls = indices(&node.inlined);
        let calls = &mut self.done.nodes[calls];
        if !calls.is_sorted_by_key(|call| (call.at, call.name)) {
            calls.sort_by_key(|call| (call.at, call.name));
        }
    }

    /// The first such call without metadata. Cutting discriminators can make several alike.
    pub(super) fn undescribed_call(
        &self,
        node: usize,
        at: Location,
        name: NameId,
    ) -> Option<usize> {
        let range = indices(&self.done.nodes[node].inlined);
        let calls = &self.done.nodes[range.clone()];
        let index =
            calls.partition_point(|it| (it.at, it.name, !it.is_described) < (at, name, true));
        calls.get(index).filter(|it| (it.at, it.name) == (at, name)).map(|_| range.start + index)
    }
}

/// A node, with the arrays that its ranges are of.
#[derive(Clone, Copy)]
pub(crate) struct NodeRef<'a>(&'a Lists, &'a Node);

impl<'a> Tree<'a> for NodeRef<'a> {
    #[inline]
    fn own(self) -> Own<'a> {
        let Self(lists, &Node { total, head, checksum, attributes, .. }) = self;
        Own {
            total,
            head,
            checksum,
            attributes,
            lines: &lists.lines[indices(&self.1.lines)],
            calls: &lists.calls[indices(&self.1.calls)],
            vtables: &lists.vtables[indices(&self.1.vtables)],
        }
    }

    #[inline]
    fn inlined(self) -> impl ExactSizeIterator<Item = (Location, NameId, Self)> {
        let calls = &self.0.nodes[indices(&self.1.inlined)];
        calls.iter().map(move |call| (call.at, call.name, Self(self.0, call)))
    }
}
