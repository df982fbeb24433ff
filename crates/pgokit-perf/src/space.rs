//! From run-time addresses to offsets in the binary's code.
//!
//! A mapping says which file offset is at which address, and a segment says
//! which file offset has which link-time address. Going through the offset
//! needs no guess at the load bias, the page size or the linker's alignment.
//!
//! ```text
//! file       |  headers  |######## segment ########|  data  |
//! mapping          |--------- whole pages ------------|
//! window                 |-------------------------|
//! ```

use std::ops::Range;

use pgokit_binary::{Address, CodeSegment};

use crate::{Error, kernel};

/// Any address that is not in the binary.
pub const OUTSIDE: Address = Address(0);

/// A byte of code, numbered through all segments. Three fit in a small key.
pub(crate) type CodeOffset = u32;

/// The offset of whatever is not the binary's code.
pub(crate) const NOWHERE: CodeOffset = 0;

/// Stands for the end of a trace that has none.
pub(crate) const NO_END: CodeOffset = (1 << 31) - 1;

/// The binary's executable segments, each with the offset of its first byte.
pub(crate) struct Code(Vec<(CodeOffset, CodeSegment)>);

impl Code {
    pub(crate) fn new(segments: &[CodeSegment]) -> Result<Self, Error> {
        let mut next = NOWHERE + 1;
        let mut placed = Vec::new();
        for segment in segments.iter().filter(|segment| segment.size > 0) {
            if segment.size > u64::from(NO_END - next) {
                return Err(Error::TooMuchCode);
            }
            placed.push((next, *segment));
            next += segment.size as CodeOffset;
        }
        Ok(Self(placed))
    }

    pub(crate) fn address(&self, offset: CodeOffset) -> Address {
        let started = &self.0[..self.0.partition_point(|(first, _)| *first <= offset)];
        started.last().map_or(OUTSIDE, |(first, segment)| {
            Address(segment.address.0.wrapping_add((offset - first).into()))
        })
    }
}

/// Run-time addresses at which consecutive offsets lie.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Window {
    start: u64,
    size: u64,
    first: CodeOffset,
}

impl Window {
    #[inline]
    pub(crate) fn offset(self, address: u64) -> CodeOffset {
        let distance = address.wrapping_sub(self.start);
        let offset = self.first.wrapping_add(distance as CodeOffset);
        std::hint::select_unpredictable(distance < self.size, offset, NOWHERE)
    }

    fn clip(self, range: Range<u64>) -> Option<Self> {
        let (start, end) = (self.start.max(range.start), (self.start + self.size).min(range.end));
        let first = || self.first + (start - self.start) as CodeOffset;
        (start < end).then(|| Self { start, size: end - start, first: first() })
    }
}

/// Where one process has the binary's code at one time. The windows are sorted and disjoint.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Space(Vec<Window>);

impl Space {
    pub(crate) fn windows(&self) -> &[Window] {
        &self.0
    }

    #[inline]
    pub(crate) fn offset(&self, address: u64) -> CodeOffset {
        let started = &self.0[..self.0.partition_point(|window| window.start <= address)];
        started.last().map_or(NOWHERE, |window| window.offset(address))
    }

    /// The kernel's code, moved by `slide`.
    pub(crate) fn of_kernel(slide: u64, code: &Code) -> Self {
        let mut windows: Vec<Window> = Vec::new();
        for &(first, segment) in &code.0 {
            let start = segment.address.0.wrapping_add(slide);
            if segment.address.0.min(start) >= kernel::LOWEST_ADDRESS {
                windows.push(Window { start, size: segment.size.min(!start), first });
            }
        }
        windows.sort_by_key(|window| window.start);
        windows.dedup_by(|next, window| next.start < window.start + window.size);
        Self(windows)
    }

    /// This space after something else was mapped at `range`.
    pub(crate) fn without(&self, range: &Range<u64>) -> Self {
        let sides = |window: &Window| [window.clip(0..range.start), window.clip(range.end..!0)];
        Self(self.0.iter().flat_map(sides).flatten().collect())
    }

    /// This space after the binary, from `file_offset` on, was mapped at `range`.
    pub(crate) fn with(&self, range: &Range<u64>, file_offset: u64, code: &Code) -> Self {
        let mut windows = self.without(range).0;
        let mapped_end = file_offset.saturating_add(range.end - range.start);
        for &(first, segment) in &code.0 {
            let from = segment.file_offset.max(file_offset);
            let to = segment.file_offset.saturating_add(segment.size).min(mapped_end);
            if from < to {
                let first = first + (from - segment.file_offset) as CodeOffset;
                let start = range.start + (from - file_offset);
                windows.push(Window { start, size: to - from, first });
            }
        }
        windows.sort_by_key(|window| window.start);
        // A program that changes the protection of its pages has each reported anew.
        windows.dedup_by(|next, window| {
            let continues = next.start == window.start + window.size
                && next.first == window.first + window.size as CodeOffset;
            window.size += if continues { next.size } else { 0 };
            continues
        });
        Self(windows)
    }
}
