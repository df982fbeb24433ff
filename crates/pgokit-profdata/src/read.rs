//! Reading a profile of any format.

use std::path::Path;

use pgokit_base::input::Buffer;
use pgokit_base::kind::{Family, Kind};

use crate::error::ReadError;
use crate::model::Profile;
use crate::{indexed, raw, text};

/// The size of every magic number.
const MAGIC_SIZE: u64 = 8;

/// Whether a file that starts as this kind is worth reading to its end.
pub fn may_read(kind: Kind) -> bool {
    kind.is_text() || matches!(kind.family(), Some(Family::Instrumentation | Family::MemProf))
}

/// Reads a file into `buffer`; of one that is no profile, only the start.
pub(crate) fn load(path: &Path, buffer: &mut Buffer) -> Result<(), ReadError> {
    if let Some(both) = raw::companion::read(path)? {
        *buffer = both;
        return Ok(());
    }
    Ok(buffer.read(path, |head| may_read(Kind::of(head)))?)
}

/// Why content of this kind is not what is `wanted`.
pub(crate) fn refuse(content: &[u8], kind: Kind, wanted: &'static str) -> ReadError {
    let actual = content.len() as u64;
    match kind {
        Kind::Empty => ReadError::Empty,
        Kind::CutShort => ReadError::Truncated { part: "header", expected: MAGIC_SIZE, actual },
        Kind::Unknown | Kind::Text => ReadError::Unrecognized,
        _ => kind.instead_of(wanted).into(),
    }
}

impl Profile {
    /// Reads a raw, indexed or text profile from a file, or from standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        if let Some(both) = raw::companion::read(path)? {
            return Ok(raw::companion::add_up(Self::parse(&both)?, path));
        }
        let mut content = Buffer::default();
        load(path, &mut content)?;
        Self::parse(&content)
    }

    /// The same for what [`pgokit_base::input`] has read.
    pub fn parse(content: &[u8]) -> Result<Self, ReadError> {
        let kind = Kind::of(content);
        let mut profile = Self::parse_as(content, kind)?;
        if kind == Kind::IndexedProfile {
            profile.drop_further_records();
        }
        Ok(profile)
    }

    /// Drops the records that only hold a site's values beyond 255. A compiler passes over them, and
    /// anything but a merge would take them for functions that never ran.
    fn drop_further_records(&mut self) {
        let counters = &self.counts.counters;
        self.layout.records.dedup_by(|later, first| {
            (later.name_hash, later.cfg_hash) == (first.name_hash, first.cfg_hash)
                && later.has_sites()
                && counters[later.counters.clone()].iter().all(|&count| count == 0)
        });
    }

    /// Gives every record, as a merge needs them.
    pub(crate) fn parse_as(content: &[u8], kind: Kind) -> Result<Self, ReadError> {
        match kind {
            Kind::RawProfile => raw::read(content),
            Kind::IndexedProfile => indexed::open(content)?.read(),
            Kind::TextProfile | Kind::Text => text::read(content),
            _ => Err(refuse(content, kind, "an instrumentation profile")),
        }
    }
}
