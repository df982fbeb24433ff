//! Finds where the functions that a sample profile names are in the source.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use pgokit_base::diagnostic::Boxed;
use pgokit_base::symbol::without_late_suffixes;
use pgokit_binary::Address;
use pgokit_profdata::NameHash;
use pgokit_profgen::function_of_symbol;
use pgokit_sampleprof::{Location, Name, NameId, Profile, Samples};

use super::probes::Probes;
use crate::builder::Builder;
use crate::code::Code;
use crate::{Error, Place, Symbol, tag};

/// One definition of a function.
pub(super) struct Origin {
    pub(super) start: Place,
    /// In a profile of probes, the lines of each probe.
    pub(super) probes: Option<BTreeMap<u16, BTreeSet<Place>>>,
    /// The lines of its file that have its code.
    known: HashSet<u32>,
    /// The whole [tag] of that file.
    tag: Vec<u8>,
}

impl Origin {
    /// The lines that a place in the profile counts.
    pub(super) fn lines(&self, Location { offset, .. }: Location) -> Vec<Place> {
        if let Some(probes) = &self.probes {
            return probes.get(&offset).into_iter().flatten().copied().collect();
        }
        // An offset has 16 bits. It wraps for a line above the function, and for code with no line.
        let first = self.start.line;
        let line = first.checked_add_signed(offset.cast_signed().into());
        let line = line.filter(|_| offset != (first as u16).wrapping_neg());
        Vec::from_iter(line.filter(|&line| line != 0).map(|line| Place { line, ..self.start }))
    }
}

pub(super) struct Origins<'a> {
    profile: &'a Profile,
    /// By the hash of a name, which is all that some profiles have.
    found: HashMap<NameHash, Vec<Origin>>,
    /// The code of each function whose description is yet to be read.
    unread: HashMap<NameHash, Vec<Range<Address>>>,
    read: HashSet<Address>,
    probes: Option<Probes>,
    has_described: bool,
    /// The binary's names, if the profile has only hashes.
    symbols: Option<HashMap<NameHash, Symbol>>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(profile: &'a Profile, code: &Code) -> Result<Self, Boxed> {
        let mut unread = HashMap::<_, Vec<_>>::default();
        let mut symbols = profile.names.has_hashes().then(HashMap::default);
        for (symbol, range) in code.functions() {
            for name in BTreeSet::from([symbol, function_of_symbol(symbol)]) {
                let hash = NameHash::of(name);
                unread.entry(hash).or_default().push(range.clone());
                symbols.iter_mut().for_each(|it| it.extend([(hash, name.into())]));
            }
        }
        let probes = profile.traits.probes.then(|| Probes::read(code)).transpose()?;
        let (found, read) = Default::default();
        Ok(Self { profile, found, unread, read, probes, has_described: false, symbols })
    }

    fn hash(&self, name: NameId) -> NameHash {
        match self.profile.names.get(name) {
            Name::Text(text) => NameHash::of(tag::split(text).0),
            Name::Hash(hash) => hash,
        }
    }

    /// Reads the functions that are `needed`, and then `hosts` for as long as any is missing.
    pub(super) fn find(
        &mut self,
        needed: Vec<NameId>,
        hosts: impl Iterator<Item = NameId>,
        code: &mut Code,
        builder: &mut Builder,
    ) -> Result<(), Boxed> {
        let mut missing =
            Vec::from_iter(BTreeSet::from_iter(needed).into_iter().map(|it| self.hash(it)));
        let mut ranges =
            Vec::from_iter(missing.iter().filter_map(|it| self.unread.remove(it)).flatten());
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.iter().try_for_each(|range| self.read(range, code, builder))?;
        for host in hosts {
            while missing.pop_if(|name| self.found.contains_key(name)).is_some() {}
            if missing.is_empty() {
                break;
            }
            let ranges = self.unread.remove(&self.hash(host)).unwrap_or_default();
            ranges.iter().try_for_each(|range| self.read(range, code, builder))?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        range: &Range<Address>,
        code: &mut Code,
        builder: &mut Builder,
    ) -> Result<(), Boxed> {
        if !self.read.insert(range.start) {
            return Ok(());
        }
        let Some(described) = code.describe(range, builder)? else { return Ok(()) };
        self.has_described = true;
        let mut lines = vec![Vec::new(); described.instances.len()];
        let calls = described.instances.iter().filter_map(|instance| instance.caller);
        described.rows().chain(calls).for_each(|(instance, at)| lines[instance].extend(at));
        let probed =
            self.probes.as_ref().map(|it| it.place(range, &described, code)).transpose()?;

        // DWARF may have only the name in the source, and a symbol may have a suffix.
        let symbol = code.function_at(range.start).map(|it| function_of_symbol(it.0));
        for (index, (instance, lines)) in described.instances.iter().zip(lines).enumerate() {
            let probes = probed.as_ref().and_then(|probed| probed.get(&index));
            let start = instance.start.or(lines.iter().min().copied().filter(|_| probed.is_some()));
            let Some(start) = start else { continue };
            if let Some(symbols) = &mut self.symbols {
                symbols.insert(NameHash::of(&instance.symbol), instance.symbol.clone());
            }
            let names = [without_late_suffixes(&instance.symbol)].into_iter();
            let names = names.chain(symbol.filter(|_| index == 0)).map(NameHash::of);
            for name in HashSet::from_iter(names.chain(probes.map(|it| it.function))) {
                let origins = self.found.entry(name).or_default();
                let origin = match origins.iter().position(|it| it.start == start) {
                    Some(known) => &mut origins[known],
                    None => origins.push_mut(Origin {
                        start,
                        probes: probed.is_some().then(BTreeMap::new),
                        known: HashSet::default(),
                        tag: tag::of(builder.path(start.file)),
                    }),
                };
                origin.known.extend(lines.iter().map(|at| at.line));
                for &(probe, at) in probes.iter().flat_map(|it| &it.lines) {
                    origin.probes.get_or_insert_default().entry(probe).or_default().insert(at);
                }
            }
        }
        Ok(())
    }

    /// Local functions of several files may share a name. Unless it has a tag, the one that has
    /// code on most of the sampled lines is taken.
    pub(super) fn choose(&self, name: NameId, samples: &Samples) -> Option<&Origin> {
        let text = self.profile.names.get(name).bytes();
        let fit = |origin: &&Origin| {
            let is_named = tag::ends(&origin.tag).any(|end| Some(end) == tag::split(&text).1);
            let lines = samples.lines.iter().flat_map(|line| origin.lines(line.at));
            (is_named, lines.filter(|at| origin.known.contains(&at.line)).count())
        };
        match &self.found.get(&self.hash(name))?[..] {
            [only] => Some(only),
            several => several.iter().rev().max_by_key(fit),
        }
    }

    /// The symbol of each name that the profile spells as a hash, where the binary has one.
    pub(super) fn unhashed(&self) -> BTreeMap<Symbol, Symbol> {
        let names = self.profile.names.ids().map(|id| self.profile.names.get(id));
        let symbol = |name: Name| Some(self.symbols.as_ref()?.get(&name.hash())?.clone());
        let hashes = names.filter(|name| matches!(name, Name::Hash(_)));
        hashes.filter_map(|name| Some((name.bytes()[..].into(), symbol(name)?))).collect()
    }

    /// The likely cause, if no function could be placed.
    pub(super) fn failure(&self) -> Error {
        match (self.read.is_empty(), self.has_described) {
            (true, _) => Error::OtherProgram,
            (_, true) => Error::NoFirstLines,
            (_, false) => Error::NoLines,
        }
    }
}
