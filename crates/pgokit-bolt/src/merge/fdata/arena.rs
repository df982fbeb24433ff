//! Memory for entries that are used at random.
//!
//! Over tens of megabytes, such accesses mostly wait for address translation. Huge pages remove
//! that wait, but must be asked for, and on memory that is aligned to them.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;
use pgokit_perf::Hits;

use super::Entry;
use super::symbols::Place;

const HUGE_PAGE: usize = 2 << 20;
/// From this size on, bytes get a whole huge page, though most of it may go unused.
const WORTH_A_HUGE_PAGE: usize = HUGE_PAGE / 4;

/// An [`Entry`] as plain words.
pub(super) type Slot = [u64; 4];

impl From<&Slot> for Entry {
    #[inline]
    fn from(&[from, to, count, mispredicted]: &Slot) -> Self {
        Self { from: Place(from), to: Place(to), hits: Hits { count, mispredicted } }
    }
}

impl From<Entry> for Slot {
    #[inline]
    fn from(Entry { from, to, hits }: Entry) -> Self {
        [from.0, to.0, hits.count, hits.mispredicted]
    }
}

/// A fixed number of slots, which start on a page boundary.
pub(super) struct Arena {
    pages: MmapMut,
    bytes: usize,
}

impl Arena {
    pub(super) fn zeroed(slots: usize) -> Self {
        let bytes = slots * size_of::<Slot>();
        let unit = if bytes < WORTH_A_HUGE_PAGE { 1 } else { HUGE_PAGE };
        let Ok(pages) = MmapMut::map_anon(bytes.next_multiple_of(unit)) else {
            // As a `Vec` would.
            handle_alloc_error(Layout::array::<Slot>(slots).unwrap_or(Layout::new::<Slot>()))
        };
        // A kernel without huge pages refuses, and the memory works all the same.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Self { pages, bytes }
    }
}

impl Deref for Arena {
    type Target = [Slot];

    #[inline]
    fn deref(&self) -> &[Slot] {
        bytemuck::cast_slice(&self.pages[..self.bytes])
    }
}

impl DerefMut for Arena {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Slot] {
        bytemuck::cast_slice_mut(&mut self.pages[..self.bytes])
    }
}
