//! Adding up fdata.
//!
//! A line is a *key*, which names one or two places, and then its counts. The table holds keys in
//! their one plain spelling. So a line whose leading bytes are in the table is known to be well
//! formed, and only its counts are parsed. Any other line is parsed in full and respelled.

mod arena;
mod listing;
mod output;
mod table;

use std::mem;

use pgokit_base::text::{self, line_ranges};
use pgokit_perf::{Hits, Mode};

pub(super) use output::Merged;

use super::source::Source;
use super::{InputError, Limit};
use crate::fdata::{Header, line};
use table::{Queue, Table};

/// The records of all inputs so far. Any number of threads may add to it at once.
pub(super) struct Sum {
    // Inputs are added before their kinds are compared, and a key is only well formed in its mode.
    branches: Table,
    samples: Table,
    threads: usize,
}

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Batch {
    queue: Queue,
    /// Where the lines start that must be parsed in full.
    unknown: Vec<usize>,
    /// The keys of those lines, respelled.
    keys: Vec<u8>,
}

impl Sum {
    pub(super) fn new(threads: usize) -> Self {
        Self { branches: Table::new(threads), samples: Table::new(threads), threads }
    }

    /// Adds the rest of `source`. After an error, some of it may have been added.
    pub(super) fn add(
        &self,
        source: &mut Source,
        mode: Mode,
        weigh: impl Fn(Hits) -> Hits + Copy,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let table = if mode == Mode::Branches { &self.branches } else { &self.samples };
        loop {
            let before = source.lines_consumed();
            let piece = source.peek()?;
            if piece.is_empty() {
                return Ok(());
            }
            let lines = batch.add_known(piece, mode, weigh, table);
            batch.add_unknown(piece, mode, weigh, table).map_err(|(start, problem)| {
                let line = before + line_ranges(&piece[..start]).count() as u64 + 1;
                InputError::Line { line, problem }
            })?;
            let bytes = piece.len();
            source.consume(bytes, lines);
        }
    }

    pub(super) fn finish(&mut self, header: Header, limit: &mut Limit) -> Merged {
        let table =
            if header.mode == Mode::Branches { &mut self.branches } else { &mut self.samples };
        Merged::new(header, mem::take(table).into_records(), self.threads, limit)
    }
}

impl Batch {
    /// Adds the lines whose keys are in the table, and notes the rest. Returns the number of lines.
    fn add_known(
        &mut self,
        piece: &[u8],
        mode: Mode,
        weigh: impl Fn(Hits) -> Hits,
        table: &Table,
    ) -> usize {
        self.unknown.clear();
        table.prepare(&mut self.queue);
        let mut lines = 0;
        for range in line_ranges(piece) {
            lines += 1;
            match line::split_counts(&piece[range.clone()], mode) {
                Some((key, hits)) => table.enqueue(&mut self.queue, range.start, key, weigh(hits)),
                None => self.unknown.push(range.start),
            }
        }
        table.add_known(&mut self.queue, piece, &mut self.unknown);
        lines
    }

    /// An error has the start of the first bad line, and what is wrong with it.
    fn add_unknown(
        &mut self,
        piece: &[u8],
        mode: Mode,
        weigh: impl Fn(Hits) -> Hits,
        table: &Table,
    ) -> Result<(), (usize, String)> {
        self.unknown.sort_unstable();
        self.keys.clear();
        for &start in &self.unknown {
            let length = line_ranges(&piece[start..]).next().map_or(0, |line| line.end);
            let Some(line) = text::lines(&piece[start..start + length]).next() else { continue };
            let (key, hits) = line::parse(line.text, mode).map_err(|problem| (start, problem))?;
            let at = self.keys.len();
            key.write(&mut self.keys);
            table.enqueue(&mut self.queue, at, &self.keys[at..], weigh(hits));
        }
        table.add_new(&mut self.queue, &self.keys);
        Ok(())
    }
}
