//! The files that libtool puts between a build and its compilers' outputs.
//!
//! A program that needs the build's shared libraries lies in `.libs`, and a script in its place
//! runs it with those. Make's rules are for that script, and for a `.lo` file beside each object.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;

const FOLDER: &str = ".libs";
/// Some scripts link a second copy of the program on their first run, with this before its name.
const RELINKED: &str = "lt-";
const HEAD_SIZE: u64 = 64 << 10;

fn head_has(path: &Path, text: &str) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(HEAD_SIZE).read_to_end(&mut head)).is_ok()
        && head.starts_with(b"#!")
        && memmem::find(&head, text.as_bytes()).is_some()
}

pub(super) fn is_script(path: &Path) -> bool {
    head_has(path, " - temporary wrapper script for ")
}

/// The script for a program, given either.
pub(in crate::optimize) fn script_of(program: &Path) -> Option<PathBuf> {
    let outside = || {
        let folder = program.parent().filter(|it| it.ends_with(FOLDER))?.parent()?;
        let name = program.file_name()?.to_str()?;
        Some([name, name.strip_prefix(RELINKED).unwrap_or(name)].map(|name| folder.join(name)))
    };
    [program.to_owned()].into_iter().chain(outside().into_iter().flatten()).find(|it| is_script(it))
}

/// Whether the script runs a copy that it links itself.
pub(super) fn relinks(script: &Path) -> bool {
    head_has(script, &format!("program={RELINKED}"))
}

/// The file that the script runs.
pub(super) fn program_of(script: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(if relinks(script) { RELINKED } else { "" });
    name.push(script.file_name().unwrap_or_default());
    script.with_file_name(FOLDER).join(name)
}

/// The `.lo` file that would stand for an object that is gone, so that Make would not remake it.
pub(super) fn record_of(object: &Path) -> Option<PathBuf> {
    let folder = object.parent().filter(|_| object.extension().is_some_and(|it| it == "o"))?;
    let folder = if folder.ends_with(FOLDER) { folder.parent()? } else { folder };
    Some(folder.join(object.file_name()?).with_extension("lo")).filter(|it| it.is_file())
}
