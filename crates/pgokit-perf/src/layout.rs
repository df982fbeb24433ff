//! Where an event's records keep their fields.

use pgokit_base::bytes::{Cursor, ShortRead};

use crate::format::StackEntry;

// The bits of `sample_type`.
const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const IDENTIFIER: u64 = 1 << 16;

// The bits of `read_format`.
const READ_TIMES: u64 = 1 << 0 | 1 << 1;
const READ_ID_AND_LOST: u64 = 1 << 2 | 1 << 4;
const READ_GROUP: u64 = 1 << 3;

// The bits of `branch_sample_type`.
const BRANCH_ANY: u64 = 1 << 3;
/// Calls, returns, indirect calls, aborts, conditional branches, indirect jumps and direct calls.
const BRANCH_TYPES: u64 = 0b1111 << 4 | 1 << 10 | 0b11 << 12;
/// Only within transactions.
const BRANCH_IN_TX: u64 = 1 << 8;
const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_HW_INDEX: u64 = 1 << 17;

/// What an event's branch stacks hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stacks {
    Absent,
    Calls,
    SomeBranches,
    AllBranches,
}

/// The fields at the start of a sample. Those that were not recorded are 0.
pub(crate) struct SampleStart {
    pub(crate) address: u64,
    pub(crate) pid: u32,
    pub(crate) time: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    sample_type: u64,
    read_format: u64,
    branch_type: u64,
    /// Whether records other than samples end with some of a sample's fields.
    has_trailer: bool,
    /// The size of the fields between the time and the first of variable size.
    middle: u64,
}

impl Layout {
    pub(crate) fn new(
        sample_type: u64,
        read_format: u64,
        branch_type: u64,
        has_trailer: bool,
    ) -> Self {
        let middle = size(sample_type & (ADDR | ID | STREAM_ID | CPU | PERIOD));
        Self { sample_type, read_format, branch_type, has_trailer, middle }
    }

    #[inline]
    fn has(&self, field: u64) -> bool {
        self.sample_type & field != 0
    }

    #[inline]
    pub(crate) fn has_pid(&self) -> bool {
        self.has(TID)
    }

    /// Whether all records carry a time.
    pub(crate) fn is_timed(&self) -> bool {
        self.has_trailer && self.has(TIME)
    }

    #[inline]
    pub(crate) fn stacks(&self) -> Stacks {
        if !self.has(BRANCH_STACK) {
            Stacks::Absent
        } else if self.branch_type & BRANCH_CALL_STACK != 0 {
            Stacks::Calls
        } else if self.branch_type & BRANCH_ANY == 0
            && self.branch_type & (BRANCH_TYPES | BRANCH_IN_TX) != 0
        {
            Stacks::SomeBranches
        } else {
            // The events that `perf inject --itrace` makes up name no type, and have every branch.
            Stacks::AllBranches
        }
    }

    /// How far the event's id is from the start of a sample.
    pub(crate) fn id_in_sample(&self) -> Option<u64> {
        if self.has(IDENTIFIER) {
            return Some(0);
        }
        self.has(ID).then(|| size(self.sample_type & (IP | TID | TIME | ADDR)))
    }

    /// How far the event's id is from the end of another record.
    pub(crate) fn id_in_trailer(&self) -> Option<u64> {
        if self.has(IDENTIFIER) {
            return Some(8);
        }
        self.has(ID).then(|| size(self.sample_type & (ID | STREAM_ID | CPU)))
    }

    /// How far the time is from the end of a record that is not a sample.
    pub(crate) fn time_in_trailer(&self) -> u64 {
        size(self.sample_type & (TIME | ID | STREAM_ID | CPU | IDENTIFIER))
    }

    #[inline]
    pub(crate) fn start(&self, sample: &mut Cursor) -> Result<SampleStart, ShortRead> {
        if self.has(IDENTIFIER) {
            sample.u64()?;
        }
        let address = if self.has(IP) { sample.u64()? } else { 0 };
        let (pid, _thread) = if self.has(TID) { (sample.u32()?, sample.u32()?) } else { (0, 0) };
        let time = if self.has(TIME) { sample.u64()? } else { 0 };
        Ok(SampleStart { address, pid, time })
    }

    /// Goes on from [`Self::start`] past the call chain, and returns the offset of that, if any.
    #[inline]
    pub(crate) fn call_chain(&self, sample: &mut Cursor) -> Result<Option<u64>, ShortRead> {
        sample.take(self.middle)?;
        if self.has(READ) {
            let counters = if self.read_format & READ_GROUP != 0 { sample.u64()? } else { 1 };
            sample.take(size(self.read_format & READ_TIMES))?;
            sample.take(counters.saturating_mul(8 + size(self.read_format & READ_ID_AND_LOST)))?;
        }
        let offset = self.has(CALLCHAIN).then(|| sample.offset());
        if offset.is_some() {
            let frames = sample.u64()?;
            sample.take(frames.saturating_mul(8))?;
        }
        Ok(offset)
    }

    /// Goes on from [`Self::call_chain`] to the end of the branch stack, and returns its entries.
    #[inline]
    pub(crate) fn stack<'a>(&self, sample: &mut Cursor<'a>) -> Result<&'a [u8], ShortRead> {
        if self.has(RAW) {
            let bytes = sample.u32()?;
            sample.take(bytes.into())?;
        }
        let entries = sample.u64()?;
        if self.branch_type & BRANCH_HW_INDEX != 0 {
            sample.u64()?;
        }
        sample.take(entries.saturating_mul(size_of::<StackEntry>() as u64))
    }
}

/// The size of a set of fields that take a word each.
fn size(fields: u64) -> u64 {
    u64::from(fields.count_ones()) * 8
}
