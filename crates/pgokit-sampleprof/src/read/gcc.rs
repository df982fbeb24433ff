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
use crate::add::Problems;
use crate::error::ReadError;
use crate::model::{Frame, Inlined, Line, Location, Samples, Target};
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
    for _ in 0..section(cursor, "functions", FUNCTIONS_TAG)? {
        let head = cursor.u64()?;
        let (name, mut samples) = function(cursor, &names, 0, &mut parsed.problems)?;
        let context = [Frame::last(name)];
        // Each alias of a function repeats its body, and has calls of its own.
        if parsed.functions.get(&context[..]).is_some_and(|earlier| earlier.total > 0) {
            samples = shape_of(samples);
        }
        parsed.insert(Box::new(context), Samples { head, ..samples });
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

fn function(
    cursor: &mut Cursor,
    names: &[NameId],
    depth: usize,
    problems: &mut Problems,
) -> Result<(NameId, Samples), ReadError> {
    check_depth(cursor, depth)?;
    let index = cursor.u32()?;
    let own_name = name(cursor, names, index.into())?;
    let (lines, calls) = (cursor.u32()?, cursor.u32()?);
    let mut samples = Samples::default();
    for _ in 0..lines {
        line(cursor, names, &mut samples, problems)?;
    }
    for _ in 0..calls {
        let at = location(cursor)?;
        let (name, callee) = function(cursor, names, depth + 1, problems)?;
        problems.add(&mut samples.total, callee.total);
        samples.inlined.push(Inlined { at, name, samples: callee });
    }
    Ok((own_name, samples))
}

fn line(
    cursor: &mut Cursor,
    names: &[NameId],
    samples: &mut Samples,
    problems: &mut Problems,
) -> Result<(), ReadError> {
    let (at, targets, count) = (location(cursor)?, cursor.u32()?, cursor.u64()?);
    problems.add(&mut samples.total, count);
    samples.lines.push(Line { at, count });
    for _ in 0..targets {
        if cursor.u32()? != CALL_TARGETS {
            return Err(ReadError::corrupt(cursor.offset() - 4, "expected a call's target"));
        }
        let index = cursor.u64()?;
        samples.calls.push(Target { at, name: name(cursor, names, index)?, count: cursor.u64()? });
    }
    Ok(())
}

/// The inlined calls alone, without counts.
fn shape_of(samples: Samples) -> Samples {
    let empty = |call: Inlined| Inlined { samples: shape_of(call.samples), ..call };
    Samples { inlined: samples.inlined.into_iter().map(empty).collect(), ..Samples::default() }
}
