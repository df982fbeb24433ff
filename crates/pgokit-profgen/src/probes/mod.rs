//! Pseudo-probes: the marks that `-fpseudo-probe-for-profiling` leaves at each block and call.

mod read;

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use pgokit_base::text::printable;
use pgokit_binary::Address;
use pgokit_sampleprof::{Frame, Location, NameId};

pub use self::read::{Description, RawProbe, RawScope, Record, descriptions, records};
use crate::names::{self, function_of_symbol};
use crate::program::{Part, Program, Result};
use crate::{Error, Warning};

/// The section that [`records`] reads.
pub const PROBES: &str = ".pseudo_probe";
pub(crate) const DESCRIPTIONS: &str = ".pseudo_probe_desc";

pub(crate) struct Probe {
    pub(crate) address: Address,
    /// An index into [`Probes::scopes`].
    pub(crate) scope: usize,
    /// Its number and its discriminator.
    pub(crate) at: Location,
    pub(crate) is_call: bool,
}

impl Probe {
    pub(crate) fn is_entry(&self) -> bool {
        self.at.offset == 1
    }
}

/// One copy of a function.
pub(crate) struct Scope {
    pub(crate) name: NameId,
    /// The scope that it was inlined in, and the number of the call's probe.
    pub(crate) caller: Option<(usize, u16)>,
    /// The places of its probes.
    pub(crate) places: Vec<Location>,
}

/// The probes of some functions.
#[derive(Default)]
pub(crate) struct Probes {
    pub(crate) scopes: Vec<Scope>,
    /// By ascending address.
    probes: Vec<Probe>,
    checksums: HashMap<NameId, u64>,
}

impl Probes {
    /// Reads those in `parts`, which are in order.
    pub(crate) fn read(
        program: &mut Program,
        parts: &[Part],
        warn: &mut dyn FnMut(Warning),
    ) -> Result<Self> {
        let starts = symbols_by_hash(program, parts);
        let is_wanted = |Address(address)| {
            let before = &parts[..parts.partition_point(|part| part.start.0 <= address)];
            before.last().is_some_and(|part| address < part.end.0)
        };
        let functions = function_hashes(program, parts);
        let (mut all, mut raw_scopes) = (Self::default(), Vec::new());
        let (mut seen, mut shared) = (HashMap::<_, usize>::default(), None);
        records(&program.sweep().section(PROBES)?.unwrap_or_default(), |record| {
            let guid = record.scopes[0].guid;
            if !functions.contains(&guid) {
                return;
            }
            let start = match record.symbol {
                // Local functions of one name have their records in the order of their symbols.
                Some(symbol) => starts.get(&symbol).and_then(|starts| {
                    let nth = *seen.entry((symbol, guid)).and_modify(|n| *n += 1).or_default();
                    let start = starts.get(nth).copied();
                    shared = shared.or(start.filter(|_| nth > 0).map(|_| raw_scopes.len()));
                    start
                }),
                None => record.probes.iter().map(|probe| Address(probe.address)).min(),
            };
            let Some(start) = start.filter(|&start| is_wanted(start)) else { return };
            let (first, base) = (raw_scopes.len(), record.symbol.map_or(0, |_| start.0));
            raw_scopes.extend(record.scopes.iter().map(|scope| {
                (scope.guid, scope.caller.map(|(caller, call)| (first + caller, call)))
            }));
            all.probes.extend(record.probes.iter().map(|probe| Probe {
                address: Address(base.wrapping_add(probe.address)),
                scope: first + probe.scope,
                at: probe.at,
                is_call: probe.is_call,
            }));
        })?;
        all.name_scopes(program, &raw_scopes)?;
        all.probes.iter().for_each(|probe| all.scopes[probe.scope].places.push(probe.at));
        all.probes.sort_by_key(|probe| probe.address);

        if let Some(scope) = shared.and_then(|scope| all.scopes.get(scope)) {
            warn(Warning::SharedName { name: printable(program.names.text(scope.name)) });
        }
        Ok(all)
    }

    fn name_scopes(
        &mut self,
        program: &mut Program,
        raw: &[(u64, Option<(usize, u16)>)],
    ) -> Result<()> {
        let mut by_guid: HashMap<u64, Option<NameId>> = raw.iter().map(|it| (it.0, None)).collect();
        descriptions(&program.sweep().section(DESCRIPTIONS)?.unwrap_or_default(), |entry| {
            if let Some(name @ None) = by_guid.get_mut(&entry.guid) {
                self.checksums.insert(*name.insert(program.names.id(entry.name)), entry.checksum);
            }
        })?;
        for &(guid, caller) in raw {
            let problem = "a function that has probes is not listed";
            let name = by_guid[&guid].ok_or(Error::Probes {
                section: DESCRIPTIONS,
                offset: 0,
                problem,
            })?;
            self.scopes.push(Scope { name, caller, places: Vec::new() });
        }
        Ok(())
    }

    fn from(&self, address: Address) -> &[Probe] {
        &self.probes[self.probes.partition_point(|probe| probe.address < address)..]
    }

    /// Whether any is in a range.
    pub(crate) fn cover(&self, range: &Range<Address>) -> bool {
        self.from(range.start).first().is_some_and(|probe| probe.address < range.end)
    }

    /// Those at the instructions that start in a range.
    pub(crate) fn within(
        &self,
        range: &Range<Address>,
        program: &mut Program,
    ) -> Result<Vec<&Probe>> {
        let mut found = Vec::new();
        for probe in self.from(range.start).iter().take_while(|probe| probe.address < range.end) {
            found.extend(program.instruction_at(probe.address)?.map(|_| probe));
        }
        Ok(found)
    }

    /// The probe of the call at an address.
    pub(crate) fn call_at(&self, address: Address) -> Option<&Probe> {
        self.from(address).iter().take_while(|it| it.address == address).find(|it| it.is_call)
    }

    /// As [`Program::callee_at`]. Where DWARF lacks the symbol's name, the probes' name is used.
    pub(crate) fn callee_at(
        &self,
        address: Address,
        program: &mut Program,
    ) -> Result<Option<NameId>> {
        let Some(part) = program.part_at(address)?.filter(|part| part.start == address) else {
            return Ok(None);
        };
        let (symbols, name) = (program.symbols(), program.names.text(part.name));
        let mut functions = symbols.at(address).iter().filter(|symbol| symbol.size > 0);
        if functions.all(|symbol| function_of_symbol(symbols.name(symbol)) == name) {
            return program.callee_at(address);
        }
        let first = self.from(address).first().filter(|probe| probe.address < part.end);
        let callers = |&scope: &usize| Some(self.scopes[scope].caller?.0);
        let outermost = std::iter::successors(first.map(|probe| probe.scope), callers).last();
        Ok(Some(program.as_callee(outermost.map_or(part.name, |scope| self.scopes[scope].name))))
    }

    pub(crate) fn checksum(&self, function: NameId) -> u64 {
        self.checksums.get(&function).copied().unwrap_or(0)
    }

    /// Appends a probe's frames, outermost first. An inlined call that has lost its probe cuts off
    /// all the frames before it, since the compiler could not follow them.
    pub(crate) fn push_frames(&self, probe: &Probe, frames: &mut Vec<Frame>) {
        let (mut start, mut next) = (frames.len(), Some((probe.scope, probe.at.offset)));
        while let Some((scope, offset)) = next {
            if offset == 0 && frames.len() > start {
                frames.drain(..std::mem::take(&mut start));
                break;
            }
            let Scope { name, caller, .. } = self.scopes[scope];
            frames.push(Frame { name, at: Location { offset, discriminator: 0 } });
            next = caller;
        }
        frames[start..].reverse();
    }
}

/// For each name of a symbol that starts a part, where its symbols are, in the order of the table.
fn symbols_by_hash(program: &Program, parts: &[Part]) -> HashMap<u64, Vec<Address>> {
    let symbols = program.symbols();
    let mut found: Vec<_> = parts.iter().flat_map(|part| symbols.at(part.start)).collect();
    found.sort_by_key(|symbol| symbol.index);
    let mut starts: HashMap<u64, Vec<Address>> = HashMap::default();
    for symbol in found {
        starts.entry(names::hash(symbols.name(symbol))).or_default().push(symbol.address);
    }
    starts
}

/// The hashes of the names that the functions of `parts` have, in DWARF and by their symbols.
fn function_hashes(program: &Program, parts: &[Part]) -> HashSet<u64> {
    let symbols = program.symbols();
    let at_starts = parts.iter().flat_map(|part| symbols.at(part.start));
    let by_symbol = at_starts.map(|symbol| names::hash(function_of_symbol(symbols.name(symbol))));
    by_symbol.chain(parts.iter().map(|part| program.names.hash(part.name))).collect()
}
