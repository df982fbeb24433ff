//! Reading input files. This is the only code that decompresses them or decodes their text.
//!
//! A reader that needs a whole file takes a [`Buffer`], and one that does not takes a [`Stream`].
//! Files are read, not mapped: one that shrinks under a mapping kills the
//! process, while a short read is an ordinary error.

pub mod companion;
mod stream;
#[cfg(test)]
mod tests;

use std::alloc::{self, Layout};
use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};
use std::ops::{Deref, Range};
use std::path::Path;

pub use self::stream::Stream;
use crate::diagnostic::{Diagnostic, Message};
use crate::kind::Kind;

/// The largest input that is read whole, after decompression.
pub const MAX_INPUT_SIZE: u64 = 4 << 30;

/// A file that decompresses to more than this is measured before more of it is kept, so that one
/// beyond the limit is refused without filling the memory.
const MEASURE_FROM: u64 = 128 << 20;

/// Room for a long symbol in the first lines of a text.
const OPENING_SIZE: usize = 64 << 10;

/// The kernel copies four times slower on some processors (AMD's Zen 3) into an
/// address just off a cache line, which is where large allocations begin.
const ALIGNMENT: usize = 64;

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> io::Result<Buffer> {
    Stream::open(path)?.read_whole()
}

/// Reads all of a source that is not a file, such as a reply from a server.
pub fn read_all(source: impl Read + Send + 'static) -> io::Result<Buffer> {
    Stream::from_reader(source)?.read_whole()
}

/// The content of a file that is in memory already, as reading it would give.
pub fn from_memory(bytes: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    if !Stream::would_change(bytes) {
        return Ok(bytes.into());
    }
    Ok(read_all(io::Cursor::new(bytes.to_vec()))?.to_vec().into())
}

/// The kind of a file. Little of it is read, unless it is text that may hide a type profile.
///
/// This consumes the start of a pipe. For those, ask the [`Stream`] or the content.
pub fn kind_of(path: &Path) -> io::Result<Kind> {
    match kind_of_file(path) {
        Ok(Kind::Empty) | Err(_) if companion::exists(path) => Ok(Kind::RawProfile),
        other => other,
    }
}

fn kind_of_file(path: &Path) -> io::Result<Kind> {
    let mut stream = Stream::open(path)?;
    match stream.kind_of_opening()? {
        // Output with escape codes is not text, but it has no zeros.
        Kind::Unknown if stream.head().contains(&0) => Ok(Kind::Unknown),
        Kind::Text | Kind::Json | Kind::Yaml | Kind::Unknown => Ok(Kind::of(&stream.read_whole()?)),
        kind => Ok(kind),
    }
}

impl Stream {
    /// As [`Self::kind`], after reading far enough ahead to see the first lines of a text.
    pub fn kind_of_opening(&mut self) -> io::Result<Kind> {
        if self.kind().is_text() || self.kind() == Kind::Unknown {
            self.peek(OPENING_SIZE)?;
        }
        Ok(self.kind())
    }

    /// Only the head, which is enough for a reader to say why it refuses the input.
    pub fn read_head(self) -> io::Result<Buffer> {
        let mut buffer = Buffer::default();
        buffer.read_stream_head(self)?;
        Ok(buffer)
    }

    /// Reads a stream from which nothing has been read yet. One beyond the limit is refused.
    pub fn read_whole(self) -> io::Result<Buffer> {
        let mut buffer = Buffer::default();
        buffer.read_stream(self)?;
        Ok(buffer)
    }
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
        let stream = Stream::open(path)?;
        if wanted(stream.head()) { self.read_stream(stream) } else { self.read_stream_head(stream) }
    }

    fn read_stream_head(&mut self, mut stream: Stream) -> io::Result<()> {
        self.content.end = self.content.start;
        let head = stream.head().len() as u64;
        self.fill(&mut stream, head).map(drop)
    }

    fn read_stream(&mut self, mut stream: Stream) -> io::Result<()> {
        self.content.end = self.content.start;
        let mut size = stream.size();
        check_limit(size.unwrap_or(0))?;
        // One byte more than expected shows whether that was all.
        let mut goal = size.unwrap_or(0).max(stream.head().len() as u64) + 1;
        while self.fill(&mut stream, goal)? {
            check_limit(goal)?;
            goal = (2 * goal).min(MAX_INPUT_SIZE + 1);
            if size.is_none()
                && goal > MEASURE_FROM
                && let Some(again) = stream.reopen()
            {
                let measured = io::copy(&mut again?.take(MAX_INPUT_SIZE + 1), &mut io::sink())?;
                check_limit(measured)?;
                (size, goal) = (Some(measured), measured.max(self.len() as u64) + 1);
            }
        }
        Ok(())
    }

    /// Reads until the content has `goal` bytes, and says whether the source had as many.
    fn fill(&mut self, source: &mut impl Read, goal: u64) -> io::Result<bool> {
        let goal = usize::try_from(goal).map_err(|_| ErrorKind::OutOfMemory)?;
        if self.storage.len() - self.content.start < goal {
            // Runs of one program differ a little in size, so leave some room.
            let mut storage = zeroed(goal.saturating_add(goal / 8 + ALIGNMENT))?;
            let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT;
            let content = start..start + self.len();
            storage[content.clone()].copy_from_slice(self);
            *self = Self { storage, content };
        }
        while self.len() < goal {
            match source.read(&mut self.storage[self.content.end..self.content.start + goal]) {
                Ok(0) => return Ok(false),
                Ok(count) => self.content.end += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

/// `vec![0; size]`, except that a lack of memory is an error. Filling the room of `try_reserve`
/// would touch every page, while these cost nothing until they are read into.
fn zeroed(size: usize) -> io::Result<Vec<u8>> {
    let no_memory = || {
        let cause =
            format!("out of memory: reading it needs another {} MiB", size.div_ceil(1 << 20));
        let hint =
            "check that this is the right file, and allow more memory or give smaller inputs";
        io::Error::new(ErrorKind::OutOfMemory, Message::new(cause, hint))
    };
    let layout = Layout::array::<u8>(size.max(1)).map_err(|_| no_memory())?;
    // SAFETY: the layout's size is not zero.
    let start = unsafe { alloc::alloc_zeroed(layout) };
    if start.is_null() {
        return Err(no_memory());
    }
    // SAFETY: the global allocator gave these bytes for this layout, and all are initialised.
    Ok(unsafe { Vec::from_raw_parts(start, size, layout.size()) })
}

/// Refuses to hold more than [`MAX_INPUT_SIZE`] bytes of one input in memory.
pub fn check_limit(size: u64) -> io::Result<()> {
    if size <= MAX_INPUT_SIZE {
        return Ok(());
    }
    let message = format!("larger than the limit of {} GiB for one input", MAX_INPUT_SIZE >> 30);
    Err(io::Error::new(ErrorKind::FileTooLarge, message))
}

/// The hints are for a failure to read.
impl Diagnostic for io::Error {
    fn hint(&self) -> Option<String> {
        if let Some(message) = Message::inside(self) {
            return message.hint();
        }
        Some(match self.kind() {
            ErrorKind::FileTooLarge => format!(
                "the limit of {} GiB applies to each input, after decompression; check that this \
                 is the right file, and give its content as several smaller ones",
                MAX_INPUT_SIZE >> 30
            ),
            ErrorKind::UnexpectedEof => {
                "wait until its writer has finished, or copy it again".into()
            }
            ErrorKind::InvalidData => "write or copy the file again".into(),
            _ => "check that the file is in place, complete and readable".into(),
        })
    }
}
