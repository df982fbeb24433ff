//! An aggregate as fdata, in perf2bolt's order.

use std::io::{self, Write};

use foldhash::HashMap;
use pgokit_binary::code::FunctionId;
use pgokit_perf::Hits;

use super::{Aggregate, Edge};
use crate::fdata::line::{self, Endpoint, Key};
use crate::fdata::{Header, escape};
use crate::recorded::Location;

/// A function's name, and its places in the two orders of names.
struct Name {
    /// With its escapes.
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
        let endpoint = |place: Option<Location>| {
            let known = |at: Location| Endpoint::in_function(&names[&at.function].text, at.offset);
            place.map_or(Endpoint::UNKNOWN, known)
        };
        let mut text = Vec::new();

        let mut samples =
            Vec::from_iter(self.samples.chunk_by(|a, b| a.0.function == b.0.function));
        samples.sort_by_cached_key(|part| names[&part[0].0.function].rank);
        for part in samples {
            text.clear();
            for &(location, count) in part {
                Key { from: endpoint(Some(location)), to: None }.write(&mut text);
                line::write_counts(None, count, &mut text);
            }
            out.write_all(&text)?;
        }

        // A function's own branches come first, and then its entries from unknown code.
        // Each of those parts is together already, and in the order of its sources.
        let part = |Edge { from, to }| (from.or(to).map(|at| at.function), from.is_none());
        let mut parts = Vec::from_iter(self.edges.chunk_by(|a, b| part(a.0) == part(b.0)));
        parts.sort_by_cached_key(|edges| {
            let (owner, is_entry) = part(edges[0].0);
            (owner.map(|function| names[&function].rank), is_entry)
        });
        let mut targets = Vec::new();
        for part in parts {
            text.clear();
            for same_source in part.chunk_by(|a, b| a.0.from == b.0.from) {
                let from = endpoint(same_source[0].0.from);
                targets.extend(same_source);
                targets.sort_by_key(|(edge, _): &&(Edge, Hits)| {
                    edge.to.map(|to| (names[&to.function].target_rank, to.offset))
                });
                for (edge, hits) in targets.drain(..) {
                    Key { from, to: Some(endpoint(edge.to)) }.write(&mut text);
                    line::write_counts(Some(hits.mispredicted), hits.count, &mut text);
                }
            }
            out.write_all(&text)?;
        }
        Ok(())
    }

    fn names(&self) -> HashMap<FunctionId, Name> {
        let mut functions: Vec<_> =
            self.functions().iter().map(|&f| (self.binary.name(f), f)).collect();
        functions.sort_unstable();
        let mut ranked: Vec<_> = functions.into_iter().enumerate().collect();
        if self.binary.is_rewritten() {
            ranked.sort_by_cached_key(|(_, (_, function))| self.binary.program().name(*function));
        }
        let named =
            ranked.into_iter().enumerate().map(|(rank, (target_rank, (name, function)))| {
                (function, Name { text: escape(&name.into()).into_owned(), rank, target_rank })
            });
        named.collect()
    }
}
