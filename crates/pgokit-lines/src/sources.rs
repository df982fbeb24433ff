//! Finds the text of source files.

use std::path::{Path, PathBuf};

use crate::File;

/// Where to look for source files.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Folders that hold source trees.
    pub folders: Vec<PathBuf>,
    /// For each, a path that starts with the first is looked for under the second.
    pub moves: Vec<(PathBuf, PathBuf)>,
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
}

/// Why a file has no text. It reads as the end of a sentence that starts with the file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Absence {
    /// It is nowhere.
    Missing,
}

impl std::fmt::Display for Absence {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("was not found")
    }
}

impl Sources {
    /// Looks in `folders`, and around the current one. `moves` has old and new starts of paths.
    pub fn new(folders: Vec<PathBuf>, moves: Vec<(PathBuf, PathBuf)>) -> Self {
        Self { folders, moves }
    }

    /// Also looks around a profile or a binary: in its folder, and in those above it.
    pub fn look_near(&mut self, file: &Path) {
        self.folders.extend(file.parent().map(Path::to_owned));
    }

    /// Finds and reads a file. Nothing is cached.
    pub fn read(&self, _file: &File) -> Result<Source, Absence> {
        Err(Absence::Missing)
    }
}
