//! Writing output files so that a failure leaves the previous one whole.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::diagnostic::{Diagnostic, Message};
use crate::input::is_standard_stream;
use crate::text::Escaped;

const TEMPORARY_PREFIX: &str = ".pgokit-";
const TEMPORARY_SUFFIX: &str = ".tmp";
const BUFFER_SIZE: usize = 128 << 10;
/// How much output gathers before the disk is set to work on it.
const FLUSH_STEP: usize = 512 << 10;
/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Whether a file name is that of an unfinished output, perhaps left by a killed run.
pub fn is_temporary(name: &OsStr) -> bool {
    name.to_str()
        .is_some_and(|name| name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX))
}

/// Writes what `content` produces to `path`, or to standard output for `-`.
///
/// A regular file is replaced atomically and keeps its owner and mode. A symbolic
/// link is followed. A device or a FIFO is written in place, and an open descriptor such as
/// `/dev/stdout` where it stands. On a terminal, control characters are escaped.
pub fn write(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    stage(path, content)?.commit()
}

/// A failure to write. A bare [`io::Error`] has the hints of a failure to read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct WriteError(pub io::Error);

impl Diagnostic for WriteError {
    fn hint(&self) -> Option<String> {
        if let Some(message) = Message::inside(&self.0) {
            return message.hint();
        }
        // That kind says that the content cannot take this form.
        (self.0.kind() != io::ErrorKind::InvalidInput)
            .then(|| "check that it and its folder are writable, and that there is room".into())
    }
}

/// A finished output that has not yet replaced the previous one. Dropping it discards it.
#[must_use]
pub struct Staged(Option<(NamedTempFile, PathBuf)>);

impl Staged {
    /// Replaces the previous output.
    pub fn commit(self) -> io::Result<()> {
        if let Some((temporary, target)) = self.0 {
            temporary.persist(target)?;
        }
        Ok(())
    }
}

/// Does all of [`write()`] but the replacement, so that several outputs can be replaced together.
/// What is written in place is written at once.
pub fn stage(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Staged> {
    if is_standard_stream(path) {
        return in_place(io::stdout().lock(), content);
    }
    let previous = match fs::metadata(path) {
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = match follow_links(path) {
        Target::Name(target) if previous.as_ref().is_none_or(fs::Metadata::is_file) => target,
        Target::Name(_) => return in_place(File::create(path)?, content),
        #[cfg(unix)]
        Target::OwnDescriptor(number) if previous.is_some() => {
            // Opening it anew would start at another offset than the shell's, and fails for a socket.
            // SAFETY: the descriptor is open, as its path exists, and it is only duplicated.
            let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
            return in_place(File::from(descriptor.try_clone_to_owned()?), content);
        }
        _ => return in_place(File::options().append(true).open(path)?, content),
    };

    if previous.is_some() {
        // Renaming needs only the folder's permission, but a read-only file is meant to stay.
        File::options().write(true).open(&target)?;
    }
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty());
    // Opening the file here, not in `tempfile`, gives it the usual mode under the umask.
    let temporary = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(TEMPORARY_SUFFIX)
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))
        .map_err(|error| {
            io::Error::new(error.kind(), format!("cannot create a file in its folder: {error}"))
        })?;
    if let Some(previous) = previous {
        // Not every user or file system can set these, and the content matters more.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(temporary.as_file(), Some(previous.uid()), Some(previous.gid()));
        }
        let _ = temporary.as_file().set_permissions(previous.permissions());
    }
    buffered(EarlyFlush { file: temporary.as_file(), unflushed: 0 }, content)?;
    // A full disk or quota may only show here, and a crash must not find the
    // new name on a file whose data was never stored.
    temporary.as_file().sync_data()?;
    Ok(Staged(Some((temporary, target))))
}

/// The one name of the regular file that [`write()`] would replace or create, however
/// `path` spells it. `None` for what is written in place, or if its folder is missing.
pub fn destination(path: &Path) -> Option<PathBuf> {
    if is_standard_stream(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return None;
    }
    let Target::Name(target) = follow_links(path) else { return None };
    let target = std::path::absolute(target).ok()?;
    Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?))
}

/// What to lock so that updates that run at once do not lose each other's counts. It is the folder,
/// since the file is replaced.
pub fn update_lock(path: &Path) -> Option<File> {
    File::open(destination(path)?.parent()?).ok()
}

/// Has the disk store a long output while the rest is made, so that the last flush is short.
struct EarlyFlush<'a> {
    file: &'a File,
    unflushed: usize,
}

impl Write for EarlyFlush<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unflushed >= FLUSH_STEP {
            self.unflushed = 0;
            // It does not wait, so any failure is left for the last flush to report.
            #[cfg(target_os = "linux")]
            // SAFETY: the descriptor is open, and the call touches no memory of ours.
            unsafe {
                use std::os::fd::AsRawFd;
                libc::sync_file_range(self.file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
            }
        }
        let count = self.file.write(bytes)?;
        self.unflushed += count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn in_place(
    sink: impl Write + IsTerminal,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Staged> {
    if sink.is_terminal() { buffered(Escaped::new(sink), content) } else { buffered(sink, content) }
        .map(|()| Staged(None))
}

fn buffered(
    sink: impl Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(BUFFER_SIZE, sink);
    content(&mut sink)?;
    sink.flush()
}

/// What a chain of links leads to.
enum Target {
    /// A name, which need not exist yet.
    Name(PathBuf),
    /// An open descriptor of this process, whose file must be neither replaced nor truncated.
    OwnDescriptor(#[cfg_attr(not(unix), expect(dead_code))] i32),
    /// The same, of another process.
    OtherDescriptor,
}

fn follow_links(path: &Path) -> Target {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if let Some(descriptor) = descriptor(&path) {
            return descriptor;
        }
        let Ok(link) = fs::read_link(&path) else { break };
        path.pop();
        path.push(link);
    }
    Target::Name(path)
}

/// Recognises `/dev/fd/N` and `/proc/PID/fd/N`, however their folder is spelled.
fn descriptor(path: &Path) -> Option<Target> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    let is_own = folder == Path::new("/dev/fd")
        || fs::canonicalize("/proc/self").is_ok_and(|own| folder.starts_with(own));
    let target = if is_own { Target::OwnDescriptor(number) } else { Target::OtherDescriptor };
    (folder.ends_with("fd") && (is_own || folder.starts_with("/proc"))).then_some(target)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_previous_output_and_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let result = write(&path, |out| {
            out.write_all(&[0; 2 * BUFFER_SIZE])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(result.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn an_open_descriptor_is_written_where_it_stands() {
        use std::os::fd::AsRawFd;
        let folder = tempfile::tempdir().unwrap();
        let (log, link) = (folder.path().join("log"), folder.path().join("descriptors"));
        symlink("/dev/fd", &link).unwrap();
        let mut file = File::create(&log).unwrap();
        for descriptors in [Path::new("/dev/fd"), &link] {
            file.write_all(b"shell ").unwrap();
            write(&descriptors.join(file.as_raw_fd().to_string()), |out| out.write_all(b"ours "))
                .unwrap();
        }
        assert_eq!(fs::read(&log).unwrap(), b"shell ours shell ours ");
    }

    #[test]
    fn a_link_is_followed_and_the_mode_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (link, file) = (folder.path().join("link"), folder.path().join("file"));
        symlink("file", &link).unwrap();
        write(&link, |out| out.write_all(b"first")).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        write(&link, |out| out.write_all(b"second")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"second");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
