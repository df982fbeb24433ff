//! Carrying counts over by shapes, to functions whose names or control flow have changed.
//!
//! ```text
//! program ─► functions ─► units ─► transfer ─► the new records
//!                                     │ for each pair of records
//!                                     └─► body ─► blocks ─► evidence ─► flow ─► sites
//!                                           ▲        │
//!                                           └─ inlining
//! ```

mod bag;
mod blocks;
mod body;
mod counted;
mod evidence;
mod functions;
mod inlining;
mod layout;
mod program;
mod sites;
#[cfg(test)]
mod tests;
mod transfer;
mod units;

use pgokit_profdata::{Function, MAX_COUNT};
use pgokit_shapes::Shape;

use self::bag::digest;
pub(crate) use self::body::graph;
use self::counted::ratio;
pub(crate) use self::counted::{Counted, measured};
use self::functions::Partners;
use self::program::Program;
use self::transfer::Transfer;
use crate::copies::Move;
use crate::lookup::Sides;

/// The indexes of the two sides in an array.
const OLD: usize = 0;
const NEW: usize = 1;

/// Inlining that moves less than this share of a function's calls leaves its counts as they are.
const NEGLIGIBLE: f64 = 0.1;
/// How far calls are followed through functions that are new.
const NEW_CALL_DEPTH: usize = 3;
/// By how much those calls may multiply a count that is above their own number.
const MOST_GROWTH: u64 = 4;

/// What became of an old record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Carried {
    /// Its counts went to these new items.
    To { items: Vec<usize>, has_same_flow: bool, is_exact: bool },
    /// Its function is gone, and its counts went with its blocks into this caller.
    Inlined(usize),
    /// Its function is there, and too different.
    Refused,
}

/// The result, by the indexes of items.
#[derive(Default)]
pub(crate) struct Repaired {
    /// Of each old item that has a shape, if its function was found.
    pub(crate) old: Vec<Option<Carried>>,
    /// Whether each new item is the function of an old one, or has got counts.
    pub(crate) is_taken: Vec<bool>,
    pub(crate) records: Vec<(usize, Counted)>,
    /// Which records are of one function, whether or not the counts could move.
    pub(crate) moves: Vec<Move>,
}

/// A program, with what is known of its functions' partners.
struct Side<'a> {
    program: Program<'a>,
    /// The stem that each function has today, and a key that only it and its partner have.
    keys: Vec<Option<(u64, u64)>>,
}

impl Side<'_> {
    /// Two keys of a name that both sides agree on: one that the instances of a generic share, and
    /// one that they do not.
    fn keys(&self, name: &[u8]) -> (u64, u64) {
        let target = self.program.target(name);
        let paired =
            target.record.and_then(|record| self.keys[self.program.records[record].function]);
        paired.unwrap_or((target.stem, target.stem))
    }
}

struct Repairer<'a> {
    sides: [Side<'a>; 2],
    functions: &'a [Function<'a>],
}

/// One of the transfers of a move.
struct Step {
    old: usize,
    new: usize,
    /// How many new records the old one goes to.
    ways: usize,
    transfer: Transfer,
}

/// `shapes` has the shape of each old and each new item, if that has one.
pub(crate) fn repair(sides: &Sides, shapes: &[Vec<Option<&Shape>>; 2]) -> Repaired {
    // A function whose record fits and has no shape keeps that record.
    let is_open = |found: &Option<usize>| found.is_none_or(|old| shapes[OLD][old].is_some());
    let open =
        shapes[NEW].iter().zip(&sides.found).map(|(shape, found)| shape.filter(|_| is_open(found)));
    let programs =
        [Program::new(&sides.old, &shapes[OLD]), Program::new(&sides.new, &Vec::from_iter(open))];
    let mut partners = functions::pair(programs.each_ref());
    let keyless = programs.map(|program| Side { program, keys: Vec::new() });
    let mut repairer = Repairer { sides: keyless, functions: &sides.functions };
    repairer.set_keys(&partners);
    // Without a partner, a function's code can still be found by way of its callers.
    for [old, new] in
        Vec::from_iter(pairs(&partners).filter(|&pair| repairer.is_false_renaming(pair)))
    {
        (partners[OLD][old], partners[NEW][new]) = (None, None);
    }
    repairer.set_keys(&partners);

    let programs = repairer.sides.each_ref().map(|side| &side.program);
    let moves =
        Vec::from_iter(pairs(&partners).flat_map(|pair| units::moves(programs, &partners, pair)));
    let mut repaired = Repaired {
        old: vec![None; sides.old.len()],
        is_taken: vec![false; sides.new.len()],
        ..Repaired::default()
    };
    repairer.carry(&moves, &mut repaired);
    repaired
}

fn pairs(partners: &Partners) -> impl Iterator<Item = [usize; 2]> {
    partners[OLD].iter().zip(0..).filter_map(|(new, old)| Some([old, (*new)?]))
}

impl Repairer<'_> {
    fn set_keys(&mut self, partners: &Partners) {
        let [old, new] = &mut self.sides;
        let key =
            |function: usize| (new.program.functions[function].name.stem as u64, digest(function));
        old.keys = partners[OLD].iter().map(|partner| partner.map(key)).collect();
        new.keys = partners[NEW].iter().zip(0..).map(|(old, new)| old.map(|_| key(new))).collect();
    }

    /// Whether two functions have different names, and blocks that do not bear out their pairing.
    fn is_false_renaming(&self, pair: [usize; 2]) -> bool {
        let [old, new] = [OLD, NEW].map(|side| &self.sides[side].program.functions[pair[side]]);
        old.name.stem != new.name.stem && self.transfer(old.copies[0], new.copies[0]).is_none()
    }

    fn item(&self, side: usize, record: usize) -> usize {
        self.sides[side].program.records[record].item
    }

    fn counted(&self, old: usize) -> Counted {
        Counted::of(self.functions[self.item(OLD, old)])
    }

    fn entries(&self, side: usize, record: usize, counted: &Counted) -> u64 {
        let shape = self.sides[side].program.records[record].shape;
        counted.flow(shape, &body::graph(shape)).blocks[0]
    }

    fn carry(&self, moves: &[Move], repaired: &mut Repaired) {
        let mut steps = Vec::new();
        for Move { from, to } in moves {
            let items = |side, records: &[usize]| {
                Vec::from_iter(records.iter().map(|&it| self.item(side, it)))
            };
            repaired.moves.push(Move { from: items(OLD, from), to: items(NEW, to) });
            to.iter().for_each(|&new| repaired.is_taken[self.item(NEW, new)] = true);
            for &old in from {
                let step = |&new: &usize| {
                    Some(Step { old, new, ways: to.len(), transfer: self.transfer(old, new)? })
                };
                let done = Vec::from_iter(to.iter().filter_map(step));
                let has_same_flow = done.iter().all(|step| step.transfer.is_exact);
                let items = Vec::from_iter(done.iter().map(|step| self.item(NEW, step.new)));
                let carried =
                    Carried::To { items, has_same_flow, is_exact: has_same_flow && to.len() == 1 };
                repaired.old[self.item(OLD, old)] =
                    Some(if done.is_empty() { Carried::Refused } else { carried });
                steps.extend(done);
            }
        }

        let kept = self.move_in(&steps, repaired);
        let mut counts = vec![None::<Counted>; self.sides[NEW].program.records.len()];
        for step in &mut steps {
            let mut counted = std::mem::take(&mut step.transfer.counted);
            counted.scale(kept[step.old]);
            add(&mut counts[step.new], counted);
        }
        let pools = Vec::from_iter(moves.iter().map(|it| &it.to[..]).filter(|to| to.len() > 1));
        let shares = units::shares(&self.sides[NEW].program, &pools, &counts);
        for (counted, &share) in counts.iter_mut().zip(&shares) {
            counted.iter_mut().for_each(|counted| counted.scale(share));
        }
        let is_new =
            Vec::from_iter((0..counts.len()).map(|new| !repaired.is_taken[self.item(NEW, new)]));
        let is_changed = self.move_out(&steps, &shares, &mut counts);
        self.fit_to_calls(&is_new, &mut counts);
        for step in steps.iter().filter(|step| is_changed[step.new] || kept[step.old] < 1.0) {
            if let Some(Carried::To { is_exact, .. }) = &mut repaired.old[self.item(OLD, step.old)]
            {
                *is_exact = false;
            }
        }

        self.forget_cold(&steps, &mut counts);
        let records = counts
            .into_iter()
            .zip(0..)
            .filter_map(|(counted, new)| Some((self.item(NEW, new), counted?)));
        repaired.records = records.collect();
        repaired.records.iter().for_each(|&(item, _)| repaired.is_taken[item] = true);
    }

    /// The share of its counts that each old record keeps, now that some of its calls are inlined.
    fn move_in(&self, steps: &[Step], repaired: &mut Repaired) -> Vec<f64> {
        let mut moved = vec![None::<(u64, usize)>; self.sides[OLD].program.records.len()];
        for step in steps {
            for &(callee, calls) in step.transfer.moved_in.iter().filter(|it| it.1 > 0) {
                let (sum, _) = moved[callee].get_or_insert((0, self.item(NEW, step.new)));
                *sum = sum.saturating_add(calls / step.ways as u64);
            }
        }
        let kept = moved.into_iter().enumerate().map(|(callee, moved)| {
            let Some((calls, caller)) = moved else { return 1.0 };
            let entries = self.entries(OLD, callee, &self.counted(callee));
            let share = ratio(calls, entries);
            if share >= 0.5 {
                repaired.old[self.item(OLD, callee)].get_or_insert(Carried::Inlined(caller));
            }
            // It keeps one call, since other callers may have come.
            if share < NEGLIGIBLE { 1.0 } else { (1.0 - share).max(ratio(1, entries)) }
        });
        kept.collect()
    }

    /// Gives callees that are no longer inlined their part of their callers' counts, and says which
    /// records that has changed.
    fn move_out(
        &self,
        steps: &[Step],
        shares: &[f64],
        counts: &mut [Option<Counted>],
    ) -> Vec<bool> {
        let mut parts = vec![None::<Counted>; counts.len()];
        for step in steps {
            for (callee, counted) in step.transfer.moved_out.iter().filter(|it| it.1.has_run()) {
                let mut counted = counted.clone();
                counted.scale(shares[step.new]);
                add(&mut parts[*callee], counted);
            }
        }
        let changes = parts.into_iter().enumerate().map(|(callee, part)| {
            let Some(part) = part else { return false };
            let own = counts[callee].as_ref().map_or(0, |own| self.entries(NEW, callee, own));
            let matters = self.entries(NEW, callee, &part) as f64 >= NEGLIGIBLE * own as f64;
            if matters {
                add(&mut counts[callee], part);
            }
            matters
        });
        changes.collect()
    }

    /// A function that never ran, and that changed code now calls, is better off with no record.
    /// So is one that such a function always calls.
    fn forget_cold(&self, steps: &[Step], counts: &mut [Option<Counted>]) {
        let (program, mut called) = (&self.sides[NEW].program, Vec::new());
        for step in steps.iter().filter(|step| !step.transfer.is_exact) {
            let calls = counts[step.new].iter().flat_map(|it| units::calls(program, step.new, it));
            called.extend(calls.filter(|&(_, count)| count > 0).map(|(callee, _)| callee));
        }
        while let Some(record) = called.pop() {
            if counts[record].take_if(|counted| !counted.has_run()).is_some() {
                let calls = program.records[record].shape.blocks[0].calls.iter();
                called
                    .extend(calls.filter_map(|call| program.target(call.callee.as_ref()?).record));
            }
        }
    }

    /// Gives each new function the calls that its callers make, if its own branches are known: from
    /// the places where it was inlined, or because it has none.
    fn fit_to_calls(&self, is_new: &[bool], counts: &mut [Option<Counted>]) {
        let program = &self.sides[NEW].program;
        let mut calls = vec![0u64; counts.len()];
        let count_calls = |caller: usize, counted: &Option<Counted>, calls: &mut [u64]| {
            for (callee, count) in counted.iter().flat_map(|it| units::calls(program, caller, it)) {
                calls[callee] = calls[callee].saturating_add(count);
            }
        };
        let new = Vec::from_iter((0..counts.len()).filter(|&record| is_new[record]));
        for old in (0..counts.len()).filter(|&record| !is_new[record] && !new.is_empty()) {
            count_calls(old, &counts[old], &mut calls);
        }
        // A loop's trips in a few calls say little of those in many others.
        let ceiling = |counted: &Counted| {
            counted.counters.iter().max().map_or(0, |most| most.saturating_mul(MOST_GROWTH))
        };
        let ceilings = Vec::from_iter(counts.iter().map(|it| it.as_ref().map_or(0, ceiling)));
        // New functions call each other.
        for _ in 0..NEW_CALL_DEPTH {
            let mut all = calls.clone();
            new.iter().for_each(|&caller| count_calls(caller, &counts[caller], &mut all));
            for &record in new.iter().filter(|&&record| all[record] > 0) {
                let shape = program.records[record].shape;
                if let Some(counted) = &mut counts[record] {
                    let most = counted.counters.iter().copied().max().unwrap_or(0);
                    let factor = ratio(all[record], self.entries(NEW, record, counted));
                    counted
                        .scale(factor.min(ratio(ceilings[record].max(all[record]), most)).max(1.0));
                } else if shape.blocks.len() == 1 && shape.counters.len() == 1 {
                    let counters = vec![all[record].min(MAX_COUNT)];
                    counts[record] = Some(Counted { counters, ..Counted::zero(shape) });
                }
            }
        }
    }
}

fn add(sum: &mut Option<Counted>, counted: Counted) {
    match sum {
        Some(sum) => sum.add(&counted),
        None => *sum = Some(counted),
    }
}
