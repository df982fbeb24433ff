//! The functions in a `.gcno` file, which `-ftest-coverage` writes while compiling.

use pgokit_base::bytes::{ByteOrder, Cursor};

use crate::Error;
use crate::gcda::{FUNCTION, Header};

const MAGIC: u32 = u32::from_be_bytes(*b"gcno");

/// A function as the compiler sees it. The numbers are those of [`crate::Function`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Note<'a> {
    pub ident: u32,
    pub line_checksum: u32,
    pub cfg_checksum: u32,
    /// Its symbol.
    pub name: &'a [u8],
    /// Its source, as the compiler found it.
    pub file: &'a [u8],
}

/// The functions, in the order that they have in the `.gcda` file.
pub fn parse(bytes: &[u8]) -> Result<Vec<Note<'_>>, Error> {
    let mut cursor = Cursor::new(bytes, ByteOrder::Little);
    let header = Header::read(&mut cursor, MAGIC)?;
    let _working_folder = string(&mut cursor, &header)?;
    let _marks_unexecuted_blocks = cursor.u32()?;
    let mut notes = Vec::new();
    while !cursor.is_empty() {
        let (tag, length) = (cursor.u32()?, cursor.u32()?);
        let mut record = cursor.section("a record", header.bytes_in(length))?;
        if tag == FUNCTION {
            let (ident, line_checksum) = (record.u32()?, record.u32()?);
            let (cfg_checksum, name) = (record.u32()?, string(&mut record, &header)?);
            let _is_artificial = record.u32()?;
            let file = string(&mut record, &header)?;
            notes.push(Note { ident, line_checksum, cfg_checksum, name, file });
        }
    }
    Ok(notes)
}

fn string<'a>(cursor: &mut Cursor<'a>, header: &Header) -> Result<&'a [u8], Error> {
    let length = cursor.u32()?;
    let padded = cursor.take(header.bytes_in(length))?;
    Ok(padded.split(|&byte| byte == 0).next().unwrap_or_default())
}
