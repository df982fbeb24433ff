//! Deciding which function of a profile is which function of a build.
//!
//! Only functions of one stem and shape can be the same, so each such group is settled apart. A
//! pair forms when its two halves are alone under some piece of evidence. The order of records is
//! never evidence: rustc sorts by the very hashes that have changed.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use pgokit_profdata::Shape;

use crate::files;
use crate::name::{MAX_PATH_DEPTH, Name, distinguishing_origins};

/// A record of the profile or of the build.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) name: Name<'a>,
    pub(crate) shape: Shape,
    /// The compiler already finds it on the other side.
    pub(crate) is_matched: bool,
}

/// The copies of one function, as indexes of items. Never empty.
pub(crate) type Copies = Vec<usize>;

/// The functions of one group that have no partner yet.
#[derive(Default)]
pub(crate) struct Group {
    pub(crate) old: Vec<Copies>,
    pub(crate) new: Vec<Copies>,
}

pub(crate) struct Pairing<'a> {
    pub(crate) pairs: Vec<(Copies, Copies)>,
    /// Groups with functions left on both sides.
    pub(crate) undecided: Vec<Group>,
    /// Today's name of each file or codegen unit, where that is beyond doubt.
    pub(crate) files: HashMap<&'a str, &'a str>,
}

pub(crate) fn pair<'a>(old: &[Item<'a>], new: &[Item<'a>]) -> Pairing<'a> {
    let (mut pairs, mut groups) = group(old, new);
    groups.retain_mut(|group| !group.settle(&mut pairs));
    let files = files::follow(&pairs, old, new);

    groups.retain_mut(|group| {
        // An added or removed instance of a generic can push the others into other units.
        if old[group.old[0][0]].name.is_rust() && group.old.len() != group.new.len() {
            return true;
        }
        let followed = |index: usize| files.get(old[index].name.file?).copied();
        group.pair_by(followed, |index| new[index].name.file, &mut pairs);
        for depth in 1..=MAX_PATH_DEPTH {
            if group.settle(&mut pairs) {
                return false;
            }
            group.pair_by(|i| old[i].name.origin(depth), |i| new[i].name.origin(depth), &mut pairs);
        }
        !group.settle(&mut pairs)
    });
    drop_contradicted(&mut pairs, old, new);
    Pairing { pairs, undecided: groups, files }
}

/// Undoes the pair of a static function if a namesake that is left over has a closer path. That
/// one is the function with a changed body, and the shape of its partner is a coincidence.
fn drop_contradicted(pairs: &mut Vec<(Copies, Copies)>, old: &[Item], new: &[Item]) {
    type Origins<'a> = HashSet<(u128, Option<&'a str>)>;
    fn left_over<'a>(items: &[Item<'a>], paired: &HashSet<usize>, others: &[Item]) -> Origins<'a> {
        let kept = HashSet::from_iter(others.iter().map(|item| item.name.identity));
        let names = (0..items.len()).filter(|i| !paired.contains(i)).map(|i| items[i].name);
        let names = names.filter(|name| !name.is_rust() && !kept.contains(&name.identity));
        names
            .flat_map(|name| (1..=MAX_PATH_DEPTH).map(move |d| (name.stem, name.origin(d))))
            .collect()
    }
    let in_old = left_over(old, &pairs.iter().flat_map(|pair| &pair.0).copied().collect(), new);
    let in_new = left_over(new, &pairs.iter().flat_map(|pair| &pair.1).copied().collect(), old);
    pairs.retain(|(from, to)| {
        let (from, to) = (old[from[0]].name, new[to[0]].name);
        from.is_rust()
            || distinguishing_origins(from, to).is_none_or(|(a, b)| {
                !in_new.contains(&(from.stem, a)) && !in_old.contains(&(to.stem, b))
            })
    });
}

/// Pairs the functions that kept their identity, and groups those whose identity is on one side
/// only. One that kept it but changed its shape is neither: it must not pass for a sibling.
fn group(old: &[Item], new: &[Item]) -> (Vec<(Copies, Copies)>, Vec<Group>) {
    let mut functions: BTreeMap<_, (Copies, Copies)> = BTreeMap::new();
    let key = |item: &Item| (item.name.stem, item.shape, item.name.identity);
    for (index, item) in old.iter().enumerate() {
        functions.entry(key(item)).or_default().0.push(index);
    }
    for (index, item) in new.iter().enumerate() {
        functions.entry(key(item)).or_default().1.push(index);
    }
    let identities = |items: &[Item]| HashSet::from_iter(items.iter().map(|i| i.name.identity));
    let (in_old, in_new) = (identities(old), identities(new));

    let (mut pairs, mut groups) = (Vec::new(), BTreeMap::<_, Group>::new());
    for ((stem, shape, identity), (from, to)) in functions {
        if !from.is_empty() && !to.is_empty() {
            pairs.push((from, to));
        } else if !in_new.contains(&identity) && !from.iter().any(|&i| old[i].is_matched) {
            groups.entry((stem, shape)).or_default().old.push(from);
        } else if !in_old.contains(&identity) && !to.iter().any(|&i| new[i].is_matched) {
            groups.entry((stem, shape)).or_default().new.push(to);
        }
    }
    (pairs, groups.into_values().collect())
}

impl Group {
    /// Pairs a last function with a last candidate. Returns whether nothing is left to decide.
    fn settle(&mut self, pairs: &mut Vec<(Copies, Copies)>) -> bool {
        if self.old.len() == 1 && self.new.len() == 1 {
            pairs.extend(self.old.pop().zip(self.new.pop()));
        }
        self.old.is_empty() || self.new.is_empty()
    }

    /// Pairs the functions that are alone, on both sides, in the set of origins of their copies.
    fn pair_by<'a>(
        &mut self,
        old_origin: impl Fn(usize) -> Option<&'a str>,
        new_origin: impl Fn(usize) -> Option<&'a str>,
        pairs: &mut Vec<(Copies, Copies)>,
    ) {
        let origins = |copies: &Copies, origin: &dyn Fn(usize) -> Option<&'a str>| {
            let mut origins =
                copies.iter().map(|&copy| origin(copy)).collect::<Option<Vec<_>>>()?;
            origins.sort_unstable();
            origins.dedup();
            Some(origins)
        };
        let mut buckets = BTreeMap::<_, Self>::new();
        for copies in self.old.drain(..) {
            buckets.entry(origins(&copies, &old_origin)).or_default().old.push(copies);
        }
        for copies in self.new.drain(..) {
            buckets.entry(origins(&copies, &new_origin)).or_default().new.push(copies);
        }
        for (origins, mut bucket) in buckets {
            if origins.is_some() {
                bucket.settle(pairs);
            }
            self.old.append(&mut bucket.old);
            self.new.append(&mut bucket.new);
        }
    }
}
