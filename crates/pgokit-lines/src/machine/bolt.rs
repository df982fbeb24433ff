//! Profiles for BOLT, which count the edges of each function's graph, or sampled addresses.

use std::collections::BTreeMap;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_binary::code::Program;
use pgokit_binary::code::sweep::Kind as Transfer;
use pgokit_binary::{Address, Binary};
use pgokit_bolt::Mode;
use pgokit_bolt::fit::{self, Match};
use pgokit_bolt::merge::{Kind, Merged};
use pgokit_bolt::model::{Arrival, Cause, Position, Profile};
use pgokit_bolt::recorded::BOLT_NOTE;

use super::Activity;
use crate::builder::Builder;
use crate::code::Code;
use crate::draft::{add, total};
use crate::{Accuracy, Annotation, Call, Error, Options, Target, Unit, When};

impl Annotation {
    /// Places fdata or YAML by the debug information of the binary that it describes.
    pub fn of_bolt(merged: &Merged, binary: &Binary, options: Options) -> Result<Self, Boxed> {
        let unusable = |error: pgokit_binary::Error| error.in_file(binary.path());
        let (program, profile) = (Program::read(binary).map_err(unusable)?, Profile::new(merged));
        if program.has_section(BOLT_NOTE) {
            return Err(Error::Rewritten.in_file(binary.path()).into());
        }
        let matches = fit::find(merged, &profile, &program).map_err(unusable)?;
        Self::of_bolt_matches(merged, &profile, &matches, binary, options)
    }

    /// The same, for a caller that has already found the profile's functions in the binary.
    pub fn of_bolt_matches(
        merged: &Merged,
        profile: &Profile,
        matches: &[Match],
        binary: &Binary,
        options: Options,
    ) -> Result<Self, Boxed> {
        let mut code = Code::read(binary)?;
        let (Kind::Fdata { mode, .. } | Kind::Yaml { mode }) = merged.kind();
        let has_branches = mode == Mode::Branches;
        let unit = if has_branches { Unit::Instructions } else { Unit::Samples };
        let mut builder = Builder::new(Accuracy::Samples, unit, options);
        let functions = profile.functions.iter().enumerate();
        let functions = functions.filter(|(_, it)| !it.symbol.ends_with(b"@PLT"));
        let mut otherwise = Error::OtherProgram;
        for row in options.choose(functions.map(|(row, it)| (row, &it.symbol, it.total()))) {
            let counts = &profile.functions[row];
            let found = matches[row].code();
            let fitting =
                counts.arrivals.iter().filter(|it| found.is_some_and(|code| code.admits(it)));
            let fitting = Vec::from_iter(fitting);
            // In a function that has changed, a few offsets still fit by chance.
            let fits =
                u128::from(total(fitting.iter().map(|it| it.hits.count))) * 2 >= counts.total();
            let Some(found) = found.filter(|_| fits) else {
                builder.add(None, counts.total() > 0);
                continue;
            };
            otherwise = Error::NoLines;
            let range = found.address..Address(found.address.0.saturating_add(found.size));
            let symbol = &counts.symbol[..];
            let mut activity =
                Activity::new(symbol.into(), code.instructions(&range)?, has_branches);
            if has_branches {
                activity.entries = Some(counts.entries().try_into().unwrap_or(u64::MAX));
                activity.add_edges(found, &fitting);
                activity.add_calls(found, profile, row);
            } else {
                fitting.iter().for_each(|arrival| activity.add_arrival(found, arrival));
            }
            let described = code.describe(&range, &mut builder)?;
            builder.add(described.map(|it| activity.draft(&it)), counts.total() > 0);
        }
        code.finish(builder, otherwise)
    }
}

impl Activity {
    /// The indexes of a block's instructions.
    fn block(&self, code: &fit::Code, block: usize) -> std::ops::Range<usize> {
        let Some(block) = code.cfg.as_ref().and_then(|cfg| cfg.blocks.get(block)) else {
            return 0..0;
        };
        let start = code.address.0.saturating_add(block.offset.into());
        let end = start.saturating_add(block.size.into());
        self.index_from(Address(start))..self.index_from(Address(end))
    }

    /// YAML has samples only by block, so the block's instructions share them.
    fn add_arrival(&mut self, code: &fit::Code, &Arrival { at, hits, .. }: &Arrival) {
        let shared = match at {
            Position::Block(block, _) => self.block(code, block as usize),
            Position::Offset(_) => 0..0,
        };
        let size = shared.len() as u64;
        for (nth, count) in (0..).zip(&mut self.counts[shared]) {
            add(count, hits.count / size + u64::from(nth < hits.count % size));
        }
        if let Some(address) = code.address_of(at).filter(|_| size == 0) {
            self.add_samples(address, hits.count);
        }
    }

    /// A sample may have caught only the way into a block, or only the way out. The larger counts.
    fn add_edges(&mut self, code: &fit::Code, arrivals: &[&Arrival]) {
        let Some(cfg) = &code.cfg else {
            // Without a graph, only the places where branches landed are known.
            return arrivals.iter().for_each(|arrival| self.add_arrival(code, arrival));
        };
        let mut sums = vec![[0; 3]; cfg.blocks.len()];
        let mut edges = BTreeMap::<usize, BTreeMap<usize, u64>>::new();
        for &&Arrival { cause, at, hits } in arrivals {
            let Some((to, true)) = code.block_of(at) else { continue };
            // A return may repeat the edge from its call, which a function's start cannot have.
            let is_entry = !matches!(cause, Cause::Edge(_)) && to != 0;
            add(&mut sums[to][usize::from(is_entry)], hits.count);
            if let Cause::Edge(from) = cause
                && let Some((from, _)) = code.block_of(from)
            {
                add(&mut sums[from][2], hits.count);
                add(edges.entry(from).or_default().entry(to).or_default(), hits.count);
            }
        }
        let address = |offset: u32| Address(code.address.0.saturating_add(offset.into()));
        for (index, (block, sums)) in cfg.blocks.iter().zip(sums).enumerate() {
            let range = self.block(code, index);
            self.counts[range].fill(sums.into_iter().max().unwrap_or(0));
            let branch = address(block.last_instruction);
            let Some(last) = self.index_at(branch).map(|it| self.instructions[it]) else {
                continue;
            };
            let mut taken = edges.remove(&index).unwrap_or_default();
            block
                .successors
                .iter()
                .for_each(|&next| add(taken.entry(next as usize).or_default(), 0));
            let arms = taken.into_iter().filter_map(|(next, count)| {
                let to = address(cfg.blocks.get(next)?.offset);
                let when = match last.kind {
                    Transfer::ConditionalJump if last.target() == Some(to) => When::True,
                    Transfer::ConditionalJump => When::False,
                    Transfer::IndirectJump => When::Jump,
                    _ => return None,
                };
                Some((when, to, count))
            });
            self.branches.push((branch, arms.collect()));
        }
    }

    fn add_calls(&mut self, code: &fit::Code, profile: &Profile, row: usize) {
        let calls = &profile.functions[row].calls;
        for calls in calls.chunk_by(|a, b| a.from == b.from) {
            let Some(address) = code.address_of(calls[0].from) else { continue };
            let instruction = self.index_at(address).map(|index| self.instructions[index]);
            let Some(instruction) = instruction.filter(|it| it.kind != Transfer::Return) else {
                continue;
            };
            let targets = calls.iter().filter_map(|call| {
                let symbol = profile.functions[call.callee?].symbol[..].into();
                Some(Target { symbol, count: call.hits.count })
            });
            let call = Call {
                count: total(calls.iter().map(|call| call.hits.count)),
                is_indirect: instruction.kind != Transfer::Plain && instruction.target().is_none(),
                targets: targets.collect(),
                ..Call::default()
            };
            self.calls.push((address, call));
        }
    }
}
