//! Growing memory that is read at random.
//!
//! Over tens of megabytes, such reads mostly wait for address translation. Huge pages remove that
//! wait, but must be asked for, and on memory that is aligned to them.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;
/// From this size on, bytes get a whole huge page, though most of it may go unused.
const WORTH_A_HUGE_PAGE: usize = HUGE_PAGE / 4;
const FIRST_CAPACITY: usize = 64 << 10;
/// Pages that are never written cost nothing, so growth is steep, and copies are few.
const GROWTH: usize = 4;

/// Bytes that start on a page boundary, and never become fewer.
#[derive(Default)]
pub(super) struct Arena {
    pages: Option<MmapMut>,
    used: usize,
}

impl Arena {
    pub(super) fn zeroed(length: usize) -> Self {
        let capacity = if length < WORTH_A_HUGE_PAGE { length } else { length.max(HUGE_PAGE) };
        Self { pages: Some(map(capacity)), used: length }
    }

    #[inline]
    pub(super) fn append(&mut self, bytes: &[u8]) {
        let (start, end) = (self.used, self.used + bytes.len());
        if self.pages.as_ref().is_none_or(|pages| pages.len() < end) {
            self.grow(end);
        }
        self.used = end;
        self[start..].copy_from_slice(bytes);
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        let capacity = self.pages.as_ref().map_or(FIRST_CAPACITY, |pages| GROWTH * pages.len());
        let capacity = capacity.max(needed.next_power_of_two());
        let mut pages = map(capacity);
        pages[..self.used].copy_from_slice(self);
        self.pages = Some(pages);
    }
}

fn map(length: usize) -> MmapMut {
    let Ok(pages) = MmapMut::map_anon(length) else {
        // As a `Vec` would.
        handle_alloc_error(Layout::array::<u8>(length).unwrap_or(Layout::new::<u8>()))
    };
    // A kernel without huge pages refuses, and the memory works all the same.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    pages
}

impl Deref for Arena {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.pages.as_ref().map_or(&[], |pages| &pages[..self.used])
    }
}

impl DerefMut for Arena {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.pages.as_mut().map_or(&mut [], |pages| &mut pages[..self.used])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_keeps_every_byte() {
        let (mut arena, mut expected) = (Arena::default(), Vec::new());
        for (byte, length) in (1..).zip([0, 1, FIRST_CAPACITY - 1, 1, 40 * FIRST_CAPACITY, 3]) {
            let bytes = vec![byte; length];
            arena.append(&bytes);
            expected.extend(bytes);
            assert!(*arena == *expected, "after {length} bytes");
        }
    }
}
