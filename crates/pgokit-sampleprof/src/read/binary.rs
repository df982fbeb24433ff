//! Reading the binary format, and the records that the extensible one shares with it.

use std::ops::Range;

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_profdata::summary::Percentile;

use super::forest::Forest;
use super::{Parsed, ReadOptions};
use crate::error::ReadError;
use crate::format::{BINARY_MAGIC, VERSION};
use crate::model::{Line, Location, MAX_DEPTH, Summary, Target};
use crate::names::{Name, NameId, Names};

pub(super) fn read(
    bytes: &[u8],
    options: ReadOptions,
    parsed: &mut Parsed,
) -> Result<(), ReadError> {
    let mut cursor = header(bytes)?;
    cursor.enter("summary");
    let summary = summary(&mut cursor)?;
    cursor.enter("name table");
    let names = text_names(&mut cursor, &mut parsed.names)?;
    let decoder = Decoder { names, mask: options.mask(parsed.traits), has_vtables: false };
    cursor.enter("functions");
    while !cursor.is_empty() {
        let (head, name) = (cursor.uleb128()?, decoder.name(&mut cursor)?);
        parsed.forest.open_function(name, cursor.uleb128()?, head);
        decoder.body(&mut cursor, &mut parsed.forest)?;
    }
    let actual = parsed.forest.functions().len() as u64;
    // Nothing else shows a cut between two functions.
    if actual < summary.functions {
        return Err(ReadError::MissingFunctions { expected: summary.functions, actual });
    }
    parsed.summary = Some(summary);
    Ok(())
}

/// Checks the version, and gives what follows it.
pub(super) fn header(bytes: &[u8]) -> Result<Cursor<'_>, ReadError> {
    let mut cursor = Cursor::new(bytes, ByteOrder::Little);
    cursor.take(BINARY_MAGIC.len() as u64)?;
    match cursor.uleb128()? {
        VERSION => Ok(cursor),
        other => Err(ReadError::UnsupportedVersion { found: other.to_string(), supported: "103" }),
    }
}

pub(super) fn summary(cursor: &mut Cursor) -> Result<Summary, ReadError> {
    let mut summary = Summary {
        total_count: cursor.uleb128()?,
        max_count: cursor.uleb128()?,
        max_function_count: cursor.uleb128()?,
        lines: cursor.uleb128()?,
        functions: cursor.uleb128()?,
        percentiles: Vec::new(),
    };
    for _ in 0..cursor.uleb128()? {
        let cutoff = narrow(cursor, "a cutoff")?;
        let (min_count, blocks) = (cursor.uleb128()?, cursor.uleb128()?);
        summary.percentiles.push(Percentile { cutoff, min_count, blocks });
    }
    Ok(summary)
}

/// Reads a table of symbols, and gives their ids.
pub(super) fn text_names(cursor: &mut Cursor, names: &mut Names) -> Result<Range<u32>, ReadError> {
    let first = names.ids().len() as u32;
    for _ in 0..cursor.uleb128()? {
        let length = memchr::memchr(0, cursor.rest()).unwrap_or(cursor.rest().len());
        names.push(Name::Text(&cursor.take(length as u64 + 1)?[..length]));
    }
    Ok(first..names.ids().len() as u32)
}

#[inline]
pub(super) fn narrow<T: TryFrom<u64>>(cursor: &mut Cursor, what: &str) -> Result<T, ReadError> {
    let value = cursor.uleb128()?;
    value.try_into().map_err(|_| too_large(cursor, what, value))
}

#[cold]
pub(super) fn too_large(cursor: &Cursor, what: &str, value: u64) -> ReadError {
    ReadError::corrupt(cursor.offset() - 1, format!("{value} is too large for {what}"))
}

#[inline(always)]
pub(super) fn location(cursor: &mut Cursor, mask: u32) -> Result<Location, ReadError> {
    let offset = narrow(cursor, "a line offset")?;
    Ok(Location { offset, discriminator: narrow::<u32>(cursor, "a discriminator")? & mask })
}

/// What earlier parts of a file say about how to read its functions.
pub(super) struct Decoder {
    /// The ids of the latest table of names.
    pub(super) names: Range<u32>,
    pub(super) mask: u32,
    pub(super) has_vtables: bool,
}

impl Decoder {
    #[inline]
    pub(super) fn name(&self, cursor: &mut Cursor) -> Result<NameId, ReadError> {
        match cursor.uleb128()? {
            index if index < self.names.len() as u64 => Ok(NameId(self.names.start + index as u32)),
            index => Err(too_large(cursor, "an index of the name table", index)),
        }
    }

    /// Reads the rest of the node that has just been opened, and closes it.
    pub(super) fn body(&self, cursor: &mut Cursor, forest: &mut Forest) -> Result<(), ReadError> {
        check_depth(cursor, forest.open.len() - 1)?;
        for _ in 0..cursor.uleb128()? {
            let at = location(cursor, self.mask)?;
            forest.pending.lines.push(Line { at, count: cursor.uleb128()? });
            self.targets(cursor, at, &mut forest.pending.calls)?;
        }
        for _ in 0..cursor.uleb128()? {
            forest.open_call(location(cursor, self.mask)?, self.name(cursor)?, cursor.uleb128()?);
            self.body(cursor, forest)?;
        }
        for _ in 0..if self.has_vtables { cursor.uleb128()? } else { 0 } {
            let at = location(cursor, self.mask)?;
            self.targets(cursor, at, &mut forest.pending.vtables)?;
        }
        forest.close();
        Ok(())
    }

    #[inline(always)]
    fn targets(
        &self,
        cursor: &mut Cursor,
        at: Location,
        targets: &mut Vec<Target>,
    ) -> Result<(), ReadError> {
        for _ in 0..cursor.uleb128()? {
            targets.push(Target { at, name: self.name(cursor)?, count: cursor.uleb128()? });
        }
        Ok(())
    }
}

#[inline]
pub(super) fn check_depth(cursor: &Cursor, depth: usize) -> Result<(), ReadError> {
    if depth > MAX_DEPTH {
        return Err(ReadError::TooDeep { place: format!("byte {}", cursor.offset()) });
    }
    Ok(())
}
