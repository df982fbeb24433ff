//! Reading GCC's AutoFDO format, in the one version that LLVM reads. Its words have 32 bits.
//!
//! ```text
//! file      "adcg" "*704" 0, tag, size, count, name..., tag, size, count, (u64 head, function)...
//! function  name, lines, calls, (place, targets, u64 count, (7, u64 name, u64 count)...)...,
//!           (place, function)...
//! ```

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::text::quote;

use super::Parsed;
use super::binary::{check_depth, too_large};
use super::forest::{Forest, Lists};
use crate::error::ReadError;
use crate::model::{Line, Location, Target};
use crate::names::{Name, NameId};

const VERSION: &[u8] = b"*704";
const NAMES_TAG: u32 = 0xaa00_0000;
const FUNCTIONS_TAG: u32 = 0xac00_0000;
/// The kind of histogram that holds the targets of a call.
const CALL_TARGETS: u32 = 7;

pub(super) fn read(bytes: &[u8], parsed: &mut Parsed) -> Result<(), ReadError> {
    let cursor = &mut Cursor::new(bytes, ByteOrder::Little);
    let version = &cursor.take(12)?[4..8];
    if version != VERSION {
        return Err(ReadError::UnsupportedVersion { found: quote(version), supported: "'*704'" });
    }
    let (mut names, mut ids) = (Vec::new(), foldhash::HashMap::default());
    for _ in 0..section(cursor, "name table", NAMES_TAG)? {
        let words = cursor.u32()?;
        let padded = cursor.take(4 * u64::from(words))?;
        let name = &padded[..memchr::memchr(0, padded).unwrap_or(padded.len())];
        names.push(*ids.entry(name).or_insert_with(|| parsed.names.push(Name::Text(name))));
    }
    // Each alias of a function repeats its body, and has calls of its own.
    let mut has_samples = vec![false; names.len()];
    for _ in 0..section(cursor, "functions", FUNCTIONS_TAG)? {
        let (head, index) = (cursor.u64()?, cursor.u32()?);
        let own_name = name(cursor, &names, index.into())?;
        parsed.forest.open_function(own_name, 0, head);
        let is_alias = has_samples[own_name.index()];
        has_samples[own_name.index()] |= body(cursor, &names, is_alias, &mut parsed.forest)? > 0;
    }
    // What follows is for GCC alone.
    Ok(())
}

/// Gives the number of entries.
fn section(cursor: &mut Cursor, part: &'static str, tag: u32) -> Result<u32, ReadError> {
    cursor.enter(part);
    if cursor.u32()? != tag {
        return Err(ReadError::corrupt(cursor.offset() - 4, format!("expected the {part}")));
    }
    cursor.u32()?;
    Ok(cursor.u32()?)
}

fn location(cursor: &mut Cursor) -> Result<Location, ReadError> {
    let word = cursor.u32()?;
    Ok(Location { offset: (word >> 16) as u16, discriminator: word & 0xffff })
}

fn name(cursor: &Cursor, names: &[NameId], index: u64) -> Result<NameId, ReadError> {
    let found = usize::try_from(index).ok().and_then(|index| names.get(index));
    found.copied().ok_or_else(|| too_large(cursor, "an index of the name table", index))
}

/// Reads the rest of the node that has just been opened, closes it, and gives its total.
fn body(
    cursor: &mut Cursor,
    names: &[NameId],
    is_alias: bool,
    forest: &mut Forest,
) -> Result<u64, ReadError> {
    let depth = forest.open.len() - 1;
    check_depth(cursor, depth)?;
    let (lines, calls) = (cursor.u32()?, cursor.u32()?);
    let (mut total, mut ignored) = (0u128, Lists::default());
    for _ in 0..lines {
        let count = line(cursor, names, if is_alias { &mut ignored } else { &mut forest.pending })?;
        total += u128::from(if is_alias { 0 } else { count });
    }
    for _ in 0..calls {
        let (at, index) = (location(cursor)?, cursor.u32()?);
        forest.open_call(at, name(cursor, names, index.into())?, 0);
        total += u128::from(body(cursor, names, is_alias, forest)?);
    }
    let overflow =
        |_| ReadError::corrupt(cursor.offset(), "a function's samples add up to over 2^64");
    let total = total.try_into().map_err(overflow)?;
    forest.open[depth].total = total;
    forest.close();
    Ok(total)
}

/// Gives its count.
fn line(cursor: &mut Cursor, names: &[NameId], lists: &mut Lists) -> Result<u64, ReadError> {
    let (at, targets, count) = (location(cursor)?, cursor.u32()?, cursor.u64()?);
    lists.lines.push(Line { at, count });
    for _ in 0..targets {
        if cursor.u32()? != CALL_TARGETS {
            return Err(ReadError::corrupt(cursor.offset() - 4, "expected a call's target"));
        }
        let index = cursor.u64()?;
        lists.calls.push(Target { at, name: name(cursor, names, index)?, count: cursor.u64()? });
    }
    Ok(count)
}
