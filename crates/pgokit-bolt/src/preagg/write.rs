//! Writing pre-aggregated text that LLVM 22 reads too.

use std::io::{self, Write};

use pgokit_binary::Address;

use super::NOTHING;
use crate::recording::{OUTSIDE, Origin, Recording, stored};

struct Place(Address);

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            OUTSIDE => formatter.write_str("X:0"),
            Address(address) => write!(formatter, "{address:x}"),
        }
    }
}

/// Writes a recording, sorted. Reading it back gives the same profile.
pub fn write(recording: &Recording, out: &mut dyn Write) -> io::Result<()> {
    for event in &recording.events {
        writeln!(out, "E {}", event.replace(' ', "_"))?;
    }
    let mut addresses: Vec<_> = recording.addresses.iter().collect();
    addresses.sort_unstable();
    for (&address, &count) in addresses {
        writeln!(out, "S {} {}", Place(address), stored(count))?;
    }

    let mut traces: Vec<_> = recording.traces.iter().collect();
    traces.sort_unstable_by_key(|&(trace, _)| trace);
    for (trace, hits) in traces {
        let (start, end) = (Place(trace.start), Place(trace.end.unwrap_or(Address(NOTHING))));
        let (count, mispredicted) = (stored(hits.count), stored(hits.mispredicted));
        match trace.origin {
            Origin::Unknown => writeln!(out, "F {start} {end} {count}")?,
            Origin::OtherFunction => writeln!(out, "f {start} {end} {count}")?,
            Origin::Return(from) => writeln!(out, "R {} {start} {end} {count}", Place(from))?,
            Origin::Branch(from) if trace.end.is_none() => {
                writeln!(out, "B {} {start} {count} {mispredicted}", Place(from))?;
            }
            Origin::Branch(from) => {
                writeln!(out, "T {} {start} {end} {count}", Place(from))?;
                // LLVM 22 has no field for them in a T record.
                if mispredicted > 0 {
                    writeln!(out, "B {} {start} 0 {mispredicted}", Place(from))?;
                }
            }
        }
    }
    Ok(())
}
