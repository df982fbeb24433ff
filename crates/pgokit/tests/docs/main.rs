//! The manual is true: its links resolve, its reference is current, and its commands work.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod environment;
mod links;
mod reference;
#[cfg(target_os = "linux")]
mod sessions;

use std::fs;
use std::path::{Path, PathBuf};

/// The top of the repository.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The text of a file, by its path from the top of the repository.
fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n")
}

/// The files under `folder`, apart from hidden ones and what builds and tools leave.
fn files(folder: &str) -> Vec<PathBuf> {
    let is_ours = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    let walk = walkdir::WalkDir::new(root().join(folder)).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(is_ours).map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}
