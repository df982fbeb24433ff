//! The instrumented program: the source lines of its sites, and the names of its vtables.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::value_sites::{self, ValueSites};
use pgokit_profdata::{CfgHash, NameHash};
use pgokit_stale::Status;

use super::Warning;
use super::names::Names;
use super::warning::counted;
use crate::{Function, Location, Profile, SiteKind, Source};

/// Why a program cannot be used. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BinaryError(pgokit_binary::Error);

impl Diagnostic for BinaryError {}

/// One version of a function.
type Key = (NameHash, CfgHash);

/// An instrumented program or shared library.
#[derive(Debug)]
pub struct Binary {
    /// The line of each site that has one, by function and index.
    lines: HashMap<(Key, u32), Location>,
    records: Vec<u64>,
    vtables: Vec<Vec<u8>>,
    build_id: Option<Vec<u8>>,
    /// Why it can give no lines at all.
    lack: Option<Warning>,
}

impl Binary {
    /// Reads an ELF file for x86-64 or AArch64.
    pub fn open(path: &Path) -> Result<Self, BinaryError> {
        let ValueSites { sites, records, vtable_names, build_id, has_symbols, has_lines } =
            value_sites::open(path).map_err(BinaryError)?;
        let vtables = pgokit_profdata::parse_names(&vtable_names).map_err(|error| {
            BinaryError(pgokit_binary::Error::Corrupt(format!("vtable names: {error}")))
        })?;
        let mut lines = HashMap::new();
        for site in sites {
            if let Some((file, line)) = site.line {
                let key = (NameHash(site.name_hash), CfgHash(site.cfg_hash));
                lines.entry((key, site.index)).or_insert(Location { file, line });
            }
        }
        let lack = match (has_symbols, has_lines) {
            (false, _) => Some(Warning::Stripped),
            (true, false) => Some(Warning::NoDebugInfo),
            (true, true) => None,
        };
        Ok(Self { lines, records, vtables, build_id, lack })
    }

    /// Gives LLVM's sites their source lines, and vtables their names. The profile may be a saved one.
    pub fn locate(&self, profile: &mut Profile) -> Vec<Warning> {
        if !profile.sites().any(|(_, site)| site.source == Source::Llvm) {
            return Vec::new();
        }
        let mut names = Names::new(self.vtables().collect());
        self.vtables().for_each(|(hash, _)| drop(names.short_name(SiteKind::Vtable, hash)));
        profile.name_vtables(names.take_vtables());
        if let Some(lack) = self.lack {
            return vec![lack];
        }
        let mut missed = HashMap::<Key, usize>::new();
        profile.locate(|function, site| {
            let key = key(function)?;
            let location = self.lines.get(&(key, site.index)).cloned();
            if location.is_none() {
                *missed.entry(key).or_default() += 1;
            }
            location
        });
        // A function that has a record here is of this build, even if its calls were not found.
        let unplaced = self.keys().filter_map(|key| missed.remove(&key)).sum();
        counted([(missed.len(), Warning::OtherBuild), (unplaced, Warning::NoLines)]).collect()
    }

    /// One for each of [`Profile::functions`], or `None` for one that LLVM did not record.
    pub fn statuses(&self, profile: &Profile) -> Vec<Option<Status<'static>>> {
        let keys: HashSet<_> = self.keys().collect();
        let names: HashSet<_> = keys.iter().map(|&(name, _)| name).collect();
        let status = |key: Key| match (keys.contains(&key), names.contains(&key.0)) {
            (true, _) => Status::Matched,
            (false, true) => Status::Changed,
            (false, false) => Status::Gone,
        };
        profile.functions().map(|function| key(function).map(status)).collect()
    }

    /// The key of every record, among other pairs of words: the size of a record is not known.
    fn keys(&self) -> impl Iterator<Item = Key> {
        self.records.windows(2).map(|pair| (NameHash(pair[0]), CfgHash(pair[1])))
    }

    pub(super) fn vtables(&self) -> impl Iterator<Item = (NameHash, &[u8])> {
        self.vtables.iter().map(|name| (NameHash::of(name), &name[..]))
    }

    /// Whether build ids show that this program did not write a profile.
    pub(super) fn is_none_of(&self, build_ids: &[Vec<u8>]) -> bool {
        !build_ids.is_empty() && self.build_id.as_ref().is_some_and(|id| !build_ids.contains(id))
    }
}

fn key(function: &Function) -> Option<Key> {
    Some((NameHash::of(function.symbol.as_ref()?.as_bytes()), CfgHash(function.fingerprint?)))
}
