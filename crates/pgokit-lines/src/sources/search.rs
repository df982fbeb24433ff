//! The places where a file may be.

use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use pgokit_base::text::os_string;

use super::Sources;
use crate::File;

/// Where a toolchain has the source of the standard library.
const RUST_SOURCE: &str = "lib/rustlib/src/rust";
/// The file of a toolchain that names its commit.
const RUST_MANIFEST: &str = "lib/rustlib/multirust-channel-manifest.toml";
/// Only so many of a path's last parts are tried as a path of their own.
const MAX_PARTS: usize = 32;

pub(super) struct Candidate {
    pub(super) path: PathBuf,
    /// Whether only the recorded hash could show that it is the file.
    pub(super) is_guess: bool,
}

fn home(variable: &str, default: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(default)))
}

impl Sources {
    /// The likeliest first.
    pub(super) fn candidates(&self, file: &File) -> Vec<Candidate> {
        let path = PathBuf::from(os_string(&file.path));
        let parts = path.components().filter(|it| matches!(it, Component::Normal(_)));
        let parts = Vec::from_iter(parts.map(Component::as_os_str));
        let end = |from: usize| PathBuf::from_iter(&parts[from..]);
        let under = |folders: &[PathBuf], path: &Path| {
            Vec::from_iter(folders.iter().map(|it| it.join(path)))
        };

        let (mut likely, mut guesses) = (Vec::new(), Vec::new());
        for (old, new) in &self.moves {
            let old = old.strip_prefix(".").unwrap_or(old);
            likely.extend(path.strip_prefix(old).ok().map(|rest| new.join(rest)));
        }
        let is_rust = match &Vec::from_iter(parts.iter().map(|it| it.to_str().unwrap_or("")))[..] {
            [first @ ("$CARGO_HOME" | "$RUSTUP_HOME"), ..] => {
                let default = if *first == "$CARGO_HOME" { ".cargo" } else { ".rustup" };
                likely.extend(home(&first[1..], default).map(|home| home.join(end(1))));
                true
            }
            ["rustc", commit, ..] if path.has_root() => {
                for toolchain in toolchains() {
                    let source = toolchain.join(RUST_SOURCE).join(end(2));
                    let manifest = || fs::read_to_string(toolchain.join(RUST_MANIFEST));
                    if file.md5.is_some() {
                        guesses.push(source);
                    } else if source.exists() && manifest().is_ok_and(|it| it.contains(commit)) {
                        likely.push(source);
                    }
                }
                true
            }
            names if path.has_root() => {
                likely.push(path.clone());
                // A crate that another user or machine has downloaded.
                let start = names
                    .windows(2)
                    .position(|it| matches!(it, ["registry", "src"] | ["git", "checkouts"]));
                likely
                    .extend(start.and_then(|at| Some(home("CARGO_HOME", ".cargo")?.join(end(at)))));
                start.is_some()
            }
            _ => {
                likely.extend(under(&self.named, &path));
                likely.extend(under(&self.nearby, &path));
                // It leads out of the build's folder, which the user need not be in.
                if path.starts_with("..") && file.md5.is_some() {
                    likely.extend(under(&self.nearby, &end(0)));
                }
                false
            }
        };
        // In a tree that has moved, the file keeps the end of its path. A system's header has not
        // moved, and must not be taken for a project's file of the same name.
        let has_moved = !(is_rust || path.has_root() && path.exists());
        for from in parts.len().saturating_sub(MAX_PARTS)..parts.len() {
            if has_moved { &mut likely } else { &mut guesses }
                .extend(under(&self.named, &end(from)));
            guesses.extend(under(&self.nearby, &end(from)));
        }
        if file.md5.is_none() {
            guesses.clear();
        }
        let marked = |paths: Vec<PathBuf>, is_guess| {
            paths.into_iter().map(move |path| Candidate { path, is_guess })
        };
        marked(likely, false).chain(marked(guesses, true)).collect()
    }
}

fn toolchains() -> Vec<PathBuf> {
    let folder =
        home("RUSTUP_HOME", ".rustup").and_then(|it| it.join("toolchains").read_dir().ok());
    let mut all = Vec::from_iter(folder.into_iter().flatten().flatten().map(|entry| entry.path()));
    all.sort_unstable();
    all
}
