//! A hash map for many lookups in a row.
//!
//! Each input pushes the tables out of the processor's caches, so a lookup mostly waits for memory.
//! This map can ask for the entries of many keys first, and then those waits overlap.

use pgokit_base::prefetch::prefetch;

/// How many lookups to prepare at once: enough to hide the wait, and few enough to stay cached.
pub(crate) const BATCH: usize = 128;

/// Keys are hashes, seeded so that no input can make them cluster. The key 0 is never found.
#[derive(Default)]
pub(crate) struct PrefetchMap {
    /// Open addressing with linear probing. The size is zero or a power of two.
    entries: Vec<(u64, u64)>,
    len: usize,
}

impl PrefetchMap {
    #[inline]
    fn wrap(&self, at: usize) -> usize {
        at & self.entries.len().wrapping_sub(1)
    }

    #[inline]
    pub(crate) fn prefetch(&self, key: u64) {
        prefetch(self.entries.as_ptr().wrapping_add(self.wrap(key as usize)));
    }

    #[inline]
    pub(crate) fn get(&self, key: u64) -> Option<u64> {
        let mut at = key as usize;
        loop {
            match *self.entries.get(self.wrap(at))? {
                (0, _) => return None,
                (found, value) if found == key => return Some(value),
                _ => at = at.wrapping_add(1),
            }
        }
    }

    /// Makes room for `more` entries, with half of the table still empty.
    pub(crate) fn reserve(&mut self, more: usize) {
        let needed = 2 * (self.len + more);
        if needed > self.entries.len() {
            let entries = vec![(0, 0); needed.next_power_of_two()];
            for (key, value) in std::mem::replace(self, Self { entries, len: 0 }).entries {
                self.insert(key, value);
            }
        }
    }

    /// Adds an entry, unless its key has one.
    pub(crate) fn insert(&mut self, key: u64, value: u64) {
        if key == 0 {
            return;
        }
        self.reserve(1);
        let mut at = self.wrap(key as usize);
        while self.entries[at].0 != 0 {
            if self.entries[at].0 == key {
                return;
            }
            at = self.wrap(at + 1);
        }
        self.entries[at] = (key, value);
        self.len += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_cluster_at_the_end_survive_growth() {
        let key = |number: u64| number << 32 | (u64::from(u32::MAX) - number % 3);
        let mut map = PrefetchMap::default();
        for number in 0..100 {
            map.prefetch(key(number));
            assert_eq!(map.get(key(number)), None);
            map.insert(key(number), number);
            map.insert(key(number), 1000);
            assert!((0..=number).all(|earlier| map.get(key(earlier)) == Some(earlier)));
        }
        map.insert(0, 1);
        assert_eq!(map.get(0), None);
    }
}
