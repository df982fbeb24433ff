//! Finds the text of source files.
//!
//! A profile may come from anywhere, and what is made of it is passed on. So a path in it yields
//! only a file that is source code, whatever it names or links to.

mod search;
#[cfg(test)]
mod tests;
mod text;

use std::path::{Path, PathBuf};

use crate::File;

/// Where to look for source files.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The folders that the user named as source trees.
    named: Vec<PathBuf>,
    /// The folders around the user and the inputs, which may hold unrelated files.
    nearby: Vec<PathBuf>,
    /// For each, a path that starts with the first is looked for under the second.
    moves: Vec<(PathBuf, PathBuf)>,
}

/// The text of a file.
#[derive(Clone, Debug)]
pub struct Source {
    /// Where it is on this machine.
    pub path: PathBuf,
    /// Its lines without their ends; line 1 is the first. They may hold control characters.
    pub lines: Vec<String>,
    /// Whether it is known to differ from what was compiled, so that counts may be on wrong lines.
    pub is_changed: bool,
    /// Whether it has no recorded hash and is newer than the binary, so that it may have changed.
    pub is_newer: bool,
}

impl Source {
    /// What a reader should be told of it, as the end of a sentence that starts with its name.
    pub fn caution(&self) -> Option<&'static str> {
        match (self.is_changed, self.is_newer) {
            (true, _) => Some("has changed since it was compiled"),
            (_, true) => Some("is newer than the binary, and may have changed"),
            _ => None,
        }
    }
}

/// Why a file has no text. It reads as the end of a sentence that starts with the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Absence {
    #[error("was not found")]
    Missing,
    #[error("is not a source file")]
    NotSource,
    #[error("is larger than {} MiB", text::MAX_SIZE >> 20)]
    TooLarge,
    #[error("cannot be read: {0}")]
    Unreadable(std::io::ErrorKind),
}

impl Sources {
    /// Looks in `folders`, and around the current one. `moves` has old and new starts of paths.
    pub fn new(folders: Vec<PathBuf>, moves: Vec<(PathBuf, PathBuf)>) -> Self {
        let mut sources = Self { named: folders, nearby: Vec::new(), moves };
        sources.look_around(Path::new("."));
        sources
    }

    /// Also looks around a profile or a binary: in its folder, and in those above it.
    pub fn look_near(&mut self, file: &Path) {
        file.parent().into_iter().for_each(|folder| self.look_around(&Path::new(".").join(folder)));
    }

    fn look_around(&mut self, folder: &Path) {
        for folder in folder.canonicalize().iter().flat_map(|folder| folder.ancestors()) {
            if !self.nearby.iter().any(|known| known == folder) {
                self.nearby.push(folder.to_owned());
            }
        }
    }

    /// Finds and reads a file. Of several that it may be, one with the recorded hash is taken, or
    /// else the likeliest. Nothing is cached.
    pub fn read(&self, file: &File) -> Result<Source, Absence> {
        let mut best = Err(Absence::Missing);
        for candidate in self.candidates(file) {
            match text::read(&candidate.path, file) {
                Ok(source) if !source.is_changed => return Ok(source),
                found if !candidate.is_guess && matches!(best, Err(Absence::Missing)) => {
                    best = found
                }
                _ => {}
            }
        }
        best
    }
}
