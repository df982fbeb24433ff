//! fdata, BOLT's text format of counts by function name and offset: a header, and then [`Record`]s.

pub(crate) mod line;
mod record;

use std::collections::BTreeSet;
use std::io::{self, Write};

use pgokit_perf::Mode;

pub(crate) use self::record::escape;
pub use self::record::{Record, Site};

/// What the lines before the first record say.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) mode: Mode,
    pub(crate) bolted: bool,
    pub(crate) events: BTreeSet<Vec<u8>>,
}

impl Header {
    /// Takes note of a line if it is part of a header, and says whether it was.
    /// Either order is taken, because LLVM's tools disagree on it.
    pub(crate) fn absorb(&mut self, text: &[u8]) -> bool {
        let mut fields = line::fields(text);
        match fields.next() {
            Some(b"boltedcollection") if fields.next().is_none() => self.bolted = true,
            Some(b"no_lbr") => {
                self.mode = Mode::Addresses;
                self.events.extend(fields.map(<[u8]>::to_vec));
            }
            _ => return false,
        }
        true
    }

    /// llvm-bolt takes the two lines in this order only.
    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.mode == Mode::Addresses {
            let events = self.events.iter().flat_map(|event| [b" ", &event[..]]);
            out.write_all(&[b"no_lbr", &Vec::from_iter(events).concat()[..], b"\n"].concat())?;
        }
        out.write_all(if self.bolted { b"boltedcollection\n" } else { b"" })
    }
}
