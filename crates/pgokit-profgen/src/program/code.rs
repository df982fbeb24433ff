//! A program's instructions.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use pgokit_binary::Address;
use pgokit_binary::code::sweep::{Instruction, Kind};

use super::{Program, Result};

/// The code from one symbol to the next.
struct Stretch {
    range: Range<Address>,
    instructions: Box<[Instruction]>,
}

impl Stretch {
    fn from(&self, address: Address) -> &[Instruction] {
        &self.instructions[self.instructions.partition_point(|it| it.address < address)..]
    }
}

/// Those that have been decoded, by their starts.
#[derive(Default)]
pub(super) struct Stretches(BTreeMap<Address, Arc<Stretch>>);

impl Program {
    /// The first stretch that has code in `range`.
    fn stretch(&mut self, range: Range<Address>) -> Result<Option<Arc<Stretch>>> {
        let before = self.stretches.0.range(..=range.start).next_back();
        if let Some((_, known)) = before.filter(|(_, it)| it.range.contains(&range.start)) {
            return Ok(Some(known.clone()).filter(|_| !range.is_empty()));
        }
        let found = self.sweep.stretch_from(range.start).filter(|it| it.start < range.end);
        let Some(range) = found else { return Ok(None) };
        if let Some(known) = self.stretches.0.get(&range.start) {
            return Ok(Some(known.clone()));
        }
        let stretch = Arc::new(Stretch { instructions: self.sweep.decode(&range)?.into(), range });
        self.stretches.0.insert(stretch.range.start, stretch.clone());
        Ok(Some(stretch))
    }

    fn stretch_at(&mut self, address: Address) -> Result<Option<Arc<Stretch>>> {
        self.stretch(address..Address(address.0.saturating_add(1)))
    }

    /// Whether an address is in code, be it at the start of an instruction or not.
    pub(crate) fn is_in_code(&mut self, address: Address) -> Result<bool> {
        Ok(self.stretch_at(address)?.is_some())
    }

    /// The instruction that starts at an address.
    pub(crate) fn instruction_at(&mut self, address: Address) -> Result<Option<Instruction>> {
        let next = self.stretch_at(address)?.and_then(|it| it.from(address).first().copied());
        Ok(next.filter(|it| it.address == address))
    }

    /// The instruction that ends at an address.
    pub(crate) fn instruction_before(&mut self, address: Address) -> Result<Option<Instruction>> {
        let Some(stretch) = self.stretch_at(Address(address.0.wrapping_sub(1)))? else {
            return Ok(None);
        };
        let before = stretch.instructions.len() - stretch.from(address).len();
        Ok(stretch.instructions[..before].last().copied())
    }

    /// The instructions that start in a range.
    pub(crate) fn instructions(&mut self, mut range: Range<Address>) -> Result<Vec<Instruction>> {
        let mut all = Vec::new();
        while let Some(stretch) = self.stretch(range.clone())? {
            all.extend(stretch.from(range.start).iter().take_while(|it| it.address < range.end));
            range.start = stretch.range.end;
        }
        Ok(all)
    }

    /// The first instruction from an address on that cannot be passed without a recorded branch.
    pub(crate) fn barrier_from(&mut self, mut address: Address) -> Result<Address> {
        const END: Address = Address(u64::MAX);
        while let Some(stretch) = self.stretch(address..END)? {
            let is_barrier =
                |it: &&Instruction| matches!(it.kind, Kind::Call | Kind::Return | Kind::Jump);
            if let Some(barrier) = stretch.from(address).iter().find(is_barrier) {
                return Ok(barrier.address);
            }
            address = stretch.range.end;
        }
        Ok(END)
    }
}
