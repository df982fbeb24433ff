//! Makes each block independent of the others, by passing values through stack slots.
//!
//! A block can then be copied, and entered from a copy of any of its predecessors. `mem2reg`
//! turns the slots back into values afterwards.

use std::collections::HashMap;

use super::body::Body;
use super::graph::Node;
use crate::llvm::{Block, Builder, Opcode, Type, Value};

/// The blocks that a node has become.
#[derive(Clone, Copy)]
pub(super) struct Parts<'c> {
    /// The block that all edges to the node lead to, if the node starts with a check.
    pub(super) head: Option<Block<'c>>,
    pub(super) main: Block<'c>,
    /// After an invoke, the block that stores its result. It alone uses a value from `main`.
    pub(super) tail: Option<Block<'c>>,
}

impl<'c> Parts<'c> {
    pub(super) fn first(self) -> Block<'c> {
        self.head.unwrap_or(self.main)
    }

    pub(super) fn blocks(self) -> impl Iterator<Item = Block<'c>> {
        self.head.into_iter().chain([self.main]).chain(self.tail)
    }
}

pub(super) struct Demoted<'c> {
    /// The new entry block, which holds every fixed stack slot.
    pub(super) entry: Block<'c>,
    pub(super) parts: Vec<Parts<'c>>,
}

impl<'c> Demoted<'c> {
    pub(super) fn slot(&self, ty: Type<'c>) -> Value<'c> {
        Builder::before(self.entry.terminator()).alloca(ty)
    }
}

pub(super) fn demote<'c>(body: &Body<'c>, heads: impl Iterator<Item = Node>) -> Demoted<'c> {
    let entry = add_entry(body.blocks[0]);
    Builder::at_end(entry).jump(body.blocks[0]);
    let parts = body.blocks.iter().map(|&main| Parts { head: None, main, tail: add_tail(main) });
    let mut demoted = Demoted { entry, parts: parts.collect() };
    remove_phis(body, &demoted);
    for node in heads {
        demoted.parts[node].head = Some(add_head(body.blocks[node]));
    }
    Slots { demoted: &demoted, slots: HashMap::new() }.localise_values();
    demoted
}

/// An unfinished entry block before `first`, which takes over its fixed stack slots.
pub(super) fn add_entry(first: Block) -> Block {
    let entry = first.insert_before();
    let builder = Builder::at_end(entry);
    for instruction in first.instructions() {
        if instruction.opcode() == Opcode::Alloca && instruction.operands()[0].integer().is_some() {
            builder.take(instruction);
        }
    }
    entry
}

fn add_tail(block: Block) -> Option<Block> {
    let invoke = block.terminator();
    (invoke.opcode() == Opcode::Invoke && !invoke.users().is_empty()).then(|| {
        let normal = block.successors()[0];
        let tail = normal.insert_before();
        Builder::at_end(tail).located_at(Some(invoke)).jump(normal);
        block.map_successors(|to| if to == normal { tail } else { to });
        tail
    })
}

fn add_head(block: Block) -> Block {
    let head = block.insert_before();
    block.replace_with(head);
    let builder = Builder::at_end(head);
    let pads = block.instructions().into_iter().filter(|i| i.opcode() == Opcode::LandingPad);
    pads.for_each(|pad| builder.take(pad));
    builder.jump(block);
    head
}

/// Each edge stores a phi's value, and the phi's block loads it before anything else.
fn remove_phis<'c>(body: &Body<'c>, demoted: &Demoted<'c>) {
    for (node, &block) in body.blocks.iter().enumerate() {
        let is_prefix = |i: &Value| matches!(i.opcode(), Opcode::Phi | Opcode::LandingPad);
        let Some(last) = block.instructions().into_iter().take_while(is_prefix).last() else {
            continue;
        };
        for phi in body.phis(node) {
            let slot = demoted.slot(phi.ty());
            for (value, from) in phi.incoming() {
                let tail = demoted.parts[body.nodes[&from]].tail;
                let end = tail.filter(|tail| tail.successors()[0] == block).unwrap_or(from);
                Builder::before(end.terminator()).store(value, slot);
            }
            phi.replace_with(Builder::after(last).load(phi.ty(), slot));
            phi.erase();
        }
    }
}

struct Slots<'a, 'c> {
    demoted: &'a Demoted<'c>,
    slots: HashMap<Value<'c>, Value<'c>>,
}

/// How many address computations in a row are repeated at their use.
const RECOMPUTED_DEPTH: u32 = 3;

impl<'c> Slots<'_, 'c> {
    fn localise_values(&mut self) {
        for parts in &self.demoted.parts {
            for block in parts.blocks() {
                let mut local = HashMap::new();
                if Some(block) == parts.tail {
                    local.insert(parts.main.terminator(), parts.main.terminator());
                }
                for user in block.instructions() {
                    user.map_operands(|value| self.fetch(value, user, &mut local, 0));
                }
            }
        }
    }

    /// A stand-in for `value` in the block of `user`, unless it needs none.
    fn fetch(
        &mut self,
        value: Value<'c>,
        user: Value<'c>,
        local: &mut HashMap<Value<'c>, Value<'c>>,
        depth: u32,
    ) -> Option<Value<'c>> {
        let home = value.block()?;
        if home == self.demoted.entry || Some(home) == user.block() {
            return None;
        }
        if let Some(&fetched) = local.get(&value) {
            return Some(fetched);
        }
        let fetched = if depth < RECOMPUTED_DEPTH && is_recomputed(value) {
            let copy = Builder::before(user).copy(value);
            copy.map_operands(|operand| self.fetch(operand, copy, local, depth + 1));
            copy
        } else {
            let slot = *self.slots.entry(value).or_insert_with(|| {
                let slot = self.demoted.slot(value.ty());
                let builder = match value.opcode() {
                    Opcode::Invoke => Builder::before(home.successors()[0].instructions()[0]),
                    _ => Builder::after(value),
                };
                builder.store(value, slot);
                slot
            });
            Builder::before(user).load(value.ty(), slot)
        };
        local.insert(value, fetched);
        Some(fetched)
    }
}

/// A value from a slot becomes a phi of the two copies' values, which needs a register. An
/// address at a constant offset needs none, as long as the code generator can see what it is.
fn is_recomputed(value: Value) -> bool {
    value.opcode() == Opcode::GetElementPtr
        && value.operands()[1..].iter().all(|index| index.integer().is_some())
}
