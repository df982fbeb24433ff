//! Functions under the places that call them, while their counts are being added up.
//!
//! In a profile without contexts, a node's children are the calls that were inlined in it. In one
//! with contexts they are all its calls, and each path from the root is a context.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use pgokit_sampleprof::{
    Attributes, Frame, Inlined, Line, Location, NameId, Profile, Samples, Target, Traits,
};

use crate::counts::add;
use crate::names::Names;

/// The counts of one copy of a function.
#[derive(Clone, Default)]
pub(crate) struct Body {
    pub(crate) total: u64,
    pub(crate) head: u64,
    pub(crate) checksum: u64,
    pub(crate) attributes: Attributes,
    pub(crate) lines: BTreeMap<Location, u64>,
    pub(crate) calls: BTreeMap<(Location, NameId), u64>,
}

impl Body {
    /// Adds to a place's count, and to the total.
    pub(crate) fn count(&mut self, at: Location, count: u64) {
        add(self.lines.entry(at).or_default(), count);
        add(&mut self.total, count);
    }

    /// Makes a place's count at least `count`.
    pub(crate) fn raise(&mut self, at: Location, count: u64) {
        let own = self.lines.entry(at).or_default();
        *own = count.max(*own);
    }

    pub(crate) fn call(&mut self, at: Location, callee: NameId, count: u64) {
        self.lines.entry(at).or_default();
        add(self.calls.entry((at, callee)).or_default(), count);
    }

    /// Makes each place's count at least the sum of its calls.
    pub(crate) fn raise_to_calls(&mut self) {
        let mut sums = BTreeMap::new();
        self.calls.iter().for_each(|(&(at, _), &count)| add(sums.entry(at).or_default(), count));
        sums.into_iter().for_each(|(at, sum)| self.raise(at, sum));
    }

    /// Makes the total the sum of the places' counts.
    pub(crate) fn recount(&mut self) {
        self.total = self.lines.values().fold(0, |sum, count| count.saturating_add(sum));
    }

    /// How often a context was entered: as recorded, or else as often as its first place ran.
    pub(crate) fn entries(&self) -> u64 {
        match (self.head, self.lines.values().next()) {
            (0, first) => first.copied().unwrap_or(0).max((self.total > 0).into()),
            (head, _) => head,
        }
    }

    /// Adds another copy's counts. The attributes stay.
    pub(crate) fn absorb(&mut self, other: &Self) {
        if self.checksum == 0 {
            self.checksum = other.checksum;
        }
        add(&mut self.total, other.total);
        add(&mut self.head, other.head);
        other.lines.iter().for_each(|(&at, &count)| add(self.lines.entry(at).or_default(), count));
        other.calls.iter().for_each(|(&(at, callee), &count)| self.call(at, callee, count));
    }

    fn into_samples(self, inlined: Vec<Inlined>) -> Samples {
        let Self { total, head, checksum, attributes, lines, calls } = self;
        let lines = lines.into_iter().map(|(at, count)| Line { at, count }).collect();
        let calls =
            calls.into_iter().map(|((at, name), count)| Target { at, name, count }).collect();
        Samples { total, head, checksum, attributes, lines, calls, inlined, vtables: Vec::new() }
    }
}

/// A node of one [`Tree`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(usize);

/// The node above the outermost functions.
pub(crate) const ROOT: NodeId = NodeId(0);

pub(crate) struct Node<T> {
    pub(crate) name: NameId,
    /// Where its parent calls it.
    pub(crate) at: Location,
    pub(crate) parent: NodeId,
    /// By [`key`].
    pub(crate) children: BTreeMap<u64, NodeId>,
    pub(crate) value: Option<T>,
}

/// LLVM's hash of a call. Where the order of calls matters, it is the order of these.
pub(crate) fn key(at: Location, name: NameId, names: &Names) -> u64 {
    let place = u64::from(at.discriminator) << 32 | u64::from(at.offset);
    names.hash(name).wrapping_add(place.wrapping_mul(33))
}

/// No path is longer than [`MAX_DEPTH`](pgokit_sampleprof::MAX_DEPTH), or one more than that.
pub(crate) struct Tree<T = Body>(Vec<Node<T>>);

impl<T> Index<NodeId> for Tree<T> {
    type Output = Node<T>;

    fn index(&self, NodeId(index): NodeId) -> &Node<T> {
        &self.0[index]
    }
}

impl<T> IndexMut<NodeId> for Tree<T> {
    fn index_mut(&mut self, NodeId(index): NodeId) -> &mut Node<T> {
        &mut self.0[index]
    }
}

impl<T: Default> Tree<T> {
    pub(crate) fn new(names: &mut Names) -> Self {
        let (name, at, children) = (names.id(b""), Location::default(), BTreeMap::new());
        Self(vec![Node { name, at, parent: ROOT, children, value: None }])
    }

    /// The node of a call, which is made if need be.
    pub(crate) fn child(
        &mut self,
        parent: NodeId,
        at: Location,
        name: NameId,
        names: &Names,
    ) -> NodeId {
        let new = NodeId(self.0.len());
        let found = *self[parent].children.entry(key(at, name, names)).or_insert(new);
        if found == new {
            self.0.push(Node { name, at, parent, children: BTreeMap::new(), value: None });
        }
        found
    }

    /// The node of the last of some frames, which are given outermost first.
    pub(crate) fn path(&mut self, frames: &[Frame], names: &Names) -> NodeId {
        let (mut node, mut at) = (ROOT, Location::default());
        for frame in frames {
            node = self.child(node, at, frame.name, names);
            at = frame.at;
        }
        node
    }

    /// A node's value, which is made if need be.
    pub(crate) fn value(&mut self, node: NodeId) -> &mut T {
        self[node].value.get_or_insert_default()
    }

    /// Every node but the root, level by level.
    pub(crate) fn breadth_first(&self) -> Vec<NodeId> {
        let (mut order, mut done) = (Vec::from_iter(self[ROOT].children.values().copied()), 0);
        while let Some(&node) = order.get(done) {
            order.extend(self[node].children.values());
            done += 1;
        }
        order
    }
}

impl Tree {
    /// Takes the children of a node to be its inlined calls, and adds their totals to its own.
    pub(crate) fn into_nested(mut self, names: Names, traits: Traits) -> Profile {
        let mut builder = names.into_builder();
        for node in std::mem::take(&mut self[ROOT].children).into_values() {
            let Inlined { at, name, samples } = self.take_nested(node);
            builder.insert(Box::new([Frame { name, at }]), samples);
        }
        builder.finish(traits)
    }

    fn take_nested(&mut self, node: NodeId) -> Inlined {
        let children = std::mem::take(&mut self[node].children).into_values();
        let inlined: Vec<_> = children.map(|child| self.take_nested(child)).collect();
        let Node { name, at, ref mut value, .. } = self[node];
        let mut body = value.take().unwrap_or_default();
        inlined.iter().for_each(|call| add(&mut body.total, call.samples.total));
        Inlined { at, name, samples: body.into_samples(inlined) }
    }

    /// Takes each node that has counts to be a context.
    pub(crate) fn into_contexts(mut self, names: Names, traits: Traits) -> Profile {
        let mut builder = names.into_builder();
        for leaf in self.breadth_first() {
            let Some(body) = self[leaf].value.take() else { continue };
            let (mut context, mut node, mut at) = (Vec::new(), leaf, Location::default());
            while node != ROOT {
                context.push(Frame { name: self[node].name, at });
                (at, node) = (self[node].at, self[node].parent);
            }
            context.reverse();
            builder.insert(context.into(), body.into_samples(Vec::new()));
        }
        builder.finish(Traits { contexts: true, ..traits })
    }
}
