//! One stream for the log of pgokit and of every pgokit that it starts.
//!
//! The standard error of a stand-in is no place for a log: rustc hides a linker's, Cargo stores a
//! wrapper's and prints it again in later builds, and configure takes a compiler's for a failure.

use std::fs::File;

/// The standard error of the first pgokit in a chain of processes, which the rest inherit as a
/// descriptor of its own. `None` if there is none to be had.
///
/// # Safety
///
/// This sets an environment variable, so the process must have no other thread. Call it only once.
#[cfg(unix)]
pub unsafe fn shared_log_stream() -> Option<File> {
    use std::os::fd::{FromRawFd, RawFd};
    use std::os::unix::fs::MetadataExt;
    use std::{env, fs};

    const VARIABLE: &str = "PGOKIT_LOG_DESCRIPTOR";
    /// Above the numbers that shell scripts and job servers use.
    const LOWEST: RawFd = 100;

    // A program in between may have closed the descriptor, and given its number to another file.
    let identify = |number: RawFd| {
        let file = fs::metadata(format!("/dev/fd/{number}")).ok()?;
        Some(format!("{number}:{}:{}", file.dev(), file.ino()))
    };
    let inherited = env::var(VARIABLE).ok().and_then(|value| {
        let number = value.split(':').next()?.parse().ok()?;
        (identify(number)? == value).then_some(number)
    });
    // SAFETY: the descriptor is open and has no other owner, and the caller has only this thread.
    unsafe {
        let number = inherited.unwrap_or_else(|| libc::fcntl(2, libc::F_DUPFD, LOWEST));
        env::set_var(VARIABLE, identify(number)?);
        Some(File::from_raw_fd(number))
    }
}

/// Only Unix passes descriptors on.
///
/// # Safety
///
/// As on Unix.
#[cfg(not(unix))]
pub unsafe fn shared_log_stream() -> Option<File> {
    None
}
