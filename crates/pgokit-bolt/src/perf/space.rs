//! From run-time addresses to places in the binary's code.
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

use super::Error;
use crate::recording::OUTSIDE;

/// A byte of code, numbered through all segments. Three fit in a small key.
pub(super) type Place = u32;

/// The place of whatever is not the binary's code.
pub(super) const NOWHERE: Place = 0;

/// Stands for the end of a trace that has none.
pub(super) const NO_END: Place = (1 << 31) - 1;

/// The binary's executable segments, each with the place of its first byte.
pub(super) struct Code(Vec<(Place, CodeSegment)>);

impl Code {
    pub(super) fn new(segments: &[CodeSegment]) -> Result<Self, Error> {
        let mut next = NOWHERE + 1;
        let mut placed = Vec::new();
        for segment in segments.iter().filter(|segment| segment.size > 0) {
            if segment.size > u64::from(NO_END - next) {
                return Err(Error::TooMuchCode);
            }
            placed.push((next, *segment));
            next += segment.size as Place;
        }
        Ok(Self(placed))
    }

    pub(super) fn address(&self, place: Place) -> Address {
        let started = &self.0[..self.0.partition_point(|(first, _)| *first <= place)];
        started.last().map_or(OUTSIDE, |(first, segment)| {
            Address(segment.address.0.wrapping_add((place - first).into()))
        })
    }
}

/// Run-time addresses at which consecutive places lie.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Window {
    start: u64,
    size: u64,
    first: Place,
}

impl Window {
    #[inline]
    pub(super) fn place(self, address: u64) -> Place {
        let offset = address.wrapping_sub(self.start);
        let place = self.first.wrapping_add(offset as Place);
        std::hint::select_unpredictable(offset < self.size, place, NOWHERE)
    }

    fn clip(self, range: Range<u64>) -> Option<Self> {
        let (start, end) = (self.start.max(range.start), (self.start + self.size).min(range.end));
        let first = || self.first + (start - self.start) as Place;
        (start < end).then(|| Self { start, size: end - start, first: first() })
    }
}

/// Where one process has the binary's code at one time. The windows are sorted and disjoint.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Space(Vec<Window>);

impl Space {
    pub(super) fn windows(&self) -> &[Window] {
        &self.0
    }

    #[inline]
    pub(super) fn place(&self, address: u64) -> Place {
        let started = &self.0[..self.0.partition_point(|window| window.start <= address)];
        started.last().map_or(NOWHERE, |window| window.place(address))
    }

    /// This space after something else was mapped at `range`.
    pub(super) fn without(&self, range: &Range<u64>) -> Self {
        let sides = |window: &Window| [window.clip(0..range.start), window.clip(range.end..!0)];
        Self(self.0.iter().flat_map(sides).flatten().collect())
    }

    /// This space after the binary, from `file_offset` on, was mapped at `range`.
    pub(super) fn with(&self, range: &Range<u64>, file_offset: u64, code: &Code) -> Self {
        let mut windows = self.without(range).0;
        let mapped_end = file_offset.saturating_add(range.end - range.start);
        for &(first, segment) in &code.0 {
            let from = segment.file_offset.max(file_offset);
            let to = segment.file_offset.saturating_add(segment.size).min(mapped_end);
            if from < to {
                let first = first + (from - segment.file_offset) as Place;
                let start = range.start + (from - file_offset);
                windows.push(Window { start, size: to - from, first });
            }
        }
        windows.sort_by_key(|window| window.start);
        // A program that changes the protection of its pages has each reported anew.
        windows.dedup_by(|next, window| {
            let continues = next.start == window.start + window.size
                && next.first == window.first + window.size as Place;
            window.size += if continues { next.size } else { 0 };
            continues
        });
        Self(windows)
    }
}
