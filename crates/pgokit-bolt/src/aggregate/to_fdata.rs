//! An aggregate as fdata, in perf2bolt's order.

use std::io::{self, Write};

use foldhash::HashMap;
use pgokit_binary::code::FunctionId;

use super::Aggregate;
use crate::binary::Location;
use crate::recording::{Mode, stored};

/// A function's name as it is written, and its places in the two orders of names.
struct Name {
    escaped: Vec<u8>,
    /// By the name without its file, which orders the functions.
    rank: usize,
    /// By the written name, which orders a branch's targets.
    target_rank: usize,
}

impl Aggregate<'_> {
    /// Writes the profile as fdata.
    pub fn write_fdata(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.options.mode == Mode::Addresses {
            let events =
                self.recording.events.iter().map(|event| format!(" {}", event.replace(' ', "_")));
            writeln!(out, "no_lbr{}", events.collect::<String>())?;
        }
        // llvm-bolt takes this line only after `no_lbr`.
        if self.binary.is_rewritten() {
            writeln!(out, "boltedcollection")?;
        }
        let names = self.names();
        let put = |out: &mut dyn Write, location: Option<Location>| match location {
            None => out.write_all(b"0 [unknown] 0 "),
            Some(Location { function, offset }) => {
                out.write_all(b"1 ")?;
                out.write_all(&names[&function].escaped)?;
                write!(out, " {offset:x} ")
            }
        };

        let mut samples: Vec<_> = self.samples.iter().collect();
        samples.sort_by_cached_key(|(location, _)| names[&location.function].rank);
        for &(location, count) in samples {
            put(out, Some(location))?;
            writeln!(out, "{}", stored(count))?;
        }

        // A function's own branches come first, and then its entries from unknown code.
        let mut edges: Vec<_> = self.edges.iter().collect();
        edges.sort_by_cached_key(|(edge, _)| {
            let owner = edge.from.or(edge.to).map(|location| names[&location.function].rank);
            let to = edge.to.map(|to| (names[&to.function].target_rank, to.offset));
            (owner, edge.from.is_none(), edge.from.map(|from| from.offset), to)
        });
        for (edge, hits) in edges {
            put(out, edge.from)?;
            put(out, edge.to)?;
            writeln!(out, "{} {}", stored(hits.mispredicted), stored(hits.count))?;
        }
        Ok(())
    }

    fn names(&self) -> HashMap<FunctionId, Name> {
        let mut functions: Vec<_> =
            self.functions().into_iter().map(|f| (self.binary.name(f), f)).collect();
        functions.sort_unstable();
        let mut ranked: Vec<_> = functions.into_iter().enumerate().collect();
        if self.binary.is_rewritten() {
            ranked.sort_by_cached_key(|(_, (_, function))| self.binary.program().name(*function));
        }
        let named =
            ranked.into_iter().enumerate().map(|(rank, (target_rank, (name, function)))| {
                (function, Name { escaped: escape(&name), rank, target_rank })
            });
        named.collect()
    }
}

fn escape(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(name.len());
    for &byte in name {
        if byte == b' ' || byte == b'\\' || byte == b'\n' {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    escaped
}
