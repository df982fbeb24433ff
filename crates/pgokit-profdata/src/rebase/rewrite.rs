//! Writing a plan into a profile.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Plan;
use super::references::renames;
use crate::hash::NameHash;
use crate::merge::Merged;
use crate::model::memprof::function_hash;
use crate::model::{Function, MAX_COUNT, Profile, Record, ValueCount, ValueKind, extend};
use crate::warning::Warning;

impl Plan<'_> {
    /// The profile under today's names. Records that cannot move stay as they are, so that a later
    /// check still counts them as lost. Its default version is one that the build's compiler
    /// reads. Warnings give `label` as its path.
    pub fn apply(&self, label: &Path, warn: &mut dyn FnMut(Warning)) -> Merged {
        let renames = renames(self);
        let hashes: HashMap<_, _> =
            renames.iter().map(|(&old, new)| (old, NameHash::of(new))).collect();
        let follow = |hash: NameHash| hashes.get(&hash).copied().unwrap_or(hash);

        let mut out = Profile::new(self.profile.metadata.clone());
        let key = |function: Function| (function.name_hash(), function.cfg_hash());
        let moving = self.moves.iter().flat_map(|one| &one.from);
        let moving = HashSet::from_iter(moving.map(|&index| key(self.sides.functions[index])));
        for function in self.profile.functions().filter(|&f| !moving.contains(&key(f))) {
            add(&mut out, &[function], [function.name()].into_iter(), &follow);
        }
        for one in &self.moves {
            let from = Vec::from_iter(one.from.iter().map(|&index| self.sides.functions[index]));
            add(&mut out, &from, one.to.iter().map(|&index| self.sides.names[index]), &follow);
        }

        for hash in out.metadata.traces.kept.iter_mut().flat_map(|trace| &mut trace.functions) {
            *hash = follow(*hash);
        }
        let rename = |name: &Vec<u8>| {
            renames.get(&NameHash::of(name)).map_or_else(|| name.clone(), |new| new.to_vec())
        };
        out.layout.vtable_names = self.profile.layout.vtable_names.iter().map(rename).collect();
        if let Some(memprof) = &out.metadata.memprof {
            let renamed = self.renamed_symbols();
            memprof
                .stale_names(|function| renamed.contains(&function))
                .into_iter()
                .for_each(&mut *warn);
        }
        // They name the binaries that were trained, which the profile no longer fits.
        out.metadata.binary_ids.clear();
        let mut merged = Merged::from_profile(out, label, warn);
        merged.default_version = self.version.clone();
        merged
    }

    /// The functions that move to another symbol, as MemProf data refers to them.
    fn renamed_symbols(&self) -> HashSet<NameHash> {
        // Counters know a local function by its file too, and MemProf does not.
        let hash =
            |name: &[u8]| function_hash(name.rsplit(|&byte| byte == b';').next().unwrap_or(name));
        let mut renamed = HashSet::default();
        for one in &self.moves {
            let new = HashSet::from_iter(one.to.iter().map(|&index| hash(self.sides.names[index])));
            let old = one.from.iter().map(|&index| hash(self.sides.functions[index].name()));
            renamed.extend(old.filter(|old| !new.contains(old)));
        }
        renamed
    }
}

/// Shares the sum of `copies`, which have one shape, among the names. Shares are rounded up, since
/// a count of 0 would say that the code never ran.
fn add<'a>(
    out: &mut Profile,
    copies: &[Function],
    names: impl ExactSizeIterator<Item = &'a [u8]>,
    follow: &dyn Fn(NameHash) -> NameHash,
) {
    // A pseudo count is a marker, and cannot be added to.
    let marked = copies.iter().find(|copy| copy.pseudo_count().is_some());
    let Some((first, rest)) = marked.map_or(copies, std::slice::from_ref).split_first() else {
        return;
    };
    let counts = &mut out.counts;
    let counters = extend(&mut counts.counters, first.counters().iter().copied());
    let bitmap = extend(&mut counts.bitmaps, first.bitmap().iter().copied());
    for copy in rest {
        for (sum, &count) in counts.counters[counters.clone()].iter_mut().zip(copy.counters()) {
            *sum = sum.saturating_add(count).min(MAX_COUNT);
        }
        for (all, byte) in counts.bitmaps[bitmap.clone()].iter_mut().zip(copy.bitmap()) {
            *all |= byte;
        }
    }
    let shares = if marked.is_some() { 1 } else { names.len().max(1) as u64 };
    counts.counters[counters.clone()].iter_mut().for_each(|sum| *sum = sum.div_ceil(shares));

    let first_site = counts.sites.len();
    for kind in ValueKind::ALL {
        let mut sites = Vec::from_iter(first.sites(kind).map(<[_]>::to_vec));
        for copy in rest {
            sites.iter_mut().zip(copy.sites(kind)).for_each(|(all, values)| all.extend(values));
        }
        for mut values in sites {
            for entry in values.iter_mut().filter(|_| kind.is_symbolic()) {
                entry.value = follow(NameHash(entry.value)).0;
            }
            let mut values = combine(values, kind);
            values.iter_mut().for_each(|entry| entry.count = entry.count.div_ceil(shares));
            counts.sites.push(values);
        }
    }

    for name in names {
        let (name_hash, name) = (NameHash::of(name), out.layout.add_name(name));
        let (counters, bitmap) = (counters.clone(), bitmap.clone());
        let record = Record { name, name_hash, counters, bitmap, first_site, ..*first.record };
        out.layout.records.push(record);
    }
}

/// Adds up equal values, in the place of the first. Unknown targets are all 0, and stay apart.
fn combine(values: Vec<ValueCount>, kind: ValueKind) -> Vec<ValueCount> {
    let (mut combined, mut places) = (Vec::<ValueCount>::new(), HashMap::default());
    for entry in values {
        let place = *places.entry(entry.value).or_insert(combined.len());
        match combined.get_mut(place).filter(|_| entry.value != 0 || !kind.is_symbolic()) {
            Some(earlier) => earlier.count = earlier.count.saturating_add(entry.count),
            None => combined.push(entry),
        }
    }
    combined
}
