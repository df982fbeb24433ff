//! Counts by line and discriminator.

use std::ops::Range;

use pgokit_binary::Address;
use pgokit_sampleprof::{Frame, Location};

use crate::counts::{self, Pairs};
use crate::program::{Program, Result};
use crate::tree::{NodeId, ROOT, Tree};

pub(super) fn add(
    tree: &mut Tree,
    program: &mut Program,
    pieces: &[(Range<Address>, u64)],
    branches: &Pairs,
) -> Result<()> {
    let (mut finder, discriminators) = (Finder::default(), program.discriminators);
    for (range, count) in pieces {
        for instruction in program.instructions(range.clone())? {
            let Some((node, at)) = finder.find(tree, program, instruction.address)? else {
                continue;
            };
            let body = tree.value(node);
            // The instructions of one line each ran as often as the line did, or less often.
            body.raise(discriminators.base(at), count.saturating_mul(discriminators.factor(at)));
            // LLVM's thresholds are tuned to totals that count bytes.
            counts::add(&mut body.total, count.saturating_mul(instruction.size.into()));
        }
    }
    for ((from, to), count) in counts::sorted(branches) {
        let Some(callee) = program.callee_at(to)? else { continue };
        if let Some((node, at)) = finder.find(tree, program, from)? {
            tree.value(node).call(discriminators.base(at), callee, count);
        }
        let node = tree.child(ROOT, Location::default(), callee, &program.names);
        counts::add(&mut tree.value(node).head, count);
    }
    Ok(())
}

/// Finds the nodes of addresses. Most have the node of the one before.
#[derive(Default)]
struct Finder {
    frames: Vec<Frame>,
    last_frames: Vec<Frame>,
    last_node: Option<NodeId>,
}

impl Finder {
    /// The innermost function at an address, and the place in it with its whole discriminator.
    fn find(
        &mut self,
        tree: &mut Tree,
        program: &mut Program,
        address: Address,
    ) -> Result<Option<(NodeId, Location)>> {
        program.frames(address, &mut self.frames)?;
        let Some(leaf) = self.frames.last_mut() else { return Ok(None) };
        let at = std::mem::take(&mut leaf.at);
        self.frames.iter_mut().for_each(|it| it.at = program.discriminators.base(it.at));
        if self.frames != self.last_frames {
            self.last_node = Some(tree.path(&self.frames, &program.names));
            std::mem::swap(&mut self.frames, &mut self.last_frames);
        }
        Ok(self.last_node.map(|node| (node, at)))
    }
}
