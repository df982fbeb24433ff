//! Memory for buckets that are used at random.
//!
//! Over tens of megabytes, such accesses mostly wait for address translation. Huge pages remove
//! that wait, but must be asked for, and on memory that is aligned to them.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;
/// From this size on, bytes get a whole huge page, though most of it may go unused.
const WORTH_A_HUGE_PAGE: usize = HUGE_PAGE / 4;

pub(super) const SLOTS: usize = 4;

/// One cache line: the keys of its slots, and then their sums.
pub(super) type Bucket = [[u64; SLOTS]; 2];

/// A fixed number of buckets, which start on a page boundary.
pub(super) struct Arena {
    pages: MmapMut,
    bytes: usize,
}

impl Arena {
    pub(super) fn zeroed(buckets: usize) -> Self {
        let bytes = buckets * size_of::<Bucket>();
        let unit = if bytes < WORTH_A_HUGE_PAGE { 1 } else { HUGE_PAGE };
        let Ok(pages) = MmapMut::map_anon(bytes.next_multiple_of(unit)) else {
            // As a `Vec` would.
            handle_alloc_error(Layout::array::<Bucket>(buckets).unwrap_or(Layout::new::<Bucket>()))
        };
        // A kernel without huge pages refuses, and the memory works all the same.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Self { pages, bytes }
    }
}

impl Deref for Arena {
    type Target = [Bucket];

    #[inline]
    fn deref(&self) -> &[Bucket] {
        bytemuck::cast_slice(&self.pages[..self.bytes])
    }
}

impl DerefMut for Arena {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Bucket] {
        bytemuck::cast_slice_mut(&mut self.pages[..self.bytes])
    }
}
