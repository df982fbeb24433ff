//! The sums of a merge: one record for each name and CFG hash.
//!
//! Adding an input takes two steps. [`Table::bind`] finds where each of its
//! records goes, which depends on its layout alone, so that later runs of the
//! same binary can skip it. The `add_` methods then add the numbers.

use foldhash::HashMap;
use pgokit_base::text::printable;

use super::additions::Additions;
use super::sites::SiteSum;
use crate::hash::NameHash;
use crate::model::{
    CfgHash, Counts, Layout, MAX_COUNT, MAX_VALUES_PER_SITE, PseudoCount, Record, Sites, ValueKind,
    extend,
};
use crate::warning::{Mismatch, Warning};

#[derive(Clone, Copy, Default)]
struct State {
    pseudo: bool,
    overflowed: bool,
}

/// What becomes of one record of an input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    /// It is the first of its name and CFG hash.
    Create,
    Add,
    AddCountersOnly,
    /// Both it and the sum are pseudo counts.
    KeepHotter,
    Skip,
}

/// Where the records and sites of one layout go in the table.
#[derive(Clone, Default)]
pub(super) struct Binding {
    records: Vec<(usize, Action)>,
    /// For each site that is merged: its index in the input and in the table, and its record.
    sites: Vec<(usize, usize, usize)>,
    /// How many inputs have had their sites added through this.
    uses: usize,
    pub(super) mismatches: Vec<(String, Mismatch)>,
}

#[derive(Clone, Default)]
pub(super) struct Table {
    layout: Layout,
    counters: Vec<u64>,
    bitmaps: Vec<u8>,
    sites: Vec<SiteSum>,
    states: Vec<State>,
    /// The first record of each name. The others share its copy of the name.
    firsts: HashMap<NameHash, usize>,
    others: HashMap<(NameHash, CfgHash), usize>,
    /// How repeats of a value pair off; see [`SiteSum::add`].
    by_rank: bool,
}

impl Table {
    pub(super) fn new(by_rank: bool) -> Self {
        Self { by_rank, ..Self::default() }
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(super) fn counters(&self, record: &Record) -> &[u64] {
        &self.counters[record.counters.clone()]
    }

    /// Adds a whole input, and returns its mismatches. Its records are those of `layout` and `known`.
    pub(super) fn add(
        &mut self,
        layout: &Layout,
        counts: &Counts,
        known: Additions,
        weight: u64,
    ) -> Binding {
        let counters = |record: &Record| &counts.counters[record.counters.clone()];
        let mut binding = self.bind(layout, |record| PseudoCount::of(counters(record)).is_some());
        for (record, (slot, action)) in layout.records.iter().zip(&mut binding.records) {
            // A first record that is not scaled is kept as it is, special values and all.
            if *action == Action::Create && (weight == 1 || self.states[*slot].pseudo) {
                let ours = &self.layout.records[*slot];
                self.counters[ours.counters.clone()].copy_from_slice(counters(record));
                self.bitmaps[ours.bitmap.clone()]
                    .copy_from_slice(&counts.bitmaps[record.bitmap.clone()]);
                *action = Action::Skip;
            }
        }
        self.add_counters(&binding, layout, &counts.counters, &counts.bitmaps, weight);
        match weight {
            1 => self.add_each(known.counters()),
            _ => self.add_each(known.counters().map(|(at, it)| (at, it.saturating_mul(weight)))),
        }
        known.bitmaps.into_iter().for_each(|(at, byte)| self.bitmaps[at] |= byte);
        // An input may have a function twice, and then the order of its values matters.
        let others = std::mem::replace(&mut binding.sites, known.sites);
        if !others.is_empty() {
            binding.sites.extend(others);
            binding.sites.sort_by_key(|&(from, ..)| from);
        }
        self.add_sites(&mut binding, &counts.sites, weight);
        binding
    }

    fn add_each(&mut self, counters: impl Iterator<Item = (usize, u64)>) {
        let sums = &mut self.counters[..];
        for (at, count) in counters {
            if let Some(sum @ ..=MAX_COUNT) = sums[at].checked_add(count) {
                sums[at] = sum;
            } else {
                std::hint::cold_path();
                sums[at] = MAX_COUNT;
                let slot = self.layout.records.partition_point(|record| record.counters.end <= at);
                self.states[slot].overflowed = true;
            }
        }
    }

    pub(super) fn bind(&mut self, layout: &Layout, is_pseudo: impl Fn(&Record) -> bool) -> Binding {
        if self.states.is_empty() {
            self.reserve(layout);
        }
        let mut binding = Binding::default();
        binding.records.reserve(layout.records.len());
        // In a loop of their own, the lookups' cache misses overlap.
        let found: Vec<_> = layout.records.iter().map(|record| self.find(record)).collect();
        for (record, found) in layout.records.iter().zip(found) {
            let known = found.or_else(|| self.find(record));
            let pseudo = is_pseudo(record);
            let slot = known.unwrap_or_else(|| self.create(layout.name(record), record, pseudo));

            let (ours, state) = (&self.layout.records[slot], self.states[slot]);
            let (action, mut mismatch) = if known.is_none() {
                (Action::Create, None)
            } else if ours.counters.len() != record.counters.len() || state.pseudo != pseudo {
                (Action::Skip, Some(Mismatch::Counters))
            } else if pseudo {
                (Action::KeepHotter, None)
            } else if ours.bitmap.len() != record.bitmap.len() {
                (Action::AddCountersOnly, Some(Mismatch::Bitmap))
            } else {
                (Action::Add, None)
            };
            if matches!(action, Action::Create | Action::Add)
                && (record.has_sites() || ours.has_sites())
            {
                for kind in ValueKind::ALL {
                    let (from, to) = (record.sites(kind), ours.sites(kind));
                    if from.len() == to.len() {
                        binding.sites.extend(from.zip(to).map(|(from, to)| (from, to, slot)));
                    } else {
                        mismatch = Some(Mismatch::Sites);
                    }
                }
            }
            binding.records.push((slot, action));
            if let Some(mismatch) = mismatch {
                binding.mismatches.push((printable(layout.name(record)), mismatch));
            }
        }
        binding
    }

    fn reserve(&mut self, first: &Layout) {
        self.layout.names.reserve(first.names.len());
        self.layout.records.reserve(first.records.len());
        self.counters.reserve(first.records.iter().map(|record| record.counters.len()).sum());
        self.firsts.reserve(first.records.len());
    }

    fn find(&self, like: &Record) -> Option<usize> {
        let first = *self.firsts.get(&like.name_hash)?;
        if self.layout.records[first].cfg_hash == like.cfg_hash {
            return Some(first);
        }
        self.others.get(&(like.name_hash, like.cfg_hash)).copied()
    }

    fn create(&mut self, name: &[u8], like: &Record, pseudo: bool) -> usize {
        let slot = self.states.len();
        let first = *self.firsts.entry(like.name_hash).or_insert(slot);
        let name = if first == slot {
            self.layout.add_name(name)
        } else {
            self.others.insert((like.name_hash, like.cfg_hash), slot);
            self.layout.records[first].name.clone()
        };
        self.layout.records.push(Record {
            name,
            counters: extend(&mut self.counters, like.counters.clone().map(|_| 0)),
            bitmap: extend(&mut self.bitmaps, like.bitmap.clone().map(|_| 0)),
            first_site: self.sites.len(),
            ..*like
        });
        self.sites.resize_with(self.sites.len() + like.site_count(), SiteSum::default);
        self.states.push(State { pseudo, ..State::default() });
        slot
    }

    pub(super) fn add_counters(
        &mut self,
        binding: &Binding,
        layout: &Layout,
        counters: &[u64],
        bitmaps: &[u8],
        weight: u64,
    ) {
        for (record, &(slot, action)) in layout.records.iter().zip(&binding.records) {
            let ours = &self.layout.records[slot];
            let (sums, counters) =
                (&mut self.counters[ours.counters.clone()], &counters[record.counters.clone()]);
            match action {
                Action::Skip => continue,
                Action::KeepHotter => {
                    sums[0] = sums[0].max(counters[0]);
                    continue;
                }
                Action::Create | Action::Add if !record.bitmap.is_empty() => {
                    let theirs = &bitmaps[record.bitmap.clone()];
                    self.bitmaps[ours.bitmap.clone()]
                        .iter_mut()
                        .zip(theirs)
                        .for_each(|(a, b)| *a |= b);
                }
                _ => {}
            }
            for (sum, &count) in sums.iter_mut().zip(counters) {
                *sum = sum.saturating_add(count.saturating_mul(weight));
                if *sum > MAX_COUNT {
                    *sum = MAX_COUNT;
                    self.states[slot].overflowed = true;
                }
            }
        }
    }

    pub(super) fn add_sites(&mut self, binding: &mut Binding, sites: &Sites, weight: u64) {
        // An empty site still counts as a record, but only a site's first two records matter.
        binding.uses += 1;
        let skip_empty = binding.uses > 2;
        for &(from, to, slot) in &binding.sites {
            let values = sites.get(from);
            if !(skip_empty && values.is_empty())
                && self.sites[to].add(values, weight, self.by_rank)
            {
                self.states[slot].overflowed = true;
            }
        }
    }

    /// The sums, with their records in order of first appearance.
    pub(super) fn finish(
        self,
        keep_all_values: bool,
        warn: &mut dyn FnMut(Warning),
    ) -> (Layout, Counts) {
        let mut sums = self.sites.into_iter();
        let mut sites = Sites::default();
        let limit = if keep_all_values { usize::MAX } else { MAX_VALUES_PER_SITE };
        for (record, state) in self.layout.records.iter().zip(&self.states) {
            let function = || printable(self.layout.name(record));
            let mut overflowed = state.overflowed;
            let kinds = ValueKind::ALL.into_iter().flat_map(|it| record.sites(it).map(move |_| it));
            for (kind, sum) in kinds.zip(&mut sums) {
                let (values, overflow) = sum.finish(kind, self.by_rank);
                overflowed |= overflow;
                if values.len() > limit {
                    warn(Warning::SiteFull { function: function(), values: values.len() });
                }
                sites.push(values.into_iter().take(limit));
            }
            if overflowed {
                warn(Warning::Overflow { function: function() });
            }
        }
        (self.layout, Counts { counters: self.counters, bitmaps: self.bitmaps, sites })
    }
}
