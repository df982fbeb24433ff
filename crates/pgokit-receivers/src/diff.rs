//! The sites whose shape differs between two profiles.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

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
    let mut changes = Vec::new();
    for mut sides in named.into_values() {
        let mut pairs = pair_off(&mut sides, |f| (&f.name, &f.symbol, f.fingerprint));
        pairs.extend(pair_off(&mut sides, |f| (&f.symbol, f.fingerprint)));
        pairs.extend(pair_off(&mut sides, |f| &f.symbol));
        pairs.extend(pair_off(&mut sides, |f| f.fingerprint));
        pairs.extend(pair_off(&mut sides, |_| ()));
        pairs.into_iter().for_each(|(old, new)| pair_sites(old, new, &mut changes));
        changes.extend(unpaired(sides.map(|side| side.into_iter().flat_map(sites).collect())));
    }
    changes.retain(Change::matters);
    changes.sort_by_key(|change| Reverse(change.count()));
    changes
}

type Placed<'a> = (&'a Function, &'a Site);

fn sites(function: &Function) -> impl Iterator<Item = Placed<'_>> {
    function.sites.iter().map(move |site| (function, site))
}

/// Takes the items that have equal keys out of both sides, and pairs them in order.
fn pair_off<T: Copy, K: Ord>([old, new]: &mut [Vec<T>; 2], key: impl Fn(T) -> K) -> Vec<(T, T)> {
    let mut waiting = BTreeMap::<K, VecDeque<usize>>::new();
    for (at, &item) in old.iter().enumerate() {
        waiting.entry(key(item)).or_default().push_back(at);
    }
    let (mut rest, mut pairs): (Vec<_>, _) = (old.drain(..).map(Some).collect(), Vec::new());
    new.retain(|&item| {
        let partner = waiting.get_mut(&key(item)).and_then(VecDeque::pop_front);
        pairs.extend(partner.and_then(|at| rest[at].take()).map(|partner| (partner, item)));
        partner.is_none()
    });
    old.extend(rest.into_iter().flatten());
    pairs
}

fn unpaired([old, new]: [Vec<Placed<'_>>; 2]) -> impl Iterator<Item = Change<'_>> {
    let old = old.into_iter().map(|site| Change { old: Some(site), new: None });
    old.chain(new.into_iter().map(|site| Change { old: None, new: Some(site) }))
}

/// An edit shifts a function's indexes, so its sites then pair by what they call or check for.
fn pair_sites<'a>(old: &'a Function, new: &'a Function, changes: &mut Vec<Change<'a>>) {
    let edited = old.fingerprint.zip(new.fingerprint).is_some_and(|(old, new)| old != new);
    let mut groups = BTreeMap::<_, [Vec<Placed>; 2]>::new();
    for (side, function) in [old, new].into_iter().enumerate() {
        for placed @ (_, site) in sites(function) {
            let place = if edited { Err(&site.target) } else { Ok(site.index) };
            groups.entry((place, site.kind)).or_default()[side].push(placed);
        }
    }
    for mut group in groups.into_values() {
        let mut pairs = Vec::new();
        // Where a site was added or removed, the others are likeliest to have kept their shapes.
        if group[0].len() != group[1].len() {
            pairs = pair_off(&mut group, |(_, site)| (Verdict::of(site).label(), dominant(site)));
        }
        pairs.extend(pair_off(&mut group, |_| ()));
        changes
            .extend(pairs.into_iter().map(|(old, new)| Change { old: Some(old), new: Some(new) }));
        changes.extend(unpaired(group));
    }
}
