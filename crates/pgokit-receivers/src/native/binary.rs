//! The instrumented program: the source lines of its sites, and the names of its vtables.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use pgokit_binary::Binary;
use pgokit_binary::value_sites::{self, ValueSites};
use pgokit_profdata::{Build, BuildError, CfgHash, NameHash};
use pgokit_stale::Status;

use super::Warning;
use super::names::Names;
use super::warning::counted;
use crate::{Function, Location, Profile, SiteKind, Source};

/// One version of a function.
type Key = (NameHash, CfgHash);

/// An instrumented program or shared library.
#[derive(Debug)]
pub struct InstrumentedProgram {
    pub(crate) path: PathBuf,
    /// The line of each site that has one, by function and index.
    lines: HashMap<(Key, u32), Location>,
    /// Its functions.
    keys: HashSet<Key>,
    vtables: Vec<Vec<u8>>,
    build_id: Option<Vec<u8>>,
    /// Why it can give no lines at all.
    lack: Option<Warning>,
}

impl InstrumentedProgram {
    /// Reads an ELF file for x86-64 or AArch64.
    pub fn read(binary: &Binary) -> Result<Self, BuildError> {
        let ValueSites { sites, has_symbols, has_lines } = value_sites::find(binary)?;
        let Build { functions, vtable_names: vtables, .. } = Build::of_binary(binary)?;
        let keys =
            functions.iter().map(|(name, shape)| (NameHash::of(name), shape.cfg_hash)).collect();
        let build_id = binary.build_id()?.map(Vec::from);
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
        Ok(Self { path: binary.path().to_owned(), lines, keys, vtables, build_id, lack })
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
        let unplaced = self.keys.iter().filter_map(|key| missed.remove(key)).sum();
        counted([(missed.len(), Warning::OtherBuild), (unplaced, Warning::NoLines)]).collect()
    }

    /// One for each of [`Profile::functions`], or `None` for one that LLVM did not record.
    pub fn statuses(&self, profile: &Profile) -> Vec<Option<Status<'static>>> {
        let names: HashSet<_> = self.keys.iter().map(|&(name, _)| name).collect();
        let status = |key: Key| match (self.keys.contains(&key), names.contains(&key.0)) {
            (true, _) => Status::Matched,
            (false, true) => Status::Changed,
            (false, false) => Status::Gone,
        };
        profile.functions().map(|function| key(function).map(status)).collect()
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
