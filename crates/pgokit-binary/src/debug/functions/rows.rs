//! The rows of one unit's line table, which are decoded a sequence at a time.

use std::ops::Range;

use gimli::{CompleteLineProgram, LineSequence};

use super::paged::Paged;
use super::spans::Spans;

/// The source of the code from an address to the next row's.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) address: u64,
    pub(super) file: u32,
    pub(super) line: u32,
    pub(super) discriminator: u32,
}

pub(super) struct Rows {
    program: CompleteLineProgram<Paged>,
    sequences: Vec<LineSequence<Paged>>,
    by_address: Spans<usize>,
    /// The sequence that was decoded last. One may hold all the unit's functions.
    decoded: Option<(usize, Vec<Row>)>,
}

impl Rows {
    /// Sequences that start below `lowest` are of code that the linker has dropped.
    pub(super) fn new(unit: &gimli::Unit<Paged>, lowest: u64) -> gimli::Result<Option<Self>> {
        let Some(program) = unit.line_program.clone() else { return Ok(None) };
        let (program, mut sequences) = program.sequences()?;
        sequences.retain(|sequence| sequence.start >= lowest);
        let spans = sequences.iter().map(|sequence| sequence.start..sequence.end).zip(0..);
        let by_address = Spans::new(spans.collect());
        Ok(Some(Self { program, sequences, by_address, decoded: None }))
    }

    /// Appends the rows of a range.
    pub(super) fn copy(&mut self, range: &Range<u64>, out: &mut Vec<Row>) -> gimli::Result<()> {
        let mut address = range.start;
        while address < range.end {
            // Of functions that the linker has folded into one, the first is the one that it kept.
            let Some((span, &index)) = self.by_address.at(address).min_by_key(|it| it.1) else {
                out.push(Row { address, file: 0, line: 0, discriminator: 0 });
                let mut starts = self.by_address.all().map(|(span, _)| span.start);
                address = starts.find(|&start| start > address).unwrap_or(range.end);
                continue;
            };
            let end = span.end.min(range.end);
            let rows = self.decode(index)?;
            let first = rows.partition_point(|row| row.address <= address).saturating_sub(1);
            let inside = rows[first..].iter().take_while(|row| row.address < end);
            out.extend(inside.map(|row| Row { address: row.address.max(address), ..*row }));
            address = end;
        }
        Ok(())
    }

    fn decode(&mut self, index: usize) -> gimli::Result<&[Row]> {
        if self.decoded.as_ref().is_none_or(|(decoded, _)| *decoded != index) {
            let (mut rows, mut all) =
                (self.program.resume_from(&self.sequences[index]), Vec::new());
            while let Some((_, row)) = rows.next_row()? {
                let line = row.line().map_or(0, |line| line.get() as u32);
                let discriminator = row.discriminator() as u32;
                all.push(Row {
                    address: row.address(),
                    file: row.file_index() as u32,
                    line,
                    discriminator,
                });
            }
            self.decoded = Some((index, all));
        }
        Ok(self.decoded.as_ref().map_or(&[], |(_, rows)| rows))
    }
}
