//! Giving each context's counts to lines.

use pgokit_sampleprof::{Attributes, Frame, Location};

use super::{Context, Contexts};
use crate::counts::{Counts, add};
use crate::program::{Program, Result};
use crate::tree::{NodeId, ROOT, Tree};

pub(super) fn attribute(
    program: &mut Program,
    contexts: &Contexts,
    update_totals: bool,
) -> Result<Tree> {
    let mut tree: Tree = Tree::new(&mut program.names);
    for (context, counted) in &contexts.0 {
        let Context::Frames(frames) = context else { continue };
        let node = tree.path(frames, &program.names);
        if node != ROOT {
            tree.value(node).attributes.0 |=
                u32::from(counted.was_inlined) * Attributes::WAS_INLINED.0;
            add_ranges(&mut tree, node, program, &counted.counts)?;
        }
        add_calls(&mut tree, node, program, &counted.counts)?;
    }
    let nodes = tree.breadth_first();
    nodes.iter().rev().for_each(|&node| infer_call(&mut tree, node));
    for node in nodes {
        if let Some(body) = &mut tree[node].value {
            if update_totals {
                body.recount();
            }
            body.raise_to_calls();
        }
    }
    Ok(tree)
}

fn add_ranges(tree: &mut Tree, node: NodeId, program: &mut Program, counts: &Counts) -> Result<()> {
    let (body, discriminators, mut frames) = (tree.value(node), program.discriminators, Vec::new());
    for (range, count) in counts.pieces(&[]).into_iter().filter(|(_, count)| *count > 0) {
        for instruction in program.instructions(range)? {
            program.frames(instruction.address, &mut frames)?;
            if let Some(&Frame { at, .. }) = frames.last() {
                body.raise(
                    discriminators.base(at),
                    count.saturating_mul(discriminators.factor(at)),
                );
                add(&mut body.total, count);
            }
        }
    }
    Ok(())
}

fn add_calls(tree: &mut Tree, node: NodeId, program: &mut Program, counts: &Counts) -> Result<()> {
    let mut frames = Vec::new();
    for (&(from, to), &count) in &counts.branches {
        let Some(callee) = program.callee_at(to)? else { continue };
        let mut at = Location::default();
        program.frames(from, &mut frames)?;
        if let Some(frame) = frames.last().filter(|_| node != ROOT) {
            at = frame.at;
            tree.value(node).call(program.discriminators.base(at), callee, count);
        }
        let child = tree.child(node, at, callee, &program.names);
        add(&mut tree.value(child).head, count);
    }
    Ok(())
}

/// No branch records an inlined call, so its count is estimated from the callee.
fn infer_call(tree: &mut Tree, node: NodeId) {
    let (name, at, parent) = (tree[node].name, tree[node].at, tree[node].parent);
    let Some(body) = tree[node].value.as_ref().filter(|it| it.head == 0 && parent != ROOT) else {
        return;
    };
    let count = body.entries().max(body.lines.is_empty().into());
    let caller = tree.value(parent);
    caller.call(at, name, count);
    caller.count(at, count);
}
