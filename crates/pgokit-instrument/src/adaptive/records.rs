//! The constant data of a sampled function, and its flags.
//!
//! The data is pairs of 32-bit words. An address is stored as its distance from the word.
//!
//! | Pair | First word | Second word |
//! |---|---|---|
//! | The start of a floor | Its flag | How many pairs follow |
//! | A part of a floor | A counter, or another floor | The amount, or 0 for a floor |
//! | A site | Its offset in a lane | Its floor |
//!
//! The flags are 64-bit words: two for `pgokit.skips`, and then one for each floor. They are in a
//! section that the runtime clears when sampling starts afresh.

use std::collections::HashMap;

use super::body::Body;
use super::floors::{Floor, Floors};
use super::heirs::Heirs;
use super::markers::Markers;
use crate::llvm::{Builder, Kind, Linkage, Module, Value};

const FLAGS_SECTION: &str = "__pgokit_flags";
const FIRST_FLOOR_FLAG: usize = 2;

/// The counters of a floor with their amounts, and the floors of its callees with 0.
pub(super) type Amounts<'c> = Vec<(Value<'c>, u64)>;

/// What each floor adds. The function must still have its updates, and only one copy.
pub(super) fn amounts<'c>(
    body: &Body<'c>,
    floors: &Floors,
    markers: &Markers<'c>,
    heirs: &Heirs<'c>,
) -> Vec<Amounts<'c>> {
    // For each node, its counters, each with its step if that is constant, and its callees' floors.
    let item = |instruction: Value<'c>| match heirs.called_by(instruction) {
        Some(heir) => Some((heir.floor_for_callers()?, Some(0))),
        None if instruction.callee() == Some(markers.count) => {
            let [counter, step] = instruction.arguments()[..] else { return None };
            let is_constant = matches!(counter.kind(), Kind::Variable | Kind::Expression);
            let step = step.integer().map(i64::cast_unsigned);
            (is_constant && step != Some(0)).then_some((counter, step))
        }
        None => None,
    };
    let items: Vec<Vec<_>> = (body.blocks.iter())
        .map(|block| block.instructions().into_iter().filter_map(item).collect())
        .collect();
    let of_floor = |floor: &Floor| {
        // A select's counter has a step of 0 or 1. Each trip is then made twice, once each way.
        let mut steps = floor.passes.keys().flat_map(|&node| &items[node]);
        let repeats = if steps.any(|(_, step)| step.is_none()) { 2 } else { 1 };
        let (mut amounts, mut places) = (Amounts::new(), HashMap::new());
        for (&node, &passes) in &floor.passes {
            for &(target, step) in &items[node] {
                let place = *places.entry(target).or_insert_with(|| {
                    amounts.push((target, 0));
                    amounts.len() - 1
                });
                let each = step.map_or(1, |step| step.saturating_mul(repeats));
                amounts[place].1 =
                    amounts[place].1.saturating_add(each.saturating_mul(passes.into()));
            }
        }
        amounts
    };
    floors.all.iter().map(of_floor).collect()
}

pub(super) struct Records<'c> {
    /// It starts with the floor of the function's entry.
    pub(super) data: Value<'c>,
    pub(super) flags: Value<'c>,
    first_site: usize,
}

impl<'c> Records<'c> {
    /// `sites` has the offset and the floor of each.
    pub(super) fn new(
        module: &Module<'c>,
        function: Value<'c>,
        floors: &Floors,
        amounts: &[Amounts<'c>],
        sites: &[(usize, usize)],
    ) -> Self {
        let mut starts = vec![0];
        for (index, floor) in floors.all.iter().enumerate() {
            starts.push(starts[index] + 1 + floor.others.len() + amounts[index].len());
        }
        let (word, first_site) = (module.int(32), starts[floors.all.len()]);
        let add = |name, initial, alignment| {
            let variable = module.add_variable(name, initial);
            variable.set_linkage(Linkage::Private);
            variable.set_alignment(alignment);
            variable.join_group_of(function);
            variable
        };
        let data = add("pgokit.records", word.array(2 * (first_site + sites.len())).zero(), 4);
        let flags = module.int(64).array(FIRST_FLOOR_FLAG + floors.all.len());
        let flags = add("pgokit.flags", flags.zero(), 8);
        flags.set_section(FLAGS_SECTION);

        let number = |number: u64| word.constant(number.min(i32::MAX as u64));
        let to = |from: usize, target, bytes: usize| {
            module.distance(data, 4 * from as i64 - bytes as i64, target)
        };
        let mut words = Vec::new();
        for (index, (floor, amounts)) in floors.all.iter().zip(amounts).enumerate() {
            let length = (floor.others.len() + amounts.len()) as u64;
            words.extend([to(words.len(), flags, 8 * (FIRST_FLOOR_FLAG + index)), number(length)]);
            for &other in &floor.others {
                words.extend([to(words.len(), data, 8 * starts[other]), number(0)]);
            }
            for &(target, amount) in amounts {
                words.extend([to(words.len(), target, 0), number(amount)]);
            }
        }
        for &(offset, floor) in sites {
            words.extend([number(offset as u64), to(words.len() + 1, data, 8 * starts[floor])]);
        }
        data.fill_table(word, &words);
        Self { data, flags, first_site }
    }

    /// The address of a site's pair.
    pub(super) fn site(&self, builder: &Builder<'c>, index: usize) -> Value<'c> {
        let pair = builder.int(64).constant((self.first_site + index) as u64);
        builder.element(builder.int(32).array(2), self.data, pair)
    }
}
