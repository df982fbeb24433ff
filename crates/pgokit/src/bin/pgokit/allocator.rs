//! Tuning of the C library's allocator.

/// Stops glibc from returning each input's arrays to the kernel, only to fault
/// them in again for the next input. That can double the time of a merge.
pub(crate) fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for parameter in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: `mallopt` takes plain numbers, and no other thread exists yet.
        unsafe { libc::mallopt(parameter, 32 << 20) };
    }
}
