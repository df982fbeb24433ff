//! The order in which LLVM 22 stores things.
//!
//! Readers accept any order. But LLVM writes in the iteration order of its hash
//! tables, so identical bytes need the same order, worked out here.

use xxhash_rust::xxh3::xxh3_64;

use crate::hash::NameHash;
use crate::model::CfgHash;

/// The on-disk hash table's shape.
pub(crate) struct Buckets {
    pub(crate) count: usize,
    /// Each name's bucket and its index, in file order.
    pub(crate) entries: Vec<(usize, usize)>,
}

impl Buckets {
    /// Places hashes as LLVM does when it inserts them in this order.
    pub(crate) fn inserted(hashes: &[NameHash]) -> Self {
        buckets(hashes)
    }

    /// Places distinct names as LLVM does, which inserts them in sorted order.
    ///
    /// A full sort is slow, as mangled names have long beginnings in common. But only two things
    /// about the order show: between which two growths of the table a name is inserted, and its
    /// order among the names of its bucket.
    pub(crate) fn sorted(names: &[&[u8]], hashes: &[NameHash]) -> Self {
        let mask = fitted_count(names.len()) - 1;
        let entry = |index: usize| (hashes[index].0 as usize & mask, names[index], index);
        let mut order = Vec::from_iter((0..names.len()).map(entry));
        let growths = (0..).map(|times| names_before_growth(FIRST_COUNT << times));
        let growths = Vec::from_iter(growths.take_while(|&before| before < names.len()));
        let mut earlier = &mut order[..];
        for before in growths.into_iter().rev() {
            earlier.select_nth_unstable_by_key(before, |&(_, name, _)| name);
            let later;
            (earlier, later) = earlier.split_at_mut(before);
            later.sort_unstable();
        }
        earlier.sort_unstable();
        let mut placed = buckets(&Vec::from_iter(order.iter().map(|&(.., index)| hashes[index])));
        placed.entries.iter_mut().for_each(|(_, index)| *index = order[*index].2);
        placed
    }

    /// Places hashes so that each chain keeps their order.
    pub(crate) fn in_order(hashes: &[NameHash]) -> Self {
        let count = fitted_count(hashes.len());
        let buckets = hashes.iter().map(|hash| hash.0 as usize & (count - 1));
        let mut entries: Vec<_> = buckets.zip(0..).collect();
        entries.sort_unstable();
        Self { count, entries }
    }
}

/// The number of buckets that LLVM starts with.
const FIRST_COUNT: usize = 64;

/// How many names a table of `count` buckets takes. The next makes it grow.
fn names_before_growth(count: usize) -> usize {
    count / 4 * 3 - 1
}

fn fitted_count(entries: usize) -> usize {
    if entries <= 2 { 1 } else { (entries * 4 / 3 + 1).next_power_of_two() }
}

/// Places names, given in sorted order, in the on-disk hash table.
///
/// LLVM pushes each name on the front of its chain, in a table that doubles when
/// three quarters full and is resized once more at the end. Resizing walks the
/// chains and pushes again, so it reverses them.
fn buckets(hashes: &[NameHash]) -> Buckets {
    let bucket = |index: usize, count: usize| hashes[index].0 as usize & (count - 1);
    // A stable counting sort of the pushes, last first, gives the chains in order.
    let chains = |pushed: &[usize], count: usize| {
        let mut ends = vec![0; count];
        for &index in pushed {
            ends[bucket(index, count)] += 1;
        }
        let mut total = 0;
        for end in &mut ends {
            total += *end;
            *end = total;
        }
        let mut walk = vec![0; pushed.len()];
        for &index in pushed {
            let end = &mut ends[bucket(index, count)];
            *end -= 1;
            walk[*end] = index;
        }
        walk
    };

    let (mut count, mut pushed) = (FIRST_COUNT, Vec::new());
    for index in 0..hashes.len() {
        if index == names_before_growth(count) {
            pushed = chains(&pushed, count);
            count *= 2;
        }
        pushed.push(index);
    }
    let fitted = fitted_count(hashes.len());
    if fitted != count {
        pushed = chains(&pushed, count);
    }
    let entries = chains(&pushed, fitted).into_iter().map(|index| (bucket(index, fitted), index));
    Buckets { count: fitted, entries: entries.collect() }
}

/// An open-addressed table with triangular probing, as LLVM's maps are.
struct Probed<T>(Vec<Option<(u32, T)>>);

impl<T: Copy> Probed<T> {
    fn new(slots: usize) -> Self {
        Self(vec![None; slots])
    }

    fn insert(&mut self, hash: u32, item: T) {
        let mask = self.0.len() - 1;
        let (mut slot, mut step) = (hash as usize & mask, 1);
        while self.0[slot].is_some() {
            slot = (slot + step) & mask;
            step += 1;
        }
        self.0[slot] = Some((hash, item));
    }

    fn grow(&mut self, slots: usize) {
        for (hash, item) in std::mem::replace(self, Self::new(slots)).0.into_iter().flatten() {
            self.insert(hash, item);
        }
    }

    fn into_items(self) -> Vec<T> {
        self.0.into_iter().flatten().map(|(_, item)| item).collect()
    }
}

/// Orders the records of one name, given in order of arrival, as a `SmallDenseMap` does.
pub(super) fn variants<T: Copy>(records: &[T], cfg_hash: impl Fn(T) -> CfgHash) -> Vec<T> {
    by_number(4, records.iter().map(|&record| (cfg_hash(record).0, record)))
}

/// Orders distinct numbers, given in order of arrival, as a `DenseMap` does.
pub(crate) fn dense_map(numbers: impl Iterator<Item = u64>) -> Vec<u64> {
    by_number(64, numbers.map(|number| (number, number)))
}

fn by_number<T: Copy>(first_slots: usize, items: impl Iterator<Item = (u64, T)>) -> Vec<T> {
    let mut table = Probed::new(first_slots);
    for (present, (number, item)) in items.enumerate() {
        if 4 * (present + 1) >= 3 * table.0.len() {
            table.grow((2 * table.0.len()).max(64));
        }
        let product = number.wrapping_mul(0xbf58_476d_1ce4_e5b9);
        table.insert((product ^ (product >> 31)) as u32, item);
    }
    table.into_items()
}

/// Orders distinct names, given in order of arrival, as a `StringSet` does.
pub(crate) fn string_set<'a>(names: impl Iterator<Item = &'a [u8]>) -> Vec<&'a [u8]> {
    let mut table = Probed::new(16);
    for (present, name) in names.enumerate() {
        table.insert(xxh3_64(name) as u32, name);
        if 4 * (present + 1) > 3 * table.0.len() {
            table.grow(2 * table.0.len());
        }
    }
    table.into_items()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placing_names_without_a_full_sort_gives_the_same_buckets() {
        for count in (0..200).chain([382, 383, 384, 385, 767, 768, 3000]) {
            let name =
                |number| xxh3_64(&[count, number].map(u32::to_le_bytes).concat()).to_string();
            let names = Vec::from_iter((0..count).map(name));
            let mut names = Vec::from_iter(names.iter().map(String::as_bytes));
            let hashes =
                |names: &[&[u8]]| Vec::from_iter(names.iter().map(|it| NameHash(xxh3_64(it))));
            let listed = |names: &[&[u8]], placed: Buckets| {
                let entries = placed.entries.iter().map(|&(at, index)| (at, names[index].to_vec()));
                (placed.count, Vec::from_iter(entries))
            };
            let quick = listed(&names, Buckets::sorted(&names, &hashes(&names)));
            names.sort_unstable();
            assert!(quick == listed(&names, Buckets::inserted(&hashes(&names))), "{count} names");
        }
    }
}
