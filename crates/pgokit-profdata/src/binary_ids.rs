//! Lists of build ids: for each, a 64-bit length, the bytes, and padding to 8.

use pgokit_base::bytes::{ByteOrder, Cursor, padding, put_padding};

use crate::error::ReadError;

pub(crate) const PART: &str = "binary ids";

pub(crate) fn decode(mut section: Cursor) -> Result<Vec<Vec<u8>>, ReadError> {
    let mut ids = Vec::new();
    while !section.is_empty() {
        let offset = section.offset();
        let length = section.u64()?;
        if length == 0 {
            return Err(ReadError::corrupt(offset, "a binary id is empty"));
        }
        ids.push(section.take(length)?.to_vec());
        // Some clang 13 runtimes leave the padding out.
        section.take(padding(length).min(section.rest().len() as u64))?;
    }
    Ok(ids)
}

pub(crate) fn encode(ids: &[Vec<u8>]) -> Vec<u8> {
    let mut section = Vec::new();
    for id in ids {
        ByteOrder::Little.put_u64(&mut section, id.len() as u64);
        section.extend_from_slice(id);
        put_padding(&mut section, id.len());
    }
    section
}
