//! Writing merged fdata in perf2bolt's order.
//!
//! Functions come by name. Each has its own records by offset and target, and then its entries
//! from unknown code. Memory records follow all others, as llvm-bolt requires.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::{self, Write};

use foldhash::HashMap;
use pgokit_base::ordered;

use super::Header;
use super::line::{self, Key};
use super::table::Records;
use crate::merge::{Limit, MAX_COUNT, Measure};
use crate::recording::{Hits, Mode};

/// Records that one thread sorts and formats at a time, unless one function has more.
const RECORDS_PER_TASK: usize = 2048;
/// Tasks whose text may wait in memory.
const TASKS_PER_ROUND: usize = 32;
/// A guess at a key's length, for fetching it early.
const USUAL_KEY: usize = 100;

pub(in crate::merge) struct Merged {
    header: Header,
    shards: Vec<Records>,
    /// Whole functions, in order.
    tasks: Vec<Vec<Function>>,
    threads: usize,
}

/// The shard and the position of each of a function's records.
type Function = Vec<(usize, usize)>;

/// Whether records are of memory accesses, and the name that they are listed under.
type Owner<'a> = (bool, &'a [u8]);

/// A shard's records. They lie as they came, so neighbours mostly have one owner.
#[derive(Default)]
struct Runs<'a> {
    records: Function,
    /// Each with how many of the records in a row it has.
    owners: Vec<(Owner<'a>, usize)>,
    /// Counts past [`MAX_COUNT`], with their functions.
    too_large: Vec<(u64, &'a [u8])>,
}

impl<'a> Runs<'a> {
    fn of(shard: usize, records: &'a Records) -> Self {
        let mut runs = Self::default();
        for position in records.positions() {
            let (key, hits) = (records.key(position), records.hits(position));
            let owner = (line::is_memory(key), line::owner(key));
            for count in [hits.count, hits.mispredicted] {
                runs.too_large.extend((count > MAX_COUNT).then_some((count, owner.1)));
            }
            match runs.owners.last_mut() {
                Some((last, length)) if *last == owner => *length += 1,
                _ => runs.owners.push((owner, 1)),
            }
            runs.records.push((shard, position));
        }
        runs
    }
}

impl Merged {
    pub(super) fn new(
        header: Header,
        shards: Vec<Records>,
        threads: usize,
        limit: &mut Limit,
    ) -> Self {
        let mut functions = HashMap::<_, Function>::default();
        let Ok(()) = ordered::for_each(
            shards.len(),
            threads,
            |(): &mut (), shard| Runs::of(shard, &shards[shard]),
            |_, runs| {
                runs.too_large.iter().for_each(|&(count, name)| _ = limit.apply(count, name));
                let mut records = runs.records.into_iter();
                for (owner, length) in runs.owners {
                    functions.entry(owner).or_default().extend(records.by_ref().take(length));
                }
                Ok::<_, Infallible>(())
            },
        );
        let mut functions = Vec::from_iter(functions);
        functions.sort_unstable_by_key(|&(owner, _)| owner);

        let (mut tasks, mut task, mut size) = (Vec::new(), Vec::new(), 0);
        for (_, function) in functions {
            size += function.len();
            task.push(function);
            if size >= RECORDS_PER_TASK {
                tasks.push(std::mem::take(&mut task));
                size = 0;
            }
        }
        tasks.push(task);
        Self { header, shards, tasks, threads }
    }

    pub(in crate::merge) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        // llvm-bolt takes these two lines in this order only.
        if self.header.mode == Mode::Addresses {
            out.write_all(b"no_lbr")?;
            for event in &self.header.events {
                out.write_all(&[b" ", &event[..]].concat())?;
            }
            out.write_all(b"\n")?;
        }
        if self.header.bolted {
            out.write_all(b"boltedcollection\n")?;
        }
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

    fn format(&self, functions: &[Function]) -> Vec<u8> {
        for &(shard, position) in functions.iter().flatten() {
            self.shards[shard].prefetch(position, USUAL_KEY);
        }
        let (mut text, mut lines, mut digits) = (Vec::new(), Vec::new(), itoa::Buffer::new());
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
                for count in mispredicted.into_iter().chain([hits.count]) {
                    text.push(b' ');
                    text.extend_from_slice(digits.format(count.min(MAX_COUNT)).as_bytes());
                }
                text.push(b'\n');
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

    /// Each function's count and name. A branch to the start of a function is an execution of it,
    /// and any other branch within one is an edge.
    pub(in crate::merge) fn measure(&self, measure: Measure) -> Vec<(u64, &[u8])> {
        let mut counts = BTreeMap::<_, u64>::new();
        let records = self.tasks.iter().flatten().flatten();
        for (Key { from, to }, _, hits) in records.filter_map(|&record| self.record(record)) {
            if from.is_in_function() {
                counts.entry(from.name).or_default();
            }
            let Some(to) = to.filter(line::Place::is_in_function) else { continue };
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
