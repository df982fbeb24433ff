//! Today's names for the call targets, vtables and traced functions of a profile.

use foldhash::{HashMap, HashSet};
use pgokit_profdata::{Build, CfgHash, NameHash, Profile, Shape};

use crate::copies::{self, Move};
use crate::lookup::Sides;
use crate::name::Name;
use crate::pairing::{self, Item};

/// New names by the hashes of the old. `identified` are the moves that follow a function.
pub(crate) fn renames<'a>(
    profile: &'a Profile,
    build: &'a Build,
    sides: &Sides<'a>,
    identified: &[Move],
) -> HashMap<NameHash, &'a [u8]> {
    // A reference needs no counters, so it also follows a function whose body has changed.
    let old = profile.names();
    let new = sides.names.iter().copied().chain(build.vtable_names.iter().map(Vec::as_slice));
    let ((old, in_old), (new, in_new)) = (distinct(old), distinct(new));

    let (old_items, new_items) = (shapeless(&old, &in_new), shapeless(&new, &in_old));
    let pairing = pairing::pair(&old_items, &new_items);
    let mut moves = Vec::new();
    for (from, to) in &pairing.pairs {
        copies::share((from, to), (&old_items, &new_items), &pairing.files, &mut moves);
    }
    let mut renames = HashMap::default();
    let by_name = single(&moves).map(|(from, to)| (old[from], new[to]));
    let by_record =
        single(identified).map(|(from, to)| (sides.functions[from].name(), sides.names[to]));
    // Records come last, since their evidence is the stronger.
    for (from, to) in by_name.chain(by_record).filter(|(from, _)| !in_new.contains(from)) {
        renames.insert(NameHash::of(from), to);
    }
    renames
}

/// The moves with one destination. Nothing says which of several copies a pointer is to.
fn single(moves: &[Move]) -> impl Iterator<Item = (usize, usize)> {
    let moves = moves.iter().filter(|one| one.to.len() == 1);
    moves.flat_map(|one| one.from.iter().map(|&from| (from, one.to[0])))
}

fn distinct<'a>(names: impl Iterator<Item = &'a [u8]>) -> (Vec<&'a [u8]>, HashSet<&'a [u8]>) {
    let mut set = HashSet::default();
    (names.filter(|&name| set.insert(name)).collect(), set)
}

fn shapeless<'a>(names: &[&'a [u8]], other_side: &HashSet<&[u8]>) -> Vec<Item<'a>> {
    let shape = Shape { cfg_hash: CfgHash(0), counters: 0, sites: [0; 3] };
    let item =
        |&name| Item { name: Name::parse(name), shape, is_matched: other_side.contains(name) };
    names.iter().map(item).collect()
}
