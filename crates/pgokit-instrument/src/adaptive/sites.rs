//! Gives each check of a module its place in a lane.

use std::collections::HashMap;

use super::floors::Floors;
use super::graph::{Edge, Node};
use super::plan::Plan;
use crate::lanes::{self, Lanes};
use crate::llvm::Value;

/// The bytes in a site.
const SITE: usize = 4;
/// The words before the first site: the lane's owner, and the random number of `pgokit.thin`.
pub(super) const HEADER: usize = 2 * SITE;

/// A bounded loop has a site for each magnitude that `pgokit.pass.long` tells apart.
const MAGNITUDES: usize = 4;

/// The fewest lanes, which a module has if all of its functions are in section groups.
const FEWEST_LANES: usize = 16;

#[derive(Default)]
pub(super) struct Sites {
    count: usize,
    /// Those of functions in section groups, such as C++ templates.
    grouped: usize,
}

impl Sites {
    /// Takes `count` sites for a function. Returns the offset of the first from `pgokit.lane`.
    pub(super) fn take(&mut self, function: Value, count: usize) -> usize {
        let first = lanes::FIRST + HEADER + SITE * self.count;
        self.count += count;
        self.grouped += if function.has_group() { count } else { 0 };
        first
    }

    /// The linker keeps one copy of a group, but every module's sites for it. Fewer lanes for
    /// those keep the state of a large C++ program in proportion to its code.
    pub(super) fn lanes(&self) -> Lanes {
        let spared = (lanes::MOST - FEWEST_LANES) * self.grouped / self.count.max(1);
        Lanes { count: lanes::MOST - spared, bytes: HEADER + SITE * self.count }
    }
}

/// Why there is a check within a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reason {
    Long,
    Rare,
    Exit,
    Tick,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Check {
    /// Its index in [`Checks::sites`].
    pub(super) site: usize,
    /// The region in which its segments begin.
    pub(super) region: Option<usize>,
}

/// The sites within one function.
pub(super) struct Checks<'a> {
    plan: &'a Plan,
    floors: &'a Floors,
    /// The offset and the floor of each.
    pub(super) sites: Vec<(usize, usize)>,
    indices: HashMap<Key, usize>,
}

/// What the checks that share a site have in common: a reason, a floor and perhaps a node.
type Key = (Reason, usize, Option<Node>);

impl<'a> Checks<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        floors: &'a Floors,
        function: Value,
        all: &mut Sites,
    ) -> Self {
        let mut checks = Self { plan, floors, sites: Vec::new(), indices: HashMap::new() };
        let heads = plan.heads.iter().map(|(&node, steps)| ((node, node), steps));
        for (edge, steps) in plan.edges.iter().map(|(&edge, steps)| (edge, steps)).chain(heads) {
            let reasons = [
                (Reason::Long, steps.enters_bounded, MAGNITUDES),
                (Reason::Rare, steps.checks, 1),
                (Reason::Exit, steps.leaves.is_some() && !steps.checks, 1),
                (Reason::Tick, steps.ticks && !steps.checks, 1),
            ];
            for (reason, _, count) in reasons.into_iter().filter(|&(_, applies, _)| applies) {
                let key = checks.key(reason, edge);
                checks.indices.entry(key).or_insert_with(|| {
                    let (index, first) = (checks.sites.len(), all.take(function, count));
                    checks.sites.extend((0..count).map(|site| (first + SITE * site, key.1)));
                    index
                });
            }
        }
        checks
    }

    /// The ticks of a region share a site, however many edges they are on.
    fn key(&self, reason: Reason, edge @ (_, to): Edge) -> Key {
        let floor = self.floors.of(self.plan.region_around(edge), to);
        (reason, floor, (reason != Reason::Tick).then_some(to))
    }

    /// For the head of a node, the edge is from that node to itself.
    pub(super) fn on(&self, reason: Reason, edge: Edge) -> Check {
        Check { site: self.indices[&self.key(reason, edge)], region: self.plan.region_around(edge) }
    }
}
