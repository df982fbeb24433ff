//! Huge pages for the allocations of a thread.
//!
//! A short job that fills some megabytes spends up to a third of its time on page faults and on
//! address translation. Many Linux systems give huge pages only to memory that asks for them.

/// While this lives, the thread that made it tends to get its new memory in huge pages.
///
/// It borrows a large block from the allocator, marks that, and gives it back unused. An allocator
/// that keeps freed memory then serves the next requests from it. With any other, nothing changes.
#[must_use]
pub struct HugePages {
    /// The start of the block, which is too short for a huge page. Holding it keeps it out of use.
    _unaligned: Vec<u8>,
}

impl HugePages {
    /// Asks for them. The thread may then hold up to one huge page more than it needs.
    #[cfg(target_os = "linux")]
    pub fn ask() -> Self {
        const HUGE_PAGE: usize = 2 << 20;
        /// glibc cannot be told to keep a block of 32 MiB.
        const BLOCK: usize = 15 * HUGE_PAGE;
        let mut block = Vec::<u8>::new();
        if block.try_reserve_exact(BLOCK).is_ok() {
            let skipped = block.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
            let start = block.as_mut_ptr().wrapping_add(skipped);
            // SAFETY: the range is inside the block, and this advice changes no content. A kernel
            // without huge pages refuses it, and the memory works all the same.
            unsafe { libc::madvise(start.cast(), BLOCK - HUGE_PAGE, libc::MADV_HUGEPAGE) };
            block.shrink_to(skipped);
        }
        Self { _unaligned: block }
    }

    /// Other systems have no such request.
    #[cfg(not(target_os = "linux"))]
    pub fn ask() -> Self {
        Self { _unaligned: Vec::new() }
    }
}
