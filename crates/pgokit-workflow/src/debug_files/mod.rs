//! Finds the debug file of a binary from its build id.

mod debuginfod;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use debuginfod::Client;

/// Where distributions install debug files.
const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";

/// Why there is no debug file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no build id to look for.
    #[error("the build id is empty; link with -Wl,--build-id, or name the binary itself")]
    EmptyBuildId,
    /// Every place was tried.
    #[error(
        "no debug file for build id {build_id} (tried {}); add a --debug-file-directory, or \
         name the binary with --debug-info or --binary-file",
        tried.join(", ")
    )]
    NotFound {
        /// The build id, in hexadecimal.
        build_id: String,
        /// Each path or server, with the reason where it is not plain absence.
        tried: Vec<String>,
    },
    /// The program that downloads did not start.
    #[error("--debuginfod downloads with curl, which did not start: {0}; install curl")]
    Curl(io::Error),
    /// The environment names no cache.
    #[error("there is no folder for downloaded debug files; set DEBUGINFOD_CACHE_PATH")]
    NoCache,
    /// The cache cannot be written.
    #[error(
        "cannot write to {}: {cause}; set DEBUGINFOD_CACHE_PATH to a writable folder",
        folder.display()
    )]
    Cache {
        /// The cache's folder.
        folder: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
}

/// Returns the path of the debug file for `build_id`.
///
/// Looks for `.build-id/ab/cdef.debug` under each of `directories`, or under
/// `/usr/lib/debug` if there are none. Then, if `debuginfod` is set, it tries the
/// download cache and each server in `DEBUGINFOD_URLS`. The caller should check
/// that the file has the build id that it asked for.
pub fn find(build_id: &[u8], directories: &[PathBuf], debuginfod: bool) -> Result<PathBuf, Error> {
    let client = debuginfod.then(|| Client::from_variables(|name| std::env::var_os(name)));
    search(build_id, directories, client.as_ref())
}

fn search(id: &[u8], directories: &[PathBuf], client: Option<&Client>) -> Result<PathBuf, Error> {
    let build_id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (head, tail) = build_id.split_at_checked(2).ok_or(Error::EmptyBuildId)?;
    let fallback = directories.is_empty().then_some(Path::new(SYSTEM_DIRECTORY));

    let mut tried = Vec::new();
    for directory in directories.iter().map(PathBuf::as_path).chain(fallback) {
        let path = directory.join(".build-id").join(head).join(format!("{tail}.debug"));
        if path.is_file() {
            return Ok(path);
        }
        tried.push(path.display().to_string());
    }
    if let Some(client) = client
        && let Some(path) = client.fetch(&build_id, &mut tried)?
    {
        return Ok(path);
    }
    Err(Error::NotFound { build_id, tried })
}
