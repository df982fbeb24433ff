//! Multisets of hashes, by which blocks and functions are compared.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;

pub(super) fn digest(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Features, each with the number of times that it occurs, in order.
#[derive(Clone, Default)]
pub(super) struct Bag {
    features: Vec<(u64, u32)>,
    size: usize,
}

impl FromIterator<u64> for Bag {
    fn from_iter<T: IntoIterator<Item = u64>>(features: T) -> Self {
        let mut all = Vec::from_iter(features);
        all.sort_unstable();
        let features = all.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32));
        Self { features: features.collect(), size: all.len() }
    }
}

impl Bag {
    pub(super) fn len(&self) -> usize {
        self.size
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, u32)> {
        self.features.iter().copied()
    }

    pub(super) fn count(&self, feature: u64) -> u32 {
        let place = self.features.binary_search_by_key(&feature, |it| it.0);
        place.map_or(0, |place| self.features[place].1)
    }

    fn common(&self, other: &Self) -> usize {
        let (mut left, mut right, mut common) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.features.get(left), other.features.get(right)) {
            let order = a.0.cmp(&b.0);
            if order == Ordering::Equal {
                common += a.1.min(b.1) as usize;
            }
            left += usize::from(order.is_le());
            right += usize::from(order.is_ge());
        }
        common
    }

    /// The share of the smaller one that the larger has too.
    pub(super) fn containment(&self, other: &Self) -> f32 {
        self.common(other) as f32 / self.size.min(other.size).max(1) as f32
    }

    /// Dice's coefficient: 0 if they have nothing in common, and 1 if they are equal.
    pub(super) fn similarity(&self, other: &Self) -> f32 {
        match self.size + other.size {
            0 => 1.0,
            both => (2 * self.common(other)) as f32 / both as f32,
        }
    }
}

/// The pairs of an old and a new item that have a key to themselves, in the order of the old.
pub(super) fn unique_pairs(
    old: impl IntoIterator<Item = (u64, usize)>,
    new: impl IntoIterator<Item = (u64, usize)>,
) -> Vec<(usize, usize)> {
    fn owners(items: impl IntoIterator<Item = (u64, usize)>) -> HashMap<u64, Option<usize>> {
        let mut owners = HashMap::default();
        for (key, item) in items {
            owners.entry(key).and_modify(|owner| *owner = None).or_insert(Some(item));
        }
        owners
    }
    let new = owners(new);
    let pairs = owners(old).into_iter().filter_map(|(key, old)| old.zip(*new.get(&key)?));
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_unstable();
    pairs
}
