//! The calls, inlined or not, that an instruction stands for.

use std::collections::hash_map::Entry;

use pgokit_binary::Address;
use pgokit_binary::debug::functions::Body;
use pgokit_sampleprof::{Frame, Location, MAX_DEPTH, NameId};

use super::{Program, Result};
use crate::gcc;

pub(super) struct NamedBody {
    body: Body,
    /// That of each scope that has one.
    names: Vec<Option<NameId>>,
}

impl Program {
    /// Replaces `frames` by those of an address, outermost first. Each has its line, counted from
    /// its function's first, and its discriminator as it is in the binary. Code that is not
    /// described has none.
    pub(crate) fn frames(&mut self, address: Address, frames: &mut Vec<Frame>) -> Result<()> {
        frames.clear();
        let part = self.part_at(address)?;
        let function = part.and_then(|part| part.function);
        let Some((function, dwarf)) = function.zip(self.dwarf.as_mut()) else { return Ok(()) };
        let NamedBody { body, names } = match self.bodies.entry(function) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let body = dwarf.body(function)?;
                let names = body.scopes.iter().map(|scope| &scope.name);
                let names = names.map(|name| (!name.is_empty()).then(|| self.names.id(name)));
                place.insert(NamedBody { names: names.collect(), body })
            }
        };
        let mut next = body.at(address);
        while let Some((index, position)) = next {
            let scope = &body.scopes[index];
            // Line 0, which is no line, wraps like any other above the function.
            let offset = position.line.wrapping_sub(scope.first_line.unwrap_or(0)) as u16;
            let at = Location { offset, discriminator: position.discriminator };
            match names[index] {
                Some(name) => frames.push(Frame { name, at }),
                // What was inlined in a function without a name cannot be placed either.
                None => frames.clear(),
            }
            next = scope.caller;
        }
        frames.reverse();
        if self.is_for_gcc() {
            gcc::join_pieces(frames);
            frames.iter_mut().zip(part).for_each(|(outermost, part)| outermost.name = part.name);
        }
        frames.truncate(MAX_DEPTH);
        Ok(())
    }
}
