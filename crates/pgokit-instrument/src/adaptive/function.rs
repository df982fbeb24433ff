//! Samples one function.

use std::collections::HashMap;

use super::body::Body;
use super::calls::{self, Freedom};
use super::cold::Cold;
use super::copies::Copies;
use super::entry::{self, Entry};
use super::floors::Floors;
use super::graph::Loop;
use super::heirs::{self, Heir, Heirs};
use super::induction::{self, Induction};
use super::markers::Markers;
use super::plan::{self, Plan, Shape};
use super::records::{self, Amounts, Records};
use super::sites::Checks;
use super::weave::{self, Pieces};
use super::weights::{self, Counting};
use super::{demote, promote, spill, split};
use crate::llvm::{Builder, Module, Value};
use crate::{Job, OptLevel};

/// From this [cost](super::body::Facts::cost), an heir that is one segment counts its first calls
/// exactly. The test for that would be a large part of a smaller one.
const LARGE_FUNCTION: usize = 150;

/// What the functions of a module share.
pub(super) struct Sampler<'a, 'c> {
    pub(super) module: &'a Module<'c>,
    pub(super) markers: &'a Markers<'c>,
    pub(super) job: &'a Job,
    pub(super) cold: Cold<'a, 'c>,
    pub(super) entry: Entry<'a, 'c>,
    pub(super) heirs: Heirs<'c>,
}

/// A function, and what has been decided for it.
struct Planned<'c> {
    symbol: Value<'c>,
    body: Body<'c>,
    loops: Vec<(Loop, Shape)>,
    inductions: Vec<Option<Induction<'c>>>,
    plan: Plan,
    floors: Floors,
    amounts: Vec<Amounts<'c>>,
    /// For an heir, how deeply its loops nest.
    nesting: Option<usize>,
}

impl<'c> Sampler<'_, 'c> {
    /// Returns the functions that now hold its code.
    pub(super) fn sample(&mut self, symbol: Value<'c>, freedom: Freedom) -> Vec<Value<'c>> {
        let body = Body::read(symbol, self.markers, &self.heirs);
        let Body { graph, facts, .. } = &body;
        let dead_ends = plan::dead_ends(graph, facts);
        if graph.order.iter().all(|&node| !facts[node].updates || dead_ends[node])
            || self.cold.holds(symbol, &body, self.markers)
        {
            for &block in &body.blocks {
                weights::apply(block, Counting::Exactly, self.markers, &self.heirs);
            }
            return vec![symbol];
        }
        let (loops, inductions): (Vec<_>, Vec<_>) = (graph.loops().into_iter())
            .map(|natural| {
                let (shape, induction) = induction::shape(self.module, &body, &natural, &dead_ends);
                ((natural, shape), induction)
            })
            .unzip();
        let unroll = self.job.tuning.unroll_loops && self.job.tuning.level != OptLevel::O0;
        let plan = plan::plan(graph, facts, dead_ends, &loops, unroll);
        let floors = Floors::new(graph, facts, &plan);
        let amounts = records::amounts(&body, &floors, self.markers, &self.heirs);
        let nesting = calls::nesting(&body, loops.iter().map(|(natural, _)| natural))
            .filter(|_| freedom.can_inherit && plan.copied[0]);

        let planned = Planned { symbol, body, loops, inductions, plan, floors, amounts, nesting };
        if planned.plan.is_one_segment() && (nesting.is_some() || freedom.can_forward) {
            self.split(&planned, freedom)
        } else {
            vec![self.weave(&planned)]
        }
    }

    /// Declares the function that takes a weight. The linker merges those of a repeated heir.
    fn declare_weighted(
        &self,
        Planned { symbol, nesting, .. }: &Planned<'c>,
        suffix: &str,
    ) -> Value<'c> {
        let weight = Some(heirs::weight_type(self.module));
        let function = heirs::declare(self.module, *symbol, suffix, weight);
        if nesting.is_some() && calls::is_repeated(*symbol) {
            heirs::share(function);
            self.module.give_group(function);
        } else {
            function.join_group_of(*symbol);
        }
        function
    }

    /// Makes the counted copy a function of its own.
    fn split(&mut self, planned: &Planned<'c>, freedom: Freedom) -> Vec<Value<'c>> {
        let Planned { symbol, ref body, ref plan, nesting, .. } = *planned;
        let (module, markers) = (self.module, self.markers);
        let counted = self.declare_weighted(planned, ".counted");
        let records = Records::new(module, counted, &planned.floors, &planned.amounts, &[]);
        let cost: usize = body.facts.iter().map(|facts| facts.cost).sum();
        let starts_cold = nesting.is_some()
            && cost >= LARGE_FUNCTION
            && freedom.can_forward
            && !symbol.has_group();

        let twins = split::copy_body(module, symbol, counted);
        let builder = Builder::before(twins[0].instructions()[0]);
        let (slot, mut weight) =
            (builder.alloca(module.int(64)), heirs::weight_parameter(&builder, counted));
        if starts_cold {
            weight = builder.call(markers.inherit, &[records.flags, records.data, weight]);
        }
        builder.store(weight, slot);
        for ((&block, &twin), &exact) in body.blocks.iter().zip(&twins).zip(&plan.exact) {
            for (block, counting) in [(block, Counting::Never), (twin, Counting::Weighted(slot))] {
                let counting = if exact { Counting::Exactly } else { counting };
                weights::apply(block, counting, markers, &self.heirs);
            }
        }

        let first = body.blocks[0];
        let go_to_counted = |builder: Builder<'c>, weight| {
            let weight = heirs::weight_argument(&builder, counted, weight);
            builder.forward(first.function(), counted, Some(weight));
        };
        let Some(nesting) = nesting else {
            let (builder, weight) = self.entry.check(demote::add_entry(first), first, &records);
            go_to_counted(builder, weight);
            return vec![symbol, counted];
        };
        let uncounted = heirs::declare(module, symbol, ".uncounted", None);
        uncounted.take_body(symbol);
        if counted.has_group() {
            heirs::share(uncounted);
            uncounted.join_group_of(counted);
        }
        if starts_cold {
            let none = module.int(64).zero();
            go_to_counted(self.entry.test(demote::add_entry(first), first, &records, none), none);
        }
        self.heirs.add(Heir {
            symbol,
            uncounted: Some(uncounted),
            weighted: counted,
            records,
            starts_cold,
            nesting,
        });
        vec![uncounted, counted]
    }

    /// Puts both copies in one function, with checks between them.
    fn weave(&mut self, planned: &Planned<'c>) -> Value<'c> {
        let Planned { symbol, ref body, ref plan, ref loops, nesting, .. } = *planned;
        let (module, markers) = (self.module, self.markers);
        let (mut bounded, mut rounds) = (Vec::new(), HashMap::new());
        for ((natural, _), induction) in loops.iter().zip(&planned.inductions) {
            let Some(induction) = induction.filter(|_| plan.bounded.contains(&natural.header))
            else {
                continue;
            };
            let slot = Builder::before(body.blocks[0].instructions()[0]).alloca(module.int(64));
            for (from, _) in natural.entries(&body.graph) {
                let builder = Builder::before(body.blocks[from].terminator());
                builder.store(induction.rounds(&builder), slot);
            }
            rounds.insert(natural.header, slot);
            bounded.push((natural, promote::is_empty(body, natural, markers)));
        }
        loops.iter().rev().for_each(|(natural, _)| spill::idle_variables(body, natural));

        let function = nesting.map_or(symbol, |_| self.declare_weighted(planned, ".sampled"));
        if function != symbol {
            function.take_body(symbol);
        }
        let checks = &Checks::new(plan, &planned.floors, function, self.entry.sites);
        let records =
            Records::new(module, function, &planned.floors, &planned.amounts, &checks.sites);
        let demoted = &demote::demote(body, plan.heads.keys().copied());
        let copies = &Copies::make(demoted, plan);
        let (weight, rounds) = (demoted.slot(module.int(64)), &rounds);
        let pieces =
            Pieces { markers, plan, demoted, copies, checks, records: &records, rounds, weight };
        if let Some(counted) = weave::weave(module, &pieces) {
            let (block, first) = (demoted.entry, body.blocks[0]);
            block.terminator().erase();
            let (builder, own) = match nesting {
                None => self.entry.check(block, first, &records),
                Some(_) => {
                    let given = heirs::weight_parameter(&entry::located(block), function);
                    let builder = self.entry.test(block, first, &records, given);
                    let own = builder.call(markers.inherit, &[records.flags, records.data, given]);
                    (builder, own)
                }
            };
            builder.store(own, weight);
            builder.jump(counted);
        }
        bounded.iter().for_each(|&(natural, is_empty)| pieces.promote(natural, is_empty));
        pieces.weigh_updates(&self.heirs);
        if let Some(nesting) = nesting {
            self.heirs.add(Heir {
                symbol,
                uncounted: None,
                weighted: function,
                records,
                starts_cold: true,
                nesting,
            });
        }
        function
    }
}
