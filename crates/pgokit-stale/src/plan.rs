//! Decides the fate of each record of a profile: by shapes where both sides have them, and
//! otherwise by names.

use foldhash::HashSet;
use pgokit_profdata::merge::Merged;
use pgokit_profdata::{Build, Function, ValueKind};
use pgokit_shapes::{Shape, Shapes};

use crate::copies::{self, Move};
use crate::error::Warning;
use crate::lookup::{self, Sides};
use crate::pairing::{self, Copies, Group};
use crate::repair::{self, Carried, Repaired};
use crate::status::{Fate, Outcome, Status};

/// The shapes of the two sides. Either may have none.
#[derive(Default)]
pub struct Recorded {
    /// Those of the profile.
    pub stored: Shapes,
    /// Those of the build.
    pub built: Shapes,
}

/// How a profile relates to a build.
pub struct Plan<'a> {
    pub(crate) merged: &'a Merged,
    pub(crate) build: &'a Build,
    pub(crate) sides: Sides<'a>,
    /// The shape of each old and each new item.
    pub(crate) shapes: [Vec<Option<&'a Shape>>; 2],
    pub(crate) repaired: Repaired,
    /// What moves by names alone.
    pub(crate) moves: Vec<Move>,
    /// How many of the first moves follow a function. The rest only place equal counts.
    pub(crate) identified: usize,
    fates: Vec<Fate<'a>>,
}

impl<'a> Plan<'a> {
    /// Compares them by names alone.
    pub fn new(merged: &'a Merged, build: &'a Build) -> Self {
        let sides = lookup::look_up(merged, build);
        let shapes = [vec![None; sides.old.len()], vec![None; sides.new.len()]];
        Self::decide(merged, build, sides, shapes)
    }

    /// Compares them by their shapes too.
    pub fn with_shapes(merged: &'a Merged, build: &'a Build, recorded: &'a Recorded) -> Self {
        if !merged.places_counters_as(build) {
            return Self::new(merged, build);
        }
        let sides = lookup::look_up(merged, build);
        let old = sides.functions.iter().map(|function| {
            let shape = recorded.stored.get(
                function.name(),
                function.cfg_hash(),
                function.counters().len(),
            );
            shape.filter(|_| function.pseudo_count().is_none())
        });
        let new = sides.names.iter().zip(&sides.built);
        let new = new.map(|(name, built)| recorded.built.get(name, built.cfg_hash, built.counters));
        let shapes = [old.collect(), new.collect()];
        Self::decide(merged, build, sides, shapes)
    }

    fn decide(
        merged: &'a Merged,
        build: &'a Build,
        sides: Sides<'a>,
        shapes: [Vec<Option<&'a Shape>>; 2],
    ) -> Self {
        let repaired = repair::repair(&sides, &shapes);
        let (moves, fates) = (Vec::new(), Vec::new());
        let mut plan = Self { merged, build, sides, shapes, repaired, moves, identified: 0, fates };
        let undecided = plan.follow_names();
        plan.fates = plan.judge(&undecided);
        plan
    }

    /// Moves what shapes have not decided, and returns the groups that are ambiguous.
    fn follow_names(&mut self) -> Vec<Group> {
        let (old, new) = (&self.sides.old[..], &self.sides.new[..]);
        let old_is_free =
            |copies: &Copies| copies.iter().all(|&it| self.repaired.old[it].is_none());
        let new_is_free = |copies: &Copies| copies.iter().all(|&it| !self.repaired.is_taken[it]);
        let pairing = pairing::pair(old, new);
        for (from, to) in &pairing.pairs {
            let was_compared = self.shapes[0][from[0]].is_some() && self.shapes[1][to[0]].is_some();
            if !was_compared && old_is_free(from) && new_is_free(to) {
                copies::share((from, to), (old, new), &pairing.files, &mut self.moves);
            }
        }
        self.identified = self.moves.len();

        let mut undecided = Vec::new();
        for mut group in pairing.undecided {
            group.old.retain(old_is_free);
            group.new.retain(new_is_free);
            if group.old.is_empty() || group.new.is_empty() {
                continue;
            }
            let was_compared = self.shapes[0][group.old[0][0]].is_some();
            let is_last = group.old.len() == 1 && was_compared;
            if !is_last && is_interchangeable(&group, &self.sides.functions) {
                self.moves.extend(
                    group.old.into_iter().zip(group.new).map(|(from, to)| Move { from, to }),
                );
            } else {
                undecided.push(group);
            }
        }
        undecided
    }

    fn judge(&self, undecided: &[Group]) -> Vec<Fate<'a>> {
        let Sides { functions, old, names, new, built, found } = &self.sides;
        let lost = |&function| Fate {
            function,
            status: Status::Gone,
            outcome: Outcome::Lost,
            heir: None,
            is_too_different: false,
        };
        let mut fates = Vec::from_iter(functions.iter().map(lost));
        let heir = |item: usize| Some((names[item], built[item].cfg_hash));
        let renamed = |to: &[usize]| Status::Renamed { name: names[to[0]], copies: to.len() };
        let outcome = |is_exact| if is_exact { Outcome::Exact } else { Outcome::Inferred };
        let mut explained = Vec::from_iter(
            new.iter().zip(&self.repaired.is_taken).map(|(item, &taken)| item.is_matched || taken),
        );
        let moved =
            self.moves.iter().map(|it| &it.to).chain(undecided.iter().flat_map(|it| &it.new));
        moved.flatten().for_each(|&index| explained[index] = true);

        // A record has changed if the build has its function, or an unexplained one of its stem.
        let present = HashSet::from_iter(new.iter().map(|item| item.name.identity));
        let same = HashSet::from_iter(new.iter().map(|item| (item.name.identity, item.shape)));
        let unexplained = new.iter().zip(explained).filter(|&(_, explained)| !explained);
        let stems = HashSet::from_iter(unexplained.map(|(item, _)| item.name.stem));
        for (fate, item) in fates.iter_mut().zip(old) {
            let remains = present.contains(&item.name.identity) || stems.contains(&item.name.stem);
            if remains && !same.contains(&(item.name.identity, item.shape)) {
                fate.status = Status::Changed;
            }
        }
        for (item, index) in found.iter().enumerate().filter_map(|(item, it)| Some((item, (*it)?)))
        {
            if old[index].is_matched && !self.repaired.is_taken[item] {
                let fate = &mut fates[index];
                (fate.status, fate.outcome, fate.heir) =
                    (Status::Matched, Outcome::Exact, heir(item));
            }
        }
        for group in undecided {
            let status = Status::Ambiguous(group.new.len());
            group.old.iter().flatten().for_each(|&index| fates[index].status = status);
        }
        for Move { from, to } in &self.moves {
            for &index in from {
                let fate = &mut fates[index];
                (fate.status, fate.outcome, fate.heir) =
                    (renamed(to), outcome(to.len() == 1), heir(to[0]));
            }
        }
        for (index, (fate, carried)) in fates.iter_mut().zip(&self.repaired.old).enumerate() {
            (fate.status, fate.outcome, fate.heir) = match *carried {
                None => continue,
                Some(Carried::Refused) => (Status::Changed, Outcome::Lost, None),
                Some(Carried::Inlined(caller)) => (Status::Gone, Outcome::Inferred, heir(caller)),
                Some(Carried::To { ref items, has_same_flow, is_exact }) => {
                    let is_found = items.iter().any(|&item| found[item] == Some(index));
                    let status = match has_same_flow {
                        true if is_found && old[index].is_matched => Status::Matched,
                        true if names[items[0]] != fate.function.name() => renamed(items),
                        _ => Status::Changed,
                    };
                    (status, outcome(is_exact), heir(items[0]))
                }
            };
            fate.is_too_different = *carried == Some(Carried::Refused);
        }
        fates
    }

    /// The fate of each record. Those of a pass that the build does not count are left out.
    pub fn fates(&self) -> &[Fate<'a>] {
        &self.fates
    }

    /// Whether rebasing would give any function other counts than the compiler finds for it now.
    pub fn changes_anything(&self) -> bool {
        self.fates.iter().zip(&self.sides.old).any(|(fate, item)| match fate.outcome {
            Outcome::Lost => item.is_matched,
            Outcome::Exact => fate.status.is_stale(),
            Outcome::Inferred => true,
        })
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let left_out = self.merged.profile().functions().len() - self.fates.len();
        let other_pass = (left_out > 0).then_some(Warning::OtherPass(left_out));
        other_pass.into_iter().chain(self.other_mangling())
    }

    /// Whether the profile has shapes, and whether the build has.
    pub(crate) fn has_shapes(&self) -> [bool; 2] {
        self.shapes.each_ref().map(|shapes| shapes.iter().any(Option::is_some))
    }

    /// A warning if the profile has Rust names of one mangling, and the build has only the other.
    fn other_mangling(&self) -> Option<Warning> {
        let mut today = self.sides.new.iter().filter_map(|item| item.name.mangling);
        let built = today.next().filter(|&first| today.all(|other| other == first))?;
        let lost =
            self.sides.old.iter().zip(&self.fates).filter(|it| it.1.outcome == Outcome::Lost);
        let mut stored = lost.filter_map(|(item, _)| item.name.mangling);
        Some(Warning::Mangling { stored: stored.find(|&stored| stored != built)?, built })
    }

    /// Each of the records of [`Self::fates`] with its status.
    pub fn statuses(&self) -> impl ExactSizeIterator<Item = (Function<'a>, Status<'a>)> {
        self.fates.iter().map(|fate| (fate.function, fate.status))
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
