//! Where each process had the binary at each moment.
//!
//! Changes are queued as they are read, and applied in order of time when a
//! sample needs them. Each process remembers the latest moment at which its
//! space was relied on. A change from before that moment is *misordered*.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::Error;
use crate::kernel::{self, Kernel};
use crate::objects::{BuildIdEntry, ObjectId, Objects};
use crate::space::{Code, Space};

const HUGE_PAGE: u64 = 2 << 20;

/// How many separate pieces of the binary one process may have mapped.
const MAX_WINDOWS: usize = 256;

/// When something happened. Records of one time are ordered as in the file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    pub(crate) time: u64,
    pub(crate) serial: u64,
}

impl Moment {
    pub(crate) const END: Self = Self { time: u64::MAX, serial: u64::MAX };
}

pub(crate) enum Action {
    Map { range: Range<u64>, file_offset: u64, object: ObjectId },
    Kernel { symbol: Box<[u8]>, address: u64, object: ObjectId },
    Exec,
    Fork { parent: u32 },
}

pub(crate) struct Change {
    pub(crate) moment: Moment,
    pub(crate) pid: u32,
    pub(crate) action: Action,
}

/// A space, or none if the binary is not mapped.
pub(crate) type SharedSpace = Option<Arc<Space>>;

/// All the processes that had one pid.
#[derive(Default)]
struct Process {
    /// Each space with the moment it began, oldest first.
    history: Vec<(Moment, SharedSpace)>,
    relied_on: Moment,
}

impl Process {
    fn at(&self, moment: Moment) -> (SharedSpace, Range<Moment>) {
        let count = self.history.partition_point(|(since, _)| *since <= moment);
        let until = self.history.get(count).map_or(Moment::END, |(since, _)| *since);
        let (since, space) = self.history[..count].last().cloned().unwrap_or_default();
        (space, since..until)
    }
}

pub(crate) struct Timeline<'a> {
    pub(crate) objects: Objects,
    pub(crate) code: &'a Code,
    /// If the binary is the kernel, there is one space for all processes.
    kernel: Option<Kernel>,
    pub(crate) changes: Vec<Change>,
    /// The changes that are yet to be applied, as indexes.
    queue: BinaryHeap<Reverse<(Moment, usize)>>,
    processes: HashMap<u32, Process>,
    misordered: u64,
    /// Whether a build id has changed the meaning of changes that were applied.
    stale: bool,
    /// Whether every change is known, so that those read again are to be ignored.
    sealed: bool,
    /// Whether any process has had the binary so far.
    pub(crate) mapped: bool,
    /// Whether huge pages were taken for a copy of the code.
    pub(crate) huge_pages: bool,
}

impl<'a> Timeline<'a> {
    pub(crate) fn new(objects: Objects, code: &'a Code, kernel: Option<Kernel>) -> Self {
        Self {
            objects,
            code,
            kernel,
            changes: Vec::new(),
            queue: BinaryHeap::new(),
            processes: HashMap::default(),
            misordered: 0,
            stale: false,
            sealed: false,
            mapped: false,
            huge_pages: false,
        }
    }

    /// Whose space a process's samples are looked up in.
    fn owner(&self, pid: u32) -> u32 {
        if self.kernel.is_some() { kernel::PID } else { pid }
    }

    pub(crate) fn add(&mut self, change: Change) {
        let change = Change { pid: self.owner(change.pid), ..change };
        if self.sealed || self.kernel.is_some() != matches!(change.action, Action::Kernel { .. }) {
            return;
        }
        let process = self.processes.get(&change.pid);
        self.misordered += u64::from(process.is_some_and(|it| change.moment < it.relied_on));
        self.queue.push(Reverse((change.moment, self.changes.len())));
        self.changes.push(change);
    }

    pub(crate) fn add_build_id(&mut self, entry: &BuildIdEntry) {
        if self.objects.add_build_id(entry) && !self.processes.is_empty() {
            self.misordered += 1;
            self.stale = true;
        }
    }

    /// How many records came too late to be sure that they had their effect.
    pub(crate) fn misordered(&self) -> u64 {
        self.misordered
    }

    /// Goes back to the start, for a second reading of the same records.
    pub(crate) fn seal(&mut self) {
        (self.sealed, self.stale, self.misordered) = (true, true, 0);
    }

    /// Applies the changes up to `moment`.
    pub(crate) fn advance(&mut self, moment: Moment) -> Result<(), Error> {
        if self.stale {
            (self.stale, self.mapped, self.huge_pages) = (false, false, false);
            self.processes.clear();
            let changes = self.changes.iter().enumerate();
            self.queue = changes.map(|(index, change)| Reverse((change.moment, index))).collect();
        }
        while let Some(&Reverse((next, index))) = self.queue.peek()
            && next <= moment
        {
            self.queue.pop();
            self.apply(index)?;
        }
        Ok(())
    }

    fn apply(&mut self, index: usize) -> Result<(), Error> {
        let Change { moment, pid, ref action } = self.changes[index];
        let process = self.processes.entry(pid).or_default();
        process.relied_on = process.relied_on.max(moment);
        // Only a misordered change is older than the newest space. It applies from there on.
        let (since, old) = process.history.last().cloned().unwrap_or_default();
        let share = |space: Space| (!space.windows().is_empty()).then(|| Arc::new(space));
        let new = match *action {
            Action::Exec => None,
            Action::Kernel { ref symbol, address, object } => {
                let kernel = self.kernel.filter(|_| self.objects.is_binary(object));
                let slide = kernel.and_then(|kernel| kernel.slide(symbol, address));
                slide.and_then(|slide| share(Space::of_kernel(slide, self.code)))
            }
            Action::Fork { parent } => {
                let parent = self.processes.entry(parent).or_default();
                parent.relied_on = parent.relied_on.max(moment);
                parent.at(moment).0
            }
            Action::Map { ref range, file_offset, object } if self.objects.is_binary(object) => {
                let empty = Space::default();
                share(old.as_deref().unwrap_or(&empty).with(range, file_offset, self.code))
            }
            Action::Map { ref range, object, .. } => {
                let new = old.as_ref().and_then(|old| share(old.without(range)));
                // Some loaders copy code into huge pages, in place.
                let huge = (range.start | range.end).is_multiple_of(HUGE_PAGE);
                if new != old && huge && self.objects.is_anonymous(object) {
                    self.huge_pages = true;
                    return Ok(());
                }
                new
            }
        };
        if new.as_ref().is_some_and(|space| space.windows().len() > MAX_WINDOWS) {
            return Err(Error::Unsupported("a process that maps the binary in over 256 pieces"));
        }
        if new != old {
            self.mapped |= new.is_some();
            self.processes.entry(pid).or_default().history.push((moment.max(since), new));
        }
        Ok(())
    }

    /// A process's space at `moment`, and the span in which it is the same.
    pub(crate) fn space(&self, pid: u32, moment: Moment) -> (SharedSpace, Range<Moment>) {
        let never = (None, Moment::default()..Moment::END);
        self.processes.get(&self.owner(pid)).map_or(never, |process| process.at(moment))
    }

    /// Notes that a process's samples up to `moment` have been placed.
    pub(crate) fn rely_on(&mut self, pid: u32, moment: Moment) {
        let process = self.processes.entry(self.owner(pid)).or_default();
        process.relied_on = process.relied_on.max(moment);
    }

    /// The pids that had the binary at some time, in order.
    pub(crate) fn pids(&self) -> Vec<u32> {
        let mapping = self.processes.iter().filter(|(_, process)| !process.history.is_empty());
        let mut pids: Vec<u32> = mapping.map(|(&pid, _)| pid).collect();
        pids.sort_unstable();
        pids
    }
}
