//! Reading whole input files.
//!
//! Files are read, not mapped: one that shrinks under a mapping kills the
//! process, while a short read is an ordinary error.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest input that is read whole.
pub const MAX_INPUT_SIZE: u64 = 4 << 30;

/// How much of an input is shown to the caller before the rest is read.
const HEAD_SIZE: u64 = 256;

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_into(path, &mut bytes, |_| true)?;
    Ok(bytes)
}

/// Reads a file, or standard input for `-`, in place of the content of `buffer`.
///
/// If `wanted` declines the first bytes then only they are read, so that a huge
/// file of the wrong kind is refused at once.
pub fn read_into(
    path: &Path,
    buffer: &mut Vec<u8>,
    wanted: impl FnOnce(&[u8]) -> bool,
) -> io::Result<()> {
    if is_standard_stream(path) {
        return read_sized(io::stdin().lock(), 0, buffer, wanted);
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    read_sized(file, if metadata.is_file() { metadata.len() } else { 0 }, buffer, wanted)
}

/// Reads a source that held `size` bytes when it was opened.
fn read_sized(
    mut source: impl Read,
    size: u64,
    buffer: &mut Vec<u8>,
    wanted: impl FnOnce(&[u8]) -> bool,
) -> io::Result<()> {
    buffer.clear();
    source.by_ref().take(HEAD_SIZE).read_to_end(buffer)?;
    let head = buffer.len() as u64;
    if head == HEAD_SIZE {
        if !wanted(buffer) {
            return Ok(());
        }
        check_limit(size)?;
        buffer.try_reserve_exact(usize::try_from(size.saturating_sub(head) + 1).unwrap_or(0))?;
        source.take(MAX_INPUT_SIZE + 1 - head).read_to_end(buffer)?;
        check_limit(buffer.len() as u64)?;
    }
    if (buffer.len() as u64) < size {
        let message = format!(
            "truncated while it was being read, from {size} bytes to {}; \
             wait until its writer has finished",
            buffer.len()
        );
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, message));
    }
    Ok(())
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
            let error = read_sized(&vec![1; left][..], 2000, &mut Vec::new(), |_| true);
            let message = error.unwrap_err().to_string();
            assert!(message.contains(&format!("from 2000 bytes to {left}")), "{message}");
        }
    }

    #[test]
    fn unwanted_and_oversized_inputs_are_not_read() {
        let mut buffer = Vec::new();
        read_sized(io::repeat(0), u64::MAX, &mut buffer, |_| false).unwrap();
        assert_eq!(buffer.len() as u64, HEAD_SIZE);
        let error = read_sized(io::repeat(0), MAX_INPUT_SIZE + 1, &mut buffer, |_| true);
        assert_eq!(error.unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        assert!(buffer.capacity() < 4096);
    }
}
