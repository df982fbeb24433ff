//! An input that is read from start to end, with compression and text encodings undone.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::is_standard_stream;
use crate::diagnostic::Message;
use crate::kind::Kind;

/// Enough for the magic number of every binary kind.
const HEAD_SIZE: usize = 512;

/// niffler knows zstd only by an ordinary frame, so this one goes before a skippable frame.
const EMPTY_ZSTD_FRAME: &[u8] = b"\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00";

/// A file, a pipe or standard input, whose first bytes can be looked at before it is read.
///
/// gzip and zstd are decompressed, a byte order mark is dropped, and UTF-16 that has one becomes
/// UTF-8. A stream has no limit on its size, since it needs no memory.
pub struct Stream {
    head: Vec<u8>,
    /// How much of `head` has been read.
    served: usize,
    source: Source,
    /// The path, if it leads to a regular file.
    path: Option<PathBuf>,
}

enum Source {
    /// A regular file, with the size that it had when it was opened and the bytes read since.
    File {
        file: File,
        size: u64,
        read: u64,
    },
    Reader(Box<dyn Read + Send>),
}

impl Stream {
    /// Opens a file or a FIFO, or standard input for `-`.
    pub fn open(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Self::from_reader(io::stdin());
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::from_reader(file);
        }
        let stream = Self::new(Source::File { file, size: metadata.len(), read: 0 })?.decoded()?;
        Ok(Self { path: Some(path.to_owned()), ..stream })
    }

    /// Wraps a source that can be read only once.
    pub fn from_reader(reader: impl Read + Send + 'static) -> io::Result<Self> {
        Self::unchanged(reader)?.decoded()
    }

    fn unchanged(reader: impl Read + Send + 'static) -> io::Result<Self> {
        Self::new(Source::Reader(Box::new(reader)))
    }

    fn new(source: Source) -> io::Result<Self> {
        let mut stream = Self { head: Vec::new(), served: 0, source, path: None };
        stream.peek(HEAD_SIZE)?;
        Ok(stream)
    }

    pub(super) fn would_change(bytes: &[u8]) -> bool {
        let head = &bytes[..bytes.len().min(HEAD_SIZE)];
        matches!(Kind::of(head), Kind::Gzip | Kind::Zstd)
            || encoding_rs::Encoding::for_bom(head).is_some()
    }

    fn decoded(mut self) -> io::Result<Self> {
        if let kind @ (Kind::Gzip | Kind::Zstd) = self.kind() {
            let prefix = if self.head.starts_with(b"P") { EMPTY_ZSTD_FRAME } else { &[] };
            let (decoder, _) = niffler::send::get_reader(Box::new(prefix.chain(self))).map_err(
                |error| match error {
                    niffler::Error::IOError(error) => error,
                    _ => explain(kind, false, ErrorKind::UnexpectedEof.into()),
                },
            )?;
            self = Self::unchanged(Decompressed { kind, decoder, has_output: false })?;
        }
        if encoding_rs::Encoding::for_bom(&self.head).is_some() {
            // Symbols and paths need not be UTF-8, even after its mark.
            let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            self = Self::unchanged(decoder.utf8_passthru(true).strip_bom(true).build(self))?;
        }
        Ok(self)
    }

    /// The first 512 bytes or more, or all if there are fewer. Reading starts with these too.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// Makes the head `size` bytes long, if there are as many. Call it before reading.
    pub fn peek(&mut self, size: usize) -> io::Result<&[u8]> {
        let missing = size.saturating_sub(self.head.len());
        self.head.reserve(missing);
        self.source.by_ref().take(missing as u64).read_to_end(&mut self.head)?;
        Ok(&self.head)
    }

    /// The kind that the head shows.
    pub fn kind(&self) -> Kind {
        Kind::of(&self.head)
    }

    /// The file and its path, if its bytes are the stream's own, so that it can be read at any offset.
    pub fn file(&self) -> Option<(&File, &Path)> {
        match &self.source {
            Source::File { file, .. } => Some((file, self.path.as_deref()?)),
            Source::Reader(_) => None,
        }
    }

    /// How many bytes the stream has, if that is known without reading it.
    pub fn size(&self) -> Option<u64> {
        match self.source {
            Source::File { size, .. } => Some(size),
            Source::Reader(_) => None,
        }
    }

    /// The same content from its start, if it comes from a regular file.
    pub(super) fn reopen(&self) -> Option<io::Result<Self>> {
        self.path.as_deref().map(Self::open)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.served == self.head.len() {
            return self.source.read(buffer);
        }
        let count = (&self.head[self.served..]).read(buffer)?;
        self.served += count;
        Ok(count)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (file, size, read) = match self {
            Self::File { file, size, read } => (file, *size, read),
            Self::Reader(reader) => return reader.read(buffer),
        };
        let count = file.read(buffer)?;
        *read += count as u64;
        if count == 0 && !buffer.is_empty() && *read < size {
            let message = format!("truncated while it was being read, from {size} bytes to {read}");
            return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
        }
        Ok(count)
    }
}

/// A decoder whose errors say that the compressed data is at fault.
struct Decompressed {
    kind: Kind,
    decoder: Box<dyn Read + Send>,
    has_output: bool,
}

impl Read for Decompressed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer);
        let count = count.map_err(|error| explain(self.kind, self.has_output, error))?;
        self.has_output |= count > 0;
        Ok(count)
    }
}

/// The decoders tell their errors apart only by their words.
fn explain(kind: Kind, has_output: bool, error: io::Error) -> io::Error {
    let format = if kind == Kind::Gzip { "gzip" } else { "zstd" };
    let invalid = |cause, hint| io::Error::new(ErrorKind::InvalidData, Message::new(cause, hint));
    let words = error.to_string();
    match error.kind() {
        _ if error.raw_os_error().is_some() => error,
        ErrorKind::UnexpectedEof => {
            io::Error::new(ErrorKind::UnexpectedEof, format!("truncated in its {format} data"))
        }
        _ if words.contains("requires too much memory") => invalid(
            "its zstd window is larger than the limit of 128 MiB",
            "decompress it with `zstd -d --long=31`, or compress it with `zstd --long=27`",
        ),
        _ if has_output && words.contains("invalid gzip header") => invalid(
            "its gzip data is followed by padding or other bytes that are not gzip",
            "decompress it with `gzip -dc`, which leaves them out",
        ),
        _ => io::Error::new(ErrorKind::InvalidData, format!("corrupt {format} data: {error}")),
    }
}
