//! Replaces records of a profile by ones that the caller has worked out.

use foldhash::HashSet;

use super::merged::Merged;
use crate::hash::NameHash;
use crate::model::{CfgHash, Function, Record, ValueCount, ValueKind, extend};
use crate::raw::Build;

/// A record to add.
pub struct NewRecord<'a> {
    /// The function's name.
    pub name: &'a [u8],
    /// The hash of its control flow.
    pub cfg_hash: CfgHash,
    /// Its counters. With none, it is not added.
    pub counters: Vec<u64>,
    /// The values of each site of each kind, in any order. A value may repeat.
    pub sites: [Vec<Vec<ValueCount>>; 3],
}

impl<'a> From<Function<'a>> for NewRecord<'a> {
    fn from(function: Function<'a>) -> Self {
        Self {
            name: function.name(),
            cfg_hash: function.cfg_hash(),
            counters: function.counters().to_vec(),
            sites: ValueKind::ALL.map(|kind| function.sites(kind).map(<[_]>::to_vec).collect()),
        }
    }
}

impl Merged {
    /// The profile without `removed` and with `added`. It is ready to write only after
    /// [`Self::renamed`], which puts the values in order.
    pub fn replaced(&self, removed: &[Function], added: &[NewRecord]) -> Self {
        let mut profile = self.profile.clone();
        let (layout, counts) = (&mut profile.layout, &mut profile.counts);
        let removed = HashSet::from_iter(removed.iter().map(|it| (it.name_hash(), it.cfg_hash())));
        layout.records.retain(|record| !removed.contains(&(record.name_hash, record.cfg_hash)));
        profile.metadata.lifts.retain(|name, cfg| !removed.contains(&(name, cfg)));
        for new in added.iter().filter(|new| !new.counters.is_empty()) {
            let record = Record {
                name: layout.add_name(new.name),
                name_hash: NameHash::of(new.name),
                cfg_hash: new.cfg_hash,
                counters: extend(&mut counts.counters, new.counters.iter().copied()),
                bitmap: 0..0,
                first_site: counts.sites.len(),
                site_counts: new.sites.each_ref().map(|sites| sites.len() as u32),
            };
            new.sites.iter().flatten().for_each(|values| counts.sites.push(values.iter().copied()));
            layout.records.push(record);
        }
        Self {
            threads: self.threads,
            profile,
            default_version: self.default_version.clone(),
            memprof_options: self.memprof_options,
        }
    }

    /// Whether a compiler that reads this profile puts its counters where `build` has them.
    pub fn places_counters_as(&self, build: &Build) -> bool {
        self.profile.metadata.kind.entry_first == build.kind.entry_first
    }
}
