//! What the plan needs to know about a function's blocks.

use std::collections::HashMap;

use super::graph::{Graph, Node};
use super::heirs::Heirs;
use super::markers::Markers;
use crate::llvm::{Block, Kind, Opcode, Value};

/// A branch is unlikely if a hint gives it less than one in this many.
const UNLIKELY: i64 = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// Roughly, the machine instructions that the block becomes.
    pub(super) cost: usize,
    /// Whether it adds to the profile, itself or through a callee that takes its weight.
    pub(super) updates: bool,
    /// The deepest nesting of loops in such a callee.
    pub(super) nesting: usize,
    /// Whether it calls a function or records a value.
    pub(super) calls: bool,
    /// Whether the source says that it seldom runs.
    pub(super) unlikely: bool,
    pub(super) returns: bool,
    /// Whether it is a landing pad or the target of a computed goto. Nothing can be put on the
    /// edges that lead to those.
    pub(super) fixed_entry: bool,
    pub(super) landing_pad: bool,
}

/// A function before it is changed.
pub(super) struct Body<'c> {
    pub(super) blocks: Vec<Block<'c>>,
    pub(super) nodes: HashMap<Block<'c>, Node>,
    pub(super) graph: Graph,
    pub(super) facts: Vec<Facts>,
}

impl<'c> Body<'c> {
    pub(super) fn read(function: Value<'c>, markers: &Markers<'c>, heirs: &Heirs<'c>) -> Self {
        let blocks = function.blocks();
        let nodes: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let targets = |block: &Block<'c>| block.successors().iter().map(|to| nodes[to]).collect();
        let graph = Graph::new(blocks.iter().map(targets).collect());

        let mut facts = vec![Facts::default(); blocks.len()];
        for (node, block) in blocks.iter().enumerate() {
            for instruction in block.instructions() {
                let here = &mut facts[node];
                match instruction.opcode() {
                    _ if markers.is_update(instruction) => {
                        here.updates = true;
                        here.calls |= instruction.callee() != Some(markers.count);
                        continue;
                    }
                    Opcode::Call | Opcode::Invoke => {
                        here.calls |= is_real_call(instruction);
                        here.unlikely |= instruction.has_attribute("cold");
                        if let Some(heir) = heirs.called_by(instruction) {
                            here.updates = true;
                            here.nesting = here.nesting.max(heir.nesting);
                        }
                    }
                    Opcode::Br | Opcode::Switch => {
                        let weights = instruction.branch_weights();
                        let total: i64 = weights.iter().sum();
                        for (to, weight) in block.successors().iter().zip(weights) {
                            let only_way = graph.predecessors[nodes[to]].len() == 1;
                            facts[nodes[to]].unlikely |= only_way && weight * UNLIKELY < total;
                        }
                    }
                    Opcode::Ret => here.returns = true,
                    Opcode::LandingPad => (here.landing_pad, here.fixed_entry) = (true, true),
                    Opcode::IndirectBr => {
                        graph.successors[node].iter().for_each(|&to| facts[to].fixed_entry = true);
                    }
                    _ => {}
                }
                facts[node].cost += usize::from(!is_free(instruction));
            }
        }
        Self { blocks, nodes, graph, facts }
    }

    /// The node that defines a value, unless it is a constant or an argument.
    pub(super) fn node_of(&self, value: Value<'c>) -> Option<Node> {
        self.nodes.get(&value.block()?).copied()
    }

    pub(super) fn phis(&self, node: Node) -> impl Iterator<Item = Value<'c>> {
        self.blocks[node].instructions().into_iter().take_while(|i| i.opcode() == Opcode::Phi)
    }
}

/// Whether an instruction calls an intrinsic whose name starts with one of `families`.
pub(super) fn calls_intrinsic(instruction: Value, families: &[&str]) -> bool {
    let callee = instruction.callee().filter(|callee| callee.kind() == Kind::Function);
    callee.is_some_and(|callee| {
        let name = callee.name();
        let name = name.strip_prefix(b"llvm.");
        name.is_some_and(|name| families.iter().any(|family| name.starts_with(family.as_bytes())))
    })
}

fn is_real_call(call: Value) -> bool {
    !calls_intrinsic(call, &[""]) && call.callee().is_some_and(|f| f.kind() != Kind::InlineAsm)
}

fn is_free(instruction: Value) -> bool {
    use Opcode::{BitCast, Freeze, GetElementPtr, IntToPtr, Phi, PtrToInt, Trunc, ZExt};
    matches!(
        instruction.opcode(),
        Phi | GetElementPtr | BitCast | Freeze | IntToPtr | PtrToInt | Trunc | ZExt
    ) || calls_intrinsic(instruction, &["lifetime.", "assume", "dbg.", "experimental.noalias."])
}
