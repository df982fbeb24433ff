//! Gives each record of a profile its status, and moves those that were renamed.

use std::path::Path;

use foldhash::HashSet;
use pgokit_profdata::merge::{Merged, Rename};
use pgokit_profdata::{self as profdata, Build, Function, ValueKind};

use crate::copies::{self, Move};
use crate::error::Warning;
use crate::lookup::{self, Sides};
use crate::pairing::{self, Group};
use crate::references;
use crate::status::Status;

/// How a profile relates to a build.
pub struct Plan<'a> {
    merged: &'a Merged,
    build: &'a Build,
    sides: Sides<'a>,
    statuses: Vec<Status<'a>>,
    moves: Vec<Move>,
    /// How many of the first moves follow a function. The rest only place equal counts.
    identified: usize,
}

impl<'a> Plan<'a> {
    /// Compares them.
    pub fn new(merged: &'a Merged, build: &'a Build) -> Self {
        let sides = lookup::look_up(merged, build);
        let (old, new) = (&sides.old[..], &sides.new[..]);
        let pairing = pairing::pair(old, new);
        let mut moves = Vec::new();
        for (from, to) in &pairing.pairs {
            copies::share((from, to), (old, new), &pairing.files, &mut moves);
        }
        let identified = moves.len();

        let mut statuses =
            Vec::from_iter(old.iter().map(|i| i.is_matched.then_some(Status::Matched)));
        let mut explained = Vec::from_iter(new.iter().map(|item| item.is_matched));
        for group in pairing.undecided {
            group.new.iter().flatten().for_each(|&index| explained[index] = true);
            if is_interchangeable(&group, &sides.functions) {
                moves.extend(
                    group.old.into_iter().zip(group.new).map(|(from, to)| Move { from, to }),
                );
            } else {
                let status = Some(Status::Ambiguous(group.new.len()));
                group.old.iter().flatten().for_each(|&index| statuses[index] = status);
            }
        }
        for Move { from, to } in &moves {
            let status = Status::Renamed { name: sides.names[to[0]], copies: to.len() };
            from.iter().for_each(|&index| statuses[index] = Some(status));
            to.iter().for_each(|&index| explained[index] = true);
        }

        // What is left has changed if the build has it, or an unexplained function of its stem.
        let present = HashSet::from_iter(new.iter().map(|item| item.name.identity));
        let same = HashSet::from_iter(new.iter().map(|item| (item.name.identity, item.shape)));
        let unexplained = new.iter().zip(explained).filter(|&(_, explained)| !explained);
        let stems = HashSet::from_iter(unexplained.map(|(item, _)| item.name.stem));
        let statuses = Vec::from_iter(statuses.into_iter().zip(old).map(|(status, item)| {
            let remains = present.contains(&item.name.identity) || stems.contains(&item.name.stem);
            let changed = remains && !same.contains(&(item.name.identity, item.shape));
            status.unwrap_or(if changed { Status::Changed } else { Status::Gone })
        }));
        Self { merged, build, sides, statuses, moves, identified }
    }

    /// The profile under today's names. Records that cannot move stay as they are, so that a later
    /// check still counts them as stale. Warnings give `label` as its path.
    pub fn apply(&self, label: &Path, warn: &mut dyn FnMut(profdata::Warning)) -> Merged {
        let Self { merged, build, sides, moves, .. } = self;
        let references =
            references::renames(merged.profile(), build, sides, &moves[..self.identified]);
        let renames = moves.iter().map(|Move { from, to }| Rename {
            from: from.iter().map(|&index| sides.functions[index]).collect(),
            to: to.iter().map(|&index| sides.names[index]).collect(),
        });
        merged.renamed(&Vec::from_iter(renames), &references, build, label, warn)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let left_out = self.merged.profile().functions().len() - self.statuses.len();
        let other_pass = (left_out > 0).then_some(Warning::OtherPass(left_out));
        other_pass.into_iter().chain(self.other_mangling())
    }

    /// A warning if the profile has Rust names of one mangling, and the build has only the other.
    fn other_mangling(&self) -> Option<Warning> {
        let mut today = self.sides.new.iter().filter_map(|item| item.name.mangling);
        let built = today.next().filter(|&first| today.all(|other| other == first))?;
        let mut stored = self.sides.old.iter().filter_map(|item| item.name.mangling);
        Some(Warning::Mangling { stored: stored.find(|&stored| stored != built)?, built })
    }

    /// Each record with its status. Those of a pass that the build does not count are left out.
    pub fn statuses(&self) -> impl ExactSizeIterator<Item = (Function<'a>, Status<'a>)> {
        self.sides.functions.iter().copied().zip(self.statuses.iter().copied())
    }
}

/// Whether every way of pairing a group gives each function the same counts, as it does when no
/// instance of a generic ever ran.
fn is_interchangeable(group: &Group, functions: &[Function]) -> bool {
    let first = functions[group.old[0][0]];
    let is_alike = |&index: &usize| {
        let function = functions[index];
        let mut sites = ValueKind::ALL.into_iter().flat_map(|kind| function.sites(kind));
        (function.counters(), function.bitmap()) == (first.counters(), first.bitmap())
            && sites.all(<[_]>::is_empty)
    };
    group.old.len() == group.new.len()
        && group.old.iter().flatten().all(is_alike)
        && (first.max_count() == 0 || group.old.iter().all(|c| c.len() == group.old[0].len()))
}
