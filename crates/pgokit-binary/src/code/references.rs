//! What the rest of the program contributes to each function's graph.
//!
//! An address that another function jumps to is an entry point, and the start of any jump
//! table is the end of the one before it. Finding those takes one pass over all the code.

use std::collections::HashMap;
use std::io;

use super::body::{self, Body};
use super::relocations::{Relocations, is_inner};
use super::tables::{Table, TableReader};
use super::{FunctionId, Program};
use crate::Error;

#[derive(Default)]
pub(super) struct References {
    pub(super) relocations: Relocations,
    /// For each fragment, the function that it was split from.
    parents: HashMap<FunctionId, FunctionId>,
    /// Every jump table with each function that mentions it, sorted.
    tables: Vec<(Table, FunctionId)>,
    /// The secondary entry points of all functions, sorted.
    pub(super) entries: Vec<u64>,
    /// Why the search stopped early.
    failure: Option<Error>,
}

impl References {
    pub(super) fn gather(program: &Program) -> Self {
        Self::try_gather(program)
            .unwrap_or_else(|error| Self { failure: Some(error), ..Self::default() })
    }

    /// Fails, each time that it is asked, if the search did.
    pub(super) fn complete(&self) -> Result<&Self, Error> {
        match &self.failure {
            None => Ok(self),
            Some(Error::Corrupt(cause)) => Err(Error::Corrupt(cause.clone())),
            Some(Error::Unreadable(cause)) => {
                Err(Error::Unreadable(io::Error::new(cause.kind(), cause.to_string())))
            }
            Some(other) => Err(Error::Corrupt(other.to_string())),
        }
    }

    fn try_gather(program: &Program) -> Result<Self, Error> {
        let functions = &program.functions;
        let mut references = Self {
            relocations: Relocations::read(program)?,
            parents: functions.fragments(&program.symbols).into_iter().collect(),
            ..Self::default()
        };
        let mut entries = std::mem::take(&mut references.relocations.entries);
        entries.extend(&functions.inner_symbols);
        let mut tables = Vec::new();
        for id in functions.ids().filter(|&id| functions[id].is_decodable()) {
            let code = Body::read_code(program, &functions[id])?;
            let body = Body::decode(program, &references, id, code)?;
            entries.extend(body.outgoing.iter().filter(|&&target| is_inner(program, target)));
            tables.extend(body.tables.iter().map(|&table| (table, id)));
        }
        tables.sort_unstable();
        references.tables = tables;
        references.add_shared_targets(program, &mut entries)?;
        entries.sort_unstable();
        entries.dedup();
        references.entries = entries;
        Ok(references)
    }

    /// A table's target is an entry point if it lies in another fragment, or if several
    /// fragments use the table.
    fn add_shared_targets(&self, program: &Program, entries: &mut Vec<u64>) -> Result<(), Error> {
        let functions = &program.functions;
        let mut split: Vec<_> =
            self.parents.iter().flat_map(|(&one, &other)| [one, other]).collect();
        split.sort_unstable();
        for users in self.tables.chunk_by(|one, other| one.0.address == other.0.address) {
            let (table, owner) = users[0];
            if users.len() == 1 && split.binary_search(&owner).is_err() {
                continue;
            }
            for target in self.targets(program, table, None)? {
                if (users.len() > 1 || !functions[owner].contains(target))
                    && is_inner(program, target)
                {
                    entries.push(target);
                }
            }
        }
        Ok(())
    }

    /// The targets of a table. `decoded` saves decoding a function that the caller has at hand.
    pub(super) fn targets(
        &self,
        program: &Program,
        table: Table,
        decoded: Option<(FunctionId, &Body)>,
    ) -> Result<Vec<u64>, Error> {
        let functions = &program.functions;
        let first = self.tables.partition_point(|(other, _)| other.address < table.address);
        let Some(&(_, owner)) = self.tables.get(first) else { return Ok(Vec::new()) };
        let mut others = HashMap::new();
        let mut failure = None;
        let is_instruction = |target| {
            let Some(id) = functions.containing(target) else { return false };
            let function = &functions[id];
            let body = match decoded {
                Some((known, body)) if known == id => body,
                _ if !function.is_decodable() => return true,
                _ => others.entry(id).or_insert_with(|| {
                    let code =
                        Body::read_code(program, function).map_err(|error| failure = Some(error));
                    let listing = body::list(program, function, &code.unwrap_or_default());
                    Body { instructions: listing.instructions, ..Body::default() }
                }),
            };
            body.index_at(target - function.address).is_some()
        };
        let targets =
            TableReader { program, references: self, owner }.targets(table, is_instruction);
        failure.map_or(targets, Err)
    }

    /// Where the first table after `address` starts.
    pub(super) fn next_table(&self, address: u64) -> u64 {
        let next = self.tables.partition_point(|(table, _)| table.address <= address);
        self.tables.get(next).map_or(u64::MAX, |(table, _)| table.address)
    }

    /// Whether two functions are the same, or parts of one that was split.
    pub(super) fn are_related(&self, one: FunctionId, other: FunctionId) -> bool {
        let root = |id| self.parents.get(&id).copied().unwrap_or(id);
        one == other || root(one) == root(other)
    }
}
