//! How much of a sample profile a build used.

use std::collections::{HashMap, HashSet};

use pgokit_base::symbol::without_late_suffixes;
use pgokit_sampleprof::{Name, Profile};

use crate::autofdo::reports::Symbols;
use crate::optimize::{Fate, Misfit, Share};

/// A function counts in full, with what was inlined in it, if the compiler took any of its samples.
pub(super) fn measure(profile: &Profile, applied: &Symbols) -> (Share, Vec<Misfit>) {
    // A profile may have only the hashes of names.
    let hash = |name: &[u8]| Name::Text(without_late_suffixes(name)).hash();
    let applied: HashSet<_> = applied.iter().map(|symbol| hash(symbol)).collect();
    let (mut share, mut ran, mut matched) = (Share::default(), HashSet::new(), HashSet::new());
    let mut lost = HashMap::<_, u128>::new();
    for function in profile.functions.iter().filter(|it| it.samples.total > 0) {
        // A context is applied where its last frames are inlined, or else to its own function.
        let is_applied = function.context.iter().any(|frame| match profile.names.get(frame.name) {
            Name::Text(name) => applied.contains(&hash(name)),
            Name::Hash(hash) => applied.contains(&hash),
        });
        ran.insert(function.name());
        share.counts += u128::from(function.samples.total);
        if is_applied {
            matched.insert(function.name());
            share.applied_counts += u128::from(function.samples.total);
        } else {
            *lost.entry(function.name()).or_default() += u128::from(function.samples.total);
        }
    }
    let misfit = |(name, count)| Misfit::new(&profile.names.get(name).bytes(), count, Fate::Lost);
    let share = Share { functions: ran.len(), applied_functions: matched.len(), ..share };
    (share, lost.into_iter().map(misfit).collect())
}
