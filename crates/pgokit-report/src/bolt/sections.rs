//! One function's view: its blocks, edges, calls and samples.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use pgokit_binary::Error;
use pgokit_binary::debug::LineTable;
use pgokit_bolt::Hits;
use pgokit_bolt::fit::Code;
use pgokit_bolt::model::{Cause, Counts, Position};

use crate::model::{Bar, Cell, Column, Count, Function, Label, Section, Style, grouped};

const COUNT: Column = Column("Count", Style::Heat);
const MISSES: Column = Column("Mispredicted", Style::Number);
const RATE: Column = Column("Miss rate", Style::Share);
const SOURCE: Column = Column("Source", Style::Code);
const FIT: Column = Column("In the binary", Style::Text);
const FROM: Column = Column("From", Style::Code);

/// How much of a path is shown: enough for `crate/src/lib.rs`.
const PATH_PARTS: usize = 3;

/// What a function's sections are made from.
pub(super) struct View<'a, 'l> {
    pub(super) counts: &'a Counts<'a>,
    pub(super) code: Option<&'a Code>,
    pub(super) lines: Option<&'a LineTable<'l>>,
    /// All functions, for the names of callees.
    pub(super) functions: &'a [Function],
    pub(super) has_branches: bool,
    pub(super) has_mispredictions: bool,
    pub(super) max_rows: usize,
}

/// What every row of a table ends with.
struct Row {
    hits: Hits,
    /// The instruction whose line is shown.
    source: Position,
    fits: bool,
}

impl View<'_, '_> {
    pub(super) fn sections(&self) -> Result<Vec<Section>, Error> {
        let sections =
            [self.blocks()?, self.samples()?, self.edges()?, self.callees(), self.sites()?];
        Ok(sections.into_iter().flatten().collect())
    }

    fn blocks(&self) -> Result<Option<Section>, Error> {
        let Some((code, cfg)) = self.code.and_then(|code| Some((code, code.cfg.as_ref()?))) else {
            return Ok(None);
        };
        let mut sums = BTreeMap::<usize, u128>::new();
        for arrival in self.counts.arrivals.iter().filter(|arrival| code.admits(arrival)) {
            let Some((index, is_start)) = code.block_of(arrival.at) else { continue };
            let block = &cfg.blocks[index];
            let is_counted = match arrival.cause {
                Cause::Sample => true,
                Cause::Edge(_) => is_start,
                // Any other is a return from outside, which the edge from its call has counted.
                Cause::Entry(_) => is_start && (block.entry.is_some() || block.is_landing_pad),
            };
            if is_counted {
                *sums.entry(index).or_default() += u128::from(arrival.hits.count);
            }
        }
        let mut note = match self.has_branches {
            true => "A block's count is the sum of the edges into it and, at an entry point or a landing pad, the entries from other code.",
            false => "A block's count is the samples that lie in it, so it grows with the time spent there.",
        }
        .to_owned();
        let hottest = self.hottest(sums.into_iter().collect(), |it| it.1, &mut note);
        let mut columns = vec![
            Column("Block", Style::Number),
            Column("Address", Style::Code),
            Column("Instructions", Style::Number),
            COUNT,
        ];
        self.add_source(&mut columns, &mut note, "its first instruction that has a line");
        let mut rows = Vec::new();
        for (index, sum) in hottest {
            let block = &cfg.blocks[index];
            let start = Position::Offset(block.offset.into());
            let mut cells = vec![
                Cell::Count(Count(index as u128)),
                code.address_of(start).map_or(Cell::Empty, |it| Cell::Text(format!("{:#x}", it.0))),
                Cell::Count(Count(block.instructions.into())),
                Cell::Count(Count(sum)),
            ];
            if let Some(lines) = self.lines {
                let first = code.address_of(start).map(|it| lines.first_in(it, block.size.into()));
                cells.push(source_cell(first.transpose()?.flatten()));
            }
            rows.push(cells);
        }
        Ok((!rows.is_empty()).then_some(Section::Table { title: "Blocks", note, columns, rows }))
    }

    fn samples(&self) -> Result<Option<Section>, Error> {
        let samples = self.counts.arrivals.iter().filter(|arrival| arrival.cause == Cause::Sample);
        let rows = samples.map(|it| {
            (
                it.at,
                Row {
                    hits: it.hits,
                    source: it.at,
                    fits: self.code.is_none_or(|code| code.admits(it)),
                },
            )
        });
        let note = "How often the program was found at each place.";
        let cells = |at, fits| vec![self.place(at, fits)];
        self.table("Samples", note, vec![Column("At", Style::Code)], rows.collect(), cells)
    }

    fn edges(&self) -> Result<Option<Section>, Error> {
        let rows = self.counts.edges().map(|(from, it)| {
            let source = self.code.map_or(from, |code| code.source_of(from));
            let fits = self.code.is_none_or(|code| code.admits(it));
            ((source, it.at), Row { hits: it.hits, source, fits })
        });
        let note = "How often each branch within the function was seen taken, or control fell through into the next block.";
        let cells = |(from, to), fits| vec![self.place(from, fits), self.place(to, fits)];
        self.table("Edges", note, vec![FROM, Column("To", Style::Code)], rows.collect(), cells)
    }

    fn sites(&self) -> Result<Option<Section>, Error> {
        let rows = self.counts.calls.iter().map(|call| {
            let fits = self.code.is_none_or(|code| code.can_call_from(call.from));
            (call, Row { hits: call.hits, source: call.from, fits })
        });
        let note = "The same calls, by the instruction that made them.";
        let columns = vec![FROM, Column("Callee", Style::Code)];
        self.table("Call sites", note, columns, rows.collect(), |call, fits| {
            vec![self.place(call.from, fits), Cell::Label(self.callee(call.callee))]
        })
    }

    fn callees(&self) -> Option<Section> {
        let mut sums = BTreeMap::<_, u128>::new();
        for call in &self.counts.calls {
            *sums.entry(call.callee).or_default() += u128::from(call.hits.count);
        }
        let total: u128 = sums.values().sum();
        let mut note =
            "Calls and jumps from here to other functions, and to this one's start.".to_owned();
        let hottest = self.hottest(sums.into_iter().collect(), |it| it.1, &mut note);
        let rest = total - hottest.iter().map(|it| it.1).sum::<u128>();
        let bars = hottest.into_iter().map(|(callee, sum)| (self.callee(callee), sum));
        let bars = bars.chain((rest > 0).then(|| (Label::new("(the other callees)", None), rest)));
        let rows = bars.map(|(label, sum)| Bar { label, count: Some(Count(sum)), missing: false });
        (total > 0).then(|| Section::Bars { title: "Calls".to_owned(), note, rows: rows.collect() })
    }

    /// The hottest rows: the cells that `lead` makes, and then those that the profile can fill.
    fn table<T>(
        &self,
        title: &'static str,
        note: &str,
        mut columns: Vec<Column>,
        rows: Vec<(T, Row)>,
        lead: impl Fn(T, bool) -> Vec<Cell>,
    ) -> Result<Option<Section>, Error> {
        if rows.is_empty() {
            return Ok(None);
        }
        let mut note = note.to_owned();
        let hottest = self.hottest(rows, |(_, row)| row.hits.count.into(), &mut note);
        let has_misfits = hottest.iter().any(|(_, row)| !row.fits);
        columns.push(COUNT);
        if self.has_mispredictions {
            columns.extend([MISSES, RATE]);
            note.push_str(" The miss rate is a row's mispredictions over its count.");
        }
        self.add_source(&mut columns, &mut note, "the instruction in the first column");
        columns.extend(has_misfits.then_some(FIT));
        let mut rows = Vec::new();
        for (key, Row { hits: Hits { count, mispredicted }, source, fits }) in hottest {
            let mut cells = lead(key, fits);
            cells.push(Cell::Count(count.into()));
            if self.has_mispredictions {
                let rate = match count > 0 && mispredicted <= count {
                    true => Cell::Share((1e4 * mispredicted as f64 / count as f64).round() / 1e4),
                    false => Cell::Empty,
                };
                cells.extend([Cell::Count(mispredicted.into()), rate]);
            }
            cells.extend(self.line(source, fits)?);
            if has_misfits {
                cells.push(if fits { Cell::Empty } else { Cell::Text("does not fit".to_owned()) });
            }
            rows.push(cells);
        }
        Ok(Some(Section::Table { title, note, columns, rows }))
    }

    /// Sorts and caps rows, and tells the note of any that are left out.
    fn hottest<T>(&self, mut rows: Vec<T>, count: fn(&T) -> u128, note: &mut String) -> Vec<T> {
        rows.sort_by_key(|row| Reverse(count(row)));
        if rows.len() > self.max_rows {
            note.push_str(&format!(
                " These are the hottest {} of {}.",
                self.max_rows,
                grouped(rows.len())
            ));
            rows.truncate(self.max_rows);
        }
        rows
    }

    fn callee(&self, callee: Option<usize>) -> Label {
        match callee.map(|row| &self.functions[row]) {
            Some(function) => Label::new(&function.name, Some(function.symbol.clone())),
            None => Label::new("(unknown code)", None),
        }
    }

    /// An address and its block where those are known, or else what the profile says.
    fn place(&self, place: Position, fits: bool) -> Cell {
        let code = self.code.filter(|_| fits);
        let found = code.and_then(|code| Some((code.address_of(place)?.0, code.block_of(place))));
        Cell::Text(match (found, place) {
            (Some((address, Some((block, _)))), _) => format!("{address:#x} (block {block})"),
            (_, Position::Block(block, 0)) => format!("block {block}"),
            (_, Position::Block(block, offset)) => format!("block {block} +{offset:#x}"),
            (Some((address, None)), _) => format!("{address:#x}"),
            (None, Position::Offset(offset)) => format!("+{offset:#x}"),
        })
    }

    fn add_source(&self, columns: &mut Vec<Column>, note: &mut String, instruction: &str) {
        if self.code.is_some() && self.lines.is_some() {
            columns.push(SOURCE);
            note.push_str(&format!(" The source is that of {instruction}."));
        }
    }

    /// The cell for [`Self::add_source`]'s column, if it adds one.
    fn line(&self, place: Position, fits: bool) -> Result<Option<Cell>, Error> {
        let Some((code, lines)) = self.code.zip(self.lines) else { return Ok(None) };
        let line = code.address_of(place).filter(|_| fits).map_or(Ok(None), |it| lines.at(it))?;
        Ok(Some(source_cell(line)))
    }
}

fn source_cell(line: Option<(&str, u32)>) -> Cell {
    line.map_or(Cell::Empty, |(path, line)| {
        let start = path.rmatch_indices('/').nth(PATH_PARTS - 1).map_or(0, |(at, _)| at + 1);
        Cell::Text(format!("{}:{line}", &path[start..]))
    })
}
