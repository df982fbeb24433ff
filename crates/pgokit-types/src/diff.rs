//! The sites whose shape differs between two profiles.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::{Function, Profile, Site, Verdict, java};

/// A site in one of the profiles.
pub type Side<'a> = Option<(&'a Function, &'a Site)>;

/// A site whose verdict or dominant type changed, or a megamorphic one that only one profile has.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// The site before.
    pub old: Side<'a>,
    /// The site after.
    pub new: Side<'a>,
}

fn is_megamorphic(side: Side) -> bool {
    side.is_some_and(|(_, site)| Verdict::of(site).is_megamorphic())
}

/// The type with more than half of a site's executions. The lambdas of one class read alike.
fn dominant(site: &Site) -> Option<String> {
    let top = site.tally.types().first().filter(|top| site.tally.probability(top.count) > 0.5)?;
    Some(java::unnumbered(&top.name).unwrap_or_else(|| top.name.clone()))
}

impl Change<'_> {
    /// Whether the site is megamorphic now, and was not or did not exist before.
    pub fn became_megamorphic(&self) -> bool {
        is_megamorphic(self.new) && !is_megamorphic(self.old)
    }

    /// The executions on the busier side.
    pub fn count(&self) -> u64 {
        self.old.iter().chain(&self.new).map(|(_, site)| site.tally.total()).max().unwrap_or(0)
    }

    fn matters(&self) -> bool {
        match (self.old, self.new) {
            (Some((_, old)), Some((_, new))) => {
                Verdict::of(old) != Verdict::of(new)
                    || dominant(old).zip(dominant(new)).is_some_and(|(old, new)| old != new)
            }
            (old, new) => is_megamorphic(old.or(new)),
        }
    }
}

/// The changes, the busiest first.
pub fn changes<'a>(old: &'a Profile, new: &'a Profile) -> Vec<Change<'a>> {
    // By name, since a Rust symbol's hash changes with the version of its crate.
    let mut named = BTreeMap::<_, [Vec<&Function>; 2]>::new();
    for (side, profile) in [old, new].into_iter().enumerate() {
        for function in profile.functions() {
            let name = function.unnumbered().unwrap_or_else(|| function.name.clone());
            named.entry((function.language, name)).or_default()[side].push(function);
        }
    }
    let likeness: [fn(&Function, &Function) -> bool; 5] = [
        |a, b| a.name == b.name && a.symbol == b.symbol && a.fingerprint == b.fingerprint,
        |a, b| a.symbol == b.symbol && a.fingerprint == b.fingerprint,
        |a, b| a.symbol == b.symbol,
        |a, b| a.fingerprint == b.fingerprint,
        |_, _| true,
    ];
    let mut changes = Vec::new();
    for [mut before, mut after] in named.into_values() {
        for alike in likeness {
            after.retain(|&new| {
                let Some(at) = before.iter().position(|old| alike(old, new)) else { return true };
                pair_sites(before.remove(at), new, &mut changes);
                false
            });
        }
        changes.extend(before.into_iter().flat_map(sides).map(|old| Change { old, new: None }));
        changes.extend(after.into_iter().flat_map(sides).map(|new| Change { old: None, new }));
    }
    changes.retain(Change::matters);
    changes.sort_by_key(|change| Reverse(change.count()));
    changes
}

fn sides(function: &Function) -> impl Iterator<Item = Side<'_>> {
    function.sites.iter().map(move |site| Some((function, site)))
}

/// An edit shifts a function's indexes, so its sites pair in order if their kinds still line up.
fn pair_sites<'a>(old: &'a Function, new: &'a Function, changes: &mut Vec<Change<'a>>) {
    let edited = old.fingerprint.zip(new.fingerprint).is_some_and(|(old, new)| old != new);
    let lined_up =
        old.sites.iter().map(|site| site.kind).eq(new.sites.iter().map(|site| site.kind));
    if edited && lined_up {
        return changes.extend(sides(old).zip(sides(new)).map(|(old, new)| Change { old, new }));
    }
    let mut places = BTreeMap::<_, [Side; 2]>::new();
    for (side, function) in [old, new].into_iter().enumerate() {
        for site in &function.sites {
            places.entry((site.index, site.kind)).or_default()[side] = Some((function, site));
        }
    }
    changes.extend(places.into_values().map(|[old, new]| Change { old, new }));
}
