//! Moves a profile's records to other names. Which ones move is for the caller to decide.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use pgokit_base::symbol::split_file;

use super::merged::Merged;
use super::shapes;
use crate::hash::NameHash;
use crate::model::memprof::function_hash;
use crate::model::{Function, MAX_COUNT, Profile, Record, ValueCount, ValueKind, extend};
use crate::raw::Build;
use crate::warning::Warning;

/// Records of one shape, and the names that share their sum evenly.
pub struct Rename<'a> {
    /// The records, which are of the profile that is renamed.
    pub from: Vec<Function<'a>>,
    /// The new names.
    pub to: Vec<&'a [u8]>,
}

impl Merged {
    /// The profile with `records` moved. `references` has the new names of call targets, vtables and
    /// traced functions, by the hashes of the old. The default version becomes one that the compiler
    /// of `build` reads. Warnings give `label` as the path.
    pub fn renamed(
        &self,
        records: &[Rename],
        references: &HashMap<NameHash, &[u8]>,
        build: &Build,
        label: &Path,
        warn: &mut dyn FnMut(Warning),
    ) -> Self {
        let hashes: HashMap<_, _> =
            references.iter().map(|(&old, new)| (old, NameHash::of(new))).collect();
        let follow = |hash: NameHash| hashes.get(&hash).copied().unwrap_or(hash);

        let mut out = Profile::new(self.profile.metadata.clone());
        let key = |function: Function| (function.name_hash(), function.cfg_hash());
        let moving = HashSet::from_iter(records.iter().flat_map(|it| &it.from).copied().map(key));
        out.metadata.lifts.retain(|name, cfg| !moving.contains(&(name, cfg)));
        for function in self.profile.functions().filter(|&f| !moving.contains(&key(f))) {
            add(&mut out, &[function], [function.name()].into_iter(), &follow);
        }
        for Rename { from, to } in records {
            add(&mut out, from, to.iter().copied(), &follow);
        }

        for hash in out.metadata.traces.kept.iter_mut().flat_map(|trace| &mut trace.functions) {
            *hash = follow(*hash);
        }
        let rename = |name: &Vec<u8>| {
            references.get(&NameHash::of(name)).map_or_else(|| name.clone(), |new| new.to_vec())
        };
        out.layout.vtable_names = self.profile.layout.vtable_names.iter().map(rename).collect();
        if let Some(memprof) = &out.metadata.memprof {
            let renamed = renamed_symbols(records);
            memprof
                .stale_names(|function| renamed.contains(&function))
                .into_iter()
                .for_each(&mut *warn);
        }
        if !out.metadata.shapes.is_empty() {
            let moves =
                records.iter().flat_map(|it| it.from.iter().map(|&from| (key(from), &it.to)));
            let moves = HashMap::from_iter(moves);
            let new_names = |shape: &pgokit_shapes::Shape| {
                let names = moves.get(&(NameHash::of(&shape.name), shape.cfg_hash)).copied();
                names.into_iter().flatten().copied()
            };
            out.metadata.shapes = shapes::renamed(&out.metadata.shapes, new_names, warn);
        }
        // They name the binaries that were trained, which the profile no longer fits.
        out.metadata.binary_ids.clear();
        let mut merged = Self::from_profile(out, label, warn);
        merged.default_version = self.default_version.readable_by(build);
        merged
    }
}

/// The functions that move to another symbol, as MemProf data refers to them.
fn renamed_symbols(records: &[Rename]) -> HashSet<NameHash> {
    // Counters know a local function by its file too, and MemProf does not.
    let hash = |name: &[u8]| function_hash(split_file(name).1);
    let mut renamed = HashSet::default();
    for Rename { from, to } in records {
        let new = HashSet::from_iter(to.iter().map(|name| hash(name)));
        renamed.extend(from.iter().map(|it| hash(it.name())).filter(|old| !new.contains(old)));
    }
    renamed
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
