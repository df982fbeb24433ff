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

pub(crate) const CODE_KINDS: RangeInclusive<u8> = b'0'..=b'2';
const MEMORY_KINDS: RangeInclusive<u8> = b'3'..=b'5';
/// The kind of a place in the code that is in no known function.
pub(crate) const NO_SYMBOL: u8 = b'0';
/// The kind of a place in a function.
const SYMBOL: u8 = b'1';

/// A name and an offset from it. The fields are in the order in which targets are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endpoint<'a> {
    /// A digit.
    pub(crate) kind: u8,
    /// With its escapes.
    pub(crate) name: &'a [u8],
    pub(crate) offset: u64,
}

impl<'a> Endpoint<'a> {
    /// A place in no known function.
    pub(crate) const UNKNOWN: Self = Self { kind: NO_SYMBOL, name: b"[unknown]", offset: 0 };

    /// A place in the function whose escaped name is given.
    pub(crate) fn in_function(name: &'a [u8], offset: u64) -> Self {
        Self { kind: SYMBOL, name, offset }
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.extend([self.kind, b' ']);
        out.extend_from_slice(self.name);
        out.push(b' ');
        for digit in (0..(self.offset | 1).ilog2() / 4 + 1).rev() {
            out.push(b"0123456789abcdef"[(self.offset >> (4 * digit)) as usize & 15]);
        }
    }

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

impl Key<'_> {
    pub(crate) fn is_memory(&self) -> bool {
        MEMORY_KINDS.contains(&self.from.kind)
    }

    /// Writes the plain spelling: single spaces, and offsets in lower case with no padding.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        self.from.write(out);
        if let Some(to) = self.to {
            out.push(b' ');
            to.write(out);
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

/// Whether a line that starts like this is of a memory access.
pub(crate) fn is_memory(text: &[u8]) -> bool {
    text.first().is_some_and(|kind| MEMORY_KINDS.contains(kind))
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
        if mode == Mode::Branches && !key.is_memory() {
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

pub(crate) fn decimal(text: &[u8]) -> Option<u64> {
    number(text, 10)
}

pub(crate) fn hexadecimal(text: &[u8]) -> Option<u64> {
    number(text.strip_prefix(b"0x").unwrap_or(text), 16)
}

fn number(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |number, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_keep_fields_whole() {
        let found: Vec<_> = fields(br" \  a\ b  c\\ \\\ d e\").collect();
        assert_eq!(found, [&br"\ "[..], br"a\ b", br"c\\", br"\\\ d", br"e\"]);
    }
}
