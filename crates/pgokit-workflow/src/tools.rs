//! Finding the programs that a build needs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

fn is_program(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    #[cfg(unix)]
    return file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o111 != 0;
    #[cfg(not(unix))]
    file.is_file()
}

fn folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// The first program of this name on `PATH`.
pub fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    folders().into_iter().map(|folder| folder.join(&name)).find(|path| is_program(path))
}

/// `name` if it is on `PATH`, and then each `name-N` that distributions install, the newest first.
pub fn releases_of(name: &str) -> Vec<PathBuf> {
    let entries = folders().into_iter().filter_map(|folder| folder.read_dir().ok()).flatten();
    let release = |file: &str| file.strip_prefix(name)?.strip_prefix('-')?.parse::<u32>().ok();
    let mut releases: Vec<_> =
        entries.filter_map(|entry| release(entry.ok()?.file_name().to_str()?)).collect();
    releases.sort_unstable();
    releases.dedup();
    let numbered = releases.into_iter().rev().map(|release| format!("{name}-{release}"));
    [name.to_owned()].into_iter().chain(numbered).filter_map(on_path).collect()
}

/// Whether perf is installed and allowed to sample branches, and the processor can.
pub fn can_sample_branches() -> bool {
    branch_sampling().is_some()
}

/// The flags with which `perf record` samples the branches of a user's program here, if any do.
pub(crate) fn branch_sampling() -> Option<[&'static str; 4]> {
    let folder = tempfile::tempdir().ok()?;
    // `save_type` tells returns from other branches, but needs Linux 4.14 and a perf as new.
    let choices = ["any,u,save_type", "any,u"].map(|filter| ["-e", "cycles:u", "-j", filter]);
    choices.into_iter().find(|flags| {
        let mut perf = Command::new("perf");
        perf.arg("record").args(flags).arg("-o").arg(folder.path().join("probe"));
        perf.args(["--", "true"]).stdin(Stdio::null());
        perf.output().is_ok_and(|ran| ran.status.success())
    })
}
