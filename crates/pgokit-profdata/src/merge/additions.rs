//! What is left of an input's records once their places in the table are known.

use crate::model::MAX_COUNT;

/// Most functions have no more counters than this.
const WINDOW: usize = 8;

/// The numbers of those records of an input whose places are known, and that simply add.
#[derive(Default)]
pub(super) struct Additions {
    pub(super) records: usize,
    /// For each of `counts`, the index of its sum in the table.
    sums: Vec<u32>,
    counts: Vec<u64>,
    /// Every byte of a bitmap, after its index in the table.
    pub(super) bitmaps: Vec<(usize, u8)>,
    /// For each site: its index in the input and in the table, and its record.
    pub(super) sites: Vec<(usize, usize, usize)>,
}

impl Additions {
    pub(super) fn with_room(counters: usize) -> Self {
        let room = counters + WINDOW;
        Self { sums: Vec::with_capacity(room), counts: Vec::with_capacity(room), ..Self::default() }
    }

    /// Adds a record whose counters are the first `count` of `stored`, and go to the sums from `first` on.
    #[inline(always)]
    pub(super) fn push<T: Copy>(
        &mut self,
        first: u32,
        count: u32,
        stored: &[T],
        decode: impl Fn(T) -> u64,
    ) {
        self.records += 1;
        let length = self.counts.len() + count as usize;
        // The end of a short loop would be mispredicted, so this copies too many and cuts them off.
        if let Some(window) = stored.first_chunk::<WINDOW>().filter(|_| count as usize <= WINDOW) {
            let (mut sums, mut counts) = ([first; WINDOW], [0; WINDOW]);
            for at in 0..WINDOW {
                (sums[at], counts[at]) = (first.wrapping_add(at as u32), decode(window[at]));
            }
            self.sums.extend_from_slice(&sums);
            self.counts.extend_from_slice(&counts);
            self.sums.truncate(length);
            self.counts.truncate(length);
        } else {
            self.sums.extend(first..first + count);
            self.counts.extend(stored[..count as usize].iter().map(|&word| decode(word)));
        }
    }

    /// Adds the counters of several records, unless one is so large that it may be a pseudo count.
    #[inline(always)]
    pub(super) fn push_all(
        &mut self,
        records: usize,
        sums: &[u32],
        counters: impl Iterator<Item = u64>,
    ) -> bool {
        let mut bits = 0;
        #[expect(
            clippy::manual_inspect,
            reason = "`inspect` hides the exact length from `extend`"
        )]
        self.counts.extend(counters.map(|count| {
            bits |= count;
            count
        }));
        if bits > MAX_COUNT {
            self.counts.truncate(self.sums.len());
            return false;
        }
        self.sums.extend_from_slice(sums);
        self.records += records;
        true
    }

    /// Each counter, after the index of its sum.
    pub(super) fn counters(&self) -> impl Iterator<Item = (usize, u64)> {
        self.sums.iter().zip(&self.counts).map(|(&at, &count)| (at as usize, count))
    }
}
