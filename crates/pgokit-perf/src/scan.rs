//! The serial part of reading: walking the records, and finding each sample's space.

use std::collections::VecDeque;
use std::mem;

use foldhash::HashMap;
use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};

use crate::Mode;
use crate::ahead::Fetch;
use crate::chunks::{Chunks, Record};
use crate::events::Events;
use crate::format::{self, StackEntry, feature, kind, misc};
use crate::header::Container;
use crate::layout::Stacks;
use crate::objects::BuildIdEntry;
use crate::samples::{Batch, SampleEntry, Share, is_kept};
use crate::timeline::{Change, Moment, Timeline};
use crate::{Error, Options, sideband};

/// The most memory that a pipe's chunks may take while they wait for rounds to end.
const MAX_HELD: usize = 256 << 20;

/// Once this many rounds have ended after a record, nothing older than it can follow.
const SETTLING_ROUNDS: u64 = 2;

/// How many pages of other files are counted, to say what a recording is of.
const MAX_PAGES: usize = 1 << 14;

/// What a reading found, apart from the counts.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) events: Events,
    pub(crate) samples: u64,
    /// Whether any sample was taken while the kernel ran.
    pub(crate) has_kernel_samples: bool,
    pub(crate) has_stacks: bool,
    pub(crate) lacks_pids: bool,
    pub(crate) undeclared: u64,
    pub(crate) lost_records: u64,
    pub(crate) lost_samples: u64,
    pub(crate) hardware_trace: Option<&'static str>,
    pub(crate) truncated_at: Option<u64>,
    /// Samples by pid and page, until each binary has been mapped.
    pub(crate) pages: HashMap<(u32, u64), u64>,
}

pub(crate) struct Scanner<'a, 'code> {
    chunks: Chunks<'a>,
    walk: Walk<'a, 'code>,
    can_rewind: bool,
    /// Batches that wait, each with the number of rounds that had ended when it was read.
    held: VecDeque<(u64, Batch)>,
    held_weight: usize,
    /// Counted batches, whose memory is used again.
    spare: Vec<Batch>,
    /// For each binary, whether a stack of 32 entries has been met.
    trimming: Vec<bool>,
    ended: bool,
    error: Option<Error>,
}

impl<'a, 'code> Scanner<'a, 'code> {
    pub(crate) fn new(
        container: &'a mut Container,
        timelines: &'a mut [Timeline<'code>],
        options: &'a Options,
    ) -> Self {
        let (order, truncated) = (container.order, container.truncated);
        let can_rewind = container.can_rewind();
        let found = Findings { events: container.events.clone(), ..Findings::default() };
        let mut chunks = container.chunks();
        chunks.unfinished = truncated;
        Self {
            chunks,
            trimming: vec![false; timelines.len()],
            walk: Walk { order, options, timelines, found, serial: 0, rounds: 0, full_at: None },
            can_rewind,
            held: VecDeque::new(),
            held_weight: 0,
            spare: Vec::new(),
            ended: false,
            error: None,
        }
    }

    /// As [`Chunks::plan`], while there is more to scan.
    pub(crate) fn plan(
        &mut self,
        fetched: Option<Fetch>,
        batch: &mut Batch,
        lead: usize,
    ) -> Option<Fetch> {
        if self.ended || self.error.is_some() {
            return None;
        }
        self.chunks.plan(fetched, &mut batch.storage, lead)
    }

    /// Replaces `batch` by the next one. Returns false at the end, or after an error.
    pub(crate) fn next(&mut self, batch: &mut Batch) -> bool {
        self.error.is_none()
            && self.try_next(batch).unwrap_or_else(|error| {
                self.error = Some(error);
                false
            })
    }

    fn try_next(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        loop {
            let due = self.ended || self.held_weight > MAX_HELD;
            let settled = |rounds: u64| self.walk.rounds >= rounds + SETTLING_ROUNDS;
            if let Some((_, held)) = self.held.pop_front_if(|(rounds, _)| due || settled(*rounds)) {
                self.held_weight -= held.weight();
                let used = mem::replace(batch, held);
                self.spare.extend((!used.storage.is_empty()).then_some(used));
                break;
            } else if self.ended {
                return Ok(false);
            }

            let Batch { storage, samples, .. } = batch;
            samples.clear();
            let more = self.chunks.next(storage, |record| self.walk.visit(&record, samples))?;
            self.ended = !more || self.walk.is_done();
            if samples.is_empty() {
                continue;
            } else if !self.can_rewind {
                self.held_weight += batch.weight();
                let fresh = self.spare.pop().unwrap_or_default();
                self.held.push_back((self.walk.rounds, mem::replace(batch, fresh)));
            } else if self.walk.timelines.iter().all(|it| it.misordered() == 0) {
                // Otherwise the file will be read again, and only its mappings matter now.
                break;
            }
        }
        batch.shares.resize_with(self.trimming.len(), Share::default);
        (0..self.trimming.len()).try_for_each(|binary| self.place(batch, binary))?;
        self.count_pages(batch);
        Ok(true)
    }

    /// Divides a batch into one binary's runs.
    fn place(&mut self, batch: &mut Batch, binary: usize) -> Result<(), Error> {
        let Walk { timelines, found, options, order, .. } = &mut self.walk;
        let (timeline, trimming) = (&mut timelines[binary], &mut self.trimming[binary]);
        let (samples, runs) = (&batch.samples, &mut batch.shares[binary].runs);
        let time = samples.iter().map(|sample| sample.moment.time).max().unwrap_or(0);
        let serial = samples.last().map_or(0, |sample| sample.moment.serial);
        timeline.advance(Moment { time, serial })?;

        runs.clear();
        let mut start = 0;
        while let Some(first) = samples.get(start) {
            let (space, span) = timeline.space(first.pid, first.moment);
            let space = space.filter(|_| options.pid.is_none_or(|pid| pid == first.pid));
            let (mut end, mut latest) = (start, first.moment);
            while let Some(sample) = samples.get(end)
                && (end == start || sample.pid == first.pid && span.contains(&sample.moment))
            {
                latest = latest.max(sample.moment);
                found.events.list[usize::from(sample.event)].used |= space.is_some();
                end += 1;
            }
            timeline.rely_on(first.pid, latest);
            runs.extend(space.map(|space| (start..end, space)));
            start = end;
        }

        let mut trim_from = trimming.then_some(0);
        if options.skip_newest_of_32 && !*trimming {
            let kept = |entry: &&StackEntry| is_kept(entry, *order, options.highest_address);
            let depth = |index| batch.stack(&batch.samples[index]).iter().filter(kept).count();
            let mut counted = batch.shares[binary].runs.iter().flat_map(|(run, _)| run.clone());
            trim_from = counted.find(|&index| depth(index) == 32);
            *trimming = trim_from.is_some();
        }
        batch.shares[binary].trim_from = trim_from;
        Ok(())
    }

    fn count_pages(&mut self, batch: &Batch) {
        let Walk { timelines, found, .. } = &mut self.walk;
        if timelines.iter().any(|timeline| !timeline.mapped) {
            for sample in &batch.samples {
                let page = (sample.pid, sample.address & !0xfff);
                if found.pages.len() < MAX_PAGES || found.pages.contains_key(&page) {
                    *found.pages.entry(page).or_default() += 1;
                }
            }
        }
    }

    pub(crate) fn finish(&mut self) -> Result<Findings, Error> {
        self.error.take().map_or(Ok(()), Err)?;
        let Chunks { cut, unfinished, end, .. } = self.chunks;
        let truncated_at = cut.or(unfinished.then_some(end));
        Ok(Findings { truncated_at, ..mem::take(&mut self.walk.found) })
    }
}

/// What each record is applied to.
struct Walk<'a, 'code> {
    order: ByteOrder,
    options: &'a Options,
    /// One for each binary.
    timelines: &'a mut [Timeline<'code>],
    found: Findings,
    serial: u64,
    rounds: u64,
    /// The round in which the first sample beyond the limit was met.
    full_at: Option<u64>,
}

impl Walk<'_, '_> {
    /// Whether the limit on samples is reached, and all mappings that they need are known.
    fn is_done(&self) -> bool {
        self.full_at.is_some_and(|rounds| self.rounds >= rounds + SETTLING_ROUNDS)
    }

    #[inline]
    fn visit(&mut self, record: &Record, samples: &mut Vec<SampleEntry>) -> Result<(), Error> {
        self.serial += 1;
        if record.header.kind != kind::SAMPLE {
            return self.visit_other(record);
        }
        self.sample(record, samples).map_err(|short| Error::short(record.offset, "sample", short))
    }

    #[inline]
    fn sample(&mut self, record: &Record, samples: &mut Vec<SampleEntry>) -> Result<(), ShortRead> {
        let found = &mut self.found;
        if Some(found.samples) == self.options.max_samples {
            self.full_at.get_or_insert(self.rounds);
            return Ok(());
        }
        let mut body = Cursor::new(record.body, self.order);
        let Some(event) = found.events.of_sample(&body)? else {
            found.undeclared += 1;
            return Ok(());
        };
        found.samples += 1;
        found.has_kernel_samples |= record.header.is_kernel();
        let layout = &found.events.list[event].layout;
        found.lacks_pids |= !layout.has_pid();
        let start = layout.start(&mut body)?;
        let (mut entries, mut call_chain): (&[u8], _) = (&[], 0);
        let wants_stack = self.options.mode == Mode::Branches
            && matches!(layout.stacks(), Stacks::AllBranches | Stacks::SomeBranches);
        if wants_stack || self.options.call_chains {
            let offset = layout.call_chain(&mut body)?.filter(|_| self.options.call_chains);
            call_chain = offset.map_or(0, |offset| (record.index as u64 + offset) as u32);
        }
        if wants_stack {
            entries = layout.stack(&mut body)?;
            found.has_stacks |= !entries.is_empty();
        }
        if !record.header.is_guest() {
            let time = if found.events.untimed { 0 } else { start.time };
            samples.push(SampleEntry {
                moment: Moment { time, serial: self.serial },
                address: start.address,
                pid: start.pid,
                stack: (record.index + body.offset() as usize - entries.len()) as u32,
                call_chain,
                depth: (entries.len() / size_of::<StackEntry>()) as u16,
                event: event as u16,
            });
        }
        Ok(())
    }

    #[inline(never)]
    fn visit_other(&mut self, record: &Record) -> Result<(), Error> {
        let mut body = Cursor::new(record.body, self.order);
        let short = |short| Error::short(record.offset, "record", short);
        if record.header.kind != kind::ATTR {
            return self.note(record, body).map_err(short);
        }
        let mut attr = body.clone();
        let size = attr.u32().and_then(|_| attr.u32()).map_err(short)?;
        let attr = body.take(size.into()).map_err(short)?;
        self.found.events.add(attr, body.rest(), self.order, record.offset)
    }

    fn note(&mut self, record: &Record, mut body: Cursor) -> Result<(), ShortRead> {
        let (header, found) = (record.header, &mut self.found);
        match header.kind {
            kind::MMAP | kind::MMAP2 | kind::COMM | kind::FORK => {
                let moment = Moment { time: found.events.time_of(&body)?, serial: self.serial };
                for timeline in &mut *self.timelines {
                    let change = sideband::parse(header, body.clone(), &mut timeline.objects)?;
                    if let Some((pid, action)) = change {
                        timeline.add(Change { moment, pid, action });
                    }
                }
            }
            kind::BUILD_ID => {
                if let Some(entry) = BuildIdEntry::parse(header, body)? {
                    self.timelines.iter_mut().for_each(|timeline| timeline.add_build_id(&entry));
                }
            }
            kind::LOST => {
                let (_id, count) = (body.u64()?, body.u64()?);
                found.lost_records = found.lost_records.saturating_add(count);
            }
            kind::LOST_SAMPLES if header.misc & misc::LOST_TO_FILTER == 0 => {
                found.lost_samples = found.lost_samples.saturating_add(body.u64()?);
            }
            kind::FINISHED_ROUND => self.rounds += 1,
            kind::AUXTRACE_INFO => found.hardware_trace = Some(format::trace_name(body.u32()?)),
            kind::EVENT_UPDATE => found.events.update(body)?,
            kind::FEATURE if body.u64()? == feature::EVENT_DESC => found.events.describe(body)?,
            _ => {}
        }
        Ok(())
    }
}
