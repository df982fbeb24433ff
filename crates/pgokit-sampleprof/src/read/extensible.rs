//! Reading the extensible binary format. Its sections are read in the order of their table.

use std::ops::Range;

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_profdata::NameHash;
use pgokit_profdata::zlib::{self, Decompressor};

use super::binary::{self, Decoder, check_depth, location, narrow, too_large};
use super::{Parsed, ReadOptions};
use crate::error::ReadError;
use crate::format::{Section, flag, kind};
use crate::model::{Attributes, Frame, Location};
use crate::names::{Name, NameId};

/// LLVM writes seven or eight.
const MAX_SECTIONS: u64 = 256;

pub(super) fn read(
    bytes: &[u8],
    options: ReadOptions,
    parsed: &mut Parsed,
) -> Result<(), ReadError> {
    parsed.sections = section_table(bytes)?;
    let decoder = Decoder { names: 0..0, mask: u32::MAX, has_vtables: false };
    let sections = parsed.sections.clone();
    let mut reader =
        Reader { parsed, options, decoder, contexts: Vec::new(), functions: Vec::new() };
    let limit = zlib::expansion_limit(bytes.len() as u64).min(u32::MAX.into());
    let (mut allowed, mut inflated) = (limit, Vec::new());
    for section in sections.into_iter().filter(|it| it.size > 0 && it.is_known()) {
        let Section { offset, size, .. } = section;
        let mut file = Cursor::new(bytes, ByteOrder::Little);
        file.take(offset)?;
        let mut cursor = file.section(section.name(), size)?;
        if section.unknown_flags() != 0 {
            let (name, flags) = (section.name(), section.unknown_flags());
            return Err(ReadError::Unsupported(format!("a {name} with the flags {flags:#x}")));
        }
        if !section.has(flag::COMPRESSED) {
            reader.section(section, cursor)?;
            continue;
        }
        let (size, stored) = (cursor.uleb128()?, cursor.uleb128()?);
        let what = "the bytes of compressed sections";
        allowed = allowed.checked_sub(size).ok_or(ReadError::Limit { offset, what, limit })?;
        inflated.clear();
        zlib::inflate(&mut Decompressor::new(), cursor.take(stored)?, size as usize, &mut inflated)
            .ok_or_else(|| ReadError::corrupt(offset, "the section does not decompress"))?;
        let content = Cursor::new(&inflated, ByteOrder::Little).section(section.name(), size)?;
        (reader.section(section, content))
            .map_err(|error| ReadError::Compressed { offset, error: Box::new(error) })?;
    }
    Ok(())
}

fn section_table(bytes: &[u8]) -> Result<Vec<Section>, ReadError> {
    let mut cursor = binary::header(bytes)?;
    cursor.enter("table of sections");
    let (start, count) = (cursor.offset(), cursor.u64()?);
    if count > MAX_SECTIONS {
        return Err(ReadError::Limit { offset: start, what: "the sections", limit: MAX_SECTIONS });
    }
    let mut entry = || -> Result<Section, ReadError> {
        let (kind, flags) = (cursor.u64()?, cursor.u64()?);
        Ok(Section { kind, flags, offset: cursor.u64()?, size: cursor.u64()? })
    };
    let sections = (0..count).map(|_| entry()).collect::<Result<Vec<_>, _>>()?;

    let mut by_offset = Vec::from_iter(sections.iter().filter(|section| section.size > 0));
    by_offset.sort_by_key(|section| section.offset);
    let mut end = cursor.offset();
    for Section { offset, size, .. } in by_offset {
        // LLVM fills the table with ones, and writes the real entries last of all.
        end = (offset.checked_add(*size).filter(|_| *offset >= end)).ok_or_else(|| {
            ReadError::corrupt(start, "the sections overlap, or were never filled in")
        })?;
    }
    let actual = bytes.len() as u64;
    if end > actual {
        return Err(ReadError::Truncated { part: "sections", expected: end, actual });
    }
    if end < actual {
        return Err(ReadError::corrupt(end, "bytes follow the last section"));
    }
    Ok(sections)
}

struct Reader<'a> {
    parsed: &'a mut Parsed,
    options: ReadOptions,
    decoder: Decoder,
    /// The frames of each entry of the table of contexts.
    contexts: Vec<Range<usize>>,
    /// For each context, or else each name, the number of its function.
    functions: Vec<Option<usize>>,
}

impl Reader<'_> {
    fn section(&mut self, section: Section, mut cursor: Cursor) -> Result<(), ReadError> {
        let cursor = &mut cursor;
        match section.kind {
            kind::SUMMARY => self.summary(section, cursor)?,
            kind::NAMES => self.names(section, cursor)?,
            kind::CONTEXTS => self.contexts(cursor)?,
            kind::FUNCTIONS => {
                while !cursor.is_empty() {
                    self.function(cursor)?;
                }
            }
            kind::METADATA => self.all_metadata(section, cursor)?,
            kind::SYMBOLS if cursor.rest().ends_with(&[0]) => {
                self.parsed.symbols.extend(cursor.take(cursor.rest().len() as u64)?);
            }
            // Offsets only let a compiler skip functions.
            kind::OFFSETS => return Ok(()),
            _ => {}
        }
        if !cursor.is_empty() {
            let problem = format!("the {} has bytes left over", section.name());
            return Err(ReadError::corrupt(cursor.offset(), problem));
        }
        Ok(())
    }

    fn summary(&mut self, section: Section, cursor: &mut Cursor) -> Result<(), ReadError> {
        if !self.functions.is_empty() {
            return Err(ReadError::corrupt(cursor.offset(), "the summary follows the functions"));
        }
        self.parsed.summary = Some(binary::summary(cursor)?);
        let traits = &mut self.parsed.traits;
        traits.partial = section.has(flag::PARTIAL);
        traits.contexts = section.has(flag::CONTEXTS);
        traits.preinlined = section.has(flag::PREINLINED);
        traits.flow_sensitive = section.has(flag::FLOW_SENSITIVE);
        self.decoder.mask = self.options.mask(*traits);
        self.decoder.has_vtables = section.has(flag::VTABLES);
        Ok(())
    }

    fn names(&mut self, section: Section, cursor: &mut Cursor) -> Result<(), ReadError> {
        let names = &mut self.parsed.names;
        if !section.has(flag::MD5 | flag::FIXED_WIDTH) {
            self.decoder.names = binary::text_names(cursor, names)?;
            return Ok(());
        }
        let first = names.ids().len() as u32;
        for _ in 0..cursor.uleb128()? {
            let hash = if section.has(flag::FIXED_WIDTH) { cursor.u64() } else { cursor.uleb128() };
            names.push(Name::Hash(NameHash(hash?)));
        }
        self.decoder.names = first..names.ids().len() as u32;
        Ok(())
    }

    fn contexts(&mut self, cursor: &mut Cursor) -> Result<(), ReadError> {
        let frames = &mut self.parsed.forest.frames;
        if !self.contexts.is_empty() {
            return Err(ReadError::corrupt(cursor.offset(), "there are two tables of contexts"));
        }
        for _ in 0..cursor.uleb128()? {
            let start = frames.len();
            for _ in 0..cursor.uleb128()? {
                let name = self.decoder.name(cursor)?;
                frames.push(Frame { name, at: location(cursor, u32::MAX)? });
            }
            let empty = || ReadError::corrupt(cursor.offset() - 1, "a context has no frames");
            frames[start..].last_mut().ok_or_else(empty)?.at = Location::default();
            self.contexts.push(start..frames.len());
        }
        Ok(())
    }

    /// Reads which function a record is of, as an index of [`Self::functions`].
    fn reference(&mut self, cursor: &mut Cursor) -> Result<usize, ReadError> {
        let index = if self.parsed.traits.contexts {
            match cursor.uleb128()? {
                index if index < self.contexts.len() as u64 => index as usize,
                index => return Err(too_large(cursor, "an index of the table of contexts", index)),
            }
        } else {
            self.decoder.name(cursor)?.index()
        };
        self.functions.resize(self.functions.len().max(index + 1), None);
        Ok(index)
    }

    fn function(&mut self, cursor: &mut Cursor) -> Result<(), ReadError> {
        let (head, index, total) = (cursor.uleb128()?, self.reference(cursor)?, cursor.uleb128()?);
        let Parsed { traits, forest, .. } = &mut self.parsed;
        let number = match traits.contexts {
            true => forest.open_context(self.contexts[index].clone(), total, head),
            false => forest.open_function(NameId(index as u32), total, head),
        };
        // A compiler would find only one of them.
        if self.functions[index].replace(number).is_some() {
            return Err(ReadError::corrupt(cursor.offset() - 1, "a function has a second entry"));
        }
        self.decoder.body(cursor, forest)
    }

    fn all_metadata(&mut self, section: Section, cursor: &mut Cursor) -> Result<(), ReadError> {
        self.parsed.traits.probes = section.has(flag::CHECKSUMS);
        while !cursor.is_empty() {
            let index = self.reference(cursor)?;
            let node =
                self.functions[index].and_then(|it| self.parsed.forest.undescribed_function(it));
            self.metadata(section, cursor, node, 0)?;
        }
        Ok(())
    }

    /// A function's checksum and attributes, in a tree like that of its samples. `node` is `None` if
    /// the file has no samples of it.
    fn metadata(
        &mut self,
        section: Section,
        cursor: &mut Cursor,
        node: Option<usize>,
        depth: usize,
    ) -> Result<(), ReadError> {
        check_depth(cursor, depth)?;
        let checksum = if section.has(flag::CHECKSUMS) { cursor.uleb128()? } else { 0 };
        let bits = if section.has(flag::ATTRIBUTES) { narrow(cursor, "attributes")? } else { 0 };
        if let Some(node) = node {
            self.parsed.forest.describe(node, checksum, Attributes(bits));
        }
        for _ in 0..if self.parsed.traits.contexts { 0 } else { cursor.uleb128()? } {
            let (at, name) = (location(cursor, self.decoder.mask)?, self.decoder.name(cursor)?);
            let callee = node.and_then(|node| self.parsed.forest.undescribed_call(node, at, name));
            self.metadata(section, cursor, callee, depth + 1)?;
        }
        Ok(())
    }
}
