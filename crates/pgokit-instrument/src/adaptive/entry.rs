//! The test that chooses a copy at a function's entry.

use super::markers::Markers;
use super::records::Records;
use super::sites::Sites;
use super::weave::ODDS;
use crate::llvm::{Block, Builder, Value};

pub(super) struct Entry<'a, 'c> {
    pub(super) markers: &'a Markers<'c>,
    pub(super) sites: &'a mut Sites,
}

impl<'c> Entry<'_, 'c> {
    /// Ends `block` with a check, which goes on in `uncounted` unless the call is a sample. Returns
    /// the place where a sample goes on, and its weight.
    pub(super) fn check(
        &mut self,
        block: Block<'c>,
        uncounted: Block<'c>,
        records: &Records<'c>,
    ) -> (Builder<'c>, Value<'c>) {
        let (markers, builder) = (self.markers, located(block));
        let offset = builder.int(64).constant(self.sites.take(block.function(), 1) as u64);
        let (lane, sample) = (builder.call(markers.lane, &[]), block.function().append_block());
        builder
            .branch(builder.call(markers.due, &[lane, offset]), [(sample, 1), (uncounted, ODDS)]);
        let builder = located(sample);
        let weight = builder.call(markers.weight, &[lane, offset, records.data]);
        (builder, weight)
    }

    /// The same for an heir that starts cold, and was given a weight that may be 0.
    pub(super) fn test(
        &self,
        block: Block<'c>,
        uncounted: Block<'c>,
        records: &Records<'c>,
        weight: Value<'c>,
    ) -> Builder<'c> {
        let (builder, counted) = (located(block), block.function().append_block());
        let skips = builder.call(self.markers.skips, &[records.flags, weight]);
        builder.branch(skips, [(uncounted, ODDS), (counted, 1)]);
        located(counted)
    }
}

/// The end of `block`, at the function's first source location. A call of a copy must have one.
pub(super) fn located(block: Block) -> Builder {
    let mut instructions = block.function().blocks().into_iter().flat_map(Block::instructions);
    Builder::at_end(block).located_at(instructions.find(|it| it.has_location()))
}
