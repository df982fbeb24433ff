//! What surrounds the records: the header, and the sections that it points to.
//!
//! In pipe mode there is only a magic number, and the rest comes as records.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};
use pgokit_base::input::Stream;

use crate::Error;
use crate::chunks::{CHUNK_SIZE, Chunks, Part, fill};
use crate::events::Events;
use crate::format::{self, HEADER_SIZE, RecordHeader, feature};
use crate::objects::BuildIdEntry;

const PIPE_HEADER_SIZE: u64 = 16;
const FILE_HEADER_SIZE: u64 = 104;

/// The limit on each section that is read whole, and on the events' ids together.
const MAX_SECTION_SIZE: u64 = 64 << 20;

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

impl Section {
    fn parse(cursor: &mut Cursor) -> Result<Self, ShortRead> {
        Ok(Self { offset: cursor.u64()?, size: cursor.u64()? })
    }

    fn end(self) -> u64 {
        self.offset.saturating_add(self.size)
    }

    fn read(self, mut file: &File, part: &'static str) -> Result<Vec<u8>, Error> {
        let length = file.metadata()?.len();
        if self.size == 0 {
            return Ok(Vec::new());
        } else if self.end() > length {
            return Err(Error::Truncated { offset: length, part });
        } else if self.size > MAX_SECTION_SIZE {
            return Err(Error::corrupt(self.offset, format!("over 64 MiB in the {part}")));
        }
        let mut bytes = vec![0; self.size as usize];
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

struct FileHeader {
    attr_size: u64,
    attrs: Section,
    data: Section,
    /// The first 64 feature bits, which include all that matter here.
    features: u64,
}

impl FileHeader {
    fn parse(cursor: &mut Cursor) -> Result<Self, ShortRead> {
        let attr_size = cursor.u64()?;
        let (attrs, data) = (Section::parse(cursor)?, Section::parse(cursor)?);
        let _event_types = Section::parse(cursor)?;
        Ok(Self { attr_size, attrs, data, features: cursor.u64()? })
    }
}

enum Records<'a> {
    Stream(&'a mut Stream),
    File(Arc<File>, Section),
}

/// An opened recording.
pub(crate) struct Container<'a> {
    pub(crate) order: ByteOrder,
    pub(crate) events: Events,
    pub(crate) build_ids: Vec<BuildIdEntry>,
    /// Whether perf did not finish the file, or its end was cut off.
    pub(crate) truncated: bool,
    records: Records<'a>,
    /// The further records of `perf record --threads`, with the size of each file.
    thread_files: Vec<(PathBuf, u64)>,
}

impl<'a> Container<'a> {
    pub(crate) fn open(input: &'a mut Stream) -> Result<Self, Error> {
        let head = input.head().to_vec();
        if head.starts_with(format::FIRST_MAGIC) {
            return Err(Error::Unsupported("the first version of perf.data"));
        }
        let order = format::byte_order(&head).ok_or(input.kind().instead_of("a perf.data file"))?;
        let cut = |_| Error::Truncated { offset: head.len() as u64, part: "header" };
        let mut cursor = Cursor::new(&head, order);
        let header = match cursor.take(8).and_then(|_| cursor.u64()).map_err(cut)? {
            PIPE_HEADER_SIZE => None,
            FILE_HEADER_SIZE.. => Some(FileHeader::parse(&mut cursor).map_err(cut)?),
            size => return Err(Error::corrupt(8, format!("a header of {size} bytes"))),
        };
        let container = |records| Self {
            order,
            events: Events::default(),
            build_ids: Vec::new(),
            truncated: false,
            records,
            thread_files: Vec::new(),
        };

        let (file, path) = match input.file() {
            Some((file, path)) => (file.try_clone()?, Some(path)),
            // The build ids come last, and decide which samples count.
            None if header.is_some() => (spool(input)?, None),
            None => {
                input.read_exact(&mut [0; PIPE_HEADER_SIZE as usize])?;
                return Ok(container(Records::Stream(input)));
            }
        };
        let length = file.metadata()?.len();
        let rest = |offset| Section { offset, size: length.saturating_sub(offset) };
        let Some(header) = header else {
            return Ok(container(Records::File(file.into(), rest(PIPE_HEADER_SIZE))));
        };

        // perf fills in the size when it has written everything else.
        let truncated = header.data.size == 0 || header.data.end() > length;
        let data = if truncated { rest(header.data.offset.min(length)) } else { header.data };
        let mut this =
            Self { truncated, ..container(Records::File(file.try_clone()?.into(), data)) };
        this.read_events(&file, &header)?;
        if !truncated {
            match this.read_features(&file, &header) {
                Err(Error::Truncated { .. }) => this.truncated = true,
                other => other?,
            }
        }
        if header.features >> feature::DIR_FORMAT & 1 != 0 {
            this.thread_files = path.map(thread_files).unwrap_or_default();
            if this.thread_files.is_empty() {
                return Err(Error::MissingThreadFiles);
            }
        }
        Ok(this)
    }

    fn read_events(&mut self, file: &File, header: &FileHeader) -> Result<(), Error> {
        let offset = header.attrs.offset;
        let short = |short| Error::short(offset, "list of events", short);
        let bytes = header.attrs.read(file, "list of events")?;
        let mut cursor = Cursor::new(&bytes, self.order);
        let mut id_bytes = 0;
        while !cursor.is_empty() {
            let attr = cursor.take(header.attr_size.saturating_sub(16)).map_err(short)?;
            let ids = Section::parse(&mut cursor).map_err(short)?.read(file, "event ids")?;
            id_bytes += ids.len() as u64;
            if id_bytes > MAX_SECTION_SIZE {
                return Err(Error::corrupt(offset, "over 64 MiB of event ids"));
            }
            self.events.add(attr, &ids, self.order, offset)?;
        }
        Ok(())
    }

    fn read_features(&mut self, file: &File, header: &FileHeader) -> Result<(), Error> {
        let size = u64::from(header.features.count_ones()) * 16;
        let table = Section { offset: header.data.end(), size }.read(file, "feature table")?;
        let mut table = Cursor::new(&table, self.order);
        let length = file.metadata()?.len();
        for number in (0..64).filter(|number| header.features >> number & 1 != 0) {
            let Ok(section) = Section::parse(&mut table) else { break };
            self.truncated |= section.end() > length;
            let parsed = match number {
                feature::BUILD_ID => self.parse_build_ids(&section.read(file, "build ids")?),
                feature::EVENT_DESC => {
                    let bytes = section.read(file, "event names")?;
                    self.events.describe(Cursor::new(&bytes, self.order))
                }
                _ => Ok(()),
            };
            parsed.map_err(|short| Error::short(section.offset, "feature section", short))?;
        }
        Ok(())
    }

    fn parse_build_ids(&mut self, bytes: &[u8]) -> Result<(), ShortRead> {
        let mut cursor = Cursor::new(bytes, self.order);
        while let Some(header) = RecordHeader::parse(cursor.rest(), self.order) {
            let mut body = cursor.section("build id", header.size as u64)?;
            body.take(HEADER_SIZE as u64)?;
            self.build_ids.extend(BuildIdEntry::parse(header, body)?);
        }
        Ok(())
    }

    pub(crate) fn can_rewind(&self) -> bool {
        matches!(self.records, Records::File(..))
    }

    /// About how many chunks there are, if they are not compressed.
    pub(crate) fn chunk_count(&self) -> usize {
        let Records::File(_, data) = self.records else { return usize::MAX };
        let size = data.size + self.thread_files.iter().map(|(_, size)| size).sum::<u64>();
        usize::try_from(size / CHUNK_SIZE as u64 + 1).unwrap_or(usize::MAX)
    }

    /// Starts reading the records. Only a file gives them more than once.
    pub(crate) fn chunks(&mut self) -> Chunks<'_> {
        let first = match &mut self.records {
            Records::Stream(input) => Part::of_stream(input, PIPE_HEADER_SIZE),
            Records::File(file, data) => Part::of_file(file.clone(), data.offset..data.end()),
        };
        let others = self.thread_files.iter();
        let others =
            others.map(|(path, size)| Ok(Part::of_file(File::open(path)?.into(), 0..*size)));
        Chunks::new([Ok(first)].into_iter().chain(others), self.order)
    }
}

/// Copies a stream to a temporary file. Compressed data that is cut short gives what it has.
fn spool(input: &mut Stream) -> Result<File, Error> {
    let (mut file, mut chunk) = (tempfile::tempfile().map_err(Error::Spool)?, vec![0; CHUNK_SIZE]);
    loop {
        let (count, failure) = fill(input, &mut chunk);
        file.write_all(&chunk[..count]).map_err(Error::Spool)?;
        match failure {
            Some(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error.into()),
            _ if count < CHUNK_SIZE => return Ok(file),
            _ => {}
        }
    }
}

fn thread_files(data: &Path) -> Vec<(PathBuf, u64)> {
    let sized = |number| {
        let path = data.with_file_name(format!("data.{number}"));
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((path, metadata.len()))
    };
    (0u32..).map_while(sized).collect()
}
