//! Writing merged fdata in perf2bolt's order.
//!
//! Functions come by name. Each has its own records by offset and target, and then its entries
//! from unknown code. Memory records follow all others, as llvm-bolt requires.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use pgokit_base::ordered;
use pgokit_perf::Hits;

use super::listing::Listing;
use super::table::Records;
use crate::fdata::line::{self, Key};
use crate::fdata::{Header, Record};
use crate::merge::{Limit, Measure};

/// Records that one thread sorts and formats at a time, unless one function has more.
const RECORDS_PER_TASK: usize = 2048;
/// Tasks whose text may wait in memory.
const TASKS_PER_ROUND: usize = 32;
/// A guess at a key's length, for fetching it early.
const USUAL_KEY: usize = 100;

pub(in crate::merge) struct Merged {
    pub(in crate::merge) header: Header,
    shards: Vec<Records>,
    /// As in [`Listing`].
    records: Vec<(usize, usize)>,
    /// Whole functions, in order, each as its part of `records`.
    tasks: Vec<Vec<Range<usize>>>,
    threads: usize,
}

impl Merged {
    pub(super) fn new(
        header: Header,
        shards: Vec<Records>,
        threads: usize,
        limit: &mut Limit,
    ) -> Self {
        let Listing { records, functions } = Listing::new(&shards, threads, limit);
        let (mut tasks, mut task, mut size) = (Vec::new(), Vec::new(), 0);
        for function in functions {
            size += function.len();
            task.push(function);
            if size >= RECORDS_PER_TASK {
                tasks.push(std::mem::take(&mut task));
                size = 0;
            }
        }
        tasks.push(task);
        Self { header, shards, records, tasks, threads }
    }

    pub(in crate::merge) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.header.write(out)?;
        // `out` cannot go to another thread, so it is written between rounds.
        for round in self.tasks.chunks(TASKS_PER_ROUND) {
            let mut texts = Vec::new();
            ordered::for_each(
                round.len(),
                self.threads,
                |(): &mut (), index| self.format(&round[index]),
                |_, text| {
                    texts.push(text);
                    io::Result::Ok(())
                },
            )?;
            texts.iter().try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }

    fn format(&self, functions: &[Range<usize>]) -> Vec<u8> {
        let functions = functions.iter().map(|range| &self.records[range.clone()]);
        for &(shard, position) in functions.clone().flatten() {
            self.shards[shard].prefetch(position, USUAL_KEY);
        }
        let (mut text, mut lines) = (Vec::new(), Vec::new());
        for function in functions {
            lines.clear();
            lines.extend(function.iter().filter_map(|&record| self.record(record)));
            lines.sort_unstable_by(|(a, ..), (b, ..)| {
                let position = |key: &Key| (!key.from.is_in_function(), key.from.offset);
                position(a).cmp(&position(b)).then_with(|| (a.to, a.from).cmp(&(b.to, b.from)))
            });
            for (_, key, hits) in &lines {
                text.extend_from_slice(key);
                let mispredicted =
                    line::has_mispredictions(key, self.header.mode).then_some(hits.mispredicted);
                line::write_counts(mispredicted, hits.count, &mut text);
            }
        }
        text
    }

    /// A record's key, parsed and as text, and its counts. Every key in the table can be parsed.
    fn record(&self, (shard, position): (usize, usize)) -> Option<(Key<'_>, &[u8], Hits)> {
        let records = &self.shards[shard];
        let key = records.key(position);
        Some((Key::read(key, self.header.mode)?, key, records.hits(position)))
    }

    pub(in crate::merge) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let records = self.records.iter().filter_map(|&record| self.record(record));
        records.map(|(key, text, hits)| Record::new(key, text, hits))
    }

    /// Each function's count and name. A branch to the start of a function is an execution of it,
    /// and any other branch within one is an edge.
    pub(in crate::merge) fn measure(&self, measure: Measure) -> Vec<(u64, &[u8])> {
        let mut counts = BTreeMap::<_, u64>::new();
        let records = self.records.iter();
        for (Key { from, to }, _, hits) in records.filter_map(|&record| self.record(record)) {
            if from.is_in_function() {
                counts.entry(from.name).or_default();
            }
            let Some(to) = to.filter(line::Endpoint::is_in_function) else { continue };
            let count = counts.entry(to.name).or_default();
            if match measure {
                Measure::Executions => to.offset == 0,
                Measure::Branches => to.offset != 0 && to.name == from.name,
            } {
                *count = count.saturating_add(hits.count);
            }
        }
        counts.into_iter().map(|(name, count)| (count, name)).collect()
    }
}
