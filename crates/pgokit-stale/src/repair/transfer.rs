//! Carries the counts of one old record over to one function of the build.

use std::cell::OnceCell;

use pgokit_profdata::MAX_COUNT;
use pgokit_shapes::{Block, Counter, Shape, Site};

use super::blocks::Matching;
use super::body::{self, Body, Part};
use super::counted::{Counted, ratio, scale, scaled};
use super::inlining::Callees;
use super::sites::{self, Spot};
use super::{NEW, OLD, Repairer, evidence, inlining};
use crate::flow::{Flow, infer};

/// Callees are followed at most this many calls deep.
const MOST_EXPANSIONS: usize = 5;
/// The features that must become matched, on both sides together, for each that a callee adds.
const WORTH_EXPANDING: f32 = 0.8;
/// Blocks that are less alike than this count as different, however they were matched.
const UNRELATED: f32 = 0.3;
/// A function is too different if less than this of its work, before and after on average, is in
/// matched code, or less than the second on either side.
const LEAST_MEAN: f64 = 0.35;
const LEAST_EACH: f64 = 0.1;
/// With this much of its new work in matched code, it does not matter what was removed.
const NEARLY_ALL: f64 = 0.8;
/// How alike a function that never ran must be, to stay one that never runs.
const STILL_COLD: f32 = 0.5;

pub(super) struct Transfer {
    pub(super) counted: Counted,
    /// Whether these are the old record's own counts.
    pub(super) is_exact: bool,
    /// The old records that were inlined, each with the calls that it no longer gets.
    pub(super) moved_in: Vec<(usize, u64)>,
    /// The new records that were inlined before, each with what it now counts instead.
    pub(super) moved_out: Vec<(usize, Counted)>,
}

impl Transfer {
    fn plain(counted: Counted, is_exact: bool) -> Self {
        Self { counted, is_exact, moved_in: Vec::new(), moved_out: Vec::new() }
    }
}

/// Two bodies, matched, with the flow of the old one.
struct Comparison {
    bodies: [Body; 2],
    matching: Matching,
    flow: Flow,
    inferred: OnceCell<Option<Flow>>,
    /// For each old part, its record's counts and flow.
    sources: Vec<(Counted, Flow)>,
}

fn selects(shape: &Shape) -> Vec<(usize, Site)> {
    let counters = shape.counters.iter().enumerate();
    counters
        .filter_map(
            |(index, it)| if let Counter::Select(site) = it { Some((index, *site)) } else { None },
        )
        .collect()
}

/// Whether both have the same graph, with each counter and each site in the same place.
fn is_placed_alike(old: &Shape, new: &Shape) -> bool {
    let place = |counter: &Counter| match *counter {
        Counter::Select(site) => Counter::Select(Site { block: site.block, ..Site::default() }),
        other => other,
    };
    let sites = |shape: &Shape| {
        shape.value_sites.each_ref().map(|all| Vec::from_iter(all.iter().map(|it| it.block)))
    };
    let (from, to) = (old.blocks.iter(), new.blocks.iter());
    let is_same = |(a, b): (&Block, &Block)| {
        a.successors.iter().map(|it| it.block).eq(b.successors.iter().map(|it| it.block))
    };
    from.len() == to.len()
        && from.zip(to).all(is_same)
        && old.counters.iter().map(place).eq(new.counters.iter().map(place))
        && sites(old) == sites(new)
}

impl Repairer<'_> {
    /// Returns `None` if the two are too different.
    pub(super) fn transfer(&self, old: usize, new: usize) -> Option<Transfer> {
        let (before, after) =
            (&self.sides[OLD].program.records[old], &self.sides[NEW].program.records[new]);
        let counted = self.counted(old);
        let is_placed_alike = is_placed_alike(before.shape, after.shape);
        if is_placed_alike && before.content == after.content {
            return Some(Transfer::plain(counted, true));
        }
        if !counted.has_run() {
            let bags = [
                self.sides[OLD].program.bag(before.function),
                self.sides[NEW].program.bag(after.function),
            ];
            let is_alike = bags[OLD].similarity(bags[NEW]) >= STILL_COLD;
            return is_alike.then(|| Transfer::plain(Counted::zero(after.shape), is_placed_alike));
        }

        let mut comparison =
            self.compare([old, new].map(|record| vec![Part { record, call: None }]));
        let bodies = comparison.bodies.each_ref();
        let [from, to] = bodies.map(|body| (body.graph.len(), &body.graph.edges));
        if is_placed_alike && from == to {
            // The compiler would use the counts as they are. That is right unless blocks have moved.
            let in_place = Matching::in_place(bodies);
            let total = |matching: &Matching| matching.likeness.iter().sum::<f32>();
            if total(&in_place) + 0.01 >= total(&comparison.matching) {
                comparison.matching = in_place;
                if self.keeps_sites(&comparison) {
                    let is_alike = comparison.is_alike(&comparison.flow);
                    return is_alike.then(|| Transfer::plain(counted, true));
                }
            }
        }
        for _ in 0..MOST_EXPANSIONS {
            let mut tries = [Callees::Unpaired, Callees::All].into_iter();
            let Some(expanded) = tries.find_map(|it| self.expand(&comparison, it)) else { break };
            comparison = expanded;
        }

        let Comparison { bodies, flow: old_flow, .. } = &comparison;
        let flow = comparison.inferred()?;
        // What seemed a new name for the whole function may be that of a part, such as a loop's body.
        let is_renamed = self.sides[OLD].program.functions[before.function].name.stem
            != self.sides[NEW].program.functions[after.function].name.stem;
        let is_part = is_renamed
            && !(0.5..=2.0).contains(&ratio(flow.blocks[0].max(1), old_flow.blocks[0].max(1)));
        if is_part || !comparison.is_alike(flow) {
            return None;
        }
        let records = bodies[NEW].parts.iter().map(|part| part.record);
        let mut parts = records.zip(self.fill(&comparison, flow));
        let entries = |(part, index): (&Part, usize)| {
            (part.record, bodies[OLD].block_count(old_flow, index, 0))
        };
        Some(Transfer {
            counted: parts.next()?.1,
            is_exact: false,
            moved_in: bodies[OLD].parts.iter().zip(0..).skip(1).map(entries).collect(),
            moved_out: parts.collect(),
        })
    }

    fn compare(&self, [old, new]: [Vec<Part>; 2]) -> Comparison {
        let (mut sources, mut factors, mut unwinds) = (Vec::new(), Vec::<f64>::new(), false);
        for part in &old {
            let (shape, counted) =
                (self.sides[OLD].program.records[part.record].shape, self.counted(part.record));
            let own = counted.flow(shape, &body::graph(shape));
            let calls = |call: body::Place| {
                let (_, caller): &(_, Flow) = &sources[call.part];
                ratio(scale(caller.blocks[call.block], factors[call.part]), own.blocks[0])
            };
            factors.push(part.call.map_or(1.0, calls));
            unwinds |= shape
                .blocks
                .iter()
                .zip(&own.blocks)
                .any(|(it, &n)| n > 0 && body::is_landing_pad(it));
            sources.push((counted, own));
        }
        let bodies =
            [Body::new(&self.sides[OLD], old, unwinds), Body::new(&self.sides[NEW], new, unwinds)];
        let old = &bodies[OLD];
        let mut flow = Flow::filled(&old.graph, 0);
        for (index, node) in old.nodes.iter().enumerate() {
            let first = &node.pieces[0];
            flow.blocks[index] =
                scale(sources[first.part].1.blocks[first.block], factors[first.part]);
            old.graph.outgoing(index).for_each(|edge| flow.edges[edge] = flow.blocks[index]);
        }
        for (index, part) in old.parts.iter().enumerate() {
            let blocks =
                self.sides[OLD].program.records[part.record].shape.blocks.iter().enumerate();
            let edges = blocks.flat_map(|(block, it)| {
                (0..it.successors.len()).map(move |way| old.edge(index, block, way))
            });
            for (edge, &count) in edges.zip(&sources[index].1.edges) {
                edge.iter().for_each(|&edge| flow.edges[edge] = scale(count, factors[index]));
            }
        }
        Comparison {
            matching: Matching::new(bodies.each_ref()),
            bodies,
            flow,
            inferred: OnceCell::new(),
            sources,
        }
    }

    /// The comparison with more callees in the bodies, if there are any that belong there.
    fn expand(&self, comparison: &Comparison, callees: Callees) -> Option<Comparison> {
        let bodies = comparison.bodies.each_ref();
        let flows = [&comparison.flow, comparison.inferred()?];
        let more = [OLD, NEW].map(|side| {
            inlining::missing(
                &self.sides,
                bodies,
                &comparison.matching,
                side,
                callees,
                &flows[side].blocks,
            )
        });
        if more.iter().all(Vec::is_empty) {
            return None;
        }
        let expanded =
            self.compare([OLD, NEW].map(|side| [&bodies[side].parts[..], &more[side]].concat()));
        let ((matched, all), (matched_before, all_before)) =
            (expanded.features(), comparison.features());
        // A callee that is added on one side is matched with features that were there already.
        let sides = more.iter().filter(|parts| !parts.is_empty()).count() as f32;
        (matched - matched_before >= WORTH_EXPANDING * (all - all_before) / sides)
            .then_some(expanded)
    }

    /// The sites that `of` gives on both sides, and the old one of each new one.
    fn sites(
        &self,
        comparison: &Comparison,
        of: impl Fn(&Shape) -> Vec<(usize, Site)>,
    ) -> Vec<(Spot, Option<Spot>)> {
        let [old, new] =
            [OLD, NEW].map(|side| sites::spots(&self.sides[side], &comparison.bodies[side], &of));
        let partners = sites::pair([&old, &new], &comparison.matching);
        new.into_iter()
            .zip(partners)
            .map(|(spot, partner)| (spot, partner.map(|it| old[it])))
            .collect()
    }

    fn value_sites(&self, comparison: &Comparison, kind: usize) -> Vec<(Spot, Option<Spot>)> {
        self.sites(comparison, |shape| {
            shape.value_sites[kind].iter().copied().enumerate().collect()
        })
    }

    /// Whether no select and no value site has taken the place of another.
    fn keeps_sites(&self, comparison: &Comparison) -> bool {
        let values = (0..3).flat_map(|kind| self.value_sites(comparison, kind));
        values
            .chain(self.sites(comparison, selects))
            .all(|(new, old)| old.is_none_or(|old| old.index == new.index))
    }

    /// The record of each part of the new body.
    fn fill(&self, comparison: &Comparison, flow: &Flow) -> Vec<Counted> {
        let (body, program) = (&comparison.bodies[NEW], &self.sides[NEW].program);
        let mut parts = Vec::from_iter(body.parts.iter().enumerate().map(|(index, part)| {
            let shape = program.records[part.record].shape;
            let count = |counter: &Counter| match *counter {
                Counter::Block(block) => body.block_count(flow, index, block as usize),
                Counter::Edge { from, successor } => {
                    body.edge_count(flow, index, from as usize, successor as usize)
                }
                Counter::Select(_) => 0,
            };
            let counters = shape.counters.iter().map(|it| count(it).min(MAX_COUNT)).collect();
            Counted { counters, ..Counted::zero(shape) }
        }));

        // A site keeps its proportion to its block.
        let source = |old: Spot, site: fn(&Shape, usize, usize) -> Option<Site>, kind| {
            let (counted, flow) = &comparison.sources[old.part];
            let shape = self.sides[OLD].program.records
                [comparison.bodies[OLD].parts[old.part].record]
                .shape;
            let runs = flow.blocks[site(shape, kind, old.index)?.block as usize];
            (runs > 0).then_some((counted, runs))
        };
        let select = |shape: &Shape, _, index: usize| {
            if let Counter::Select(site) = shape.counters[index] { Some(site) } else { None }
        };
        for (new, old) in self.sites(comparison, selects) {
            let count = flow.blocks[new.node].min(MAX_COUNT);
            let known = old.and_then(|old| {
                source(old, select, 0)
                    .map(|(counted, runs)| scale(counted.counters[old.index], ratio(count, runs)))
            });
            parts[new.part].counters[new.index] = known.unwrap_or(count / 2).min(count);
        }
        for kind in 0..3 {
            for (new, old) in self.value_sites(comparison, kind) {
                if let Some(old) = old
                    && let Some((counted, runs)) = source(
                        old,
                        |shape, kind, index| shape.value_sites[kind].get(index).copied(),
                        kind,
                    )
                    && let Some(values) = counted.sites[kind].get(old.index)
                {
                    parts[new.part].sites[kind][new.index] =
                        scaled(values, ratio(flow.blocks[new.node], runs));
                }
            }
        }
        parts
    }
}

impl Comparison {
    /// The flow of the new body.
    fn inferred(&self) -> Option<&Flow> {
        let evidence = || evidence::gather(self.bodies.each_ref(), &self.matching, &self.flow);
        self.inferred.get_or_init(|| infer(&self.bodies[NEW].graph, &evidence())).as_ref()
    }

    /// How alike a block of either side is with its partner.
    fn likeness(&self, side: usize, block: usize) -> f32 {
        let partner = self.matching.partners[side][block];
        partner.map_or(0.0, |partner| {
            self.matching.likeness[if side == OLD { partner } else { block }]
        })
    }

    /// How many features of both sides have a counterpart, and how many there are.
    fn features(&self) -> (f32, f32) {
        let mut sums = (0.0, 0.0);
        for (side, body) in self.bodies.iter().enumerate() {
            for (block, size) in body.nodes.iter().map(|node| node.bag.len() as f32).enumerate() {
                sums = (sums.0 + size * self.likeness(side, block), sums.1 + size);
            }
        }
        sums
    }

    /// The share of one side's executed instructions that is in matched code.
    fn explained(&self, side: usize, flow: &Flow) -> f64 {
        let (mut matched, mut all) = (0.0, 0.0);
        for (block, node) in self.bodies[side].nodes.iter().enumerate() {
            let work = flow.blocks[block] as f64 * node.bag.len() as f64;
            matched += work
                * f64::from(
                    ((self.likeness(side, block) - UNRELATED) / (1.0 - UNRELATED)).max(0.0),
                );
            all += work;
        }
        if all > 0.0 { matched / all } else { 0.0 }
    }

    /// Whether `flow`, of the new body, rests on enough of the old counts.
    fn is_alike(&self, flow: &Flow) -> bool {
        let (old, new) = (self.explained(OLD, &self.flow), self.explained(NEW, flow));
        // Without a branch there is nothing to get wrong, and the calls are known.
        self.bodies.iter().all(|body| body.nodes.len() == 1)
            || new >= NEARLY_ALL
            || ((old + new) / 2.0 >= LEAST_MEAN && old.min(new) >= LEAST_EACH)
    }
}
