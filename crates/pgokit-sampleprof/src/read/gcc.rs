//! Reading GCC's format, whose layout is in [`crate::gcc`].

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::text::quote;
use pgokit_profdata::summary::Percentile;

use super::Parsed;
use super::binary::{check_depth, too_large};
use super::forest::{Forest, Lists};
use crate::error::ReadError;
use crate::gcc::{CALL_TARGETS, GccVersion, Origin, SourceFile, tag};
use crate::model::{Line, Location, Summary, Target};
use crate::names::{Name, NameId};

pub(super) fn version(bytes: &[u8]) -> Result<GccVersion, ReadError> {
    let cursor = &mut Cursor::new(bytes, ByteOrder::Little);
    let (_magic, word) = (cursor.u32()?, cursor.u32()?);
    GccVersion::ALL.into_iter().find(|version| version.word() == word).ok_or_else(|| {
        let found = if word <= 0xffff { word.to_string() } else { quote(&word.to_le_bytes()) };
        ReadError::UnsupportedVersion { found, supported: "1, 2, 3 and '*704'" }
    })
}

pub(super) fn read(
    bytes: &[u8],
    version: GccVersion,
    parsed: &mut Parsed,
) -> Result<(), ReadError> {
    let cursor = &mut Cursor::new(bytes, ByteOrder::Little);
    cursor.take(12)?;
    if version.has_origins() {
        parsed.summary = Some(summary(cursor)?);
    }
    let names = name_table(cursor, version, parsed)?;
    // Each alias of a function repeats its body, and has calls of its own.
    let mut has_samples = HashSet::default();
    for _ in 0..section(cursor, "functions", tag::FUNCTIONS)? {
        let head = cursor.u64()?;
        let first_run = if version.has_origins() { cursor.u64()? } else { 0 };
        let index = cursor.u32()?;
        let own_name = name(cursor, &names, index.into())?;
        if first_run > 0 {
            parsed.origins.push((own_name, Origin { first_run, ..Origin::default() }));
        }
        parsed.forest.open_function(own_name, 0, head);
        if body(cursor, &names, has_samples.contains(&own_name), &mut parsed.forest)? > 0 {
            has_samples.insert(own_name);
        }
    }
    // GCC needs this section, and LLVM does not. Neither it nor what follows has samples.
    if version != GccVersion::Google {
        section(cursor, "table of modules", tag::MODULES)?;
    }
    Ok(())
}

fn summary(cursor: &mut Cursor) -> Result<Summary, ReadError> {
    enter(cursor, "summary", tag::SUMMARY)?;
    let mut summary = Summary {
        total_count: cursor.u64()?,
        max_count: cursor.u64()?,
        max_function_count: cursor.u64()?,
        lines: cursor.u64()?,
        functions: cursor.u64()?,
        percentiles: Vec::new(),
    };
    for _ in 0..cursor.u64()? {
        let (cutoff, min_count, blocks) = (cursor.u32()?, cursor.u64()?, cursor.u64()?);
        summary.percentiles.push(Percentile { cutoff, min_count, blocks });
    }
    Ok(summary)
}

/// Gives the id of each entry. Functions of one name in different files are no aliases, and so
/// get different ids.
fn name_table(
    cursor: &mut Cursor,
    version: GccVersion,
    parsed: &mut Parsed,
) -> Result<Vec<NameId>, ReadError> {
    let mut count = section(cursor, "name table", tag::NAMES)?;
    let mut files: Vec<Arc<[u8]>> = Vec::new();
    if version.has_origins() {
        files =
            (0..count).map(|_| string(cursor, version).map(Arc::from)).collect::<Result<_, _>>()?;
        count = cursor.u32()?;
    }
    let (mut names, mut ids) = (Vec::new(), HashMap::default());
    for _ in 0..count {
        let name = string(cursor, version)?;
        let index = version.has_origins().then(|| cursor.u32()).transpose()?;
        // As to GCC, any index past the table means no file.
        let index = index.map(|index| index as usize).filter(|&index| index < files.len());
        names.push(*ids.entry((name, index)).or_insert_with(|| {
            let id = parsed.names.push(Name::Text(name));
            if let Some(file) = index.map(|index| &files[index]).filter(|file| !file.is_empty()) {
                let file = SourceFile::Named(Arc::clone(file));
                parsed.origins.push((id, Origin { file, ..Origin::default() }));
            }
            id
        }));
    }
    Ok(names)
}

fn string<'a>(cursor: &mut Cursor<'a>, version: GccVersion) -> Result<&'a [u8], ReadError> {
    let unit = if version.pads_strings() { 4 } else { 1 };
    let length = cursor.u32()?;
    let padded = cursor.take(unit * u64::from(length))?;
    Ok(&padded[..memchr::memchr(0, padded).unwrap_or(padded.len())])
}

fn enter(cursor: &mut Cursor, part: &'static str, tag: u32) -> Result<(), ReadError> {
    cursor.enter(part);
    if cursor.u32()? != tag {
        return Err(ReadError::corrupt(cursor.offset() - 4, format!("expected the {part}")));
    }
    Ok(())
}

/// Gives the number of entries.
fn section(cursor: &mut Cursor, part: &'static str, tag: u32) -> Result<u32, ReadError> {
    enter(cursor, part, tag)?;
    // Writers disagree on how to measure the size, and no reader uses it.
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
