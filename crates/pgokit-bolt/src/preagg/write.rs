//! Writing pre-aggregated text that LLVM 22 reads too.

use std::io::{self, Write};

use pgokit_base::bytes::hex;
use pgokit_binary::Address;

use super::NOTHING;
use crate::recording::{OUTSIDE, Origin, Recording, stored};

/// An address, and the prefix that says which binary it is in.
struct Place<'a>(Address, &'a str);

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            OUTSIDE => formatter.write_str("X:0"),
            Address(NOTHING) => write!(formatter, "{NOTHING:x}"),
            Address(address) => write!(formatter, "{}{address:x}", self.1),
        }
    }
}

/// Writes a recording, sorted. Reading it back gives the same profile.
/// Addresses carry `build_id`, so that no other binary is taken for theirs.
pub fn write(
    recording: &Recording,
    build_id: Option<&[u8]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let prefix = build_id.filter(|id| !id.is_empty()).map_or_else(String::new, |id| hex(id) + ":");
    let place = |address| Place(address, &prefix);
    for event in &recording.events {
        writeln!(out, "E {}", event.replace(' ', "_"))?;
    }
    let mut addresses: Vec<_> = recording.addresses.iter().collect();
    addresses.sort_unstable();
    for (&address, &count) in addresses {
        writeln!(out, "S {} {}", place(address), stored(count))?;
    }

    let mut traces: Vec<_> = recording.traces.iter().collect();
    traces.sort_unstable_by_key(|&(trace, _)| trace);
    for (trace, hits) in traces {
        let (start, end) = (place(trace.start), place(trace.end.unwrap_or(Address(NOTHING))));
        let (count, mispredicted) = (stored(hits.count), stored(hits.mispredicted));
        match trace.origin {
            Origin::Unknown => writeln!(out, "F {start} {end} {count}")?,
            Origin::OtherFunction => writeln!(out, "f {start} {end} {count}")?,
            Origin::Return(from) => writeln!(out, "R {} {start} {end} {count}", place(from))?,
            Origin::Branch(from) if trace.end.is_none() => {
                writeln!(out, "B {} {start} {count} {mispredicted}", place(from))?;
            }
            Origin::Branch(from) => {
                writeln!(out, "T {} {start} {end} {count}", place(from))?;
                // LLVM 22 has no field for them in a T record.
                if mispredicted > 0 {
                    writeln!(out, "B {} {start} 0 {mispredicted}", place(from))?;
                }
            }
        }
    }
    Ok(())
}
