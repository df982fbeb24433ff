//! The bytes of a binary, which are read as they are needed.

use std::fs::File;
use std::io;

use pgokit_base::input::Stream;

use crate::Error;

pub(crate) enum Source {
    File { file: File, length: u64 },
    Memory(Vec<u8>),
}

impl Source {
    /// A pipe or a compressed file cannot be read at any offset, and so is read whole.
    pub(super) fn new(stream: Stream) -> io::Result<Self> {
        Ok(match stream.file().zip(stream.size()) {
            Some(((file, _), length)) => Self::File { file: file.try_clone()?, length },
            None => Self::Memory(stream.read_whole()?.to_vec()),
        })
    }

    pub(crate) fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub(crate) fn check(&self, offset: u64, size: u64, what: &str) -> Result<(), Error> {
        if offset.checked_add(size).is_some_and(|end| end <= self.length()) {
            return Ok(());
        }
        Err(Error::Corrupt(format!(
            "{what} takes {size} bytes at offset {offset}, in a file of {} bytes",
            self.length()
        )))
    }

    pub(crate) fn read(&self, offset: u64, size: u64, what: &str) -> Result<Vec<u8>, Error> {
        self.check(offset, size, what)?;
        match self {
            Self::Memory(bytes) => Ok(bytes[offset as usize..][..size as usize].to_vec()),
            Self::File { file, .. } => {
                let mut buffer = vec![0; size as usize];
                read_exact_at(file, &mut buffer, offset).map_err(Error::Unreadable)?;
                Ok(buffer)
            }
        }
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        let position = offset + done as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], position)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
