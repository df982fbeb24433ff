//! A named pipe for a compiler to write a report to.
//!
//! One command may compile several sources, and each would overwrite a file.

use std::fs::File;
use std::path::Path;
use std::{io, thread};

/// Runs `compile` with the path of a pipe in `folder`, while `read` takes all that is written there.
pub(crate) fn through<T, R: Send>(
    folder: &Path,
    read: impl FnOnce(File) -> io::Result<R> + Send,
    compile: impl FnOnce(&Path) -> T,
) -> io::Result<(T, R)> {
    let folder = tempfile::tempdir_in(folder)?;
    let pipe = folder.path().join("report");
    make(&pipe)?;
    // While this end is open, the reader sees no end between one source and the next.
    let holder = File::options().read(true).write(true).open(&pipe)?;
    let reader = File::open(&pipe)?;
    thread::scope(|scope| {
        let reading = thread::Builder::new().spawn_scoped(scope, move || read(reader))?;
        let outcome = compile(&pipe);
        drop(holder);
        Ok((outcome, reading.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause))?))
    })
}

#[cfg(unix)]
fn make(path: &Path) -> io::Result<()> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the pointer is to a string that ends with a zero and outlives the call.
    match unsafe { libc::mkfifo(path.as_ptr(), 0o600) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(unix))]
fn make(_path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
