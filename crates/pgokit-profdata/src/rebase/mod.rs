//! Comparing a stored profile with today's build, and carrying it over.
//!
//! ```text
//! lookup ─► pairing ─► copies ─► Plan ─► references ─► rewrite
//! ```

mod copies;
mod files;
mod lookup;
mod name;
mod pairing;
mod references;
mod rewrite;
#[cfg(test)]
mod tests;
mod v0;

use foldhash::HashSet;

use self::copies::Move;
use self::lookup::Sides;
pub use self::name::Mangling;
use self::pairing::Group;
use crate::indexed::DefaultVersion;
use crate::merge::Merged;
use crate::model::{Function, Profile};
pub use crate::raw::{Build, BuildError};

/// What has become of a record's function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate<'a> {
    /// The compiler finds the record.
    Matched,
    /// It has another name now. Rebasing recovers it.
    Renamed {
        /// The name, or that of its first copy.
        name: &'a [u8],
        /// How many copies of the function share the counts.
        copies: usize,
    },
    /// It may be one of this many functions, and nothing says which, or whether another is.
    Ambiguous(usize),
    /// It has other control flow.
    Changed,
    /// The build has no such function.
    Gone,
}

/// How a profile relates to a build.
pub struct Plan<'a> {
    profile: &'a Profile,
    version: DefaultVersion,
    build: &'a Build,
    sides: Sides<'a>,
    fates: Vec<Fate<'a>>,
    moves: Vec<Move>,
    /// How many of the first moves follow a function. The rest only place equal counts.
    identified: usize,
}

impl<'a> Plan<'a> {
    /// Compares them.
    pub fn new(merged: &'a Merged, build: &'a Build) -> Self {
        let profile = merged.profile();
        let sides = lookup::look_up(profile, merged.default_version.version, build);
        let (old, new) = (&sides.old[..], &sides.new[..]);
        let pairing = pairing::pair(old, new);
        let mut moves = Vec::new();
        for (from, to) in &pairing.pairs {
            copies::share((from, to), (old, new), &pairing.files, &mut moves);
        }
        let identified = moves.len();

        let mut fates = Vec::from_iter(old.iter().map(|i| i.is_matched.then_some(Fate::Matched)));
        let mut explained = Vec::from_iter(new.iter().map(|item| item.is_matched));
        for group in pairing.undecided {
            group.new.iter().flatten().for_each(|&index| explained[index] = true);
            if is_interchangeable(&group, &sides.functions) {
                moves.extend(
                    group.old.into_iter().zip(group.new).map(|(from, to)| Move { from, to }),
                );
            } else {
                let fate = Some(Fate::Ambiguous(group.new.len()));
                group.old.iter().flatten().for_each(|&index| fates[index] = fate);
            }
        }
        for Move { from, to } in &moves {
            let fate = Fate::Renamed { name: sides.names[to[0]], copies: to.len() };
            from.iter().for_each(|&index| fates[index] = Some(fate));
            to.iter().for_each(|&index| explained[index] = true);
        }

        // What is left has changed if the build has it, or an unexplained function of its stem.
        let present = HashSet::from_iter(new.iter().map(|item| item.name.identity));
        let same = HashSet::from_iter(new.iter().map(|item| (item.name.identity, item.shape)));
        let unexplained = new.iter().zip(explained).filter(|&(_, explained)| !explained);
        let stems = HashSet::from_iter(unexplained.map(|(item, _)| item.name.stem));
        let fates = Vec::from_iter(fates.into_iter().zip(old).map(|(fate, item)| {
            let remains = present.contains(&item.name.identity) || stems.contains(&item.name.stem);
            let changed = remains && !same.contains(&(item.name.identity, item.shape));
            fate.unwrap_or(if changed { Fate::Changed } else { Fate::Gone })
        }));
        let version = merged.default_version.readable_by(build);
        Self { profile, version, build, sides, fates, moves, identified }
    }

    /// How many records are of a pass that the build does not count.
    pub fn left_out(&self) -> usize {
        self.profile.functions().len() - self.fates.len()
    }

    /// The mangling of Rust names that the profile has, if the build has only the other.
    pub fn abandoned_mangling(&self) -> Option<Mangling> {
        let mut today = self.sides.new.iter().filter_map(|item| item.name.mangling);
        let only = today.next().filter(|&first| today.all(|other| other == first))?;
        self.sides.old.iter().filter_map(|item| item.name.mangling).find(|&old| old != only)
    }

    /// Each record with its fate. Those of a pass that the build does not count are left out.
    pub fn fates(&self) -> impl ExactSizeIterator<Item = (Function<'a>, Fate<'a>)> {
        self.sides.functions.iter().copied().zip(self.fates.iter().copied())
    }
}

/// Whether every way of pairing a group gives each function the same counts, as it does when no
/// instance of a generic ever ran.
fn is_interchangeable(group: &Group, functions: &[Function]) -> bool {
    let first = functions[group.old[0][0]];
    let is_alike = |&index: &usize| {
        let function = functions[index];
        let mut sites = function.value_kinds().flat_map(|kind| function.sites(kind));
        (function.counters(), function.bitmap()) == (first.counters(), first.bitmap())
            && sites.all(<[_]>::is_empty)
    };
    group.old.len() == group.new.len()
        && group.old.iter().flatten().all(is_alike)
        && (first.max_count() == 0 || group.old.iter().all(|c| c.len() == group.old[0].len()))
}
