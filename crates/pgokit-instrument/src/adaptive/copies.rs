//! Makes the copies of a function's blocks.

use std::collections::HashMap;

use super::body::calls_intrinsic;
use super::demote::{Demoted, Parts};
use super::graph::Node;
use super::plan::Plan;
use crate::llvm::{Block, Builder, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Version {
    Counted,
    /// The original blocks are 0. Only unrolled loops have more.
    Uncounted(usize),
}

pub(super) const ORIGINAL: Version = Version::Uncounted(0);

/// Each block of a copy still branches to original blocks.
pub(super) struct Copies<'c> {
    /// For each node, the original first.
    pub(super) of_node: Vec<Vec<(Version, Parts<'c>)>>,
}

impl<'c> Copies<'c> {
    pub(super) fn make(demoted: &Demoted<'c>, plan: &Plan) -> Self {
        let mut of_node: Vec<_> = demoted.parts.iter().map(|&p| vec![(ORIGINAL, p)]).collect();
        for (node, &parts) in demoted.parts.iter().enumerate() {
            let counted = plan.copied[node].then_some(Version::Counted);
            let unrolled =
                (1..plan.unrolled.get(&node).copied().unwrap_or(0)).map(Version::Uncounted);
            for copy in counted.into_iter().chain(unrolled) {
                of_node[node].push((copy, duplicate(parts)));
            }
        }
        Self { of_node }
    }

    /// A copy of a node, or the original if it has no such copy.
    pub(super) fn get(&self, node: Node, wanted: Version) -> Parts<'c> {
        let copies = &self.of_node[node];
        copies.iter().find(|(copy, _)| *copy == wanted).unwrap_or(&copies[0]).1
    }
}

fn duplicate(parts: Parts) -> Parts {
    let mut values = HashMap::new();
    let mut duplicate = |block| duplicate_block(block, &mut values);
    let (head, main) = (parts.head.map(&mut duplicate), duplicate(parts.main));
    Parts { head, main, tail: parts.tail.map(duplicate) }
}

pub(super) fn duplicate_block<'c>(
    block: Block<'c>,
    values: &mut HashMap<Value<'c>, Value<'c>>,
) -> Block<'c> {
    let copy = block.function().append_block();
    let builder = Builder::at_end(copy);
    for instruction in block.instructions() {
        if calls_intrinsic(instruction, &["dbg.", "experimental.noalias.scope.decl"]) {
            continue;
        }
        let twin = builder.copy(instruction);
        twin.map_operands(|operand| values.get(&operand).copied());
        // These hold within one call of an inlined function. Two copies of it in a row would seem
        // to be one call.
        twin.remove_metadata("alias.scope");
        twin.remove_metadata("noalias");
        values.insert(instruction, twin);
    }
    copy
}
