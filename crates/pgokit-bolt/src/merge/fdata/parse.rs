//! Turning a batch of lines of fdata into records, with a list of the symbols that they name.
//!
//! A line in the spelling that tools write becomes one of the [`Rows`], and its names are first
//! compared with the latest source's. Any other line goes to [`line::parse`], which alone decides
//! what is an error.

use std::num::NonZeroU128;

use multiversion::multiversion;
use pgokit_base::text::{self, line_ranges};
use pgokit_perf::{Hits, Mode};

use super::Entry;
use super::rows::{EACH, MAX_ROWS, Rows, ZERO, field, long_number};
use super::symbols::{Place, Symbol};
use crate::fdata::line::{self, CODE_KINDS, Endpoint};

/// How many bytes of a name are compared at once.
const STEP: usize = 32;
/// Room for the fields after a name.
const FIELDS: usize = 32;

/// From byte `STEP - n` on, a mask of `n` bytes.
const MASKS: [[u8; STEP]; 2] = [[0xff; STEP], [0; STEP]];

/// What the lines of a batch hold, apart from their names.
#[derive(Default)]
pub(super) struct Records {
    pub(super) rows: Box<Rows>,
    /// Of lines that are spelled otherwise.
    pub(super) others: Vec<Entry>,
}

/// What else was found in a batch.
pub(super) struct Parsed<'text> {
    /// What the records' numbers refer to. A symbol may be here several times.
    pub(super) symbols: Vec<Symbol<&'text [u8]>>,
    pub(super) lines: usize,
    pub(super) rest: &'text [u8],
}

/// Reads some lines from the start. An error has the first bad one's number, from 1, and what is wrong.
pub(super) fn batch<'text>(
    text: &'text [u8],
    mode: Mode,
    records: &mut Records,
) -> Result<Parsed<'text>, (usize, String)> {
    let mut parser = Parser::new(text, mode, records);
    if parser.read_quickly().is_none() {
        parser = Parser::new(text, mode, records);
        while !parser.parsed.rest.is_empty() {
            parser.any_line().map_err(|problem| (parser.parsed.lines, problem))?;
        }
    }
    Ok(parser.parsed)
}

struct Parser<'text, 'out> {
    mode: Mode,
    parsed: Parsed<'text>,
    records: &'out mut Records,
}

/// A symbol that has been read, as `KIND NAME` and a space.
#[derive(Clone, Copy)]
struct Known<'text> {
    /// All but its last [`STEP`] bytes.
    front: &'text [u8],
    /// The bytes after those, and which of them are the symbol's.
    back: [u8; STEP],
    mask: [u8; STEP],
    /// Of the whole.
    length: usize,
    number: u32,
}

impl<'text> Known<'text> {
    /// Adds the symbol at the start of `text` to `symbols`.
    #[inline(always)]
    fn new(text: &'text [u8], symbols: &mut Vec<Symbol<&'text [u8]>>) -> Option<Self> {
        let length = add_spelled(text, symbols)?;
        let (front, rest) = text.split_at(length.saturating_sub(STEP));
        let mask = *MASKS.as_flattened()[STEP.saturating_sub(length)..].first_chunk()?;
        Some(Self { front, back: *rest.first_chunk()?, mask, length, number: last(symbols) })
    }

    /// What follows the symbol, if `text` starts with it.
    #[inline(always)]
    fn strip<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        // Long names differ most at their ends.
        let (front, rest) = text.split_at_checked(self.front.len())?;
        let is_same = is_same(rest.first_chunk()?, &self.back, &self.mask)
            && (front.is_empty() || front == self.front);
        if is_same { text.get(self.length..) } else { None }
    }
}

/// Adds the symbol at the start of `text`, and returns its length with the space after it.
#[inline(never)]
fn add_spelled<'text>(text: &'text [u8], symbols: &mut Vec<Symbol<&'text [u8]>>) -> Option<usize> {
    let [kind, b' ', rest @ ..] = text else { return None };
    let name = name(rest).filter(|_| CODE_KINDS.contains(kind))?;
    symbols.push(Symbol { kind: *kind, name, high: 0 });
    Some(2 + name.len() + 1)
}

/// The number of the newest symbol.
#[inline(always)]
fn last(symbols: &[Symbol<&[u8]>]) -> u32 {
    // A piece of text is far below 4 GiB.
    (symbols.len() - 1) as u32
}

/// Reads branches or samples that have single spaces and short offsets, until the rows are full.
/// It stops at any other line, and at one near the end of the text.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn usual_lines<'text, const BRANCHES: bool>(
    parsed: &mut Parsed<'text>,
    rows: &mut Rows,
    long_counts: &mut Vec<(usize, Hits)>,
) {
    let (mut text, mut row, symbols) = (parsed.rest, rows.length, &mut parsed.symbols);
    'runs: while let Some(source) = Known::new(text, symbols) {
        while row < MAX_ROWS {
            let Some(mut rest) = source.strip(text) else { continue 'runs };
            let (mut target, mut to, mut mispredicted) = (0, ZERO, ZERO);
            let Some((from, length)) = field(rest) else { break };
            // No line with these names ends before this, since each field has two bytes or more.
            let mut shortest = source.length + 3;
            rest = &rest[length..];
            if BRANCHES {
                let length;
                (target, length) = match source.strip(rest) {
                    Some(_) => (source.number, source.length),
                    None => match add_spelled(rest, symbols) {
                        Some(length) => (last(symbols), length),
                        None => break,
                    },
                };
                (shortest, rest) = (shortest + length + 4, &rest[length..]);
            }
            if rest.len() < FIELDS {
                break;
            }
            if BRANCHES {
                let Some((digits, length)) = field(rest) else { break };
                (to, rest) = (digits, &rest[length..]);
            }
            let counts = rest;
            if BRANCHES {
                // Most branches are never mispredicted, and instrumentation records none.
                if let [b'0', b' ', after @ ..] = rest {
                    rest = after;
                } else if let Some((digits, length)) = field(rest) {
                    (mispredicted, rest) = (digits, &rest[length..]);
                }
                // If that number is too long for a field, the count fails on it too.
            }
            rows.symbols[row] = [source.number, target];
            (rows.from[row], rows.to[row], rows.mispredicted[row]) = (from, to, mispredicted);
            // Each field's place waits for the one before. The next line need not wait for them all.
            (rows.count[row], text) = match field(rest).zip(after_newline(text, shortest)) {
                Some(((count @ [.., b'\n'], _), next)) => (count, next),
                _ => match unusual_counts::<BRANCHES>(counts, row, long_counts) {
                    Some(next) => (ZERO, next),
                    None => break,
                },
            };
            row += 1;
        }
        break;
    }
    parsed.lines += row - std::mem::replace(&mut rows.length, row);
    parsed.rest = text;
}

/// What follows the first line feed in the 16 bytes from `start` on.
#[inline(always)]
fn after_newline(text: &[u8], start: usize) -> Option<&[u8]> {
    let text = text.get(start..)?;
    let words = text.first_chunk::<16>()?.as_chunks().0;
    let find =
        |at: usize| first_below(u64::from_le_bytes(words[at]) ^ (u64::from(b'\n') * EACH), 1);
    let found = NonZeroU128::new(u128::from(find(1)) << 64 | u128::from(find(0)))?;
    Some(&text[found.trailing_zeros() as usize / 8 + 1..])
}

impl<'text, 'out> Parser<'text, 'out> {
    fn new(text: &'text [u8], mode: Mode, records: &'out mut Records) -> Self {
        records.rows.length = 0;
        records.others.clear();
        let mut symbols = Vec::with_capacity(MAX_ROWS);
        symbols.push(Symbol::NONE);
        Self { mode, parsed: Parsed { symbols, lines: 0, rest: text }, records }
    }

    /// Fails if a line is bad, or only seemed to be a usual one.
    fn read_quickly(&mut self) -> Option<()> {
        let mut long_counts = Vec::new();
        loop {
            let (parsed, rows) = (&mut self.parsed, &mut *self.records.rows);
            match self.mode {
                Mode::Branches => usual_lines::<true>(parsed, rows, &mut long_counts),
                Mode::Addresses => usual_lines::<false>(parsed, rows, &mut long_counts),
            }
            if parsed.rest.is_empty() || rows.length == MAX_ROWS {
                rows.convert()?;
                for (row, Hits { count, mispredicted }) in long_counts {
                    rows.count[row] = count.to_le_bytes();
                    rows.mispredicted[row] = mispredicted.to_le_bytes();
                }
                return Some(());
            }
            self.any_line().ok()?;
        }
    }

    /// Reads the next line.
    #[inline(never)]
    fn any_line(&mut self) -> Result<(), String> {
        let Parsed { symbols, lines, rest: text } = &mut self.parsed;
        let (line, rest) = text.split_at(line_ranges(text).next().map_or(0, |line| line.end));
        *lines += 1;
        if let Some(line) = text::lines(line).next() {
            let (key, hits) = line::parse(line.text, self.mode)?;
            let mut place = |Endpoint { kind, name, offset }| {
                symbols.push(Symbol { kind, name, high: (offset >> 32) as u32 });
                Place::new(last(symbols), offset as u32)
            };
            let entry =
                Entry { from: place(key.from), to: key.to.map_or(Place::NONE, place), hits };
            self.records.others.push(entry);
        }
        *text = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or(rest);
        Ok(())
    }
}

/// Notes a row's counts, if they or their line are long, or a CRLF follows. Returns the next line.
#[cold]
#[inline(never)]
fn unusual_counts<'text, const BRANCHES: bool>(
    mut text: &'text [u8],
    row: usize,
    counts: &mut Vec<(usize, Hits)>,
) -> Option<&'text [u8]> {
    let mut mispredicted = 0;
    if BRANCHES {
        (mispredicted, text) = long_number(text)?;
        text = text.strip_prefix(b" ")?;
    }
    let (count, rest) = long_number(text)?;
    let next = rest.strip_prefix(b"\n").or_else(|| rest.strip_prefix(b"\r\n"))?;
    counts.push((row, Hits { count, mispredicted }));
    Some(next)
}

#[inline(always)]
fn word(text: &[u8]) -> Option<u64> {
    text.first_chunk().map(|&bytes| u64::from_le_bytes(bytes))
}

/// Whether the bytes under `mask` are the same. It compiles to a few vector instructions.
#[inline(always)]
fn is_same(a: &[u8; STEP], b: &[u8; STEP], mask: &[u8; STEP]) -> bool {
    let mut difference = 0;
    for at in 0..STEP {
        difference |= (a[at] ^ b[at]) & mask[at];
    }
    difference == 0
}

/// Sets the top bit of the first byte that is below `limit`, and of none before it.
#[inline(always)]
fn first_below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(u64::from(limit) * EACH) & !word & (0x80 * EACH)
}

/// The name at the start, if it has no control character and a space follows it.
#[inline]
fn name(text: &[u8]) -> Option<&[u8]> {
    let mut end = 0;
    loop {
        let word = word(text.get(end..)?)?;
        let stops = first_below(word, b' ' + 1) | first_below(word ^ (u64::from(b'\\') * EACH), 1);
        if stops == 0 {
            end += 8;
            continue;
        }
        end += stops.trailing_zeros() as usize / 8;
        match text[end..] {
            [b' ', ..] if end > 0 => return Some(&text[..end]),
            [b'\\', b' '..=u8::MAX, ..] => end += 2,
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So that the line before it is not near the end.
    const NEXT: &str = "# a comment that is as long as a step\n";

    /// What a parser made of its lines, and how many there were.
    fn outcome<'a>(parser: &'a Parser) -> (Vec<([Endpoint<'a>; 2], Hits)>, usize) {
        let (Records { rows, others }, parsed) = (&*parser.records, &parser.parsed);
        let spell = |it: Entry| ([it.from, it.to].map(|at| at.endpoint(&parsed.symbols)), it.hits);
        let entries = (0..rows.length).map(|row| rows.entry(row)).chain(others.iter().copied());
        (entries.map(spell).collect(), parsed.lines)
    }

    #[test]
    fn a_usual_line_reads_as_any_line_does_whichever_byte_changes() {
        let (mut fast, mut plain) = Default::default();
        for (mode, line) in [
            (Mode::Branches, "1 f 0 1 f 9a0f 0 7\n"),
            (
                Mode::Branches,
                "2 a\\ long\\\\name/1 fedcba9 0 [unknown] 1234567 7654321 12345678\r\n",
            ),
            (Mode::Branches, &format!("1 {0} 10000 1 {0} ffff 1 9999999\n", "n".repeat(STEP + 5))),
            (Mode::Branches, "1 f 0 1 g 0 1234567890123456 9\n"),
            (Mode::Addresses, "1 f 1f0 18446744073709551615\n"),
        ] {
            for (at, byte) in (0..line.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut text = format!("{line}{NEXT}").into_bytes();
                let is_changed = std::mem::replace(&mut text[at], byte) != byte;
                let mut fast = Parser::new(&text, mode, &mut fast);
                let is_read = fast.read_quickly().is_some();
                assert!(is_changed || is_read && fast.records.rows.length == 1, "{line}");
                if is_read {
                    let mut plain = Parser::new(&text, mode, &mut plain);
                    while !plain.parsed.rest.is_empty() {
                        plain.any_line().unwrap();
                    }
                    assert_eq!(outcome(&fast), outcome(&plain), "{byte} at {at}");
                }
            }
        }
    }
}
