//! Writing merged fdata in perf2bolt's order.
//!
//! Functions come by name. Each has its own records by offset and target, and then its entries
//! from unknown code. Memory records follow all others, as llvm-bolt requires.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use pgokit_base::ordered;

use super::Entry;
use super::listing::Listing;
use crate::fdata::line::{self, Key};
use crate::fdata::{Header, Record};
use crate::merge::Measure;

/// Records that one thread sorts and formats at a time, unless one function has more.
const RECORDS_PER_TASK: usize = 4096;
/// Room for a line, in bytes. A text with longer ones grows.
const USUAL_LINE: usize = 64;
/// Tasks whose text may wait to be written.
const WAITING_TASKS: usize = 8;

pub(in crate::merge) struct Merged {
    pub(in crate::merge) header: Header,
    listing: Listing,
    /// Each is a part of the listing's functions.
    tasks: Vec<Range<usize>>,
    threads: usize,
}

impl Merged {
    pub(super) fn new(header: Header, listing: Listing, threads: usize) -> Self {
        let (mut tasks, mut start, mut size) = (Vec::new(), 0, 0);
        for (index, function) in listing.functions.iter().enumerate() {
            size += function.size;
            if size >= RECORDS_PER_TASK {
                tasks.push(start..index + 1);
                (start, size) = (index + 1, 0);
            }
        }
        tasks.push(start..listing.functions.len());
        Self { header, listing, tasks, threads }
    }

    pub(in crate::merge) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.header.write(out)?;
        // `out` cannot go to another thread, so this one writes while others format.
        thread::scope(|scope| {
            let (sender, texts) = mpsc::sync_channel(WAITING_TASKS);
            let format_all = move || {
                let format = |(): &mut (), task| self.format(task);
                ordered::for_each(self.tasks.len(), self.threads, format, |_, it| sender.send(it))
            };
            if self.threads > 1 && thread::Builder::new().spawn_scoped(scope, format_all).is_ok() {
                texts.iter().try_for_each(|text| out.write_all(&text))
            } else {
                (0..self.tasks.len()).try_for_each(|task| out.write_all(&self.format(task)))
            }
        })
    }

    fn format(&self, task: usize) -> Vec<u8> {
        let functions = &self.listing.functions[self.tasks[task].clone()];
        let records: usize = functions.iter().map(|function| function.size).sum();
        let mut text = Vec::with_capacity(records * USUAL_LINE);
        for function in functions {
            for entry in self.listing.entries(function) {
                let key = self.listing.key(entry);
                key.write(&mut text);
                let is_branch = key.to.is_some() && !key.is_memory();
                let mispredicted = is_branch.then_some(entry.hits.mispredicted);
                line::write_counts(mispredicted, entry.hits.count, &mut text);
            }
        }
        text
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.listing.functions.iter().flat_map(|function| self.listing.entries(function))
    }

    pub(in crate::merge) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.entries().map(|entry| Record::new(self.listing.key(entry), entry.hits))
    }

    /// Each function's count and name. A branch to the start of a function is an execution of it,
    /// and any other branch within one is an edge.
    pub(in crate::merge) fn measure(&self, measure: Measure) -> Vec<(u64, &[u8])> {
        let mut counts = BTreeMap::<_, u64>::new();
        for entry in self.entries() {
            let Key { from, to } = self.listing.key(entry);
            if from.is_in_function() {
                counts.entry(from.name).or_default();
            }
            let Some(to) = to.filter(line::Endpoint::is_in_function) else { continue };
            let count = counts.entry(to.name).or_default();
            if match measure {
                Measure::Executions => to.offset == 0,
                Measure::Branches => to.offset != 0 && to.name == from.name,
            } {
                *count = count.saturating_add(entry.hits.count);
            }
        }
        counts.into_iter().map(|(name, count)| (count, name)).collect()
    }
}
