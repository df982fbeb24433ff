//! Telling the formats apart by content, and reading any of them.

mod binary;
mod extensible;
mod forest;
mod gcc;
mod text;

use std::path::Path;

use pgokit_base::input::Buffer;

use self::forest::Forest;
use crate::error::ReadError;
use crate::format::{self, Format, Section};
use crate::merge::Total;
use crate::model::{Profile, Traits};
use crate::names::Names;
use crate::summary::Summary;

/// How to read.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// The bits of each flow-sensitive discriminator that count. Places that then agree are added up.
    pub discriminator_mask: u32,
    /// Discriminators are flow-sensitive, where the format cannot say so itself.
    pub flow_sensitive: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { discriminator_mask: u32::MAX, flow_sensitive: false }
    }
}

impl ReadOptions {
    fn mask(self, traits: Traits) -> u32 {
        if traits.flow_sensitive { self.discriminator_mask } else { u32::MAX }
    }
}

/// One file, with its own ids for names.
pub(crate) struct Parsed {
    pub(crate) format: Format,
    pub(crate) traits: Traits,
    pub(crate) names: Names,
    pub(crate) forest: Forest,
    /// Each ends with a zero byte.
    pub(crate) symbols: Vec<u8>,
    pub(crate) sections: Vec<Section>,
    pub(crate) summary: Option<Summary>,
}

impl Parsed {
    fn new(format: Format) -> Self {
        Self {
            format,
            traits: Traits::default(),
            names: Names::default(),
            forest: Forest::default(),
            symbols: Vec::new(),
            sections: Vec::new(),
            summary: None,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.forest.functions().len() == 0
    }
}

fn sniff(bytes: &[u8]) -> Result<Format, ReadError> {
    // A file cut inside its magic number still goes to its reader, to be called truncated.
    let has = |magic: &[u8]| bytes.starts_with(magic) || magic.starts_with(bytes);
    if bytes.is_empty() {
        Err(ReadError::Empty)
    } else if has(format::BINARY_MAGIC) {
        Ok(Format::Binary)
    } else if has(format::EXTENSIBLE_MAGIC) {
        Ok(Format::Extensible)
    } else if bytes.starts_with(format::COMPACT_MAGIC) {
        Err(ReadError::Unsupported("the compact binary format".into()))
    } else if has(format::GCC_MAGIC) && !text::looks_like_text(bytes) {
        Ok(Format::Gcc)
    } else if let Some(what) = pgokit_profdata::other_kind(bytes)
        && !text::looks_like_text(bytes)
    {
        Err(ReadError::WrongKind(what))
    } else if text::looks_like_text(bytes) {
        Ok(Format::Text)
    } else {
        Err(ReadError::Unrecognized)
    }
}

/// Whether the first bytes of a file are those of a sample profile.
pub fn is_sample_profile(head: &[u8]) -> bool {
    match sniff(head) {
        Ok(Format::Text) => text::starts_with_function(head),
        Ok(_) | Err(ReadError::Unsupported(_)) => head.len() >= format::BINARY_MAGIC.len(),
        Err(_) => false,
    }
}

/// Reads a file through `buffer`; of one that is no profile, only the start.
pub(crate) fn load(
    path: &Path,
    buffer: &mut Buffer,
    options: ReadOptions,
) -> Result<Parsed, ReadError> {
    buffer.read(path, |head| sniff(head).is_ok())?;
    parse(buffer, options)
}

fn parse(bytes: &[u8], options: ReadOptions) -> Result<Parsed, ReadError> {
    let mut parsed = Parsed::new(sniff(bytes)?);
    parsed.traits.flow_sensitive =
        options.flow_sensitive && matches!(parsed.format, Format::Text | Format::Binary);
    match parsed.format {
        Format::Text => text::read(bytes, options, &mut parsed),
        Format::Binary => binary::read(bytes, options, &mut parsed),
        Format::Extensible => extensible::read(bytes, options, &mut parsed),
        Format::Gcc => gcc::read(bytes, &mut parsed),
    }?;
    Ok(parsed)
}

impl Profile {
    /// Reads a profile of any format from a file, or from standard input for `-`.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, ReadError> {
        load(path, &mut Buffer::default(), options).and_then(Total::single)
    }

    /// Reads a profile of any format from memory.
    pub fn parse(bytes: &[u8], options: ReadOptions) -> Result<Self, ReadError> {
        parse(bytes, options).and_then(Total::single)
    }
}
