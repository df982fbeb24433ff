//! The source lines of pseudo-probes.
//!
//! A probe has an address and no line. That of a call gets the line of its instruction. That of a
//! block gets the lines from there to the next branch, or to the next such probe of its function.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use pgokit_base::diagnostic::Boxed;
use pgokit_binary::Address;
use pgokit_binary::code::sweep::Kind;
use pgokit_profdata::NameHash;
use pgokit_profgen::probes::{self, RawProbe, RawScope};

use crate::code::{Code, Described};
use crate::{Error, Place};

/// The probes of one stretch of code, by ascending link-time address.
struct Stretch {
    scopes: Vec<RawScope>,
    probes: Vec<RawProbe>,
}

/// By the start of the function that holds them.
pub(super) struct Probes(HashMap<Address, Vec<Stretch>>);

/// The probes of one instance.
pub(super) struct Probed {
    pub(super) function: NameHash,
    pub(super) lines: Vec<(u16, Place)>,
}

impl Probes {
    pub(super) fn read(code: &Code) -> Result<Self, Boxed> {
        let section = code.sweep.section(probes::PROBES).map_err(|error| code.error(error))?;
        let section = section.ok_or_else(|| code.error(Error::OtherProgram))?;
        let symbols = code.sweep.symbols();
        let mut in_order = Vec::from_iter(symbols.all());
        // Local functions of one name have their records in the order of their symbols.
        in_order.sort_by_key(|symbol| std::cmp::Reverse(symbol.index));
        let mut starts = HashMap::<u64, Vec<u64>>::default();
        for symbol in in_order {
            starts.entry(NameHash::of(symbols.name(symbol)).0).or_default().push(symbol.address.0);
        }
        let mut all = HashMap::<_, Vec<_>>::default();
        let visit = |record: &probes::Record| {
            let next = |symbol| {
                let starts = starts.get_mut(&symbol)?;
                if starts.len() > 1 { starts.pop() } else { starts.first().copied() }
            };
            let Some(base) = record.symbol.map_or(Some(0), next) else { return };
            let mut probes = record.probes.clone();
            probes.iter_mut().for_each(|it| it.address = it.address.wrapping_add(base));
            probes.sort_by_key(|probe| probe.address);
            if let Some((_, range)) =
                probes.first().and_then(|it| code.function_at(Address(it.address)))
            {
                all.entry(range.start)
                    .or_default()
                    .push(Stretch { scopes: record.scopes.clone(), probes });
            }
        };
        probes::records(&section, visit).map_err(|error| code.error(error))?;
        Ok(Self(all))
    }

    /// The probes of a function, by instance.
    pub(super) fn place(
        &self,
        range: &Range<Address>,
        described: &Described,
        code: &Code,
    ) -> Result<BTreeMap<usize, Probed>, Boxed> {
        let instructions = code.instructions(range)?;
        let hashes =
            Vec::from_iter(described.instances.iter().map(|it| NameHash::of(&it.symbol).0));
        let mut placed = BTreeMap::new();
        for Stretch { scopes, probes } in self.0.get(&range.start).into_iter().flatten() {
            let mut add = |scope: usize, probe: u16, (instance, at): (usize, Option<Place>)| {
                let new = || Probed { function: NameHash(scopes[scope].guid), lines: Vec::new() };
                placed.entry(instance).or_insert_with(new).lines.extend(at.map(|at| (probe, at)));
            };
            for (index, probe) in probes.iter().enumerate() {
                let ends_it = |it: &&RawProbe| {
                    !it.is_call && it.scope == probe.scope && it.address > probe.address
                };
                let end = probes[index..].iter().find(ends_it).map_or(u64::MAX, |it| it.address);
                let first = instructions.partition_point(|it| it.address.0 < probe.address);
                for instruction in instructions[first..].iter().take_while(|it| it.address.0 < end)
                {
                    let is_own = |&(instance, _): &(usize, _)| match scopes[probe.scope].caller {
                        Some(_) => instance != 0 && hashes[instance] == scopes[probe.scope].guid,
                        None => instance == 0,
                    };
                    // From the probe's function outwards, the calls are those that its scope lists.
                    let chain = described.chain(instruction.address).skip_while(|it| !is_own(it));
                    let own = Some((probe.scope, probe.at.offset));
                    let calls = std::iter::successors(own, |&(scope, _)| scopes[scope].caller);
                    calls.zip(chain).for_each(|((scope, probe), spot)| add(scope, probe, spot));
                    if probe.is_call || !matches!(instruction.kind, Kind::Plain | Kind::Call) {
                        break;
                    }
                }
            }
        }
        Ok(placed)
    }
}
