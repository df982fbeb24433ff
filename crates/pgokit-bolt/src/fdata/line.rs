//! One record of fdata.
//!
//! ```text
//! branch   KIND NAME OFFSET  KIND NAME OFFSET  MISPREDICTED COUNT    kinds 0 to 2
//! sample   KIND NAME OFFSET  COUNT                                   kinds 0 to 2, under no_lbr
//! memory   KIND NAME OFFSET  KIND NAME OFFSET  COUNT                 kinds 3 to 5
//! ```

use std::ops::RangeInclusive;

use pgokit_base::text::quote;
use pgokit_perf::{Hits, Mode};

use crate::count::stored;

const CODE_KINDS: RangeInclusive<u8> = b'0'..=b'2';
const MEMORY_KINDS: RangeInclusive<u8> = b'3'..=b'5';
/// The kind of a place in the code that is in no known function.
pub(super) const NO_SYMBOL: u8 = b'0';
/// The kind of a place in a function.
pub(super) const SYMBOL: u8 = b'1';

/// A name and an offset from it. The fields are in the order in which targets are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endpoint<'a> {
    /// A digit.
    pub(crate) kind: u8,
    /// With its escapes.
    pub(crate) name: &'a [u8],
    pub(crate) offset: u64,
}

impl Endpoint<'_> {
    pub(crate) fn is_in_function(&self) -> bool {
        self.kind != NO_SYMBOL && CODE_KINDS.contains(&self.kind)
    }
}

/// What a record counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key<'a> {
    pub(crate) from: Endpoint<'a>,
    /// A sample has none.
    pub(crate) to: Option<Endpoint<'a>>,
}

impl<'a> Key<'a> {
    /// Reads what [`Self::write`] wrote.
    pub(crate) fn read(text: &'a [u8], mode: Mode) -> Option<Self> {
        key(&mut fields(text), is_memory(text), mode).ok()
    }

    /// Writes the plain spelling: single spaces, and offsets in lower case with no padding.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        for (index, place) in [self.from].iter().chain(&self.to).enumerate() {
            out.extend((index > 0).then_some(b' '));
            out.extend([place.kind, b' ']);
            out.extend_from_slice(place.name);
            out.push(b' ');
            let digits = (0..=(place.offset | 1).ilog2() / 4).rev();
            out.extend(
                digits.map(|n| b"0123456789abcdef"[(place.offset >> (4 * n)) as usize & 15]),
            );
        }
    }
}

/// Ends a line whose key has been written.
#[inline]
pub(crate) fn write_counts(mispredicted: Option<u64>, count: u64, out: &mut Vec<u8>) {
    for count in mispredicted.into_iter().chain([count]) {
        out.push(b' ');
        out.extend_from_slice(itoa::Buffer::new().format(stored(count)).as_bytes());
    }
    out.push(b'\n');
}

/// Whether a line or a key is that of a memory access.
pub(crate) fn is_memory(text: &[u8]) -> bool {
    text.first().is_some_and(|kind| MEMORY_KINDS.contains(kind))
}

pub(crate) fn has_mispredictions(text: &[u8], mode: Mode) -> bool {
    mode == Mode::Branches && !is_memory(text)
}

/// The function under which a plain key is listed: its source, or its target if only that is known.
pub(crate) fn owner(key: &[u8]) -> &[u8] {
    let mut fields = fields(key);
    let (kind, name) = (fields.next(), fields.next().unwrap_or_default());
    if kind == Some(&[NO_SYMBOL]) && fields.nth(1).is_some_and(|kind| kind != [NO_SYMBOL]) {
        return fields.next().unwrap_or_default();
    }
    name
}

/// Splits at spaces and tabs. A backslash keeps the byte after it in the field.
pub(crate) fn fields(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(|byte| !is_blank(byte))?..];
        // Kinds and many numbers are one digit, which is not worth a search.
        let mut end = usize::from(rest[0] != b'\\');
        while rest.get(end).is_some_and(|byte| !is_blank(byte)) {
            end = match memchr::memchr3(b' ', b'\t', b'\\', &rest[end..]) {
                Some(at) if rest[end + at] == b'\\' => rest.len().min(end + at + 2),
                Some(at) => end + at,
                None => rest.len(),
            };
        }
        rest.split_off(..end)
    })
}

/// Parses a line that has no white space at its ends. An error says what was expected.
pub(crate) fn parse(text: &[u8], mode: Mode) -> Result<(Key<'_>, Hits), String> {
    let mut fields = fields(text);
    let mut record = || {
        let key = key(&mut fields, is_memory(text), mode)?;
        let mut hits = Hits::default();
        if has_mispredictions(text, mode) {
            hits.mispredicted = field(&mut fields, "a count of mispredictions", decimal)?;
        }
        hits.count = field(&mut fields, "a count", decimal)?;
        match fields.next() {
            None => Ok((key, hits)),
            found => Err(Mismatch { expected: "the end of the line", found }),
        }
    };
    record().map_err(|Mismatch { expected, found }| {
        let found = found.map_or_else(|| "the end of the line".to_owned(), quote);
        let record = match mode {
            _ if is_memory(text) => "memory",
            Mode::Branches => "branch",
            Mode::Addresses => "no_lbr",
        };
        format!("expected {expected} but found {found}, in the {record} record {}", quote(text))
    })
}

struct Mismatch<'a> {
    expected: &'static str,
    found: Option<&'a [u8]>,
}

fn key<'a>(
    fields: &mut impl Iterator<Item = &'a [u8]>,
    is_memory: bool,
    mode: Mode,
) -> Result<Key<'a>, Mismatch<'a>> {
    let (kinds, expected) = match is_memory {
        true => (MEMORY_KINDS, "a kind from 3 to 5"),
        false => (CODE_KINDS, "a kind from 0 to 2"),
    };
    let kind = |text: &[u8]| match text {
        [kind] if kinds.contains(kind) => Some(*kind),
        _ => None,
    };
    let mut place = || {
        Ok(Endpoint {
            kind: field(fields, expected, kind)?,
            name: field(fields, "a name", Some)?,
            offset: field(fields, "a hexadecimal offset", hexadecimal)?,
        })
    };
    let from = place()?;
    let to = if is_memory || mode == Mode::Branches { Some(place()?) } else { None };
    Ok(Key { from, to })
}

fn field<'a, T>(
    fields: &mut impl Iterator<Item = &'a [u8]>,
    expected: &'static str,
    parse: impl FnOnce(&'a [u8]) -> Option<T>,
) -> Result<T, Mismatch<'a>> {
    let found = fields.next();
    found.and_then(parse).ok_or(Mismatch { expected, found })
}

fn decimal(text: &[u8]) -> Option<u64> {
    number(text, 10)
}

fn hexadecimal(text: &[u8]) -> Option<u64> {
    number(text.strip_prefix(b"0x").unwrap_or(text), 16)
}

fn number(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |number, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

/// Takes the counts off the end of a line, and leaves the rest unchecked.
#[inline]
pub(crate) fn split_counts(text: &[u8], mode: Mode) -> Option<(&[u8], Hits)> {
    let (rest, count) = split_number(text)?;
    let (key, mispredicted) =
        if has_mispredictions(text, mode) { split_number(rest)? } else { (rest, 0) };
    Some((key, Hits { count, mispredicted }))
}

/// Takes a space and a number off the end.
///
/// Up to seven digits are converted at once. A loop would mispredict on each number's length.
#[inline]
fn split_number(text: &[u8]) -> Option<(&[u8], u64)> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let word = text.last_chunk().map_or(0, |&last| u64::from_le_bytes(last)) ^ (0x30 * EACH);
    // Digits are now 0 to 9. Any other byte has its top bit set, or sets it when 0x76 is added.
    let others = (word | ((word & (0x7f * EACH)) + 0x76 * EACH)) & (0x80 * EACH);
    let digits = others.leading_zeros() as usize / 8;
    if !(1..8).contains(&digits) {
        let space = memchr::memrchr(b' ', text)?;
        return Some((&text[..space], decimal(&text[space + 1..])?));
    }
    let rest = text[..text.len() - digits].strip_suffix(b" ")?;
    let ones = word & (u64::MAX << (64 - 8 * digits));
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((rest, fours.wrapping_mul(10_000 << 32 | 1) >> 32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_conversion_agrees_with_the_plain_one() {
        for length in 1..=21 {
            let line = format!("1 f 0 {}", &"908172635445362718091"[..length]).into_bytes();
            for (at, byte) in (5..line.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut line = line.clone();
                line[at] = byte;
                let space = line.iter().rposition(|&byte| byte == b' ').unwrap();
                let expected = decimal(&line[space + 1..]).map(|number| (&line[..space], number));
                assert_eq!(split_number(&line), expected, "{}", quote(&line));
            }
        }
    }

    #[test]
    fn escapes_keep_fields_whole() {
        let found: Vec<_> = fields(br" \  a\ b  c\\ \\\ d e\").collect();
        assert_eq!(found, [&br"\ "[..], br"a\ b", br"c\\", br"\\\ d", br"e\"]);
    }
}
