//! Folding the contexts that are not inlined into their function's own profile.
//!
//! A context moves to the top of the tree with all that it calls, so `main:1 @ f:2 @ g` becomes
//! `f:2 @ g` when `main:1 @ f` is folded into `f`.

use foldhash::{HashMap, HashSet};
use pgokit_sampleprof::{Attributes, Location, NameId};

use crate::names::Names;
use crate::tree::{NodeId, ROOT, Tree, key};

/// The attribute of a context that the compiler is to inline.
pub(super) const SHOULD_BE_INLINED: Attributes = Attributes(2);

pub(super) struct Promoter<'a> {
    pub(super) tree: &'a mut Tree,
    names: &'a Names,
    /// The contexts of each function that had counts at the start.
    contexts: HashMap<NameId, Vec<NodeId>>,
    /// Where counts have gone that met a node without any.
    moved: HashMap<NodeId, NodeId>,
    /// The contexts whose counts have been added to another's.
    merged: HashSet<NodeId>,
    pub(super) inlined: HashSet<NodeId>,
}

impl<'a> Promoter<'a> {
    pub(super) fn new(tree: &'a mut Tree, names: &'a Names) -> Self {
        let mut contexts: HashMap<NameId, Vec<NodeId>> = HashMap::default();
        for node in tree.breadth_first().into_iter().filter(|&node| tree[node].value.is_some()) {
            contexts.entry(tree[node].name).or_default().push(node);
        }
        let (moved, merged, inlined) = Default::default();
        Self { tree, names, contexts, moved, merged, inlined }
    }

    /// Folds a function's contexts, apart from those that are inlined, and gives its own node.
    pub(super) fn fold(&mut self, function: NameId) -> Option<NodeId> {
        for mut node in self.contexts.remove(&function).unwrap_or_default() {
            while let Some(next) = self.moved.remove(&node) {
                node = next;
            }
            let (parent, at) = (self.tree[node].parent, self.tree[node].at);
            if parent == ROOT || self.inlined.contains(&node) || self.merged.contains(&node) {
                continue;
            }
            self.graft(node, ROOT, Location::default());
            let (siblings, key) = (&mut self.tree[parent].children, key(at, function, self.names));
            if siblings.get(&key) == Some(&node) {
                siblings.remove(&key);
            }
        }
        let own = *self.tree[ROOT].children.get(&key(Location::default(), function, self.names))?;
        self.tree[own].value.is_some().then_some(own)
    }

    /// Moves a node under another parent, or adds it to the like one that is there.
    fn graft(&mut self, node: NodeId, parent: NodeId, at: Location) {
        let key = key(at, self.tree[node].name, self.names);
        let target = *self.tree[parent].children.entry(key).or_insert(node);
        if target == node {
            (self.tree[node].parent, self.tree[node].at) = (parent, at);
            return;
        }
        match (self.tree[node].value.take(), &mut self.tree[target].value) {
            (Some(body), Some(sum)) => {
                sum.absorb(&body);
                sum.attributes.0 |= body.attributes.0 & SHOULD_BE_INLINED.0;
                self.merged.insert(node);
                self.tree[node].value = Some(body);
            }
            (Some(body), empty) => {
                *empty = Some(body);
                self.moved.insert(node, target);
                if self.inlined.remove(&node) {
                    self.inlined.insert(target);
                }
            }
            (None, _) => {}
        }
        for child in Vec::from_iter(self.tree[node].children.values().copied()) {
            self.graft(child, target, self.tree[child].at);
        }
        self.tree[node].children.clear();
    }
}
