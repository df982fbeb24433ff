//! How much of a sample profile a build used.

use std::collections::{BTreeSet, HashMap, HashSet};

use pgokit_base::symbol::without_late_suffixes;
use pgokit_lines::tag;
use pgokit_sampleprof::{Name, NameId, Profile, Samples};

use super::edits::Edits;
use crate::autofdo::reports::{Checksums, Symbols};
use crate::optimize::{Fate, Misfit, Share};

/// What is known of the code that a profile was applied to.
pub(super) struct Build<'a> {
    pub(super) profile: &'a Profile,
    pub(super) edits: &'a Edits,
    /// The functions for which the compiler took any samples.
    pub(super) applied: Symbols,
    pub(super) checksums: Checksums,
    /// The [tags](tag) of the sources that were given their own samples.
    pub(super) tags: BTreeSet<Vec<u8>>,
}

/// The counts of one function's lines, with those of the copies that were inlined into it.
#[derive(Default)]
struct Tally {
    all: u128,
    /// By the function that has changed.
    outdated: HashMap<NameId, u128>,
}

impl Build<'_> {
    /// A compiler also takes the samples of code that has changed. Those count as lost.
    pub(super) fn measure(&self) -> (Share, Vec<Misfit>) {
        let hash = |name: &Vec<u8>| Name::Text(without_late_suffixes(name)).hash().0;
        let applied: HashSet<_> = self.applied.iter().map(hash).collect();
        let (mut counts, mut ran, mut matched) = (0, HashSet::new(), HashSet::new());
        let mut lost = HashMap::<_, u128>::new();
        for function in self.profile.functions.iter().filter(|it| it.samples.total > 0) {
            let (name, total) = (function.name(), u128::from(function.samples.total));
            ran.insert(name);
            counts += total;
            // A context is applied where its last frames are inlined, or else to its own function.
            let is_taken = function.context.iter().any(|it| applied.contains(&self.hash(it.name)));
            let text = self.profile.names.get(name).bytes();
            if !is_taken || tag::split(&text).1.is_some_and(|tag| !self.tags.contains(tag)) {
                *lost.entry(name).or_default() += total;
                continue;
            }
            let mut tally = Tally::default();
            self.tally(name, &function.samples, None, &mut tally);
            tally.outdated.retain(|_, count| *count > 0);
            if !tally.outdated.contains_key(&name) {
                matched.insert(name);
            }
            // A total may be in other units than its lines.
            for (changed, count) in tally.outdated {
                *lost.entry(changed).or_default() += total.saturating_mul(count) / tally.all;
            }
        }
        let share = Share {
            counts,
            applied_counts: counts.saturating_sub(lost.values().sum()),
            functions: ran.len(),
            applied_functions: matched.len(),
        };
        let name = |id| self.profile.names.get(id).bytes();
        (
            share,
            lost.into_iter().map(|(id, count)| Misfit::new(&name(id), count, Fate::Lost)).collect(),
        )
    }

    /// `cause` is the function whose change has outdated this whole copy.
    fn tally(&self, name: NameId, samples: &Samples, cause: Option<NameId>, tally: &mut Tally) {
        let cause = cause.or(self.has_other_graph(name, samples).then_some(name));
        for line in &samples.lines {
            tally.all += u128::from(line.count);
            if let Some(changed) = cause.or((!self.edits.is_kept(name, line.at)).then_some(name)) {
                *tally.outdated.entry(changed).or_default() += u128::from(line.count);
            }
        }
        for call in &samples.inlined {
            let cause = cause.or((!self.edits.has_heir(name, call.at)).then_some(name));
            self.tally(call.name, &call.samples, cause, tally);
        }
    }

    fn has_other_graph(&self, name: NameId, samples: &Samples) -> bool {
        samples.checksum != 0
            && !self.checksums.is_empty()
            && !self.checksums.contains(&(self.hash(name), samples.checksum))
    }

    /// That of today's name. A profile may have only the hashes of names.
    fn hash(&self, id: NameId) -> u64 {
        match self.edits.new_name(id).map_or(self.profile.names.get(id), Name::Text) {
            Name::Text(name) => Name::Text(without_late_suffixes(tag::split(name).0)).hash().0,
            Name::Hash(hash) => hash.0,
        }
    }
}
