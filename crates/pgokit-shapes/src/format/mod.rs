//! The stored form of shapes, which `docs/shapes.md` describes.
//!
//! ```text
//! chunk   = magic | version: u32 | size of the payload: u64 | its checksum: u64 | payload
//! payload = size of the content: u64 | the content, in zstd
//! content = for each column: its size | its bytes
//! ```
//!
//! A linker joins the chunks of its objects, so any number may follow each other. A chunk's header
//! is the same in every version, so that a reader can step over one that it does not know.

mod read;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use pgokit_base::bytes::{ByteOrder, Cursor};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Shapes};

/// The first bytes of stored shapes.
pub const MAGIC: [u8; 8] = *b"PGOSHAPE";
/// Version 2 only adds parts that a function's flags announce, so one reader serves both.
const VERSION: u32 = 2;
const HEADER_SIZE: usize = 28;
const ORDER: ByteOrder = ByteOrder::Little;

/// The most bytes of content for each byte of a payload, so that a small file cannot ask for much
/// memory. Real shapes stay below 20, and the writer pads those that would not.
const MAX_RATIO: u64 = 64;

/// The bits of a function's flags.
mod flag {
    pub(super) const LEFT_OVER: u64 = 1;
    pub(super) const EXACT: u64 = 2;
    /// Its blocks have the line of each instruction.
    pub(super) const LINES: u64 = 4;
    /// It ends with its inlined functions and its checksums.
    pub(super) const ORIGINS: u64 = 8;
    pub(super) const ADAPTIVE: u64 = 16;
}

/// Numbers of one kind lie together, where they compress best.
#[derive(Clone, Copy)]
enum Column {
    Text,
    Names,
    Hashes,
    Lengths,
    Instructions,
    Edges,
    Sites,
    Files,
    Lines,
    Locations,
}

const COLUMNS: usize = Column::Locations as usize + 1;

/// Shapes that are decoded only when they are needed. Equal chunks are held once.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    chunks: BTreeSet<Arc<[u8]>>,
    decoded: Shapes,
}

impl Stored {
    /// Checks the size and the checksum of each chunk in `bytes`.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (mut stored, mut cursor) = (Self::default(), Cursor::new(bytes, ORDER));
        loop {
            cursor.skip_zeros();
            let chunk = cursor.rest();
            if chunk.is_empty() {
                return Ok(stored);
            }
            if cursor.take(MAGIC.len() as u64)? != MAGIC {
                return Err(Error::Corrupt("a chunk has no magic number"));
            }
            let (_version, size, checksum) = (cursor.u32()?, cursor.u64()?, cursor.u64()?);
            let payload = cursor.take(size)?;
            if xxh3_64(payload) != checksum {
                return Err(Error::Corrupt("a checksum is wrong"));
            }
            stored.chunks.insert(chunk[..HEADER_SIZE + payload.len()].into());
        }
    }

    /// Whether there is nothing to decode.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty() && self.decoded.is_empty()
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: Self) {
        self.chunks.extend(other.chunks);
        self.decoded.merge(other.decoded);
    }

    /// The shapes of all chunks.
    pub fn decode(&self) -> Result<Shapes, Error> {
        let mut shapes = self.decoded.clone();
        for chunk in &self.chunks {
            read::chunk(chunk, &mut shapes, &|_| true)?;
        }
        Ok(shapes)
    }

    /// The same, less the chunks that cannot be read, and the error of the first of those.
    pub fn decode_readable(&self) -> (Shapes, Option<Error>) {
        self.decode_named(&|_| true)
    }

    /// The same for the names that are `wanted`. Other shapes are passed over, which is far quicker.
    pub fn decode_named(&self, wanted: &dyn Fn(&[u8]) -> bool) -> (Shapes, Option<Error>) {
        let (mut shapes, mut failure) = (self.decoded.clone(), None);
        shapes.retain(|shape| wanted(&shape.name));
        for chunk in &self.chunks {
            failure = failure.or(read::chunk(chunk, &mut shapes, wanted).err());
        }
        (shapes, failure)
    }

    /// The chunks, one after another.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.decoded.encode();
        self.chunks.iter().for_each(|chunk| bytes.extend_from_slice(chunk));
        bytes
    }
}

impl From<Shapes> for Stored {
    fn from(decoded: Shapes) -> Self {
        Self { chunks: BTreeSet::new(), decoded }
    }
}

impl Shapes {
    /// One chunk, or no bytes if there are no shapes.
    pub fn encode(&self) -> Vec<u8> {
        if self.is_empty() { Vec::new() } else { write::chunk(&write::content(self)) }
    }

    /// Reads any number of chunks.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        Stored::parse(bytes)?.decode()
    }

    /// Reads what one chunk holds once it is decompressed, which a fuzzer could not reach.
    #[doc(hidden)]
    pub fn decode_content(content: &[u8]) -> Result<Self, Error> {
        read::content(content, &|_| true)
    }
}

/// Small differences of either sign become small numbers.
fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63).cast_unsigned()
}

fn unzigzag(value: u64) -> i64 {
    (value >> 1).cast_signed() ^ -(value & 1).cast_signed()
}
