//! Reads and writes rlibs and static libraries.

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::read::archive::ArchiveFile;
use object::{ReadCache, ReadRef};

use super::Error;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
/// How rustc's own objects end. Bitcode from a C compiler is left for the linker.
pub(super) const UNIT_SUFFIX: &str = ".rcgu.o";

pub(super) struct Member<'a> {
    pub(super) name: String,
    pub(super) data: &'a [u8],
}

impl Member<'_> {
    /// The stem of the crate that this codegen unit belongs to.
    pub(super) fn crate_stem(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}

/// The members of an archive, less rustc's metadata.
pub(super) struct Contents<'a> {
    /// The codegen units that are bitcode.
    pub(super) bitcode: Vec<Member<'a>>,
    pub(super) native: Vec<Member<'a>>,
}

impl<'a> Contents<'a> {
    pub(super) fn parse(path: &Path, bytes: &'a [u8]) -> Result<Self, Error> {
        let damaged = |error| Error::damaged(path, error);
        let mut contents = Self { bitcode: Vec::new(), native: Vec::new() };
        for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
            let member = member.map_err(damaged)?;
            let name = String::from_utf8_lossy(member.name()).into_owned();
            let data = member.data(bytes).map_err(damaged)?;
            if name.ends_with(UNIT_SUFFIX) && data.starts_with(BITCODE_MAGIC) {
                contents.bitcode.push(Member { name, data });
            } else if !name.starts_with("lib.rmeta") {
                contents.native.push(Member { name, data });
            }
        }
        Ok(contents)
    }
}

/// Whether a file is a codegen unit in bitcode, or an archive with one. Only headers are read,
/// since most of a link's bytes are the standard library's. The linker reports unreadable files.
pub(super) fn holds_bitcode(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(ReadCache::new) else { return false };
    let is_bitcode = |offset| file.read_bytes_at(offset, 4) == Ok(BITCODE_MAGIC);
    match ArchiveFile::parse(&file) {
        Ok(archive) => archive.members().map_while(Result::ok).any(|member| {
            member.name().ends_with(UNIT_SUFFIX.as_bytes()) && is_bitcode(member.file_range().0)
        }),
        Err(_) => is_bitcode(0),
    }
}

/// An archive with a symbol index. `path` names it in errors.
pub(super) fn build<'a>(
    path: &Path,
    members: impl IntoIterator<Item = Member<'a>>,
) -> Result<Vec<u8>, Error> {
    let members: Vec<_> = (members.into_iter())
        .map(|member| NewArchiveMember::new(member.data, &DEFAULT_OBJECT_READER, member.name))
        .collect();
    let mut bytes = Cursor::new(Vec::new());
    ar_archive_writer::write_archive_to_stream(&mut bytes, &members, ArchiveKind::Gnu, false, None)
        .map_err(|error| Error::damaged(path, error))?;
    Ok(bytes.into_inner())
}
