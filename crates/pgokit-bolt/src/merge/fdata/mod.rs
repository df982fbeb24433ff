//! Adding up fdata.
//!
//! ```text
//! a piece of text ─► parse, rows ─► symbols ─► table ─► listing ─► output
//! ```
//!
//! Most of a line is its names, and lines of one function come together. So names are replaced by
//! numbers, with one look-up for each run of lines, and each function has its sums side by side.
//! The order of the lines changes only the speed.

mod arena;
mod listing;
mod output;
mod packed;
mod parse;
mod rows;
mod symbols;
mod table;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pgokit_base::ordered::lock;
use pgokit_perf::{Hits, Mode};

pub(super) use output::Merged;

use super::source::Source;
use super::{InputError, Limit, Weight};
use crate::fdata::Header;
use listing::Listing;
use parse::{Parsed, Records};
use symbols::{Place, Symbols};
use table::Table;

/// Each table may grow to the size of the result. A thread needs one for a third of its time.
const MAX_TABLES: usize = 8;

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
    /// They add up to the sum. Any but the first is used only if another was found busy.
    tables: Vec<Mutex<Table>>,
    threads: usize,
}

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Batch {
    records: Records,
    /// The table that it used last, and so has in its cache.
    table: usize,
}

impl Sum {
    pub(super) fn new(threads: usize) -> Self {
        let tables = (0..threads.min(MAX_TABLES)).map(|_| Mutex::default()).collect();
        Self { symbols: Symbols::new(), tables, threads }
    }

    /// Adds the next lines of `source`. Returns false if there were none.
    pub(super) fn add(
        &self,
        source: &mut Source,
        mode: Mode,
        weight: Weight,
        Batch { records, table }: &mut Batch,
    ) -> Result<bool, InputError> {
        let before = source.lines_consumed();
        let piece = source.peek()?;
        let (mut text, mut count) = (piece, 0);
        while !text.is_empty() {
            let Parsed { symbols, lines, rest } =
                parse::batch(text, mode, records).map_err(|(line, problem)| InputError::Line {
                    line: before + (count + line) as u64,
                    problem,
                })?;
            let numbers = self.symbols.number(&symbols)?;
            self.free_table(table).add(records, &numbers, weight);
            (text, count) = (rest, count + lines);
        }
        let bytes = piece.len();
        source.consume(bytes, count);
        Ok(bytes > 0)
    }

    /// Takes the table at `index`, or else the next that is free, and leaves `index` at that.
    fn free_table(&self, index: &mut usize) -> MutexGuard<'_, Table> {
        for _ in 0..self.tables.len() {
            if let Ok(table) = self.tables[*index].try_lock() {
                return table;
            }
            *index = (*index + 1) % self.tables.len();
        }
        lock(&self.tables[*index])
    }

    pub(super) fn finish(self, header: Header, limit: &mut Limit) -> Merged {
        let tables = self.tables.into_iter().map(Mutex::into_inner);
        let tables = tables.map(|table| table.unwrap_or_else(PoisonError::into_inner)).collect();
        let listing = Listing::new(self.symbols.into_list(), tables, limit);
        Merged::new(header, listing, self.threads)
    }
}
