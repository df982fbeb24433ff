//! Sharing a function's records among its copies in today's codegen units.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::pairing::{Copies, Item};

/// The new records share the sum of the old ones evenly, so that the profile's total, and with it
/// the compiler's idea of hot, stays the same. Neither list is empty.
#[derive(Clone)]
pub(crate) struct Move {
    pub(crate) from: Copies,
    pub(crate) to: Copies,
}

/// Moves for the copies in `from` that the compiler does not find.
pub(crate) fn share<'a>(
    (from, to): (&[usize], &[usize]),
    (old, new): (&[Item<'a>], &[Item<'a>]),
    files: &HashMap<&str, &str>,
    moves: &mut Vec<Move>,
) {
    // Each crate runs its own copies, in its own way.
    let maker = |item: &Item<'a>| (item.name.instantiator, item.name.crate_name());
    let mut crates = BTreeMap::<_, (Copies, Copies)>::new();
    for &index in from.iter().filter(|&&index| !old[index].is_matched) {
        crates.entry(maker(&old[index])).or_default().0.push(index);
    }
    if crates.is_empty() {
        return;
    }
    for &index in to {
        crates.entry(maker(&new[index])).or_default().1.push(index);
    }
    let wanting = |to: &[usize]| Vec::from_iter(to.iter().copied().filter(|&i| !new[i].is_matched));

    let mut rest = Move { from: Vec::new(), to: Vec::new() };
    for (from, all) in crates.into_values() {
        let to = wanting(&all);
        if from.is_empty() || all.is_empty() {
            rest.from.extend(from);
            rest.to.extend(to);
            continue;
        }
        if to.is_empty() {
            // With no new copy, the callers of a vanished one use those that remain.
            moves.push(Move { from, to: all });
        } else {
            moves.extend(by_unit(Move { from, to }, (old, new), files));
        }
    }
    if rest.to.is_empty() {
        rest.to.extend(to.iter().filter(|&&index| new[index].name.file.is_none()));
    }
    if !rest.from.is_empty() && !rest.to.is_empty() {
        moves.push(rest);
    }
}

/// Gives each copy whose unit was followed a move of its own, and the others one together. If that
/// would leave out a copy of either side, the whole stays one move.
fn by_unit(whole: Move, (old, new): (&[Item], &[Item]), files: &HashMap<&str, &str>) -> Vec<Move> {
    let mut free: BTreeMap<_, _> = whole.to.iter().map(|&i| (new[i].name.file, i)).collect();
    let units = BTreeSet::from_iter(whole.from.iter().map(|&index| old[index].name.file));
    if free.len() < whole.to.len() || units.len() < whole.from.len() {
        return vec![whole];
    }
    let (mut moves, mut others) = (Vec::new(), Vec::new());
    for &index in &whole.from {
        // The global copy, which has no unit, stays the global one.
        let unit = match old[index].name.file {
            Some(file) => files.get(file).map(|&unit| Some(unit)),
            None => Some(None),
        };
        match unit.and_then(|unit| free.remove(&unit)) {
            Some(to) => moves.push(Move { from: vec![index], to: vec![to] }),
            None => others.push(index),
        }
    }
    match (others.is_empty(), free.is_empty()) {
        (true, true) => {}
        (false, false) => moves.push(Move { from: others, to: free.into_values().collect() }),
        _ => return vec![whole],
    }
    moves
}
