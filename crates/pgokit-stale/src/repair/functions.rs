//! Deciding by shapes which function of a profile is which function of a build.
//!
//! The evidence is tried from the strongest down: names with bodies, names, the call graph, and
//! last the likeness of bodies. A pair forms when its halves are alone under some evidence, and
//! each pair is evidence for its callers and callees. The order of records is never evidence.

use foldhash::{HashMap, HashSet};

use super::bag::{digest, unique_pairs};
use super::program::{Link, Program};
use super::{NEW, OLD};
use crate::name::MAX_PATH_DEPTH;

/// How alike the bodies must be of functions that have one name, and of those that do not.
const NAMESAKE: f32 = 0.5;
const RENAMED_AT_SAME_CALL: f32 = 0.75;
const RENAMED: f32 = 0.85;
/// With fewer features, two to an instruction, unrelated functions are often alike.
const DISTINCTIVE_SIZE: usize = 40;
const DISTINCTIVE_IF_SAME: usize = 12;
/// By how much a candidate must beat the next best.
const MARGIN: f32 = 0.05;
/// A stem, a caller or a feature that suggests more candidates than this suggests none.
const MOST_CANDIDATES: usize = 48;
const MOST_WITH_RARE_FEATURE: usize = 4;
/// Each round follows the call graph one call further.
const MOST_ROUNDS: usize = 200;
const MOST_COMPARISONS: usize = 4;

/// The partner of each function, for either side.
pub(super) type Partners = [Vec<Option<usize>>; 2];

struct Search<'a> {
    programs: [&'a Program<'a>; 2],
    partners: Partners,
    /// The functions that have no partner yet.
    left: [Vec<usize>; 2],
}

pub(super) fn pair<'a>(programs: [&'a Program<'a>; 2]) -> Partners {
    let mut search = Search {
        programs,
        partners: programs.map(|it| vec![None; it.functions.len()]),
        left: programs.map(|it| (0..it.functions.len()).collect()),
    };
    let name = |side: usize, function: usize| programs[side].functions[function].name;
    let identity = |_: &Search, side, f| Some(digest(name(side, f).identity));
    let origin = |depth| {
        move |_: &Search, side, f| {
            let name = name(side, f);
            name.origin(depth).filter(|_| !name.is_rust()).map(|it| digest((name.stem, it)))
        }
    };
    let stems = [OLD, NEW].map(|side| {
        (0..programs[side].functions.len()).map(move |f| (name(side, f).stem as u64, f))
    });
    let [old, new] = stems;
    let sole =
        HashSet::from_iter(unique_pairs(old, new).into_iter().map(|(f, _)| name(OLD, f).stem));
    let sole_stem = |_: &Search, side, f| sole.get(&name(side, f).stem).map(digest);
    let (any, alike) = (|_: &Search, _, _| true, Search::are_alike);

    search.by(|s, side, f| Some(digest((name(side, f).identity, s.body(side, f)))), any);
    for depth in 1..=MAX_PATH_DEPTH {
        search.by(origin(depth), alike);
    }
    // Before the symbols, since a closure that is added takes over the symbol of the next.
    search.by(|s, side, f| Some(s.body(side, f)), Search::is_plausible);
    search.by(identity, alike);
    search.by(sole_stem, alike);
    search.by(Search::instance, alike);
    search.follow_calls();
    for _ in 0..MOST_COMPARISONS {
        if !search.compare() {
            break;
        }
        search.follow_calls();
    }
    // These were rewritten, or are now mostly a callee. Their blocks will tell.
    search.by(identity, any);
    search.by(sole_stem, any);
    search.by(origin(1), any);
    search.partners
}

impl Search<'_> {
    /// Pairs the functions that are alone with their key, if `accept` agrees. Says whether any were.
    fn by(
        &mut self,
        key: impl Fn(&Self, usize, usize) -> Option<u64>,
        accept: impl Fn(&Self, usize, usize) -> bool,
    ) -> bool {
        let keyed = |side: usize| {
            Vec::from_iter(self.left[side].iter().filter_map(|&f| Some((key(self, side, f)?, f))))
        };
        let mut pairs = unique_pairs(keyed(OLD), keyed(NEW));
        pairs.retain(|&(old, new)| accept(self, old, new));
        self.add(&pairs)
    }

    fn add(&mut self, pairs: &[(usize, usize)]) -> bool {
        for &(old, new) in pairs {
            (self.partners[OLD][old], self.partners[NEW][new]) = (Some(new), Some(old));
        }
        for (left, partners) in self.left.iter_mut().zip(&self.partners) {
            left.retain(|&function| partners[function].is_none());
        }
        !pairs.is_empty()
    }

    fn stem(&self, side: usize, function: usize) -> u64 {
        self.programs[side].functions[function].name.stem as u64
    }

    /// All that a rebuild of the same source keeps of a function.
    fn body(&self, side: usize, function: usize) -> u64 {
        let record = self.programs[side].first(function);
        let (stem, shape) = (self.stem(side, function), record.shape);
        digest((stem, &shape.source_name, shape.signature, record.content))
    }

    /// The stem with the generic arguments, where the shape has those.
    fn instance(&self, side: usize, function: usize) -> Option<u64> {
        let name = &self.programs[side].first(function).shape.source_name;
        name.contains(&b'<').then(|| digest((self.stem(side, function), name)))
    }

    /// The links to paired functions, each of those given as the new one.
    fn paired(&self, side: usize, links: &[Link]) -> Vec<Link> {
        let today = |link: &Link| {
            let partner = self.partners[side][link.function]?;
            Some(Link { function: if side == OLD { partner } else { link.function }, ..*link })
        };
        let mut links = Vec::from_iter(links.iter().filter_map(today));
        links.sort_unstable();
        links
    }

    fn callers(&self, side: usize, function: usize) -> Vec<Link> {
        self.paired(side, &self.programs[side].functions[function].callers)
    }

    fn callees(&self, side: usize, function: usize) -> Vec<Link> {
        self.paired(side, &self.programs[side].functions[function].callees)
    }

    fn similarity(&self, old: usize, new: usize) -> f32 {
        self.programs[OLD].bag(old).similarity(self.programs[NEW].bag(new))
    }

    fn are_alike(&self, old: usize, new: usize) -> bool {
        self.similarity(old, new) >= NAMESAKE
    }

    /// Being the last of its kind on each side does not make two functions one, if they have
    /// different callers.
    fn is_plausible(&self, old: usize, new: usize) -> bool {
        let (before, after) = (self.callers(OLD, old), self.callers(NEW, new));
        let is_named =
            self.instance(OLD, old).is_some_and(|it| Some(it) == self.instance(NEW, new));
        is_named || before.is_empty() || after.is_empty() || overlap(&before, &after) > 0.0
    }

    fn follow_calls(&mut self) {
        let key = |first: u64, links: Vec<Link>, with_places: bool| {
            let mut links = Vec::from_iter(
                links.iter().map(|it| (it.function, with_places.then_some(it.place))),
            );
            links.dedup();
            (!links.is_empty()).then(|| digest((first, links)))
        };
        let plausible = Self::is_plausible;
        for _ in 0..MOST_ROUNDS {
            // The order of calls is used only when nothing else helps, as an edit can change it.
            let has_paired = (self
                .by(|s, side, f| key(s.body(side, f), s.callees(side, f), true), plausible)
                | self.by(|s, side, f| key(s.body(side, f), s.callers(side, f), false), plausible))
                || self.by(|s, side, f| key(s.body(side, f), s.callers(side, f), true), plausible)
                || self.by(
                    |s, side, f| key(s.stem(side, f), s.callers(side, f), false),
                    Self::are_alike,
                );
            if !has_paired {
                break;
            }
        }
    }

    /// Pairs the functions that are clearly more like each other than like any other.
    fn compare(&mut self) -> bool {
        let mut best = [OLD, NEW].map(|side| vec![Best::default(); self.partners[side].len()]);
        for (old, new) in self.candidates() {
            let similarity = self.similarity(old, new);
            if similarity < NAMESAKE {
                continue;
            }
            let callers = overlap(&self.callers(OLD, old), &self.callers(NEW, new));
            let callees = overlap(&self.callees(OLD, old), &self.callees(NEW, new));
            let is_namesake = self.stem(OLD, old) == self.stem(NEW, new);
            let is_same =
                self.programs[OLD].first(old).content == self.programs[NEW].first(new).content;
            let is_acceptable = if is_namesake {
                self.is_plausible(old, new)
            } else if callers > 0.0 {
                // Inlining may have added to it, or taken from it, as well.
                let (before, after) = (self.programs[OLD].bag(old), self.programs[NEW].bag(new));
                let is_large = before.len().min(after.len()) >= DISTINCTIVE_SIZE;
                similarity >= RENAMED_AT_SAME_CALL
                    || (is_large && before.containment(after) >= RENAMED)
            } else {
                let least = if is_same { DISTINCTIVE_IF_SAME } else { DISTINCTIVE_SIZE };
                similarity >= RENAMED && self.programs[OLD].bag(old).len() >= least
            };
            let score = similarity
                + 0.5 * callers
                + 0.25 * callees
                + 0.3 * f32::from(is_namesake)
                + 0.1 * f32::from(is_same);
            best[OLD][old].offer(score, is_acceptable.then_some(new));
            best[NEW][new].offer(score, is_acceptable.then_some(old));
        }
        let chosen = self.left[OLD].iter().filter_map(|&old| Some((old, best[OLD][old].winner()?)));
        let pairs =
            Vec::from_iter(chosen.filter(|&(old, new)| best[NEW][new].winner() == Some(old)));
        self.add(&pairs)
    }

    /// The unpaired functions that share a stem, a body, a caller or a rare feature.
    fn candidates(&self) -> Vec<(usize, usize)> {
        let mut groups = HashMap::<_, [Vec<usize>; 2]>::default();
        for side in [OLD, NEW] {
            for &function in &self.left[side] {
                let (stem, program) = (self.stem(side, function), self.programs[side]);
                let mut callers =
                    Vec::from_iter(self.callers(side, function).iter().map(|it| it.function));
                callers.dedup();
                let links =
                    callers.iter().flat_map(|&caller| [digest(caller), digest((caller, stem))]);
                let kin = links.chain([stem, program.first(function).content]);
                let rare = program
                    .bag(function)
                    .iter()
                    .map(|(feature, _)| (feature, MOST_WITH_RARE_FEATURE));
                for key in kin.map(|key| (key, MOST_CANDIDATES)).chain(rare) {
                    groups.entry(key).or_default()[side].push(function);
                }
            }
        }
        groups.retain(|&(_, most), sides| sides.iter().all(|side| side.len() <= most));
        let pairs = groups
            .values()
            .flat_map(|[old, new]| old.iter().flat_map(move |&a| new.iter().map(move |&b| (a, b))));
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}

/// Dice's coefficient of the functions in two sorted lists, or 0 if both are empty.
fn overlap(a: &[Link], b: &[Link]) -> f32 {
    let shared = |these: &[Link], those: &[Link]| {
        let is_shared =
            |link: &&Link| those.binary_search_by_key(&link.function, |it| it.function).is_ok();
        these.iter().filter(is_shared).count()
    };
    (shared(a, b) + shared(b, a)) as f32 / (a.len() + b.len()).max(1) as f32
}

/// The two best scores among a function's candidates.
#[derive(Clone, Copy, Default)]
struct Best {
    first: f32,
    second: f32,
    /// The best candidate, if it is good enough to pair with.
    candidate: Option<usize>,
}

impl Best {
    fn offer(&mut self, score: f32, candidate: Option<usize>) {
        if score > self.first {
            *self = Self { first: score, second: self.first, candidate };
        } else {
            self.second = self.second.max(score);
        }
    }

    fn winner(self) -> Option<usize> {
        self.candidate.filter(|_| self.first - self.second >= MARGIN)
    }
}
