//! Reading a file's chunks on several threads, before their turn to be scanned.
//!
//! Records must be scanned in order, and so under a lock, but copying them from the kernel takes
//! three times as long as that. So a thread that finds the next chunk missing claims a chunk, reads
//! it without the lock, and hands it in. It usually gets the same one back, still in its cache.
//!
//! No thread waits for another's read, and no read here reports an error. A chunk that is late or
//! has failed is read again in its turn.

use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use crate::chunks::{CHUNK_SIZE, fill, room, size_from};

/// Bytes of a file, which are read without regard to the file's own position.
pub(crate) struct Extent {
    pub(crate) file: Arc<File>,
    /// What is still to be read.
    pub(crate) range: Range<u64>,
}

impl Read for Extent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Range { start, end } = self.range;
        let size = (end - start).min(buffer.len() as u64) as usize;
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&*self.file, &mut buffer[..size], start)?;
        #[cfg(windows)]
        let count =
            std::os::windows::fs::FileExt::seek_read(&*self.file, &mut buffer[..size], start)?;
        self.range.start += count as u64;
        Ok(count)
    }
}

/// A chunk that one thread has claimed.
pub(crate) struct Fetch {
    file: Arc<File>,
    range: Range<u64>,
    storage: Vec<u8>,
    is_whole: bool,
}

impl Fetch {
    pub(crate) fn run(mut self) -> Self {
        let mut extent = Extent { file: self.file.clone(), range: self.range.clone() };
        let start = room(&mut self.storage).start;
        let size = self.size();
        self.is_whole = fill(&mut extent, &mut self.storage[start..start + size]).0 == size;
        self
    }

    fn size(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    fn is_start_of(&self, rest: &Extent) -> bool {
        Arc::ptr_eq(&self.file, &rest.file) && self.range.start == rest.range.start
    }

    fn is_within(&self, rest: &Extent) -> bool {
        Arc::ptr_eq(&self.file, &rest.file) && self.range.start >= rest.range.start
    }
}

/// The chunks that have been claimed. Each method is given the `rest` of the file being scanned.
#[derive(Default)]
pub(crate) struct Ahead {
    /// What follows the last claim.
    unclaimed: Option<Extent>,
    ready: Vec<Fetch>,
    /// Storage to use again.
    spare: Vec<Vec<u8>>,
}

impl Ahead {
    /// Keeps `fetched`. Unless the next chunk is then ready, claims one of the next `lead`.
    pub(crate) fn plan(
        &mut self,
        rest: &Extent,
        fetched: Option<Fetch>,
        storage: &mut Vec<u8>,
        lead: usize,
    ) -> Option<Fetch> {
        self.ready.extend(fetched);
        let useless = self.ready.extract_if(.., |it| !it.is_whole || !it.is_within(rest));
        self.spare.extend(useless.map(|fetch| fetch.storage));
        if self.ready.iter().any(|fetch| fetch.is_start_of(rest)) {
            return None;
        }

        let unclaimed = self.unclaimed.as_ref().filter(|it| Arc::ptr_eq(&it.file, &rest.file));
        let start = unclaimed.map_or(0, |it| it.range.start).max(rest.range.start);
        if start >= rest.range.end || start - rest.range.start >= (lead * CHUNK_SIZE) as u64 {
            return None;
        }
        let end = rest.range.end.min(start + size_from(start) as u64);
        self.unclaimed = Some(Extent { file: rest.file.clone(), range: end..rest.range.end });
        let storage = if storage.is_empty() {
            self.spare.pop().unwrap_or_default()
        } else {
            mem::take(storage)
        };
        Some(Fetch { file: rest.file.clone(), range: start..end, storage, is_whole: false })
    }

    /// If the next chunk is ready, makes it `storage`, moves `rest` past it and returns its size.
    pub(crate) fn take(&mut self, rest: &mut Extent, storage: &mut Vec<u8>) -> Option<usize> {
        let Some(index) = self.ready.iter().position(|fetch| fetch.is_start_of(rest)) else {
            if storage.is_empty() {
                *storage = self.spare.pop().unwrap_or_default();
            }
            return None;
        };
        let mut fetch = self.ready.swap_remove(index);
        mem::swap(storage, &mut fetch.storage);
        rest.range.start = fetch.range.end;
        let size = fetch.size();
        self.spare.extend(Some(fetch.storage).filter(|storage| !storage.is_empty()));
        Some(size)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// Plays four threads in a random order, with jumps such as those over hardware traces.
    #[test]
    fn each_chunk_that_is_taken_has_the_files_bytes_in_any_schedule() {
        const LEAD: usize = 4;
        let bytes = Vec::from_iter((0..3 * CHUNK_SIZE as u32).flat_map(u32::to_le_bytes));
        let files = [0, 1].map(|skipped| {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&bytes[skipped..]).unwrap();
            (Arc::new(file), &bytes[skipped..])
        });
        let mut taken = 0;
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut ahead = Ahead::default();
            let mut threads = [const { (None, Vec::new()) }; 4];
            for (file, bytes) in &files {
                // The file is shorter than its header says, so that the last fetch fails.
                let range = random.u64(..999)..bytes.len() as u64 + 9;
                let mut rest = Extent { file: file.clone(), range };
                while rest.range.start < bytes.len() as u64 {
                    let (fetch, storage) = &mut threads[random.usize(..4)];
                    *fetch = ahead.plan(&rest, fetch.take().map(Fetch::run), storage, LEAD);
                    assert!(ahead.ready.len() <= LEAD + 1);
                    if fetch.is_some() {
                        continue;
                    }
                    let (start, size) = (rest.range.start as usize, size_from(rest.range.start));
                    if let Some(count) = ahead.take(&mut rest, storage) {
                        let at = room(storage).start;
                        assert!(storage[at..at + count] == bytes[start..start + size]);
                        taken += 1;
                    } else {
                        rest.range.start += size as u64;
                    }
                    rest.range.start += if random.u8(..8) == 0 { random.u64(..1 << 19) } else { 0 };
                }
            }
        }
        assert!(taken > 100);
    }
}
