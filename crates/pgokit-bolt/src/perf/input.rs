//! An input whose first bytes can be looked at before its kind is known.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pgokit_base::input::is_standard_stream;

const HEAD_SIZE: u64 = 256;

/// A file, a pipe or standard input.
pub struct Input {
    head: Vec<u8>,
    /// How much of `head` has been read.
    served: usize,
    source: Source,
}

enum Source {
    File(File, PathBuf),
    Stream(Box<dyn Read + Send>),
}

impl Input {
    /// Opens a file, a FIFO, standard input for `-`, or a directory that `perf record` wrote.
    pub fn open(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Self::from_reader(io::stdin());
        }
        let mut path = path.to_owned();
        if path.is_dir() {
            path.push("data");
            if !path.is_file() {
                let message = "is a directory, and not one that `perf record` wrote";
                return Err(io::Error::new(io::ErrorKind::IsADirectory, message));
            }
        }
        let file = File::open(&path)?;
        if file.metadata()?.is_file() {
            Self::new(Source::File(file, path))
        } else {
            Self::from_reader(file)
        }
    }

    /// Wraps a source that can be read only once.
    pub fn from_reader(reader: impl Read + Send + 'static) -> io::Result<Self> {
        Self::new(Source::Stream(Box::new(reader)))
    }

    fn new(source: Source) -> io::Result<Self> {
        let mut input = Self { head: Vec::new(), served: 0, source };
        let mut head = Vec::new();
        input.by_ref().take(HEAD_SIZE).read_to_end(&mut head)?;
        Ok(Self { head, ..input })
    }

    /// The first 256 bytes, or all if there are fewer. Reading starts with these too.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// The input and its path, if it is a regular file.
    pub(super) fn file(&self) -> Option<(&File, &Path)> {
        match &self.source {
            Source::File(file, path) => Some((file, path)),
            Source::Stream(_) => None,
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.served < self.head.len() {
            let count = (&self.head[self.served..]).read(buffer)?;
            self.served += count;
            return Ok(count);
        }
        match &mut self.source {
            Source::File(file, _) => file.read(buffer),
            Source::Stream(stream) => stream.read(buffer),
        }
    }
}
