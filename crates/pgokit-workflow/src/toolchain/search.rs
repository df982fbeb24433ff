//! Looking for programs on `PATH`.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::process;

/// The first program of this name on `PATH`.
pub(crate) fn on_path(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}

/// The absolute path of a program that is given by its path or by a name on `PATH`.
/// A link is not followed, since clang reads its own name.
pub(crate) fn locate(program: &Path) -> Option<PathBuf> {
    let path = if program.components().count() == 1 { &on_path(program)? } else { program };
    path::absolute(path).ok()
}

/// `name` if it is on `PATH`, and then each `name-N` that distributions install, the newest first.
pub(super) fn releases_of(name: &str) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&path).filter_map(|folder| folder.read_dir().ok()).flatten();
    let release = |file: &str| file.strip_prefix(name)?.strip_prefix('-')?.parse::<u32>().ok();
    let mut releases: Vec<_> =
        entries.filter_map(|entry| release(entry.ok()?.file_name().to_str()?)).collect();
    releases.sort_unstable();
    releases.dedup();
    let numbered = releases.into_iter().rev().map(|release| format!("{name}-{release}"));
    [name.to_owned()].into_iter().chain(numbered).filter_map(on_path).collect()
}

/// All that a program prints about itself, on either stream, if it runs.
pub(super) fn banner(program: &Path, flag: &str) -> Option<String> {
    let output = process::output(Command::new(program).arg(flag)).ok()?;
    let text = [output.stdout, output.stderr].concat();
    output.status.success().then(|| String::from_utf8_lossy(&text).into_owned())
}

/// The first line of that.
pub(crate) fn version_line(program: &Path, flag: &str) -> Option<String> {
    let banner = banner(program, flag)?;
    // A JVM first repeats any options that it took from the environment.
    let line = banner.lines().find(|line| !line.contains("Picked up "));
    Some(line.unwrap_or_default().trim().to_owned())
}
