//! Opens a linked binary and reads its sections.

use std::borrow::Cow;
use std::io::{self, Read};

use object::{CompressionFormat, FileKind, Object, ObjectKind, ObjectSection};

use crate::Error;

/// Parses the headers of an executable, a shared library or a debug file.
pub(crate) fn open(file: &[u8]) -> Result<object::File<'_>, Error> {
    match FileKind::parse(file).map_err(|_| Error::NotABinary)? {
        FileKind::MachOFat32 | FileKind::MachOFat64 => return Err(Error::Universal),
        FileKind::DyldCache | FileKind::CoffImport => return Err(Error::NotABinary),
        _ => {}
    }
    let binary = object::File::parse(file).map_err(Error::object)?;
    if binary.kind() == ObjectKind::Relocatable {
        return Err(Error::NotLinked);
    }
    Ok(binary)
}

/// The identifier that the linker gave the binary: its GNU build id, Mach-O UUID
/// or CodeView GUID.
pub(crate) fn build_id(binary: &object::File<'_>) -> Result<Option<Vec<u8>>, Error> {
    let gnu = binary.build_id().map_err(Error::object)?.map(Vec::from);
    let uuid = binary.mach_uuid().map_err(Error::object)?.map(Vec::from);
    let guid = binary.pdb_info().map_err(Error::object)?.map(|info| info.guid().to_vec());
    Ok(gnu.or(uuid).or(guid))
}

/// The bytes of a section, decompressed if need be.
pub(crate) fn contents<'a>(section: &object::Section<'a, '_>) -> Result<Cow<'a, [u8]>, Error> {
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
        CompressionFormat::Zstandard => read_zstd(stored.data, limit, &mut bytes),
        _ => Err(io::Error::other("unknown compression method")),
    }
    .map_err(|error| failure(error.to_string()))?;

    if bytes.len() as u64 != declared {
        return Err(failure(format!("it does not hold the {declared} bytes that it declares")));
    }
    Ok(Cow::Owned(bytes))
}

/// Linkers compress a large section in parallel, as a series of frames.
fn read_zstd(mut input: &[u8], limit: u64, output: &mut Vec<u8>) -> io::Result<usize> {
    while !input.is_empty() && (output.len() as u64) < limit {
        let frame =
            ruzstd::decoding::StreamingDecoder::new(&mut input).map_err(io::Error::other)?;
        frame.take(limit - output.len() as u64).read_to_end(output)?;
    }
    Ok(output.len())
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    #[test]
    fn reads_every_zstd_frame_up_to_the_limit() {
        let frame = |text: &str| compress_to_vec(text.as_bytes(), CompressionLevel::Fastest);
        let input = [frame("first "), frame("second")].concat();
        for (limit, expected) in [(99, "first second"), (8, "first se")] {
            let mut output = Vec::new();
            super::read_zstd(&input, limit, &mut output).unwrap();
            assert_eq!(output, expected.as_bytes());
        }
    }
}
