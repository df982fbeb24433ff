//! Adding up fdata.
//!
//! ```text
//! a piece of text ─► parse ─► symbols ─► table ─► listing ─► output
//! ```
//!
//! Most of a line is its names, and lines of one function come together. So names are replaced by
//! numbers, with one look-up for each run of lines, and sums are kept under keys of 16 bytes. The
//! order of the lines changes only how many names are looked up.

mod arena;
mod listing;
mod output;
mod parse;
mod symbols;
mod table;
#[cfg(test)]
mod tests;

use pgokit_perf::{Hits, Mode};

pub(super) use output::Merged;

use super::source::Source;
use super::{InputError, Limit};
use crate::fdata::Header;
use listing::Listing;
use parse::Parser;
use symbols::{Place, Symbols};
use table::{Queue, Table};

/// A record whose names are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    from: Place,
    /// [`Place::NONE`] in a sample.
    to: Place,
    hits: Hits,
}

impl Entry {
    /// The same record, once each symbol `n` has become `numbers[n]`.
    #[inline]
    fn renumbered(self, numbers: &[u32]) -> Self {
        Self { from: self.from.renumbered(numbers), to: self.to.renumbered(numbers), ..self }
    }
}

/// The records of all inputs so far. Any number of threads may add to it at once.
pub(super) struct Sum {
    symbols: Symbols,
    table: Table,
    threads: usize,
}

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<Entry>,
    queue: Queue,
}

impl Sum {
    pub(super) fn new(threads: usize) -> Self {
        Self { symbols: Symbols::new(), table: Table::new(threads), threads }
    }

    /// Adds the rest of `source`. After an error, some of it may have been added.
    pub(super) fn add(
        &self,
        source: &mut Source,
        mode: Mode,
        weigh: impl Fn(Hits) -> Hits,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let Batch { entries, queue } = batch;
        loop {
            let before = source.lines_consumed();
            let piece = source.peek()?;
            if piece.is_empty() {
                return Ok(());
            }
            let mut parser = Parser::new(mode, entries);
            let lines = parser.read(piece).map_err(|(line, problem)| InputError::Line {
                line: before + line as u64,
                problem,
            })?;
            let numbers = &self.symbols.number(&parser.symbols)?[..];
            let in_sum = |it: Entry| Entry { hits: weigh(it.hits), ..it.renumbered(numbers) };
            self.table.add(entries, in_sum, queue);
            let bytes = piece.len();
            source.consume(bytes, lines);
        }
    }

    pub(super) fn finish(self, header: Header, limit: &mut Limit) -> Merged {
        let listing = Listing::new(self.symbols.into_list(), self.table.into_shards(), limit);
        Merged::new(header, listing, self.threads)
    }
}
