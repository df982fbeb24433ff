//! Turning a piece of fdata into entries, with a list of the symbols that they name.
//!
//! A line in the spelling that tools write is read a word at a time, and its names are first
//! compared with the latest source's. Any other line goes to [`line::parse`], which alone decides
//! what is an error.

use pgokit_base::text::{self, line_ranges};
use pgokit_perf::{Hits, Mode};

use super::Entry;
use super::symbols::{Place, Symbol};
use crate::fdata::line::{self, CODE_KINDS, Endpoint};

/// A word with 1 in each byte.
const EACH: u64 = u64::from_le_bytes([1; 8]);

/// The value of each hexadecimal digit. Any other byte has bit 16.
const DIGITS: [u32; 256] = {
    let (mut values, mut digit) = ([1 << 16; 256], 0);
    while digit < 16 {
        values[b"0123456789abcdef"[digit] as usize] = digit as u32;
        digit += 1;
    }
    values
};

/// Of four [`DIGITS`] that are 4 bits apart, the bits of the first one, two, three and four.
const KEPT: [u32; 4] = [0xf000_f000, 0xff00_ff00, 0xfff0_fff0, 0xffff_ffff];

pub(super) struct Parser<'text, 'out> {
    mode: Mode,
    /// What the entries' numbers refer to. A symbol may be here several times.
    pub(super) symbols: Vec<Symbol<&'text [u8]>>,
    entries: &'out mut Vec<Entry>,
}

/// A symbol that has been read.
#[derive(Clone, Copy)]
struct Known<'text> {
    /// `KIND NAME` and a space.
    text: &'text [u8],
    number: u32,
}

impl<'text, 'out> Parser<'text, 'out> {
    pub(super) fn new(mode: Mode, entries: &'out mut Vec<Entry>) -> Self {
        entries.clear();
        Self { mode, symbols: vec![Symbol::NONE], entries }
    }

    /// Returns the number of lines. An error has the first bad one's, from 1, and what is wrong.
    pub(super) fn read(&mut self, mut text: &'text [u8]) -> Result<usize, (usize, String)> {
        let mut lines = 0;
        while !text.is_empty() {
            let before = self.entries.len();
            text = self.usual_lines(text);
            lines += self.entries.len() - before;
            if !text.is_empty() {
                lines += 1;
                text = self.any_line(text).map_err(|problem| (lines, problem))?;
            }
        }
        Ok(lines)
    }

    /// Reads branches or samples that have single spaces and short offsets in lower case.
    /// Returns the text from the first line that is not one, or is the last.
    #[inline(never)]
    fn usual_lines(&mut self, mut text: &'text [u8]) -> &'text [u8] {
        let Some((mut source, _)) = self.new_symbol(text) else { return text };
        let mut line = |text| {
            let (symbol, text) = self.symbol(text, source)?;
            source = symbol;
            let (offset, mut text) = hexadecimal(text)?;
            let from = Place::new(source.number, offset);
            let (mut to, mut mispredicted) = (Place::NONE, 0);
            if self.mode == Mode::Branches {
                let (symbol, rest) = self.symbol(text, source)?;
                let (offset, rest) = hexadecimal(rest)?;
                to = Place::new(symbol.number, offset);
                // Most branches are never mispredicted, and instrumentation records none.
                (mispredicted, text) = match rest.strip_prefix(b"0 ") {
                    Some(rest) => (0, rest),
                    None => {
                        decimal(rest).and_then(|(n, rest)| Some((n, rest.strip_prefix(b" ")?)))?
                    }
                };
            }
            let (count, text) = decimal(text)?;
            let ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) = text else { return None };
            self.entries.push(Entry { from, to, hits: Hits { count, mispredicted } });
            Some(rest)
        };
        while let Some(rest) = line(text) {
            text = rest;
        }
        text
    }

    /// Takes a kind and a name, each with its space.
    #[inline(always)]
    fn symbol(
        &mut self,
        text: &'text [u8],
        likely: Known<'text>,
    ) -> Option<(Known<'text>, &'text [u8])> {
        match text.split_at_checked(likely.text.len()) {
            Some((start, rest)) if is_same(start, likely.text) => Some((likely, rest)),
            _ => self.new_symbol(text),
        }
    }

    #[inline(never)]
    fn new_symbol(&mut self, text: &'text [u8]) -> Option<(Known<'text>, &'text [u8])> {
        let [kind, b' ', rest @ ..] = text else { return None };
        let name = name(rest).filter(|_| CODE_KINDS.contains(kind))?;
        let (text, rest) = text.split_at(2 + name.len() + 1);
        Some((Known { text, number: self.add(Symbol { kind: *kind, name, high: 0 }) }, rest))
    }

    #[inline]
    fn add(&mut self, symbol: Symbol<&'text [u8]>) -> u32 {
        self.symbols.push(symbol);
        // A piece of text is far below 4 GiB.
        (self.symbols.len() - 1) as u32
    }

    /// Reads the first line, and returns what follows it.
    #[inline(never)]
    fn any_line(&mut self, text: &'text [u8]) -> Result<&'text [u8], String> {
        let (line, rest) = text.split_at(line_ranges(text).next().map_or(0, |line| line.end));
        if let Some(line) = text::lines(line).next() {
            let (key, hits) = line::parse(line.text, self.mode)?;
            let mut place = |Endpoint { kind, name, offset }| {
                let high = (offset >> 32) as u32;
                Place::new(self.add(Symbol { kind, name, high }), offset as u32)
            };
            let entry =
                Entry { from: place(key.from), to: key.to.map_or(Place::NONE, place), hits };
            self.entries.push(entry);
        }
        Ok(rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or(rest))
    }
}

#[inline(always)]
fn word(text: &[u8]) -> Option<u64> {
    text.first_chunk().map(|&bytes| u64::from_le_bytes(bytes))
}

/// Compares texts of one length, most of them without a call. Names differ most at their ends.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    const STEP: usize = 16;
    let (Some(a_end), Some(b_end)) = (a.last_chunk::<STEP>(), b.last_chunk()) else {
        return a == b;
    };
    let [a, b] = [a, b].map(|text| text.as_chunks::<STEP>().0);
    a_end == b_end && a.iter().zip(b).all(|(a, b)| a == b)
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

/// Takes digits in lower case, and a space.
///
/// Up to four are converted at once. A loop would mispredict on their number.
#[inline(always)]
fn hexadecimal(text: &[u8]) -> Option<(u32, &[u8])> {
    let bytes: &[u8; 8] = text.first_chunk()?;
    let word = u64::from_le_bytes(*bytes);
    let length = first_below(word ^ (u64::from(b' ') * EACH), 1).trailing_zeros() as usize / 8;
    if !(1..=4).contains(&length) {
        let (digits, rest) = text.split_at(length);
        return Some((long_offset(digits)?, rest.strip_prefix(b" ")?));
    }
    // All four bytes are taken for digits, and those past the end are then dropped.
    let value = |at: usize| DIGITS[usize::from(bytes[at])];
    let all = (value(0) << 12 | value(1) << 8 | value(2) << 4 | value(3)) & KEPT[length - 1];
    (all >> 16 == 0).then(|| (all >> (16 - 4 * length), &text[length + 1..]))
}

#[cold]
fn long_offset(digits: &[u8]) -> Option<u32> {
    line::hexadecimal(digits)?.try_into().ok()
}

/// Takes digits, of which up to seven are converted at once.
#[inline(always)]
fn decimal(text: &[u8]) -> Option<(u64, &[u8])> {
    let word = word(text)? ^ (0x30 * EACH);
    // Digits are now 0 to 9. Any other byte has its top bit set, or sets it when 0x76 is added.
    let others = (word | ((word & (0x7f * EACH)) + 0x76 * EACH)) & (0x80 * EACH);
    let length = others.trailing_zeros() as usize / 8;
    if !(1..8).contains(&length) {
        let (digits, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
        return Some((line::decimal(digits)?, rest));
    }
    let ones = word << (64 - 8 * length);
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, &text[length..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So that a word can be read at the end of the line before it.
    const NEXT: &str = "# a comment\n";

    /// What a reader made of the first line, and how much text it left.
    fn outcome<'a>(parser: &'a Parser, rest: &[u8]) -> (Vec<([Endpoint<'a>; 2], Hits)>, usize) {
        let spell = |it: &Entry| ([it.from, it.to].map(|at| at.endpoint(&parser.symbols)), it.hits);
        (parser.entries.iter().map(spell).collect(), rest.len())
    }

    #[test]
    fn a_usual_line_reads_as_any_line_does_whichever_byte_changes() {
        for (mode, line) in [
            (Mode::Branches, "1 f 0 1 f 9a0f 0 7\n"),
            (
                Mode::Branches,
                "2 a\\ long\\\\name/1 fedcba9 0 [unknown] 1234567 7654321 12345678\r\n",
            ),
            (Mode::Addresses, "1 f 1f0 18446744073709551615\n"),
        ] {
            for (at, byte) in (0..line.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut text = format!("{line}{NEXT}").into_bytes();
                let is_changed = std::mem::replace(&mut text[at], byte) != byte;
                let (mut fast, mut plain) = (Vec::new(), Vec::new());
                let mut fast = Parser::new(mode, &mut fast);
                let mut plain = Parser::new(mode, &mut plain);
                let rest = fast.usual_lines(&text);
                assert!(is_changed || rest == NEXT.as_bytes(), "{line}");
                let mut expected = &text[..];
                for _ in 0..fast.entries.len() {
                    expected = plain.any_line(expected).unwrap();
                }
                assert_eq!(outcome(&fast, rest), outcome(&plain, expected), "{byte} at {at}");
            }
        }
    }
}
