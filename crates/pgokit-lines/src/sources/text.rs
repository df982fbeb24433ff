//! Reads a file, if it is source code.

use std::borrow::Cow;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use md5::{Digest, Md5};
use pgokit_base::input;
use pgokit_base::text::line_ranges;

use super::{Absence, Source};
use crate::File;

/// SQLite's amalgamation has 9 MiB.
pub(super) const MAX_SIZE: u64 = 32 << 20;

/// The endings of the files that compilers read, in lower case.
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "c", "h", "i", "cc", "cp", "cpp", "cxx", "c++", "hh", "hp", "hpp", "hxx", "h++", "ii", "inl",
    "ipp", "tcc", "tpp", "txx", "icc", "cppm", "ixx", "inc", "def", "m", "mm", "cu", "cuh", "hip",
    "rs", "s", "asm", "y", "yy", "ypp", "l", "ll", "lex", "rl", "re", "gperf", "pyx", "f", "for",
    "f77", "f90", "f95", "f03", "f08", "d", "go", "swift", "zig", "adb", "ads",
];

const MARKS: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];

fn is_named_as_source(path: &Path) -> bool {
    match path.extension() {
        Some(ending) => EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known)),
        // The headers of C++'s library have no ending.
        None => path.ancestors().any(|folder| folder.ends_with("include/c++")),
    }
}

/// A file of any other name is source if it has the recorded hash, since whoever wrote that knew
/// the content.
pub(super) fn read(path: &Path, file: &File) -> Result<Source, Absence> {
    let unreadable = |error: io::Error| match error.kind() {
        ErrorKind::PermissionDenied => Absence::Unreadable(error.kind()),
        _ => Absence::Missing,
    };
    let path = path.canonicalize().map_err(unreadable)?;
    let metadata = path.metadata().map_err(unreadable)?;
    let is_named = is_named_as_source(&path);
    if !metadata.is_file() || !is_named && file.md5.is_none() {
        return Err(Absence::NotSource);
    } else if metadata.len() > MAX_SIZE {
        return Err(Absence::TooLarge);
    }
    // The kernel's own files claim to be empty, and reading one may never end.
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let read = fs::File::open(&path).and_then(|it| it.take(metadata.len()).read_to_end(&mut bytes));
    read.map_err(|error| Absence::Unreadable(error.kind()))?;

    let is_changed = file.md5.is_some_and(|md5| !has_hash(&bytes, md5));
    let text = match MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        true => input::from_memory(&bytes).map_err(|_| Absence::NotSource)?,
        false => Cow::Borrowed(&bytes[..]),
    };
    if text.contains(&0) || is_changed && !is_named {
        return Err(Absence::NotSource);
    }
    let lines = line_ranges(&text).map(|range| decode(&text[range])).collect();
    let is_newer = file.built.zip(metadata.modified().ok()).is_some_and(|(built, at)| at > built);
    Ok(Source { path, lines, is_changed, is_newer })
}

/// A checkout may have other line ends than the one that was compiled.
fn has_hash(bytes: &[u8], md5: [u8; 16]) -> bool {
    let with_ends = |end: &[u8]| {
        let mut hash = Md5::new();
        for line in line_ranges(bytes) {
            let has_end = line.end < bytes.len();
            hash.update(&bytes[line]);
            hash.update(if has_end { end } else { b"" });
        }
        hash.finalize()
    };
    Md5::digest(bytes)[..] == md5 || with_ends(b"\n")[..] == md5 || with_ends(b"\r\n")[..] == md5
}

/// What is not UTF-8 is taken for Latin-1.
fn decode(line: &[u8]) -> String {
    str::from_utf8(line)
        .map_or_else(|_| line.iter().copied().map(char::from).collect(), String::from)
}
