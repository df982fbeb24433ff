//! Counts by pseudo-probe.

use std::ops::Range;

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_sampleprof::Location;

use crate::counts::{self, Pairs};
use crate::names::Names;
use crate::probes::{Probe, Probes};
use crate::program::{Program, Result};
use crate::tree::{NodeId, ROOT, Tree};

pub(super) fn add(
    tree: &mut Tree,
    program: &mut Program,
    probes: &Probes,
    pieces: &[(Range<Address>, u64)],
    branches: &Pairs,
) -> Result<()> {
    let mut nodes = HashMap::default();
    let mut node_of = |probe: &Probe, tree: &mut Tree, names: &Names| {
        *nodes.entry(probe.scope).or_insert_with(|| new_node(tree, probes, probe, names))
    };
    for (range, count) in pieces {
        for probe in probes.within(range, program)? {
            let node = node_of(probe, tree, &program.names);
            let body = tree.value(node);
            // The copies that unrolling makes of a probe share its runs.
            body.count(probe.at, *count);
            if probe.is_entry() {
                counts::add(&mut body.head, *count);
            }
        }
    }
    for ((from, to), count) in counts::sorted(branches) {
        if let Some(probe) = probes.call_at(from)
            && let Some(callee) = probes.callee_at(to, program)?
        {
            let node = node_of(probe, tree, &program.names);
            tree.value(node).call(Location { discriminator: 0, ..probe.at }, callee, count);
        }
    }
    Ok(())
}

fn new_node(tree: &mut Tree, probes: &Probes, probe: &Probe, names: &Names) -> NodeId {
    let mut frames = Vec::new();
    probes.push_frames(probe, &mut frames);
    let leaf = tree.path(&frames, names);
    let mut node = leaf;
    while node != ROOT {
        tree.value(node).checksum = probes.checksum(tree[node].name);
        node = tree[node].parent;
    }
    leaf
}
