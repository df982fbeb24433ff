//! A function's control-flow graph, and its loops. Blocks are numbered, and the entry is 0.

pub(super) type Node = usize;
pub(super) type Edge = (Node, Node);

pub(super) struct Graph {
    /// Without repeats.
    pub(super) successors: Vec<Vec<Node>>,
    /// Those that the entry reaches, without repeats.
    pub(super) predecessors: Vec<Vec<Node>>,
    /// The nodes that the entry reaches, in reverse postorder.
    pub(super) order: Vec<Node>,
    /// Each node's place in `order`.
    rank: Vec<usize>,
}

/// A natural loop: a header, and the nodes that reach its back edges without passing it.
pub(super) struct Loop {
    pub(super) header: Node,
    /// Sorted, with the header and the nodes of inner loops.
    pub(super) body: Vec<Node>,
    pub(super) latches: Vec<Node>,
}

impl Loop {
    pub(super) fn contains(&self, node: Node) -> bool {
        self.body.binary_search(&node).is_ok()
    }

    pub(super) fn exits<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Edge> + 'a {
        graph.edges_from(&self.body).filter(|&(_, to)| !self.contains(to))
    }

    pub(super) fn entries<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Edge> + 'a {
        let outside = graph.predecessors[self.header].iter().filter(|&&from| !self.contains(from));
        outside.map(|&from| (from, self.header))
    }

    /// Whether every cycle in the loop passes its header.
    pub(super) fn is_innermost(&self, graph: &Graph) -> bool {
        graph.edges_from(&self.body).all(|(from, to)| {
            to == self.header || !self.contains(to) || !graph.retreats((from, to))
        })
    }
}

impl Graph {
    pub(super) fn new(mut successors: Vec<Vec<Node>>) -> Self {
        for targets in &mut successors {
            targets.sort_unstable();
            targets.dedup();
        }
        let count = successors.len();
        let (mut order, mut seen) = (Vec::new(), vec![false; count]);
        let mut stack = vec![(0, successors[0].iter())];
        seen[0] = true;
        while let Some((node, rest)) = stack.last_mut() {
            if let Some(&next) = rest.find(|&&next| !seen[next]) {
                seen[next] = true;
                stack.push((next, successors[next].iter()));
            } else {
                order.push(*node);
                stack.pop();
            }
        }
        order.reverse();

        let (mut rank, mut predecessors) = (vec![usize::MAX; count], vec![Vec::new(); count]);
        for (place, &node) in order.iter().enumerate() {
            rank[node] = place;
            successors[node].iter().for_each(|&to| predecessors[to].push(node));
        }
        Self { successors, predecessors, order, rank }
    }

    pub(super) fn len(&self) -> usize {
        self.successors.len()
    }

    pub(super) fn edges_from<'a>(&'a self, nodes: &'a [Node]) -> impl Iterator<Item = Edge> + 'a {
        nodes.iter().flat_map(|&from| self.successors[from].iter().map(move |&to| (from, to)))
    }

    /// Some of the nodes that the entry reaches, in the order of [`Self::order`].
    pub(super) fn in_order(&self, nodes: &[Node]) -> Vec<Node> {
        let mut nodes = nodes.to_vec();
        nodes.sort_unstable_by_key(|&node| self.rank[node]);
        nodes
    }

    /// Every cycle has such an edge.
    pub(super) fn retreats(&self, (from, to): Edge) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// Each reachable node's immediate dominator, by Cooper, Harvey and Kennedy's iteration.
    fn dominators(&self) -> Vec<Node> {
        const UNKNOWN: Node = Node::MAX;
        let mut parents = vec![UNKNOWN; self.len()];
        parents[0] = 0;
        loop {
            let mut changed = false;
            for &node in &self.order[1..] {
                let known = self.predecessors[node].iter().filter(|&&p| parents[p] != UNKNOWN);
                let common = known.copied().reduce(|mut a, mut b| {
                    while a != b {
                        let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
                        *later = parents[*later];
                    }
                    a
                });
                let common = common.unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut parents[node], common) != common;
            }
            if !changed {
                return parents;
            }
        }
    }

    /// The natural loops, each before any that holds it.
    pub(super) fn loops(&self) -> Vec<Loop> {
        let parents = self.dominators();
        let dominates = |header: Node, mut node: Node| {
            while self.rank[node] > self.rank[header] {
                node = parents[node];
            }
            node == header
        };
        let (mut loops, mut visitor) = (Vec::new(), vec![None; self.len()]);
        for &header in self.order.iter().rev() {
            let mut latches = self.predecessors[header].clone();
            latches.retain(|&from| self.retreats((from, header)) && dominates(header, from));
            if latches.is_empty() {
                continue;
            }
            visitor[header] = Some(header);
            let (mut body, mut pending) = (vec![header], latches.clone());
            while let Some(node) = pending.pop() {
                if visitor[node].replace(header) != Some(header) {
                    body.push(node);
                    pending.extend(&self.predecessors[node]);
                }
            }
            body.sort_unstable();
            loops.push(Loop { header, body, latches });
        }
        loops
    }
}
