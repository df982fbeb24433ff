//! Reading whole input files.
//!
//! Files are read, not mapped: one that shrinks under a mapping kills the
//! process, while a short read is an ordinary error.

use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::Path;

/// The largest input that is read whole.
pub const MAX_INPUT_SIZE: u64 = 4 << 30;

/// How much of an input is shown to the caller before the rest is read.
const HEAD_SIZE: usize = 256;

/// The kernel copies four times slower on some processors (AMD's Zen 3) into an
/// address just off a cache line, which is where large allocations begin.
const ALIGNMENT: usize = 64;

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> io::Result<Buffer> {
    let mut buffer = Buffer::default();
    buffer.read(path, |_| true)?;
    Ok(buffer)
}

/// Reads all that is left of a source.
pub fn read_all(source: impl Read) -> io::Result<Buffer> {
    let mut buffer = Buffer::default();
    buffer.read_sized(source, 0, |_| true)?;
    Ok(buffer)
}

/// The content of one input. Its memory can be used again for the next.
#[derive(Default)]
pub struct Buffer {
    storage: Vec<u8>,
    content: Range<usize>,
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.content.clone()]
    }
}

impl Buffer {
    /// Replaces the content by that of a file, or of standard input for `-`.
    ///
    /// If `wanted` declines the first bytes then only they are read, so that a
    /// huge file of the wrong kind is refused at once.
    pub fn read(&mut self, path: &Path, wanted: impl FnOnce(&[u8]) -> bool) -> io::Result<()> {
        if is_standard_stream(path) {
            return self.read_sized(io::stdin().lock(), 0, wanted);
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        self.read_sized(file, if metadata.is_file() { metadata.len() } else { 0 }, wanted)
    }

    /// Reads a source that held `size` bytes when it was opened.
    fn read_sized(
        &mut self,
        mut source: impl Read,
        size: u64,
        wanted: impl FnOnce(&[u8]) -> bool,
    ) -> io::Result<()> {
        self.content.end = self.content.start;
        if self.fill(&mut source, HEAD_SIZE as u64)? {
            if !wanted(self) {
                return Ok(());
            }
            check_limit(size)?;
            // One byte more than expected shows whether that was all.
            let mut goal = size.max(self.len() as u64) + 1;
            while self.fill(&mut source, goal)? {
                check_limit(goal)?;
                goal = (2 * goal).min(MAX_INPUT_SIZE + 1);
            }
        }
        if (self.len() as u64) < size {
            let message = format!(
                "truncated while it was being read, from {size} bytes to {}; \
                 wait until its writer has finished",
                self.len()
            );
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, message));
        }
        Ok(())
    }

    /// Reads until the content has `goal` bytes, and says whether the source had as many.
    fn fill(&mut self, source: &mut impl Read, goal: u64) -> io::Result<bool> {
        let goal = usize::try_from(goal).map_err(|_| io::ErrorKind::OutOfMemory)?;
        if self.storage.len() - self.content.start < goal {
            // Runs of one program differ a little in size, so leave some room.
            let mut storage = vec![0; goal.saturating_add(goal / 8 + ALIGNMENT)];
            let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT;
            let content = start..start + self.len();
            storage[content.clone()].copy_from_slice(self);
            *self = Self { storage, content };
        }
        while self.len() < goal {
            match source.read(&mut self.storage[self.content.end..self.content.start + goal]) {
                Ok(0) => return Ok(false),
                Ok(count) => self.content.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

fn check_limit(size: u64) -> io::Result<()> {
    if size <= MAX_INPUT_SIZE {
        return Ok(());
    }
    let message = format!("larger than the limit of {} GiB for one input", MAX_INPUT_SIZE >> 30);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_while_it_is_read_is_an_error() {
        for left in [0, 100, 1000] {
            let error = Buffer::default().read_sized(&vec![1; left][..], 2000, |_| true);
            let message = error.unwrap_err().to_string();
            assert!(message.contains(&format!("from 2000 bytes to {left}")), "{message}");
        }
    }

    #[test]
    fn a_pipe_is_read_whole_into_a_used_buffer() {
        let mut buffer = Buffer::default();
        for length in [100_000, 0, 255, 256, 257] {
            let bytes: Vec<u8> = (0..length).map(|n| (n % 251) as u8).collect();
            buffer.read_sized(&bytes[..], 0, |_| true).unwrap();
            assert_eq!(*buffer, bytes);
        }
    }

    #[test]
    fn unwanted_and_oversized_inputs_are_not_read() {
        let mut buffer = Buffer::default();
        buffer.read_sized(io::repeat(0), u64::MAX, |_| false).unwrap();
        assert_eq!(buffer.len(), HEAD_SIZE);
        let error = buffer.read_sized(io::repeat(0), MAX_INPUT_SIZE + 1, |_| true);
        assert_eq!(error.unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        assert!(buffer.storage.len() < 4096);
    }
}
