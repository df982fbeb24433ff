//! Gathers lines into methods, and methods into dumps.
//!
//! The program's own output may come before a dump, after it, or from a daemon thread in the
//! middle of it. A record counts only if it follows its own instruction and has all its lines.

use std::ops::Range;

use memchr::memmem;
use pgokit_base::text::line_ranges;

use super::bytecode::{Instruction, Listing};
use super::line::{self, Line, Record, Types};
use crate::{Branch, SiteKind, Switch};

/// What one JVM printed.
#[derive(Default)]
pub(super) struct Dump {
    pub(super) methods: Vec<Method>,
    /// The row count that the sizes of its records imply.
    pub(super) width: Option<u32>,
    pub(super) is_whole: bool,
}

#[derive(Default)]
pub(super) struct Method {
    /// The line that names it.
    pub(super) heading: Vec<u8>,
    pub(super) invocations: Option<u64>,
    /// Absent unless its listing is whole.
    pub(super) fingerprint: Option<u64>,
    pub(super) sites: Vec<RawSite>,
    pub(super) branches: Vec<Branch>,
    pub(super) switches: Vec<Switch>,
}

pub(super) struct RawSite {
    pub(super) index: u32,
    pub(super) kind: SiteKind,
    /// Empty for an array store.
    pub(super) target: Vec<u8>,
    pub(super) types: Types,
    pub(super) rows: Vec<(Vec<u8>, u64)>,
}

/// A record that has further lines to come.
enum Unfinished {
    Site(RawSite),
    Branch { index: u32, taken: u64 },
    Switch(Switch),
}

/// The last instruction.
#[derive(Clone, Copy)]
struct LastInstruction {
    index: u32,
    kind: Option<SiteKind>,
    end_of_string: Option<u32>,
    /// Whether it is the last line too.
    is_fresh: bool,
}

/// A method that is being read.
#[derive(Default)]
struct Block {
    method: Method,
    last: Option<LastInstruction>,
    /// What the last instruction that can be a site names.
    target: Vec<u8>,
    unfinished: Option<Unfinished>,
    /// Where the last record's rows start in the method's data, if it has nothing after them.
    rows_start: Option<u32>,
    /// Whether other output may have split an instruction.
    is_garbled: bool,
}

/// Yields each dump of a text.
pub(super) struct Reader<'a> {
    text: &'a [u8],
    lines: Box<dyn Iterator<Item = (usize, Range<usize>)> + 'a>,
    state: State,
}

#[derive(Default)]
struct State {
    dump: Dump,
    block: Option<Block>,
    listing: Listing,
    /// The last line that could be a method's name.
    heading: Vec<u8>,
    line_number: usize,
    /// How many records were left out, and the line of the first.
    damage: Option<(usize, usize)>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { text, lines: Box::new((1..).zip(line_ranges(text))), state: State::default() }
    }

    /// How many records were left out so far, and the line of the first.
    pub(super) fn damage(&self) -> Option<(usize, usize)> {
        self.state.damage
    }
}

impl Iterator for Reader<'_> {
    type Item = Dump;

    fn next(&mut self) -> Option<Dump> {
        let (state, mut buffer) = (&mut self.state, Vec::new());
        for (number, range) in &mut self.lines {
            let is_ended = range.end < self.text.len();
            let text = line::unescape(self.text[range].trim_ascii(), &mut buffer);
            state.line_number = number;
            match line::classify(text) {
                // It may have been cut short.
                Line::Opening(_) if !is_ended => state.accept(Line::Opening(None), text),
                Line::Record { record: Record::Damaged, .. } if !is_ended => {}
                _ if text.is_empty() => {}
                line => state.accept(line, text),
            }
            if state.dump.is_whole {
                return Some(std::mem::take(&mut state.dump));
            }
        }
        // Lines that are missing at the very end are no damage, but the cut.
        state.block.iter_mut().for_each(|block| block.unfinished = None);
        state.close(false);
        Some(std::mem::take(&mut state.dump)).filter(|dump| !dump.methods.is_empty())
    }
}

impl State {
    fn accept(&mut self, line: Line, text: &[u8]) {
        let last = self.block.as_ref().and_then(|block| block.last);
        let end_of_string = last.and_then(|last| last.end_of_string);
        match line {
            Line::Opening(invocations) => self.open(invocations),
            Line::Instruction(next) if end_of_string.is_none_or(|index| index == next.index) => {
                self.instruction(&next);
            }
            // Up to JDK 21, a string constant is printed as it is, and can look like anything.
            _ if end_of_string.is_some() && !matches!(line, Line::Record { .. }) => {
                self.other(text)
            }
            Line::Rule => self.close(true),
            Line::End => {
                self.close(false);
                self.dump.is_whole = !self.dump.methods.is_empty();
            }
            Line::Record { offset, index, record } => self.record(offset, index, record),
            line => {
                if !self.block.as_mut().is_some_and(|block| block.continue_record(line)) {
                    self.other(text);
                }
            }
        }
    }

    fn note_damage(&mut self) {
        self.damage.get_or_insert((0, self.line_number)).0 += 1;
    }

    fn other(&mut self, text: &[u8]) {
        if memmem::find(text, b"::").is_some_and(|at| text[at..].contains(&b'(')) {
            text.clone_into(&mut self.heading);
        }
        if let Some(block) = &mut self.block {
            // Argument and return types make a record longer.
            block.rows_start = None;
            block.is_garbled |=
                block.last.is_some_and(|it| it.is_fresh && it.end_of_string.is_none());
        }
    }

    fn open(&mut self, invocations: Option<u64>) {
        let heading = std::mem::take(&mut self.heading);
        self.close(false);
        if !heading.is_empty() {
            let method = Method { heading, invocations, ..Method::default() };
            self.block = Some(Block { method, ..Block::default() });
        }
    }

    fn close(&mut self, is_whole: bool) {
        self.end_record();
        self.heading.clear();
        let fingerprint = self.listing.take_fingerprint();
        if let Some(Block { mut method, is_garbled, .. }) = self.block.take() {
            method.fingerprint = fingerprint.filter(|_| is_whole && !is_garbled);
            self.dump.methods.push(method);
        }
    }

    /// Only a switch has no line that is known to be its last.
    fn end_record(&mut self) {
        let Some(block) = &mut self.block else { return };
        match block.unfinished.take() {
            Some(Unfinished::Switch(switch)) => block.method.switches.push(switch),
            Some(_) => self.note_damage(),
            None => {}
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        self.end_record();
        let Some(block) = &mut self.block else { return };
        let index = instruction.index;
        // The listing of another method, whose name was lost, must not be taken for this one's.
        if block.last.is_some_and(|last| index <= last.index) {
            return self.close(false);
        }
        self.listing.push(instruction);
        let (kind, end_of_string) = (instruction.site_kind(), instruction.end_of_string());
        if kind.is_some() {
            instruction.target().clone_into(&mut block.target);
        }
        block.last = Some(LastInstruction { index, kind, end_of_string, is_fresh: true });
    }

    fn record(&mut self, offset: u32, index: u32, record: Record) {
        self.end_record();
        let Some(block) = &mut self.block else { return self.note_damage() };
        // A row is two 8-byte cells, and the next record starts right after the last row.
        let rows_size = block.rows_start.take().and_then(|start| offset.checked_sub(start));
        if let Some(size) = rows_size.filter(|size| size % 16 == 0 && size / 16 <= 8) {
            self.dump.width = Some(self.dump.width.map_or(size / 16, |width| width.min(size / 16)));
        }
        if !block.start_record(offset, index, record) {
            block.is_garbled = true;
            self.note_damage();
        }
    }
}

impl Block {
    /// Returns whether the record belongs here.
    fn start_record(&mut self, offset: u32, index: u32, record: Record) -> bool {
        let Some(last) = self.last.as_mut().filter(|last| last.index == index) else {
            return false;
        };
        last.is_fresh = false;
        self.unfinished = match (record, last.kind) {
            (Record::Types(types), Some(kind)) => {
                // Before the rows come a header, the count, and perhaps the other count.
                let cells = if types.nonprofiled.is_some() { 3 } else { 2 };
                self.rows_start = offset.checked_add(8 * cells);
                (types.rows > 0).then(|| {
                    let target = self.target.clone();
                    Unfinished::Site(RawSite { index, kind, target, types, rows: Vec::new() })
                })
            }
            (Record::Branch { taken }, _) => Some(Unfinished::Branch { index, taken }),
            (Record::Switch { default }, _) => {
                Some(Unfinished::Switch(Switch { index, counts: vec![default] }))
            }
            (Record::Jump { taken }, _) => {
                self.method.branches.push(Branch { index, taken, not_taken: 0 });
                None
            }
            (Record::Other, _) => None,
            (Record::Types(_) | Record::Damaged, _) => return false,
        };
        true
    }

    /// Returns whether the line is the next one of the last record.
    fn continue_record(&mut self, line: Line) -> bool {
        match (self.unfinished.take(), line) {
            (Some(Unfinished::Site(mut site)), Line::Row { name, count }) => {
                site.rows.push((name.to_vec(), count));
                match site.rows.len() < site.types.rows as usize {
                    true => self.unfinished = Some(Unfinished::Site(site)),
                    false => self.method.sites.push(site),
                }
            }
            (Some(Unfinished::Branch { index, taken }), Line::NotTaken(not_taken)) => {
                self.method.branches.push(Branch { index, taken, not_taken });
            }
            (Some(Unfinished::Switch(mut switch)), Line::Arm(count)) => {
                switch.counts.push(count);
                self.unfinished = Some(Unfinished::Switch(switch));
            }
            (unfinished, _) => {
                self.unfinished = unfinished;
                return false;
            }
        }
        true
    }
}
