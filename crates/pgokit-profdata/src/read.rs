//! Telling the formats apart by content, and reading any of them.

use std::path::Path;

use pgokit_base::input::Buffer;

use crate::error::ReadError;
use crate::hash::NameHasher;
use crate::model::Profile;
use crate::{indexed, memprof, raw, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Raw,
    Indexed,
    Text,
    RawMemProf,
    MemProfYaml,
}

const RAW_MEMPROF: &str = "a raw MemProf profile";
const MEMPROF_YAML: &str = "a MemProf profile in YAML";

/// The first bytes of the binary files that `--sample` reads.
const SAMPLE_FILES: [(&[u8], &str); 3] = [
    (b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8S", "a sample profile"),
    (b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8S", "a sample profile"),
    (b"adcg", "a GCC profile"),
];

/// The first bytes of other files that users mistake for instrumentation profiles.
const OTHER_FILES: [(&[u8], &str); 6] = [
    (b"CTXP", "a contextual profile"),
    (b"PERFILE2", "a perf recording"),
    (b"\x7fELF", "an ELF binary"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive"),
    (b"PK\x03\x04", "a zip archive"),
];

/// What a file is that no reader of sample profiles knows, if its first bytes tell.
pub fn other_kind(bytes: &[u8]) -> Option<&'static str> {
    match sniff(bytes) {
        Ok(Encoding::Raw | Encoding::Indexed) => Some("an instrumentation profile"),
        Ok(Encoding::RawMemProf) => Some(RAW_MEMPROF),
        Ok(Encoding::MemProfYaml) => Some(MEMPROF_YAML),
        Err(ReadError::WrongKind(what) | ReadError::Samples(what)) => Some(what),
        _ => None,
    }
}

/// Decides the format from a file's first bytes.
pub(crate) fn sniff(bytes: &[u8]) -> Result<Encoding, ReadError> {
    let head = &bytes[..bytes.len().min(8)];
    let named_in = |files: &[(&[u8], &'static str)]| {
        files.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|&(_, what)| what)
    };
    // A file cut inside its magic number still goes to its reader, to be called truncated.
    if head.is_empty() {
        Err(ReadError::Empty)
    } else if raw::MAGICS.iter().any(|(magic, ..)| magic.starts_with(head)) {
        Ok(Encoding::Raw)
    } else if indexed::MAGIC.starts_with(head) {
        Ok(Encoding::Indexed)
    } else if memprof::RAW_MAGIC.starts_with(head) {
        Ok(Encoding::RawMemProf)
    } else if let Some(what) = named_in(&SAMPLE_FILES) {
        Err(ReadError::Samples(what))
    } else if let Some(what) = named_in(&OTHER_FILES) {
        Err(ReadError::WrongKind(what))
    } else if text::looks_like_text(bytes) {
        Ok(if memprof::yaml::is_yaml(bytes) { Encoding::MemProfYaml } else { Encoding::Text })
    } else {
        Err(ReadError::Unrecognized)
    }
}

/// Reads a file into `buffer`; of one that is no profile, only the start.
pub(crate) fn load(path: &Path, buffer: &mut Buffer) -> Result<Encoding, ReadError> {
    buffer.read(path, |head| sniff(head).is_ok())?;
    sniff(buffer)
}

impl Profile {
    /// Reads a raw, indexed or text profile from a file, or from standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let mut bytes = Buffer::default();
        load(path, &mut bytes)?;
        Self::parse(&bytes)
    }

    /// Reads a raw, indexed or text profile from memory.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        match sniff(bytes)? {
            Encoding::Raw => raw::read(bytes),
            Encoding::Indexed => indexed::open(bytes)?.read(&mut NameHasher::default()),
            Encoding::Text => text::read(bytes),
            Encoding::RawMemProf => Err(ReadError::MemProf(RAW_MEMPROF)),
            Encoding::MemProfYaml => Err(ReadError::MemProf(MEMPROF_YAML)),
        }
    }
}
