//! The sampled address and the call chain of each sample.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use pgokit_base::diagnostic::Boxed;
use pgokit_binary::Address;
use pgokit_binary::code::sweep::Kind;
use pgokit_perf::{OUTSIDE, Samples};

use crate::builder::Builder;
use crate::code::Code;
use crate::draft::{add, total};
use crate::{Frame, Unit};

const OTHER_CODE: &[u8] = b"[other code]";

/// How many samples had each chain: the sampled address, and then return addresses.
#[derive(Default)]
pub(super) struct Chains {
    counts: HashMap<Vec<Address>, u64>,
    pub(super) has_branches: bool,
}

/// The same in order, with each call in place of its return address. Code that is in no function of
/// the binary is [`OUTSIDE`].
pub(super) struct Stacks(BTreeMap<Vec<Address>, u64>);

impl Chains {
    pub(super) fn add(&mut self, samples: &Samples) {
        self.has_branches |= samples.has_branches();
        let mut chain = Vec::new();
        for sample in samples.iter() {
            let mut callers = sample.call_chain().peekable();
            callers.next_if_eq(&sample.address());
            let addresses = [sample.address()].into_iter().chain(callers);
            chain.clear();
            chain.extend(addresses.map(|address| sample.locate(address).unwrap_or(OUTSIDE)));
            chain.dedup_by(|a, b| [*a, *b] == [OUTSIDE; 2]);
            match self.counts.get_mut(&chain) {
                Some(count) => add(count, 1),
                None => drop(self.counts.insert(chain.clone(), 1)),
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(it, n)| add(self.counts.entry(it).or_default(), n));
    }

    pub(super) fn resolve(self, code: &Code) -> Result<Stacks, Boxed> {
        let returns =
            BTreeSet::from_iter(self.counts.keys().flat_map(|chain| &chain[1..]).copied());
        let (mut calls, mut decoded) = (HashMap::default(), (OUTSIDE, Vec::new()));
        for address in returns {
            let Some((_, range)) = code.function_at(Address(address.0.wrapping_sub(1))) else {
                continue;
            };
            if decoded.0 != range.start {
                decoded = (range.start, code.instructions(&range)?);
            }
            let before = decoded.1[..decoded.1.partition_point(|it| it.address < address)].last();
            // After the kernel's frames comes the instruction that it interrupted.
            let call = before.filter(|it| it.kind == Kind::Call && it.end() == address);
            calls.extend(call.map(|call| (address, call.address)));
        }
        let mut stacks = BTreeMap::new();
        for (mut chain, count) in self.counts {
            chain[1..].iter_mut().for_each(|it| *it = calls.get(it).copied().unwrap_or(*it));
            chain
                .iter_mut()
                .filter(|it| code.function_at(**it).is_none())
                .for_each(|it| *it = OUTSIDE);
            chain.dedup_by(|a, b| [*a, *b] == [OUTSIDE; 2]);
            add(stacks.entry(chain).or_default(), count);
        }
        Ok(Stacks(stacks))
    }
}

impl Stacks {
    /// The sampled address of each chain.
    pub(super) fn samples(&self) -> impl Iterator<Item = (Address, u64)> {
        self.0.iter().map(|(chain, &count)| (chain[0], count))
    }

    pub(super) fn outside(&self) -> u64 {
        total(self.samples().filter(|it| it.0 == OUTSIDE).map(|it| it.1))
    }

    /// Whether any function of the binary was seen with its caller.
    pub(super) fn has_callers(&self) -> bool {
        self.0.keys().any(|chain| chain.iter().filter(|&&address| address != OUTSIDE).count() > 1)
    }

    /// The samples under each call and callee. Recursion counts a sample once.
    pub(super) fn calls(&self, code: &Code) -> BTreeMap<(Address, Address), u64> {
        let start = |address| code.function_at(address).map_or(OUTSIDE, |it| it.1.start);
        let mut calls = BTreeMap::new();
        for (chain, &count) in &self.0 {
            let pairs = BTreeSet::from_iter(chain.windows(2).map(|it| (it[1], start(it[0]))));
            pairs.into_iter().for_each(|pair| add(calls.entry(pair).or_default(), count));
        }
        calls
    }

    pub(super) fn add_to(&self, builder: &mut Builder, code: &mut Code) -> Result<(), Boxed> {
        builder.annotation.stacks.has_callers = self.has_callers();
        builder.annotation.stacks.unit = Unit::Samples;
        // In order of address, each compilation unit is read once.
        let (mut frames, mut described) = (HashMap::default(), HashMap::default());
        for address in BTreeSet::from_iter(self.0.keys().flatten().copied()) {
            let Some((symbol, range)) = code.function_at(address) else {
                frames
                    .insert(address, vec![Frame { symbol: OTHER_CODE.into(), ..Frame::default() }]);
                continue;
            };
            let mut chain = vec![Frame { symbol: symbol.into(), ..Frame::default() }];
            let function = match described.entry(range.start) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(code.describe(&range, builder)?),
            };
            for (instance, at) in function.iter().flat_map(|it| it.chain(address)) {
                match function.as_ref().filter(|_| instance != 0) {
                    Some(function) => {
                        let symbol = function.instances[instance].symbol.clone();
                        chain.insert(1, Frame { symbol, at, is_inlined: true, ..Frame::default() });
                    }
                    None => chain[0].at = at,
                }
            }
            frames.insert(address, chain);
        }
        for (chain, &count) in &self.0 {
            let outermost_first = chain.iter().rev().flat_map(|address| &frames[address]);
            let leaf = outermost_first
                .fold(None, |parent, frame| Some(builder.frame(Frame { parent, ..frame.clone() })));
            let frames = &mut builder.annotation.stacks.frames;
            leaf.into_iter().for_each(|leaf| add(&mut frames[leaf].weight, count));
        }
        Ok(())
    }
}
