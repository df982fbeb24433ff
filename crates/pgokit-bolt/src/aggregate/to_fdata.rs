//! An aggregate as fdata, in perf2bolt's order.

use std::io::{self, Write};

use foldhash::HashMap;
use pgokit_binary::code::FunctionId;

use super::Aggregate;
use crate::fdata::{Header, Record, Site};
use crate::recorded::Location;

/// A function's name, and its places in the two orders of names.
struct Name {
    text: Vec<u8>,
    /// By the name without its file, which orders the functions.
    rank: usize,
    /// By the written name, which orders a branch's targets.
    target_rank: usize,
}

impl Aggregate<'_> {
    /// Writes the profile as fdata.
    pub(crate) fn write_fdata(&self, out: &mut dyn Write) -> io::Result<()> {
        let events = self.recording.events.iter().map(|name| name.replace(' ', "_").into_bytes());
        let (mode, bolted) = (self.options.mode, self.binary.is_rewritten());
        Header { mode, bolted, events: events.collect() }.write(out)?;

        let names = self.names();
        let site = |Location { function, offset }| Site {
            function: names[&function].text[..].into(),
            offset,
        };
        let mut line = Vec::new();
        let mut put = |record: Record| {
            line.clear();
            record.write(&mut line);
            out.write_all(&line)
        };

        let mut samples: Vec<_> = self.samples.iter().collect();
        samples.sort_by_cached_key(|(location, _)| names[&location.function].rank);
        for &(location, count) in samples {
            put(Record::Sample(Some(site(location)), count))?;
        }

        // A function's own branches come first, and then its entries from unknown code.
        let mut edges: Vec<_> = self.edges.iter().collect();
        edges.sort_by_cached_key(|(edge, _)| {
            let owner = edge.from.or(edge.to).map(|location| names[&location.function].rank);
            let to = edge.to.map(|to| (names[&to.function].target_rank, to.offset));
            (owner, edge.from.is_none(), edge.from.map(|from| from.offset), to)
        });
        for &(edge, hits) in edges {
            put(Record::Branch { from: edge.from.map(site), to: edge.to.map(site), hits })?;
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
                (function, Name { text: name, rank, target_rank })
            });
        named.collect()
    }
}
