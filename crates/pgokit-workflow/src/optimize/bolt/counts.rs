//! The file in which an instrumented program's processes count. `runtime.c` is its other half.
//! The program and each library have a region of it:
//!
//! ```text
//! 0        the header
//! 64 KiB   BOLT's counters, at an offset that can be mapped with pages of any size
//! then     a hash table of indirect calls, by site and target
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::tables::Tables;
use crate::optimize::Error;

const LARGEST_PAGE: u64 = 1 << 16;
const HEADER_WORDS: usize = 6;
const SLOT_SIZE: u64 = 16;

/// The region of one instrumented program or library.
pub(super) struct Layout {
    start: u64,
    stamp: u64,
    counters_address: u64,
    code_span: u64,
    counter_count: usize,
    site_count: usize,
    slot_count: u64,
}

/// The sum of a training run's files. Addresses are those of the instrumented program's file.
#[derive(Default)]
pub(super) struct Counts {
    /// How often the program was started.
    pub(super) starts: u64,
    pub(super) counters: Vec<u64>,
    /// By site and target. There is no target for a call out of the program.
    pub(super) indirect_calls: BTreeMap<(usize, Option<u64>), u64>,
    /// From the counters of [`entries`](super::entries), by an address in the function.
    pub(super) entries: BTreeMap<u64, u64>,
}

impl Layout {
    pub(super) fn new(tables: &Tables, counters_address: u64, stamp: u64, start: u64) -> Self {
        let lowest = tables.targets.iter().map(|target| target.0).find(|&address| address != 0);
        let (sites, targets) = (tables.sites.len() as u64, tables.targets.len() as u64);
        // A small program has room for every site to call every function.
        let every_pair = (sites + 1).saturating_mul(targets + 1).saturating_mul(2);
        let ample = (16 * (sites + targets)).max(1 << 21);
        Self {
            start,
            stamp,
            counters_address,
            code_span: counters_address.saturating_sub(lowest.unwrap_or(0)).min(u32::MAX.into()),
            counter_count: tables.counter_count,
            site_count: tables.sites.len(),
            slot_count: every_pair.clamp(1 << 12, ample).next_power_of_two(),
        }
    }

    fn slots_at(&self) -> u64 {
        LARGEST_PAGE + (8 * self.counter_count as u64).next_multiple_of(LARGEST_PAGE)
    }

    /// Where the next region begins.
    pub(super) fn end(&self) -> u64 {
        self.start + self.slots_at() + self.slot_count * SLOT_SIZE
    }

    /// Adds the region to a file that ends before it. It has no holes, in which a full disk would kill the program.
    pub(super) fn prepare(&self, path: &Path) -> Result<(), Error> {
        let header: [u64; HEADER_WORDS] =
            [self.stamp, self.code_span, self.slots_at(), self.slot_count, 0, 0];
        let header = header.map(u64::to_le_bytes).concat();
        let zeros = self.end() - self.start - header.len() as u64;
        let written = File::options().append(true).open(path).and_then(|mut file| {
            file.write_all(&header)?;
            io::copy(&mut io::repeat(0).take(zeros), &mut file)
        });
        written.map(drop).map_err(Error::file(path))
    }

    /// Adds a file to `counts`.
    pub(super) fn read(&self, path: &Path, counts: &mut Counts) -> Result<(), Error> {
        let damaged = || {
            Error::new(
                format!("{}: it does not hold this program's counts", path.display()),
                "see that the training command leaves it alone, and that llvm-bolt is a release \
                 that pgokit supports",
            )
        };
        let mut file = BufReader::new(File::open(path).map_err(Error::file(path))?);
        file.seek(SeekFrom::Start(self.start)).map_err(Error::file(path))?;
        let mut word = || {
            let mut bytes = [0; 8];
            match file.read_exact(&mut bytes) {
                Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(damaged()),
                read => read.map(|()| u64::from_le_bytes(bytes)).map_err(Error::file(path)),
            }
        };
        let add = |sum: &mut u64, count| *sum = sum.saturating_add(count);

        let sizes = [word()?, word()?, word()?, word()?];
        let (starts, dropped_calls) = (word()?, word()?);
        if sizes != [self.stamp, self.code_span, self.slots_at(), self.slot_count] {
            return Err(damaged());
        }
        if dropped_calls > 0 {
            return Err(Error::new(
                format!("the indirect calls have about {} targets or more", self.slot_count),
                "that is more than pgokit can count; sample branches with perf, or pass --no-bolt",
            ));
        }
        if starts == 0 {
            return Ok(());
        }
        add(&mut counts.starts, starts);

        counts.counters.resize(self.counter_count, 0);
        for index in HEADER_WORDS as u64..self.slots_at() / 8 {
            let count = word()?;
            let counter = index.checked_sub(LARGEST_PAGE / 8);
            if let Some(sum) = counter.and_then(|it| counts.counters.get_mut(it as usize)) {
                add(sum, count);
            }
        }
        for _ in 0..self.slot_count {
            let (key, count) = (word()?, word()?);
            if count == 0 {
                continue;
            }
            let distance = Some(key & u64::from(u32::MAX)).filter(|&distance| distance != 0);
            let target = distance.and_then(|distance| self.counters_address.checked_sub(distance));
            let sum = match ((key >> 32) as usize).checked_sub(1) {
                None => counts.entries.entry(target.ok_or_else(damaged)?).or_default(),
                Some(site) if site >= self.site_count => return Err(damaged()),
                Some(site) => counts.indirect_calls.entry((site, target)).or_default(),
            };
            add(sum, count);
        }
        Ok(())
    }
}
