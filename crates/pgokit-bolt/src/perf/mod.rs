//! Reading perf.data: from samples to a [`Recording`] of one binary.
//!
//! Threads take turns at the input. In its turn a thread reads a chunk, notes
//! the mappings in it and finds each sample's address space (`scan`). It then
//! counts the samples in a table of its own (`tally`), while they are in its cache.
//!
//! perf writes one processor's records after another's, so a mapping can follow
//! samples that need it. A file is read in the hope that none does, and is read
//! again, with every mapping known, if one did. A pipe cannot be read again, so
//! its chunks wait until perf's rounds show that nothing older is to come.

mod batch;
mod chunks;
mod error;
mod events;
mod format;
mod header;
mod inflate;
mod input;
mod layout;
mod objects;
mod outcome;
mod scan;
mod sideband;
mod space;
mod table;
mod tally;
mod timeline;

use std::path::Path;
use std::sync::Mutex;
use std::{panic, thread};

use pgokit_base::ordered::lock;
use pgokit_binary::CodeSegment;

use self::batch::Batch;
pub use self::error::{Error, Warning};
use self::header::Container;
pub use self::input::Input;
use self::objects::Objects;
use self::scan::{Findings, Scanner};
use self::space::Code;
use self::tally::Tally;
use self::timeline::Timeline;
use crate::recording::{Mode, Recording};

/// Reading is serial, so more threads than this would only add tables.
const MAX_THREADS: usize = 16;

/// The binary whose samples are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Binary<'a> {
    /// Where it is now. The file name identifies it where build ids do not.
    pub path: &'a Path,
    /// Its GNU build id.
    pub build_id: Option<&'a [u8]>,
    /// Its executable segments.
    pub segments: &'a [CodeSegment],
}

/// How to read a recording.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Which part of each sample to use.
    pub mode: Mode,
    /// Use this process only, without its children.
    pub pid: Option<u32>,
    /// Accept a file of the binary's name whatever its build id.
    pub ignore_build_id: bool,
    /// Drop stack entries that have a kernel address.
    pub ignore_interrupts: bool,
    /// Stop after this many samples of any process, in the order of the file.
    pub max_samples: Option<u64>,
    /// From the first stack of 32 entries on, drop the two newest entries of
    /// each stack. Skylake processors sometimes repeat one there.
    pub skip_newest_of_32: bool,
    /// How many threads to use, or 0 for one on each core.
    pub threads: usize,
}

/// Whether an input that starts with `head` is perf.data.
pub fn is_perf_data(head: &[u8]) -> bool {
    format::byte_order(head).is_some() || head.starts_with(format::FIRST_MAGIC)
}

/// Adds the samples of an input, from which nothing has been read yet, to `recording`.
/// After an error, `recording` is unchanged.
pub fn read(
    input: &mut Input,
    binary: &Binary,
    options: &Options,
    recording: &mut Recording,
) -> Result<Vec<Warning>, Error> {
    let code = Code::new(binary.segments)?;
    let mut container = Container::open(input)?;
    let mut timeline = Timeline::new(Objects::new(binary, options.ignore_build_id), &code);
    for entry in &container.build_ids {
        timeline.add_build_id(entry);
    }

    let (mut findings, mut tallies) = pass(&mut container, &mut timeline, options)?;
    if container.can_rewind() && timeline.misordered() > 0 {
        tallies.clear();
        timeline.seal();
        (findings, tallies) = pass(&mut container, &mut timeline, options)?;
    }
    let warnings = outcome::judge(&findings, &mut timeline, options)?;

    recording.samples = recording.samples.saturating_add(findings.samples);
    if options.mode == Mode::Addresses {
        recording.events.extend(findings.events.used_names());
    }
    for tally in tallies {
        tally.add_to(recording, &code);
    }
    Ok(warnings)
}

/// Reads all records once.
fn pass(
    container: &mut Container,
    timeline: &mut Timeline,
    options: &Options,
) -> Result<(Findings, Vec<Tally>), Error> {
    let threads = pgokit_base::ordered::thread_count(options.threads);
    let threads = threads.min(MAX_THREADS).min(container.chunk_count());
    let order = container.order;
    let scanner = Mutex::new(Scanner::new(container, timeline, options));
    let work = || {
        let mut tally = Tally::new(options, order);
        let mut batch = Batch::default();
        while lock(&scanner).next(&mut batch) {
            tally.count(&batch);
        }
        tally
    };
    let tallies = thread::scope(|scope| {
        // Where the system refuses more threads, those that exist do the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let mut tallies = vec![work()];
        for other in others {
            tallies.push(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        tallies
    });
    let findings = lock(&scanner).finish()?;
    Ok((findings, tallies))
}
