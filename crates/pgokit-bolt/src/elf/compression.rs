//! Compressed debug sections.

use std::io::{Read, Write};

use object::elf::SHF_COMPRESSED;
use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::text::printable;

use super::{Elf, Error, Section, read};

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Zlib = 1,
    Zstd = 2,
    /// The older form, in sections named `.zdebug_*`.
    GnuZlib,
}

impl Section {
    fn compression(&self) -> Option<Compression> {
        match self.bytes.first() {
            _ if self.name.starts_with(b".zdebug_") => Some(Compression::GnuZlib),
            _ if !self.flags.contains(SHF_COMPRESSED) => None,
            Some(2) => Some(Compression::Zstd),
            _ => Some(Compression::Zlib),
        }
    }

    fn decompress(&mut self) -> Result<(), Error> {
        let Some(compression) = self.compression() else { return Ok(()) };
        let mut header = Cursor::new(&self.bytes, ByteOrder::Little);
        let size = if let Compression::GnuZlib = compression {
            self.name.remove(1);
            header.take(4)?;
            header.u64()?.swap_bytes()
        } else {
            header.take(8)?;
            let size = header.u64()?;
            self.alignment = read::alignment(&mut header)?;
            size
        };
        // DWARF's offsets reach no further.
        let (limit, mut bytes) = (size.min(u32::MAX.into()), Vec::new());
        let read = match compression {
            Compression::Zstd => zstd::Decoder::with_buffer(header.rest())
                .and_then(|stream| stream.take(limit).read_to_end(&mut bytes)),
            _ => {
                flate2::bufread::ZlibDecoder::new(header.rest()).take(limit).read_to_end(&mut bytes)
            }
        };
        if read.ok() != Some(size as usize) {
            return Err(Error::damaged(format!("{} does not decompress", printable(&self.name))));
        }
        (self.bytes, self.flags) = (bytes, self.flags.without(SHF_COMPRESSED));
        Ok(())
    }

    /// Leaves a section that would not shrink, as linkers do.
    fn compress(&mut self, compression: Compression) -> Result<(), Error> {
        let size = self.bytes.len() as u64;
        let mut bytes = match compression {
            Compression::GnuZlib => [&b"ZLIB"[..], &size.to_be_bytes()].concat(),
            _ => [compression as u64, size, self.alignment].map(u64::to_le_bytes).concat(),
        };
        if let Compression::Zstd = compression {
            zstd::stream::copy_encode(&*self.bytes, &mut bytes, 0)?;
        } else {
            let mut stream = flate2::write::ZlibEncoder::new(&mut bytes, Default::default());
            stream.write_all(&self.bytes)?;
            stream.finish()?;
        }
        if bytes.len() < self.bytes.len() {
            self.bytes = bytes;
            match compression {
                Compression::GnuZlib => self.name.insert(1, b'z'),
                _ => (self.flags, self.alignment) = (self.flags | SHF_COMPRESSED, 8),
            }
        }
        Ok(())
    }
}

impl Elf {
    /// How its DWARF is compressed.
    pub(crate) fn compression(&self) -> Option<Compression> {
        self.sections.iter().filter(|it| it.is_debug()).find_map(Section::compression)
    }

    pub(crate) fn decompress(&mut self) -> Result<(), Error> {
        self.sections.iter_mut().filter(|it| it.is_debug()).try_for_each(Section::decompress)
    }

    pub(crate) fn compress(&mut self, compression: Compression) -> Result<(), Error> {
        let is_dwarf = |it: &&mut Section| it.is_debug() && it.name.starts_with(b".debug_");
        self.sections.iter_mut().filter(is_dwarf).try_for_each(|it| it.compress(compression))
    }
}
