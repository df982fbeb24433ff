//! Writing pre-aggregated text that LLVM 22 and 23 read too.

use std::io::{self, Write};

use pgokit_base::bytes::hex;
use pgokit_binary::Address;

use super::{MAX_COUNT, NOTHING};
use crate::{OUTSIDE, Origin, Recording};

/// An address as it is written.
struct Field(Address);

impl std::fmt::Display for Field {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            OUTSIDE => formatter.write_str("X:0"),
            Address(address) => write!(formatter, "{address:x}"),
        }
    }
}

/// Writes a recording, sorted. Reading it back gives the same profile.
/// The first line gives `build_id`, so that the text is refused for another binary.
pub fn write(
    recording: &Recording,
    build_id: Option<&[u8]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    if let Some(id) = build_id.filter(|id| !id.is_empty()) {
        writeln!(out, "B {}:0 X:0 0 0", hex(id))?;
    }
    let stored = |count: u64| count.min(MAX_COUNT);
    for event in &recording.events {
        writeln!(out, "E {}", event.replace(' ', "_"))?;
    }
    let mut addresses: Vec<_> = recording.addresses.iter().collect();
    addresses.sort_unstable();
    for (&address, &count) in addresses {
        writeln!(out, "S {} {}", Field(address), stored(count))?;
    }

    let mut traces: Vec<_> = recording.traces.iter().collect();
    traces.sort_unstable_by_key(|&(trace, _)| trace);
    for (trace, hits) in traces {
        let (start, end) = (Field(trace.start), Field(trace.end.unwrap_or(Address(NOTHING))));
        let (count, mispredicted) = (stored(hits.count), stored(hits.mispredicted));
        match trace.origin {
            Origin::Unknown => writeln!(out, "F {start} {end} {count}")?,
            Origin::OtherFunction => writeln!(out, "f {start} {end} {count}")?,
            Origin::Return(from) => writeln!(out, "R {} {start} {end} {count}", Field(from))?,
            Origin::Branch(from) if trace.end.is_none() => {
                writeln!(out, "B {} {start} {count} {mispredicted}", Field(from))?;
            }
            Origin::Branch(from) => {
                writeln!(out, "T {} {start} {end} {count}", Field(from))?;
                // LLVM 22 has no field for them in a T record.
                if mispredicted > 0 {
                    writeln!(out, "B {} {start} 0 {mispredicted}", Field(from))?;
                }
            }
        }
    }
    Ok(())
}
