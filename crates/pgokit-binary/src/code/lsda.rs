//! The call-site table of a function's exception data, which names its landing pads.

use std::ops::Range;

use gimli::{EndianSlice, LittleEndian, Reader};

use super::elf::Elf;
use crate::Error;

const OMITTED: u8 = 0xff;
const PC_RELATIVE: u8 = 0x10;
/// Three encodings, and three numbers of ten bytes at most.
const MAX_HEADER_SIZE: u64 = 33;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Calls that unwind to one place.
pub(super) struct CallSite {
    /// Offsets in the function.
    pub(super) calls: Range<u64>,
    /// An address, perhaps in another fragment of the function.
    pub(super) landing_pad: u64,
}

struct Header {
    /// What landing pads count from, if not from the function's start.
    base: Option<u64>,
    encoding: u8,
    table_address: u64,
    table_size: u64,
}

/// The call sites that have a landing pad, from the data at `address`.
pub(super) fn call_sites(elf: &Elf, address: u64, function: u64) -> Result<Vec<CallSite>, Error> {
    let corrupt =
        |error| Error::Corrupt(format!("in the exception table at {address:#x}: {error}"));
    let bytes = elf.read_up_to(address, MAX_HEADER_SIZE)?;
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let header = parse_header(&bytes, address).map_err(corrupt)?;
    let table = elf.read_up_to(header.table_address, header.table_size)?;
    Ok(parse_table(&table, &header, function))
}

fn parse_header(bytes: &[u8], address: u64) -> gimli::Result<Header> {
    let mut rest = Bytes::new(bytes, LittleEndian);
    let base = match rest.read_u8()? {
        OMITTED => None,
        encoding => {
            let origin = if encoding & 0x70 == PC_RELATIVE { address + 1 } else { 0 };
            Some(read_number(&mut rest, encoding)?.wrapping_add(origin))
        }
    };
    if rest.read_u8()? != OMITTED {
        rest.read_uleb128()?;
    }
    let encoding = rest.read_u8()?;
    let table_size = rest.read_uleb128()?;
    let table_address = address + (bytes.len() - rest.len()) as u64;
    Ok(Header { base, encoding, table_address, table_size })
}

fn parse_table(bytes: &[u8], header: &Header, function: u64) -> Vec<CallSite> {
    let mut rest = Bytes::new(bytes, LittleEndian);
    let mut sites = Vec::new();
    // With one section for each block, clang makes a fragment's table run on through the
    // headers of later fragments, so that its tail need not parse.
    while let Ok([start, size, pad]) = read_site(&mut rest, header.encoding) {
        if pad != 0 {
            sites.push(CallSite {
                calls: start..start.saturating_add(size),
                landing_pad: header.base.unwrap_or(function).wrapping_add(pad),
            });
        }
    }
    sites
}

fn read_site(rest: &mut Bytes<'_>, encoding: u8) -> gimli::Result<[u64; 3]> {
    let site =
        [read_number(rest, encoding)?, read_number(rest, encoding)?, read_number(rest, encoding)?];
    rest.read_uleb128()?;
    Ok(site)
}

fn read_number(rest: &mut Bytes<'_>, encoding: u8) -> gimli::Result<u64> {
    Ok(match encoding & 0xf {
        0x1 => rest.read_uleb128()?,
        0x2 => rest.read_u16()?.into(),
        0x3 => rest.read_u32()?.into(),
        0x9 => rest.read_sleb128()? as u64,
        0xa => rest.read_i16()? as u64,
        0xb => rest.read_i32()? as u64,
        _ => rest.read_u64()?,
    })
}
