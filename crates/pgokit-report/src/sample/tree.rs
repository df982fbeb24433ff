//! Adds up the contexts of one function, keeping its inlined calls apart.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use pgokit_sampleprof::{Attributes, Function, Location, NameId, Samples};

/// The function itself, or a call that is inlined in it.
pub(super) struct Instance {
    /// The index of the copy that it is inlined in, and the place there.
    pub(super) caller: Option<(usize, Location)>,
    pub(super) name: NameId,
    /// With the copies that are inlined in it.
    pub(super) count: u128,
    /// Whether those samples are counted in the callee's own entry, and not in this function.
    pub(super) counts_in_callee: bool,
}

/// The index of a copy, and a place in it.
pub(super) type Site = (usize, Location);

#[derive(Default)]
pub(super) struct Tree {
    /// The function itself is first, and each copy comes after its caller.
    pub(super) copies: Vec<Instance>,
    pub(super) lines: HashMap<Site, u128>,
    pub(super) calls: HashMap<(Site, NameId), u128>,
    pub(super) vtables: HashMap<(Site, NameId), u128>,
    /// The samples in each context.
    pub(super) context_counts: Vec<u128>,
    /// Each line of each context, under a key that it has in any profile.
    pub(super) parts: Vec<(u64, u64)>,
    indexes: HashMap<(Site, NameId, bool), usize>,
}

impl Tree {
    /// `hashes` has the hash of each name, by id.
    pub(super) fn new(name: NameId, contexts: &[&Function], hashes: &[u64]) -> Self {
        let itself = Instance { caller: None, name, count: 0, counts_in_callee: false };
        let mut tree = Self { copies: vec![itself], ..Self::default() };
        for function in contexts {
            let frames = function.context.iter();
            let key = frames.fold(0, |key, it| extend(key, it.at, hashes[it.name.index()]));
            let count = tree.add(0, key, &function.samples, hashes);
            tree.context_counts.push(count);
        }
        tree
    }

    fn add(&mut self, copy: usize, key: u64, samples: &Samples, hashes: &[u64]) -> u128 {
        let mut count = 0;
        for line in &samples.lines {
            count += u128::from(line.count);
            *self.lines.entry((copy, line.at)).or_default() += u128::from(line.count);
            self.parts.extend((line.count > 0).then(|| (extend(key, line.at, 0), line.count)));
        }
        for (sums, targets) in
            [(&mut self.calls, &samples.calls), (&mut self.vtables, &samples.vtables)]
        {
            for target in targets {
                let key = ((copy, target.at), target.name);
                *sums.entry(key).or_default() += u128::from(target.count);
            }
        }
        for call in &samples.inlined {
            let site = (copy, call.at);
            if call.samples.attributes.has(Attributes::DUPLICATED_INTO_BASE) {
                self.add_counted_in_callee(site, call.name, &call.samples);
                continue;
            }
            let callee = self.copy(site, call.name, false);
            let key = extend(key, call.at, hashes[call.name.index()]);
            count += self.add(callee, key, &call.samples, hashes);
        }
        self.copies[copy].count += count;
        count
    }

    /// Lists an inlined call whose samples, and whose own inlined calls, the callee's entry has.
    pub(super) fn add_counted_in_callee(&mut self, site: Site, name: NameId, samples: &Samples) {
        let copy = self.copy(site, name, true);
        self.copies[copy].count += count_of(samples);
    }

    fn copy(&mut self, site: Site, name: NameId, counts_in_callee: bool) -> usize {
        *self.indexes.entry((site, name, counts_in_callee)).or_insert_with(|| {
            self.copies.push(Instance { caller: Some(site), name, count: 0, counts_in_callee });
            self.copies.len() - 1
        })
    }

    /// Whether a copy lies within another inlined copy of its function, whose count includes it.
    pub(super) fn is_recursive(&self, copy: &Instance) -> bool {
        let callers = std::iter::successors(copy.caller, |&(at, _)| self.copies[at].caller);
        !copy.counts_in_callee
            && callers
                .take_while(|&(at, _)| at > 0)
                .any(|(at, _)| self.copies[at].name == copy.name)
    }

    /// The way to a site: each place, outermost first, after the function that it is in.
    pub(super) fn path(&self, site: Site) -> Vec<(NameId, Location)> {
        let sites = std::iter::successors(Some(site), |&(copy, _)| self.copies[copy].caller);
        let mut path: Vec<_> = sites.map(|(copy, at)| (self.copies[copy].name, at)).collect();
        path.reverse();
        path
    }
}

/// The samples of a copy, with those of the calls that are inlined and counted in it.
pub(super) fn count_of(samples: &Samples) -> u128 {
    let calls = samples.inlined.iter().map(|call| &call.samples);
    let calls = calls.filter(|call| !call.attributes.has(Attributes::DUPLICATED_INTO_BASE));
    samples.lines.iter().map(|line| u128::from(line.count)).chain(calls.map(count_of)).sum()
}

fn extend(key: u64, at: Location, name: u64) -> u64 {
    FixedState::default().hash_one((key, at, name))
}
