//! The data accesses of version 4.
//!
//! ```text
//! string count | cold symbol count | size | the strings and then the cold symbols, compressed
//!     | padding to 8 | cold literals | records
//! record:  string or hash | is a literal (1 byte) | count | locations: string, line (4 bytes)
//! ```

use std::io;

use pgokit_base::bytes::{Cursor, padding};

use super::table::Output;
use crate::error::ReadError;
use crate::model::memprof::Set;
use crate::model::memprof::data_access::{Accesses, DataAccess, Datum, Location};
use crate::names;
use crate::zlib::{Decompressor, expansion_limit, inflate};

pub(super) fn read(mut file: Cursor) -> Result<DataAccess, ReadError> {
    file.enter("data accesses");
    let (start, limit) = (file.offset(), expansion_limit(file.rest().len() as u64));
    let (string_count, cold_count, size) = (file.u64()?, file.u64()?, file.u64()?);
    let text = read_text(file.section("names of data", size)?)?;
    file.take(padding(size))?;
    let all = || text.iter().flat_map(|text| text.split(|&byte| byte == names::SEPARATOR));
    // Few strings can be empty, so their table stays in proportion to the text.
    if string_count.checked_add(cold_count) != Some(all().count() as u64)
        || all().filter(|string| string.is_empty()).count() > 1
    {
        return Err(ReadError::corrupt(start, "the names of data are not those declared"));
    }
    let strings: Vec<_> = all().take(string_count as usize).collect();

    let cold_symbols = all().skip(strings.len()).map(Vec::from).collect();
    let count = file.u64()?;
    let cold_literals = file.u64s(count)?.collect();
    let mut data = DataAccess { cold_symbols, cold_literals, ..DataAccess::default() };
    let mut copied = 0;
    let mut string = |index: u64, offset| {
        let found = usize::try_from(index).ok().and_then(|index| strings.get(index));
        let found = found.ok_or_else(|| ReadError::corrupt(offset, "a name of data is missing"))?;
        copied += found.len() as u64;
        match copied > limit {
            true => Err(ReadError::Limit { offset, what: "the bytes of names", limit }),
            false => Ok(found.to_vec()),
        }
    };
    for _ in 0..file.u64()? {
        let (offset, id, is_literal) = (file.offset(), file.u64()?, file.u8()? != 0);
        let datum =
            if is_literal { Datum::Literal(id) } else { Datum::Symbol(string(id, offset)?) };
        let mut accesses = Accesses { count: file.u64()?, locations: Vec::new() };
        for _ in 0..file.u64()? {
            let name = string(file.u64()?, offset)?;
            accesses.locations.push(Location { file: name, line: file.u32()? });
        }
        if data.sampled.insert(datum, accesses).is_some() {
            return Err(ReadError::corrupt(offset, "a record of data accesses is repeated"));
        }
    }
    Ok(data)
}

/// Unlike other names, these are one chunk in which an empty one has its place.
fn read_text(mut chunk: Cursor) -> Result<Option<Vec<u8>>, ReadError> {
    if chunk.is_empty() {
        return Ok(None);
    }
    let (offset, limit) = (chunk.offset(), expansion_limit(chunk.rest().len() as u64));
    let (size, compressed) = (chunk.uleb128()?, chunk.uleb128()?);
    if compressed == 0 {
        return Ok(Some(chunk.take(size)?.to_vec()));
    }
    if size > limit {
        return Err(ReadError::Limit { offset, what: "the bytes of names", limit });
    }
    let mut text = Vec::new();
    inflate(&mut Decompressor::new(), chunk.take(compressed)?, size as usize, &mut text)
        .ok_or_else(|| ReadError::corrupt(offset, "the names of data do not decompress"))?;
    Ok(Some(text))
}

pub(super) fn write(data: &DataAccess, out: &mut Output) -> io::Result<()> {
    let mut strings = Set::<&[u8]>::default();
    let mut index = |string| strings.insert_full(string).0 as u64;
    let mut records = Output { start: 0, bytes: Vec::new() };
    records.word(data.sampled.len() as u64);
    for (datum, accesses) in &data.sampled {
        records.word(match datum {
            Datum::Symbol(name) => index(name),
            Datum::Literal(hash) => *hash,
        });
        records.bytes.push(matches!(datum, Datum::Literal(_)).into());
        records.word(accesses.count);
        records.word(accesses.locations.len() as u64);
        for location in &accesses.locations {
            records.word(index(&location.file));
            records.half_word(location.line);
        }
    }

    let cold = || data.cold_symbols.iter().map(Vec::as_slice);
    strings.extend(cold());
    let text = names::encode(&Vec::from_iter(strings.iter().copied().chain(cold())))?;
    for count in [strings.len(), data.cold_symbols.len(), text.len()] {
        out.word(count as u64);
    }
    out.bytes.extend(&text);
    out.bytes.resize(out.bytes.len() + padding(text.len() as u64) as usize, 0);
    out.list(data.cold_literals.iter().copied());
    out.bytes.extend(records.bytes);
    Ok(())
}
