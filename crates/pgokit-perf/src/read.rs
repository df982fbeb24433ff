//! Reading perf.data on several threads.
//!
//! Threads take turns at the input. In its turn a thread notes the mappings in
//! a chunk and finds each sample's address space (`scan`). It then gives the
//! samples to a sink of its own, while they are in its cache. A file's chunks
//! are read between turns (`ahead`), and a pipe's during them.
//!
//! perf writes one processor's records after another's, so a mapping can follow
//! samples that need it. A file is read in the hope that none does, and is read
//! again, with every mapping known, if one did. A pipe cannot be read again, so
//! its chunks wait until perf's rounds show that nothing older is to come.

use std::path::Path;
use std::sync::Mutex;
use std::{io, panic, thread};

use pgokit_base::huge_pages::HugePages;
use pgokit_base::input::Stream;
use pgokit_base::ordered::{lock, thread_count};

use crate::header::Container;
use crate::objects::Objects;
use crate::samples::{Batch, Samples, Sink};
use crate::scan::{Findings, Scanner};
use crate::space::Code;
use crate::timeline::Timeline;
use crate::{Error, Options, Target, Warning, outcome};

/// Scanning is serial, so more threads than this would only add sinks.
const MAX_THREADS: usize = 16;

/// How many chunks may be read before their turn, for each thread.
const LEAD_PER_THREAD: usize = 2;

/// What a recording holds, apart from its samples.
#[derive(Debug)]
pub struct Summary {
    /// How many samples it has, of any process.
    pub samples: u64,
    /// The events that have samples in a process that maps a binary, such as `cycles:u`.
    pub events: Vec<String>,
    /// Why the samples may be less than they seem.
    pub warnings: Vec<Warning>,
}

/// Opens a file, a FIFO, standard input for `-`, or a directory that `perf record` wrote.
pub fn open(path: &Path) -> io::Result<Stream> {
    match path.join("data") {
        _ if !path.is_dir() => Stream::open(path),
        data if data.is_file() => Stream::open(&data),
        _ => {
            let message = "is a directory, and not one that `perf record` wrote";
            Err(io::Error::new(io::ErrorKind::IsADirectory, message))
        }
    }
}

/// Reads an input from its start. Each thread gets a sink from `new_sink`, and each sample is in
/// exactly one of those that come back.
pub fn read<S: Sink>(
    input: &mut Stream,
    binary: &Target,
    options: &Options,
    new_sink: impl Fn() -> S + Sync,
) -> Result<(Vec<S>, Summary), Error> {
    read_many(input, &[*binary], options, |_| new_sink())?.remove(0)
}

/// What [`read()`] gives for one binary.
pub type Outcome<S> = Result<(Vec<S>, Summary), Error>;

/// As [`read()`] for each of several binaries, in one pass. `new_sink` is given a binary's index.
/// The outer error is for an input that cannot be read at all.
pub fn read_many<S: Sink>(
    input: &mut Stream,
    binaries: &[Target],
    options: &Options,
    new_sink: impl Fn(usize) -> S + Sync,
) -> Result<Vec<Outcome<S>>, Error> {
    let codes = binaries.iter().map(|binary| Code::new(binary.segments));
    let codes = codes.collect::<Result<Vec<_>, _>>()?;
    let mut container = Container::open(input)?;
    let highest_address = options.kernel.map_or(options.highest_address, |_| u64::MAX);
    let options = &Options { highest_address, ..*options };
    let mut timelines = Vec::new();
    for (binary, code) in binaries.iter().zip(&codes) {
        let mut timeline = Timeline::new(Objects::new(binary, options), code, options.kernel);
        container.build_ids.iter().for_each(|entry| timeline.add_build_id(entry));
        timelines.push(timeline);
    }

    let (mut findings, mut sinks) = pass(&mut container, &mut timelines, options, &new_sink)?;
    if container.can_rewind() && timelines.iter().any(|timeline| timeline.misordered() > 0) {
        sinks.clear();
        timelines.iter_mut().for_each(Timeline::seal);
        (findings, sinks) = pass(&mut container, &mut timelines, options, &new_sink)?;
    }
    let mut by_thread: Vec<_> = sinks.into_iter().map(Vec::into_iter).collect();
    let outcome = |timeline| {
        let sinks = by_thread.iter_mut().filter_map(Iterator::next).collect();
        let warnings = outcome::judge(&findings, timeline, options)?;
        let events = findings.events.used_names().collect();
        Ok((sinks, Summary { samples: findings.samples, events, warnings }))
    };
    Ok(timelines.iter_mut().map(outcome).collect())
}

/// Reads all records once. Each thread has a sink for each binary.
fn pass<S: Sink>(
    container: &mut Container,
    timelines: &mut [Timeline],
    options: &Options,
    new_sink: &(impl Fn(usize) -> S + Sync),
) -> Result<(Findings, Vec<Vec<S>>), Error> {
    let threads = thread_count(options.threads);
    let threads = threads.min(MAX_THREADS).min(container.chunk_count());
    let (order, highest) = (container.order, options.highest_address);
    let codes: Vec<_> = timelines.iter().map(|timeline| timeline.code).collect();
    let scanner = Mutex::new(Scanner::new(container, timelines, options));
    let work = || {
        let mut sinks: Vec<_> = (0..codes.len()).map(new_sink).collect();
        let mut batch = Batch::default();
        let next = |batch: &mut Batch| {
            let mut turn = lock(&scanner);
            let mut fetched = None;
            while let Some(fetch) = turn.plan(fetched, batch, LEAD_PER_THREAD * threads) {
                drop(turn);
                fetched = Some(fetch.run());
                turn = lock(&scanner);
            }
            turn.next(batch)
        };
        while next(&mut batch) {
            for ((sink, share), code) in sinks.iter_mut().zip(&batch.shares).zip(&codes) {
                sink.add(&Samples { batch: &batch, share, code, order, highest });
            }
        }
        sinks
    };
    let sinks = thread::scope(|scope| {
        // Where the system refuses more threads, those that exist do the work.
        let help = || {
            let _pages = HugePages::ask();
            work()
        };
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, help).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let mut sinks = vec![work()];
        for other in others {
            sinks.push(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        sinks
    });
    let findings = lock(&scanner).finish()?;
    Ok((findings, sinks))
}
