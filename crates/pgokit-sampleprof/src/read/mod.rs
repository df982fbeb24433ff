//! Reading a file of any format.

mod binary;
mod extensible;
mod forest;
mod gcc;
mod parsed;
mod text;

use std::path::Path;

use pgokit_base::input::Buffer;
use pgokit_base::kind::{Family, Kind};

pub(crate) use self::parsed::Parsed;
pub use self::parsed::ReadOptions;
use crate::error::ReadError;
use crate::format::{BINARY_MAGIC, Format};

fn format_of(content: &[u8]) -> Result<Format, ReadError> {
    let (expected, actual) = (BINARY_MAGIC.len() as u64, content.len() as u64);
    match Kind::of(content) {
        Kind::TextSamples | Kind::Text => Ok(Format::Text),
        Kind::BinarySamples => Ok(Format::Binary),
        Kind::ExtensibleSamples => Ok(Format::Extensible),
        Kind::GccSamples => gcc::version(content).map(Format::Gcc),
        Kind::CompactSamples => Err(ReadError::Unsupported("the compact binary format".into())),
        Kind::Empty => Err(ReadError::Empty),
        Kind::CutShort => Err(ReadError::Truncated { part: "header", expected, actual }),
        Kind::Unknown => Err(ReadError::Unrecognized),
        other => Err(other.instead_of("a sample profile").into()),
    }
}

/// Reads a file through `buffer`; of one that is no profile, only the start.
pub(crate) fn load(
    path: &Path,
    buffer: &mut Buffer,
    options: ReadOptions,
) -> Result<Parsed, ReadError> {
    buffer.read(path, |head| {
        let kind = Kind::of(head);
        kind.is_text() || kind.family() == Some(Family::Samples)
    })?;
    parse(buffer, options)
}

pub(crate) fn parse(bytes: &[u8], options: ReadOptions) -> Result<Parsed, ReadError> {
    let (bytes, _) = crate::trailer::split(bytes);
    let mut parsed = Parsed::new(format_of(bytes)?);
    parsed.traits.flow_sensitive =
        options.flow_sensitive && matches!(parsed.format, Format::Text | Format::Binary);
    match parsed.format {
        Format::Text => text::read(bytes, options, &mut parsed),
        Format::Binary => binary::read(bytes, options, &mut parsed),
        Format::Extensible => extensible::read(bytes, options, &mut parsed),
        Format::Gcc(version) => gcc::read(bytes, version, &mut parsed),
    }?;
    Ok(parsed)
}
