//! The two sections that hold pseudo-probes. LLVM's `MCPseudoProbe.h` describes them.

use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};
use pgokit_sampleprof::{Location, MAX_DEPTH};

use super::{DESCRIPTIONS, PROBES};
use crate::Error;

const KIND: u8 = 0x0f;
const IS_SENTINEL: u8 = 0x20;
const HAS_DISCRIMINATOR: u8 = 0x40;
const IS_RELATIVE: u8 = 0x80;

/// An entry of `.pseudo_probe_desc`.
#[derive(Debug, PartialEq, Eq)]
pub struct Description<'a> {
    /// The hash of the function's name.
    pub guid: u64,
    /// The checksum of its control-flow graph.
    pub checksum: u64,
    /// Its name.
    pub name: &'a [u8],
}

/// The probes of one stretch of code, such as a function or its cold part.
#[derive(Debug, Default)]
pub struct Record {
    /// The function, and then the calls that were inlined in it. A caller precedes its callees.
    pub scopes: Vec<RawScope>,
    /// In the order of the section.
    pub probes: Vec<RawProbe>,
    /// The hash of the symbol that addresses count from. Before LLVM 16 there was none.
    pub symbol: Option<u64>,
    /// The last probe's address.
    address: u64,
    /// Whether the section has had a whole address. From then on, each record goes on from the last.
    is_old: bool,
}

/// One copy of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawScope {
    /// The hash of its name.
    pub guid: u64,
    /// The scope that it was inlined in, and the number of the call's probe.
    pub caller: Option<(usize, u16)>,
}

/// One probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawProbe {
    /// Counted from [`Record::symbol`]. It wraps.
    pub address: u64,
    /// An index into [`Record::scopes`].
    pub scope: usize,
    /// Its number and its discriminator.
    pub at: Location,
    /// Whether it marks a call, and not a block.
    pub is_call: bool,
}

enum Fault {
    Short,
    Other(&'static str),
}

impl From<ShortRead> for Fault {
    fn from(_: ShortRead) -> Self {
        Self::Short
    }
}

impl Fault {
    fn at(self, section: &'static str, cursor: &Cursor) -> Error {
        let problem = match self {
            Self::Short => "an entry is cut short",
            Self::Other(problem) => problem,
        };
        Error::Probes { section, offset: cursor.offset(), problem }
    }
}

/// Passes each entry of `.pseudo_probe_desc` to `visit`.
pub fn descriptions<'a>(
    section: &'a [u8],
    mut visit: impl FnMut(Description<'a>),
) -> Result<(), Error> {
    let mut cursor = Cursor::new(section, ByteOrder::Little);
    let read = |cursor: &mut Cursor<'a>| -> Result<_, Fault> {
        let (guid, checksum, size) = (cursor.u64()?, cursor.u64()?, cursor.uleb128()?);
        Ok(Description { guid, checksum, name: cursor.take(size)? })
    };
    while !cursor.is_empty() {
        visit(read(&mut cursor).map_err(|fault| fault.at(DESCRIPTIONS, &cursor))?);
    }
    Ok(())
}

/// Passes each record of `.pseudo_probe` to `visit`.
pub fn records(section: &[u8], mut visit: impl FnMut(&Record)) -> Result<(), Error> {
    let (mut cursor, mut record) = (Cursor::new(section, ByteOrder::Little), Record::default());
    while !cursor.is_empty() {
        record.read(&mut cursor).map_err(|fault| fault.at(PROBES, &cursor))?;
        visit(&record);
    }
    Ok(())
}

fn number(cursor: &mut Cursor) -> Result<u16, Fault> {
    u16::try_from(cursor.uleb128()?).map_err(|_| Fault::Other("a probe's number is above 65535"))
}

impl Record {
    fn read(&mut self, cursor: &mut Cursor) -> Result<(), Fault> {
        self.scopes.clear();
        self.probes.clear();
        // The scopes that are being read, each with how many of its callees are yet to come.
        let mut open: Vec<(usize, u64)> = Vec::new();
        let mut caller = None;
        loop {
            let (guid, probes, callees) = (cursor.u64()?, cursor.uleb128()?, cursor.uleb128()?);
            if caller.is_none() && !self.is_old {
                (self.symbol, self.address) = (Some(guid), 0);
            }
            open.push((self.scopes.len(), callees));
            self.scopes.push(RawScope { guid, caller });
            if open.len() > MAX_DEPTH {
                return Err(Fault::Other("calls are inlined more than 500 deep"));
            }
            (0..probes).try_for_each(|_| self.read_probe(cursor))?;
            while open.pop_if(|(_, left)| *left == 0).is_some() {}
            let Some((scope, left)) = open.last_mut() else { return Ok(()) };
            *left -= 1;
            caller = Some((*scope, number(cursor)?));
        }
    }

    fn read_probe(&mut self, cursor: &mut Cursor) -> Result<(), Fault> {
        let (offset, flags) = (number(cursor)?, cursor.take(1)?[0]);
        if flags & IS_RELATIVE != 0 {
            self.address = self.address.wrapping_add_signed(cursor.sleb128()?);
        } else if flags & IS_SENTINEL != 0 {
            (self.symbol, self.address) = (Some(cursor.u64()?), 0);
        } else {
            (self.symbol, self.address, self.is_old) = (None, cursor.u64()?, true);
        }
        let discriminator =
            if flags & HAS_DISCRIMINATOR != 0 { cursor.uleb128()? as u32 } else { 0 };
        if flags & IS_SENTINEL == 0 {
            self.probes.push(RawProbe {
                address: self.address,
                scope: self.scopes.len() - 1,
                at: Location { offset, discriminator },
                is_call: flags & KIND != 0,
            });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Function 7 in symbol 9, with a block, and with function 8 inlined at probe 3.
    const RECORD: &[u8] = b"\x07\0\0\0\0\0\0\0\x02\x01\0\x20\x09\0\0\0\0\0\0\0\x01\x80\x10\
        \x03\x08\0\0\0\0\0\0\0\x01\0\x02\xc2\x7c\x05";

    #[test]
    fn addresses_count_from_the_sentinel_s_symbol() {
        let mut seen = 0;
        let check = |record: &Record| {
            assert_eq!(record.symbol, Some(9));
            assert_eq!(record.scopes[1], RawScope { guid: 8, caller: Some((0, 3)) });
            let probes = record.probes.iter().map(|it| (it.address, it.at.to_string(), it.is_call));
            assert_eq!(Vec::from_iter(probes), [(16, "1".into(), false), (12, "2.5".into(), true)]);
            seen += 1;
        };
        records(&RECORD.repeat(2), check).unwrap();
        assert_eq!(seen, 2);
    }

    #[test]
    fn old_records_go_on_from_a_whole_address() {
        let section =
            b"\x07\0\0\0\0\0\0\0\x01\0\x01\0\0\x10\0\0\0\0\0\0\x08\0\0\0\0\0\0\0\x01\0\x01\x80\x20";
        let mut found = Vec::new();
        records(section, |record| found.push((record.symbol, record.probes[0].address))).unwrap();
        assert_eq!(found, [(None, 0x1000), (None, 0x1020)]);
    }

    #[test]
    fn every_truncation_and_endless_nesting_are_errors() {
        for size in 1..RECORD.len() {
            assert!(records(&RECORD[..size], |_| {}).is_err(), "{size}");
        }
        let error = records(&b"\x07\0\0\0\0\0\0\0\0\x01\x01".repeat(600), |_| {}).unwrap_err();
        assert!(error.to_string().contains("500 deep"), "{error}");
        let entry = b"\x07\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\x01f";
        assert!(
            descriptions(entry, |it| assert_eq!((it.checksum, it.name), (9, &b"f"[..]))).is_ok()
        );
        assert!((1..entry.len()).all(|size| descriptions(&entry[..size], |_| {}).is_err()));
    }
}
