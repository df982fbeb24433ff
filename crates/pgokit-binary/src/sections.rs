//! Parses a linked binary and reads its sections.

use std::borrow::Cow;
use std::io::{self, Read};

use object::{CompressionFormat, FileKind, Object, ObjectKind, ObjectSection, ReadRef};
use pgokit_base::kind::Kind;

use crate::Error;

/// Parses the headers of an executable, a shared library or a debug file.
pub(crate) fn parse<'a, R: ReadRef<'a>>(file: R) -> Result<object::File<'a, R>, Error> {
    match FileKind::parse(file).map_err(Error::object)? {
        FileKind::MachOFat32 | FileKind::MachOFat64 => return Err(Error::Universal),
        FileKind::DyldCache | FileKind::CoffImport => return Err(Error::NotABinary(Kind::Unknown)),
        _ => {}
    }
    let binary = object::File::parse(file).map_err(Error::object)?;
    if binary.kind() == ObjectKind::Relocatable {
        return Err(Error::NotLinked);
    }
    Ok(binary)
}

/// The bytes of a section, decompressed if need be.
pub(crate) fn contents<'a, R: ReadRef<'a>>(
    section: &object::Section<'a, '_, R>,
) -> Result<Cow<'a, [u8]>, Error> {
    let stored = section.compressed_data().map_err(Error::object)?;
    let declared = stored.uncompressed_size;
    let failure = |cause: String| Error::Compression {
        section: section.name().unwrap_or_default().to_owned(),
        cause,
    };

    // The declared size only stops the decoder. The buffer grows with real output.
    let limit = declared.saturating_add(1);
    let mut bytes = Vec::new();
    match stored.format {
        CompressionFormat::None => return Ok(Cow::Borrowed(stored.data)),
        CompressionFormat::Zlib => {
            flate2::bufread::ZlibDecoder::new(stored.data).take(limit).read_to_end(&mut bytes)
        }
        // Linkers compress a large section in parallel, as a series of frames. This reads them all.
        CompressionFormat::Zstandard => zstd::Decoder::with_buffer(stored.data)
            .and_then(|decoder| decoder.take(limit).read_to_end(&mut bytes)),
        _ => Err(io::Error::other("unknown compression method")),
    }
    .map_err(|error| failure(error.to_string()))?;

    if bytes.len() as u64 != declared {
        return Err(failure(format!("it does not hold the {declared} bytes that it declares")));
    }
    Ok(Cow::Owned(bytes))
}

/// The bytes at an address, if a section has as many there.
pub(crate) fn bytes_at<'a>(
    binary: &object::File<'a>,
    address: u64,
    size: u64,
) -> Result<Option<&'a [u8]>, Error> {
    let mut sections = binary.sections().filter(|section| section.address() != 0);
    let holder = sections
        .find(|it| address.wrapping_sub(it.address()) < it.size() && it.file_range().is_some());
    holder.map_or(Ok(None), |section| section.data_range(address, size).map_err(Error::object))
}
