//! Counts from samples that have only an address, as timers give them.
//!
//! The instructions of a block all run equally often, but few of them get a sample, and slow ones
//! get the most. So a block's samples are shared evenly among its instructions, and the blocks are
//! then made to agree with the [flow] between them. The result has the form of what branch stacks
//! give: a range for each block, and a branch for each direct call.

mod flow;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_binary::code::sweep::{Instruction, Kind};
use pgokit_perf::OUTSIDE;

use self::flow::Block;
use crate::Warning;
use crate::counts::{Counts, Fit, add};
use crate::program::{Part, Program, Result};

/// Keeps the fractions of a sample that the instructions of a long block get.
const SCALE: f64 = 100.0;

/// With fewer samples than this, the share that was missed cannot be estimated.
const LEAST_SAMPLES: u64 = 1000;
/// How much of the running time may be in blocks that have no sample.
const TOLERATED_SHARE: f64 = 0.03;

/// What the samples say, and how well.
#[derive(Default)]
pub(crate) struct Spread {
    pub(crate) counts: Counts,
    /// A sample in the middle of an instruction is of another build.
    pub(crate) fit: Fit,
    samples: u64,
    /// The blocks that have exactly one sample.
    singles: u64,
}

impl Spread {
    pub(crate) fn of(addresses: &HashMap<Address, u64>, program: &mut Program) -> Result<Self> {
        let samples: BTreeMap<_, _> = addresses.iter().map(|(&at, &count)| (at, count)).collect();
        let (mut spread, mut done, mut entries) = (Self::default(), BTreeSet::new(), Vec::new());
        for (&address, &count) in samples.iter().filter(|(_, count)| **count > 0) {
            if program.is_in_code(address)? {
                spread.fit.note(program.instruction_at(address)?.is_some(), count);
            }
            match program.part_at(address)? {
                Some(part) if done.contains(&part.start) => {}
                Some(part) => {
                    let parts = program.parts_of(part)?;
                    done.extend(parts.iter().map(|part| part.start));
                    entries.extend(spread.add_function(&parts, &samples, program)?);
                }
                // This only tells how much of the time is in code that is not described.
                None if program.is_in_code(address)? => {
                    let count = scaled(count as f64 / TYPICAL_BLOCK);
                    spread.counts.add_range(address, address, count);
                }
                None => {}
            }
        }
        spread.add_unseen_calls(&entries);
        Ok(spread)
    }

    /// Returns the count of each part's first block, unless that is in a loop.
    fn add_function(
        &mut self,
        parts: &[Part],
        samples: &BTreeMap<Address, u64>,
        program: &mut Program,
    ) -> Result<Vec<(Address, u64)>> {
        let code = parts.iter().map(|part| program.instructions(part.range()));
        let code = code.collect::<Result<Vec<_>>>()?;
        let mut targets = BTreeSet::new();
        for (part, instructions) in parts.iter().zip(&code) {
            let jumps = instructions.iter().filter(|it| it.kind != Kind::Call);
            // A jump to the start of another part may be a tail call of a namesake or a clone.
            let is_call =
                |to: &Address| *to != part.start && parts.iter().any(|it| it.start == *to);
            targets.extend(jumps.filter_map(Instruction::target).filter(|to| !is_call(to)));
        }

        let (mut all, mut owners) = (Vec::new(), Vec::new());
        for (part, instructions) in parts.iter().zip(&code) {
            for code in blocks(instructions, &targets) {
                let (first, last) = (code[0].address, code[code.len() - 1]);
                let hits = samples.range(first..last.end().max(first));
                let hits = hits.fold(0, |sum, (_, count)| count.saturating_add(sum));
                add(&mut self.samples, hits);
                self.singles += u64::from(hits == 1);
                all.push(Block { code, samples: hits, is_entry: first == part.start });
                owners.push(part);
            }
        }

        let mut entries = Vec::new();
        for ((block, part), runs) in all.iter().zip(owners).zip(flow::balance(&all)) {
            if runs == 0.0 {
                continue;
            }
            let (first, count) = (block.code[0].address, scaled(runs));
            self.counts.add_range(first, block.last().address, count);
            for (from, to) in calls(block.code, part.range()) {
                if program.entry_at(to)?.is_some() {
                    self.counts.add_branch(from, to, count);
                }
            }
            if block.is_entry && !targets.contains(&first) {
                entries.push((first, count));
            }
        }
        Ok(entries)
    }

    /// A function whose first block ran more often than its direct calls did was also called
    /// through a pointer, or from another binary.
    fn add_unseen_calls(&mut self, entries: &[(Address, u64)]) {
        let mut seen: HashMap<Address, u64> = HashMap::default();
        for (&(_, to), &count) in &self.counts.branches {
            add(seen.entry(to).or_default(), count);
        }
        for &(entry, count) in entries {
            if let rest @ 1.. = count.saturating_sub(seen.get(&entry).copied().unwrap_or(0)) {
                self.counts.add_branch(OUTSIDE, entry, rest);
            }
        }
    }

    /// A warning, if there are too few samples to tell the blocks that run from those that do not.
    ///
    /// The share of the samples that are alone in their block is about the chance that one more
    /// would fall in a block that has none (the Good-Turing estimate).
    pub(crate) fn doubt(&self) -> Option<Warning> {
        let Self { samples, singles, .. } = *self;
        let missed = singles as f64 / samples.max(1) as f64;
        let percent = (missed > TOLERATED_SHARE).then_some(missed * 100.0);
        (samples > 0 && (samples < LEAST_SAMPLES || percent.is_some()))
            .then_some(Warning::FewSamples { samples, percent })
    }
}

/// A warning if a recording has different events. Each kind of core may have its own of one name,
/// as in `cpu_core/cycles/u`.
pub(crate) fn check_events(events: Vec<String>) -> Option<Warning> {
    several_events(events).map(Warning::SeveralEvents)
}

/// The events, if they measure different things. One event on two kinds of core does not.
pub fn several_events(events: Vec<String>) -> Option<Vec<String>> {
    let names = events.iter().map(|event| event.split('/').nth(1).unwrap_or(event));
    let names: BTreeSet<_> = names.filter_map(|name| name.split(':').next()).collect();
    (names.len() > 1).then_some(events)
}

/// The instructions of a block in ordinary compiled code.
const TYPICAL_BLOCK: f64 = 5.0;

/// At least 1, since to a compiler 0 means cold.
fn scaled(samples_per_instruction: f64) -> u64 {
    ((samples_per_instruction * SCALE).round() as u64).max(1)
}

/// A block starts at the target of a jump and after any jump or return. A call does not end one.
fn blocks<'a>(
    instructions: &'a [Instruction],
    targets: &BTreeSet<Address>,
) -> impl Iterator<Item = &'a [Instruction]> {
    instructions.chunk_by(|before, next| {
        matches!(before.kind, Kind::Plain | Kind::Call) && !targets.contains(&next.address)
    })
}

/// The direct calls that run as often as their block, and the jump that may be a tail call.
fn calls(block: &[Instruction], part: Range<Address>) -> impl Iterator<Item = (Address, Address)> {
    block.iter().filter_map(move |it| {
        let to = it.target()?;
        (it.kind == Kind::Call || it.kind == Kind::Jump && !part.contains(&to))
            .then_some((it.address, to))
    })
}
