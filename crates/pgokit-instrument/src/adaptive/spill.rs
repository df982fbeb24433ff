//! Moves the seldom-used variables of a huge loop to the stack.
//!
//! They would end up there in the plain build too. With two copies of the loop, each of them needs
//! a phi at every check. The register allocator gives up on joining so many, and copies the
//! variable from one stack slot to another in every round.

use std::collections::{BTreeMap, HashMap};

use super::body::Body;
use super::graph::{Loop, Node};
use crate::llvm::{Builder, Kind, Opcode, Value};

/// The fewest blocks in a huge loop.
const HUGE_LOOP: usize = 200;
/// A variable is seldom used if the loop has this many blocks for each use.
const BLOCKS_PER_USE: usize = 16;

/// The phis that make up one variable, by their nodes.
type Web<'c> = BTreeMap<Node, Value<'c>>;

/// Whether a loop has far more values in flight than there are registers.
fn is_huge(body: &Body, natural: &Loop) -> bool {
    natural.body.len() >= HUGE_LOOP && natural.body.iter().any(|&node| body.facts[node].calls)
}

pub(super) fn idle_variables<'c>(body: &Body<'c>, natural: &Loop) {
    if !is_huge(body, natural) {
        return;
    }
    for phi in body.phis(natural.header) {
        let mut web = web_of(body, natural, phi);
        let Some(wanted) = wanted_at_ends(body, natural.header, &mut web) else { continue };
        let is_member = |value: Value<'c>| is_in(body, &web, value);
        let users = || web.values().flat_map(|phi| phi.users());
        // The header's phi comes back to it on a round that leaves the variable alone.
        if phi.users().into_iter().any(is_member)
            && users().filter(|&user| !is_member(user)).count() * BLOCKS_PER_USE
                < natural.body.len()
        {
            spill(body, &web, &wanted);
        }
    }
}

fn is_in<'c>(body: &Body<'c>, web: &Web<'c>, value: Value<'c>) -> bool {
    body.node_of(value).and_then(|node| web.get(&node)) == Some(&value)
}

/// A phi, and those in the loop that flow into it. A slot can serve only one in each node.
fn web_of<'c>(body: &Body<'c>, natural: &Loop, phi: Value<'c>) -> Web<'c> {
    let (mut web, mut pending) = (Web::new(), vec![phi]);
    while let Some(value) = pending.pop() {
        if let Some(node) = body.node_of(value)
            && value.opcode() == Opcode::Phi
            && natural.contains(node)
            && !web.contains_key(&node)
        {
            web.insert(node, value);
            pending.extend(value.operands());
        }
    }
    web
}

/// For each node that leads to a phi of the web, the value that the slot must hold at its end.
///
/// A phi leaves the web if it wants another value than its sibling, or one that is only defined on
/// the edge. There is no result if that is the header's.
fn wanted_at_ends<'c>(
    body: &Body<'c>,
    header: Node,
    web: &mut Web<'c>,
) -> Option<BTreeMap<Node, Value<'c>>> {
    let mut wanted = BTreeMap::new();
    let others = web.keys().copied().filter(|&node| node != header);
    for node in [header].into_iter().chain(others).collect::<Vec<_>>() {
        let mut incoming = web[&node].incoming();
        incoming.retain(|(value, _)| !matches!(value.kind(), Kind::Undef | Kind::Poison));
        let fits = incoming.iter().all(|&(value, from)| {
            value != from.terminator() && wanted.get(&body.nodes[&from]).is_none_or(|&v| v == value)
        });
        if fits {
            wanted.extend(incoming.into_iter().map(|(value, from)| (body.nodes[&from], value)));
        } else if node == header {
            return None;
        } else {
            web.remove(&node);
        }
    }
    Some(wanted)
}

/// The value that the slot holds at the start of each node, where that is the same on every path.
fn held_at_starts<'c>(
    body: &Body<'c>,
    web: &Web<'c>,
    wanted: &BTreeMap<Node, Value<'c>>,
) -> HashMap<Node, Option<Value<'c>>> {
    // A node that is absent has not been reached yet, and so agrees with any other.
    let mut held: HashMap<_, _> = web.iter().map(|(&node, &phi)| (node, Some(phi))).collect();
    held.insert(0, None);
    loop {
        let mut changed = false;
        for &node in body.graph.order[1..].iter().filter(|node| !web.contains_key(node)) {
            let at_end = |from| wanted.get(from).map(|&v| Some(v)).or(held.get(from).copied());
            let paths = body.graph.predecessors[node].iter().filter_map(at_end);
            if let Some(common) = paths.reduce(|a, b| a.filter(|_| a == b)) {
                changed |= held.insert(node, common) != Some(common);
            }
        }
        if !changed {
            return held;
        }
    }
}

fn spill<'c>(body: &Body<'c>, web: &Web<'c>, wanted: &BTreeMap<Node, Value<'c>>) {
    let Some(ty) = web.values().next().map(|phi| phi.ty()) else { return };
    let slot = Builder::before(body.blocks[0].instructions()[0]).alloca(ty);
    let held = held_at_starts(body, web, wanted);
    let holds = |node: Node, value| held.get(&node) == Some(&Some(value));

    let mut stores = HashMap::new();
    for (&node, &value) in wanted.iter().filter(|&(&node, &value)| !holds(node, value)) {
        let builder = Builder::before(body.blocks[node].terminator());
        stores.insert(node, builder.volatile_store(value, slot));
    }
    let load_before = |place| Builder::before(place).volatile_load(ty, slot);
    // For the terminator and the phis after it, a load must come before the store.
    let mut last_loads = HashMap::new();
    let mut last_load = |node: Node| {
        let place = || stores.get(&node).copied().unwrap_or(body.blocks[node].terminator());
        *last_loads.entry(node).or_insert_with(|| load_before(place()))
    };

    for (&home, &phi) in web {
        for user in phi.users().into_iter().filter(|&user| !is_in(body, web, user)) {
            let Some(node) = body.node_of(user) else { continue };
            let is_phi = user.opcode() == Opcode::Phi;
            let mut edges = if is_phi { user.incoming() } else { Vec::new() }.into_iter();
            user.map_operands(|operand| {
                let node = edges.next().map_or(node, |(_, from)| body.nodes[&from]);
                let at_end = is_phi || user == body.blocks[node].terminator();
                (operand == phi && holds(node, phi))
                    .then(|| if at_end { last_load(node) } else { load_before(user) })
            });
        }
        // Where the slot has moved on, the value has to come from the phi's own node.
        let is_prefix = |i: &Value| matches!(i.opcode(), Opcode::Phi | Opcode::LandingPad);
        let start = body.blocks[home].instructions().into_iter().find(|i| !is_prefix(i));
        let is_needed = phi.users().into_iter().any(|user| !is_in(body, web, user));
        phi.replace_with(start.filter(|_| is_needed).map_or(ty.poison(), load_before));
    }
    web.values().for_each(|phi| phi.erase());
}
