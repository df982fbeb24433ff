//! What other functions contribute to one function's graph.
//!
//! An address that another function jumps to is an entry point, and the start of any jump
//! table is the end of the one before it. Only functions that may matter are decoded.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::body::Body;
use super::image::Image;
use super::instruction::Opcodes;
use super::references::References;
use super::tables::{Table, TableReader};
use super::x86::scan::{self, SHORT_REACH};
use super::{Architecture, FunctionId, GraphOptions};
use crate::Error;

/// Decoding that starts this far before an instruction is in step when it gets there.
const RUN_UP: u64 = 48;
/// The least size of an x86-64 branch with a 32-bit distance.
const NEAR_JUMP_SIZE: u32 = 5;

pub(super) struct Surroundings<'a> {
    image: &'a Image,
    references: &'a References,
    id: FunctionId,
    body: &'a Body,
    others: HashMap<FunctionId, Body>,
}

/// The hints for the addresses after `start` and before `end`.
fn between(hints: &[(u64, FunctionId)], start: u64, end: u64) -> &[(u64, FunctionId)] {
    let rest = &hints[hints.partition_point(|hint| hint.0 <= start)..];
    &rest[..rest.partition_point(|hint| hint.0 < end)]
}

/// The branch targets that BOLT notes in a function that it will not rewrite.
///
/// With relocations it would patch each branch to a function that it moves. A short jump cannot be
/// patched, and BOLT reads no further than the first.
fn skim(
    image: &Image,
    references: &References,
    options: GraphOptions,
    id: FunctionId,
    body: &Body,
) -> Vec<u64> {
    let may_stop = image.elf.has_relocations && image.elf.architecture == Architecture::X86_64;
    let mut targets = Vec::new();
    for (index, branch) in body.instructions.iter().enumerate() {
        let Some(target) = branch.target else { continue };
        let is_moved = |&other: &FunctionId| other != id && references.is_profiled(other, options);
        if image.functions.containing(target).filter(is_moved).is_some() {
            targets.push(target);
            let next = body.instructions.get(index + 1);
            if may_stop && next.is_some_and(|next| next.offset - branch.offset < NEAR_JUMP_SIZE) {
                break;
            }
        }
    }
    targets
}

impl<'a> Surroundings<'a> {
    pub(super) fn new(
        image: &'a Image,
        references: &'a References,
        id: FunctionId,
        body: &'a Body,
    ) -> Self {
        Self { image, references, id, body, others: HashMap::new() }
    }

    /// A function's body, which is empty if BOLT does not decode it.
    fn body(&mut self, id: FunctionId) -> Result<&Body, Error> {
        if id == self.id {
            return Ok(self.body);
        }
        Ok(match self.others.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) if self.references.is_decoded(self.image, id) => {
                slot.insert(Body::decode(self.image, self.references, id, Opcodes::Unused)?)
            }
            Entry::Vacant(slot) => slot.insert(Body::default()),
        })
    }

    /// The addresses inside the function that other functions' code and tables lead to.
    pub(super) fn entries(&mut self, options: GraphOptions) -> Result<Vec<u64>, Error> {
        let Self { image, references, body: own, .. } = *self;
        let function = &image.functions[self.id];
        let hints = between(&references.hints.entries, function.address, function.end());
        let is_plausible = |to: u64| own.index_at(to.wrapping_sub(function.address)).is_some();
        let mut sources: Vec<_> =
            hints.iter().filter(|hint| is_plausible(hint.0)).map(|hint| hint.1).collect();
        if self.image.elf.architecture == Architecture::X86_64 {
            sources.extend(self.short_jumpers()?);
        }
        sources.sort_unstable();
        sources.dedup();

        let mut entries = self.shared_targets()?;
        for source in sources {
            let is_profiled = references.is_profiled(source, options);
            let body = self.body(source)?;
            if is_profiled && !body.is_rejected {
                entries.extend(&body.outgoing);
                continue;
            }
            let found = match options.strict && !body.is_rejected {
                true => body.outgoing.clone(),
                false => skim(image, references, options, source, body),
            };
            // What leads into the middle of an instruction is data, such as a string at the
            // end of hand-written assembly. It is no reason to give up on code that ran.
            entries.extend(found.into_iter().filter(|&target| is_plausible(target)));
        }
        entries.retain(|&entry| function.contains(entry) && entry != function.address);
        Ok(entries)
    }

    /// Neighbours that may enter the function by a short jump. Hints leave those out,
    /// because too many bytes look like one.
    fn short_jumpers(&self) -> Result<Vec<FunctionId>, Error> {
        let Image { elf, functions, .. } = self.image;
        let function = &functions[self.id];
        let Some(section) = elf.section_at(function.address) else { return Ok(Vec::new()) };
        let before = function.address.saturating_sub(SHORT_REACH + RUN_UP).max(section.address);
        let after = function.end().saturating_add(SHORT_REACH);
        let mut found = Vec::new();
        for (start, end) in [(before, function.address), (function.end(), after)] {
            let code = elf.read_up_to(start, end - start)?;
            for id in functions.overlapping(start, start + code.len() as u64) {
                let from = functions[id].address.max(start);
                let to = (functions[id].end() - start).min(code.len() as u64);
                let mut targets =
                    scan::branch_targets(&code[(from - start) as usize..to as usize], from);
                if targets.any(|target| function.contains(target) && target != function.address) {
                    found.push(id);
                }
            }
        }
        Ok(found)
    }

    /// A table's target is an entry point if the table belongs to another part of a split
    /// function, or if several parts use it.
    fn shared_targets(&mut self) -> Result<Vec<u64>, Error> {
        let mut shared = Vec::new();
        for &part in self.references.parts(self.id) {
            if part != self.id {
                for table in self.body(part)?.tables.clone() {
                    shared.extend(self.targets(table, part)?);
                }
            }
        }
        Ok(shared)
    }

    /// The targets of a table of `owner`.
    pub(super) fn targets(&mut self, table: Table, owner: FunctionId) -> Result<Vec<u64>, Error> {
        let (image, references) = (self.image, self.references);
        let tables = &self.body(owner)?.tables;
        let next = tables.get(tables.partition_point(|other| other.address <= table.address));
        let limit = next.map_or(u64::MAX, |next| next.address);
        let mut targets = TableReader { image, references, owner }.targets(table, limit)?;

        for (index, &target) in targets.iter().enumerate() {
            if target != image.functions[owner].end() && !self.is_instruction(target)? {
                targets.truncate(index);
                break;
            }
        }
        let size = table.layout.entry_size();
        let end = table.address + targets.len() as u64 * size;
        for &(address, source) in between(&references.hints.tables, table.address, end) {
            if self.body(source)?.tables.iter().any(|other| other.address == address) {
                targets.truncate(((address - table.address) / size) as usize);
                break;
            }
        }
        Ok(targets)
    }

    /// Whether an instruction starts at an address, or may for all that BOLT knows.
    fn is_instruction(&mut self, address: u64) -> Result<bool, Error> {
        let functions = &self.image.functions;
        let Some(id) = functions.containing(address) else { return Ok(false) };
        let body = self.body(id)?;
        Ok(body.instructions.is_empty() || body.index_at(address - functions[id].address).is_some())
    }
}
