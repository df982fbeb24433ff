//! MemProf: what a program allocated, by call stack.
//!
//! ```text
//! raw ─► symbolise ─┐              ┌─► a section of an indexed profile
//! YAML ─────────────┼─► MemProf ───┤
//! indexed section ──┘              └─► YAML
//! ```

mod raw;
mod yaml;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use pgokit_base::input::Buffer;
use pgokit_base::kind::Kind;

pub use self::raw::{ProfiledBinary, RawProfile, Symbolized};
use crate::error::ReadError;
pub use crate::indexed::{MemProfOptions, MemProfVersion};
pub use crate::model::memprof::MemProf;
use crate::{indexed, read};

/// A file's MemProf data.
pub enum MemProfFile {
    /// A raw profile, with the names that its binary gives.
    Raw(Box<Symbolized>),
    /// YAML, or the section of an indexed profile.
    Portable(Arc<MemProf>),
}

impl MemProfFile {
    /// Reads a file, or standard input for `-`. Only a raw profile needs the binary.
    pub fn read(path: &Path, binary: Option<&ProfiledBinary>) -> Result<Self, ReadError> {
        let mut bytes = Buffer::default();
        read::load(path, &mut bytes)?;
        Self::parse(&bytes, binary)
    }

    /// As [`Self::read`], from memory.
    pub fn parse(bytes: &[u8], binary: Option<&ProfiledBinary>) -> Result<Self, ReadError> {
        match Kind::of(bytes) {
            Kind::RawMemProf => Ok(Self::Raw(RawProfile::parse(bytes)?.symbolize(binary)?.into())),
            Kind::MemProfYaml => Ok(Self::Portable(yaml::read(bytes)?.into())),
            Kind::IndexedProfile => {
                let section = indexed::open(bytes)?.metadata.memprof;
                section.map(Self::Portable).ok_or(ReadError::NoMemProf)
            }
            Kind::RawProfile | Kind::TextProfile | Kind::Text => Err(ReadError::NoMemProf),
            kind => Err(read::refuse(bytes, kind, "a MemProf profile")),
        }
    }

    /// Prints what `llvm-profdata show --memory` does.
    pub fn write_yaml(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Raw(profile) => profile.write_listing(out),
            Self::Portable(profile) => yaml::write(profile, out),
        }
    }

    pub(crate) fn into_profile(self) -> Arc<MemProf> {
        match self {
            Self::Raw(symbolized) => Arc::new(symbolized.profile),
            Self::Portable(profile) => profile,
        }
    }
}
